"""Defines `pps project insight`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import (
    json_option,
    open_memory,
    saving,
)
from pps_sync.cli.free_text import FreeTextCommand
from pps_sync.cli.projects.options import print_either, project_option

if TYPE_CHECKING:
    from pps_sync.formats.projects.insights import Insight


@click.group()
def insight() -> None:
    """Add, validate and reject insights about a project's code."""


@insight.command(cls=FreeTextCommand)
@click.argument("content")
@click.option("--type", "kind", default="best_practice", show_default=True, help="Its type.")
@click.option("--confidence", type=float, default=1.0, show_default=True, help="From 0 to 1.")
@click.option("--agent", default="person", show_default=True, help="Who noticed it.")
@click.option("--impact", help="What it would change.")
@project_option
@json_option
def add(
    content: str,
    kind: str,
    confidence: float,
    agent: str,
    impact: str | None,
    name: str | None,
    as_json: bool,
) -> None:
    """Add an insight about a project, to validate or reject later.

    With - as CONTENT, read the text from stdin.
    """
    effect = {"description": impact} if impact else None
    with saving(content) as text, open_memory() as memory:
        added = memory.projects.add_insight(
            kind, text, confidence=confidence, agent=agent, impact=effect, project=name
        )
    print_either(as_json, added, [added.id])


@insight.command("list")
@click.option("--status", help="pending, validated or rejected. Else all but the rejected.")
@project_option
@json_option
def list_insights(status: str | None, name: str | None, as_json: bool) -> None:
    """List the insights, newest first."""
    with open_memory() as memory:
        found = memory.projects.insights(status=status, project=name)
    print_either(
        as_json, found, (line for i in found for line in _insight_lines(i)), "No insights."
    )


@insight.command()
@click.argument("id")
@project_option
@json_option
def validate(id: str, name: str | None, as_json: bool) -> None:
    """Accept an insight, which becomes a note in knowledge/. The end of its ID is enough."""
    with open_memory() as memory:
        found = memory.projects.validate_insight(id, project=name)
    print_either(as_json, found, _insight_lines(found))


@insight.command()
@click.argument("id")
@project_option
@json_option
def reject(id: str, name: str | None, as_json: bool) -> None:
    """Reject an insight, so that it is no longer given to agents.

    The note that was made when it was validated is deleted too, unless someone has edited it.
    """
    with open_memory() as memory:
        found = memory.projects.reject_insight(id, project=name)
    print_either(as_json, found, _insight_lines(found))


def _insight_lines(found: Insight) -> list[str]:
    return [
        f"{found.id}  {found.status}  {found.type}  {found.confidence:.0%}  {found.agent}",
        f"  {found.text}",
        *([f"  its note: {found.promoted}"] if found.promoted else []),
    ]
