"""Defines `pps project list`, `show` and `rename`."""

from __future__ import annotations

import click

from pps_sync.cli.common import (
    json_option,
    local_time,
    open_memory,
)
from pps_sync.cli.free_text import TextCommand
from pps_sync.cli.projects.options import print_either, project_option

_NONE = "There is no project yet. One appears with its first conversation, or with `pps learn`."


@click.command("list")
@json_option
def list_projects(as_json: bool) -> None:
    """List every project. This includes projects that are known only from conversations."""
    with open_memory() as memory:
        found = [memory.projects.show(name) for name in memory.projects.names()]
    rows = [{"name": p.name, "learned": p.learned, "remote": p.remote} for p in found]
    lines = (f"{local_time(p.learned) or 'never learned':16}  {p.name}" for p in found)
    print_either(as_json, rows, lines, _NONE)


@click.command(cls=TextCommand)
@click.argument("which", metavar="[PROJECT]", required=False)
@project_option
@json_option
def show(which: str | None, name: str | None, as_json: bool) -> None:
    """Print an overview of a project. It covers the code, unfinished work and recent decisions."""
    with open_memory() as memory:
        found = memory.projects.show(which or name)
        print_either(as_json, found, [] if as_json else [memory.projects.briefing(found.name)])


@click.command()
@click.argument("old")
@click.argument("new")
@json_option
def rename(old: str, new: str, as_json: bool) -> None:
    """Rename the project OLD to NEW. If NEW exists, the two projects are merged."""
    with open_memory() as memory:
        done = memory.projects.rename(old, new)
    said = (
        f"Joined {done.old} into {done.new}."
        if done.joined
        else f"Renamed {done.old} to {done.new}."
    )
    print_either(
        as_json, done, [said if done.old != done.new else f"It is called {done.new} already."]
    )
