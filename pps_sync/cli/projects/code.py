"""Defines `pps learn`, and the `pps project` commands that query a repository's code."""

from __future__ import annotations

from pathlib import Path

import click

from pps_sync.cli.common import (
    count,
    json_option,
    open_memory,
)
from pps_sync.cli.free_text import FreeTextCommand, TextCommand
from pps_sync.cli.projects.options import Words, limit_option, print_either, project_option


@click.command(cls=TextCommand)
@click.argument("repo", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--name", help="The project's name. Else from the git remote, else the folder.")
@click.option("--force", is_flag=True, help="Parse unchanged files too.")
@json_option
def learn(repo: Path, name: str | None, force: bool, as_json: bool) -> None:
    """Analyse a repository, and store its symbols, coding conventions and overview."""
    with open_memory() as memory:
        report = memory.projects.learn(repo, name=name, force=force)
    sizes = f"{count(report.concepts, 'symbol')} in {count(report.files, 'file')}"
    outcome = f"{report.parsed:,} parsed" if report.is_changed else "nothing changed"
    notes = [f"Skipped {number:,}: {why}" for why, number in report.skipped.items()]
    if report.answering_device != memory.device:
        notes.append(f"What {report.answering_device} learned answers; --force makes this answer.")
    print_either(as_json, report, [f"{report.project}: {sizes}; {outcome}.", *notes])


@click.command(cls=FreeTextCommand)
@click.argument("query", default="")
@click.option("--type", "kind", help="Only this type, such as class or function.")
@limit_option
@project_option
@json_option
def symbols(query: str, kind: str | None, limit: int, name: str | None, as_json: bool) -> None:
    """Find classes, functions and other symbols by partial name."""
    with open_memory() as memory:
        found = memory.projects.symbols(query, type=kind, limit=limit, project=name)
    lines = [f"{s.file}:{s.start}  {s.type} {s.qualified_name}" for s in found.symbols]
    more = [f"and {found.total - limit:,} more; raise -n"] if found.total > limit else []
    print_either(as_json, found.symbols, lines + more, "No symbol matches.")


@click.command()
@project_option
@json_option
def patterns(name: str | None, as_json: bool) -> None:
    """List the coding conventions that `pps learn` found in the code."""
    with open_memory() as memory:
        found = memory.projects.patterns(project=name)
    lines = (f"{p.frequency:6,} {p.confidence:4.0%}  {p.content['description']}" for p in found)
    print_either(as_json, found, lines, "No patterns were found.")


@click.command(cls=FreeTextCommand)
@click.argument("task", nargs=-1, required=True)
@limit_option
@project_option
@json_option
def where(task: Words, limit: int, name: str | None, as_json: bool) -> None:
    """Suggest the files in which to start a task, best first."""
    with open_memory() as memory:
        found = memory.projects.where(" ".join(task), limit=limit, project=name)
    lines = (f"{f.score:.2f}  {f.file}  {', '.join(f.symbols)}".rstrip() for f in found)
    print_either(as_json, found, lines, "Nothing matches; try other words.")
