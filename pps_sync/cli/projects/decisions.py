"""Defines `pps project decide` and `pps project decisions`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import (
    json_option,
    local_time,
    open_memory,
    warn_of_secret,
)
from pps_sync.cli.free_text import FreeTextCommand
from pps_sync.cli.projects.options import print_either, project_option

if TYPE_CHECKING:
    from pps_sync.formats.projects.decisions import Decision


@click.command(cls=FreeTextCommand)
@click.argument("key")
@click.argument("value")
@click.option("--why", "--reasoning", "reasoning", default="", help="The reasoning.")
@project_option
@json_option
def decide(key: str, value: str, reasoning: str, name: str | None, as_json: bool) -> None:
    """Record a project's decision as a key and a value. Earlier values stay in its file."""
    with open_memory() as memory:
        made = memory.projects.decide(key, value, reasoning=reasoning, project=name)
    print_either(as_json, made, [made.path])
    warn_of_secret(f"{key}: {value} {reasoning}")


@click.command()
@project_option
@json_option
def decisions(name: str | None, as_json: bool) -> None:
    """List the decisions, newest first."""
    with open_memory() as memory:
        found = memory.projects.decisions(project=name)
    print_either(
        as_json, found, (line for d in found for line in _decision_lines(d)), "No decisions."
    )


def _decision_lines(decision: Decision) -> list[str]:
    return [
        f"{decision.key}: {decision.value}",
        *([f"  because: {decision.reasoning}"] if decision.reasoning else []),
        *(f"  was: {old.value} ({local_time(old.made) or 'undated'})" for old in decision.earlier),
    ]
