"""Defines `pps backup`, `pps restore` and `pps export`."""

from __future__ import annotations

import os
import signal
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import (
    any_namespace_option,
    count,
    json_option,
    local_time,
    open_memory,
    print_json,
    print_result,
    say,
    warn,
)
from pps_sync.errors import FileChanged, InvalidInput

if TYPE_CHECKING:
    from pps_sync.layers.turns.conversations import Conversation
    from pps_sync.transfer.backup.archive import Omission

_PROBLEMS_SHOWN = 20
_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("file", type=_PATH)
@json_option
def backup(file: Path, as_json: bool) -> None:
    """Back up the memory folder to FILE, a checksummed ZIP archive.

    Other programs may keep writing to the folder during the backup.
    """
    _tidy_up_on_sigterm()
    with open_memory() as memory:
        report = memory.backup(file)
    _warn_of(report.problems)
    caveat = f", with {count(len(report.problems), 'problem')}" if report.problems else ""
    text = f"Backed up {count(report.files, 'file')} to {report.file}{caveat}."
    print_result(report, text, as_json)


@click.command()
@click.argument("file", type=_PATH)
@click.argument("folder", metavar="DIR", type=_PATH)
@json_option
def restore(file: Path, folder: Path, as_json: bool) -> None:
    """Verify the backup in FILE and unpack it into DIR, overwriting nothing."""
    from pps_sync.memory import Memory

    _tidy_up_on_sigterm()
    report = Memory.restore(file, folder)
    _warn_of(report.problems, "when the backup was made, ")
    if as_json:
        print_json(report)
        return
    there = f"; {report.unchanged:,} already there" if report.unchanged else ""
    say(f"Restored {count(report.files, 'file')} to {report.folder}{there}.")
    say("To use it as this device's folder, run `pps init` on it.")


def _tidy_up_on_sigterm() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def _warn_of(problems: list[Omission], opening: str = "") -> None:
    for problem in problems[:_PROBLEMS_SHOWN]:
        warn(f"{opening}{problem.path} {problem.message}")
    if len(problems) > _PROBLEMS_SHOWN:
        warn(f"and {len(problems) - _PROBLEMS_SHOWN:,} more, which the backup's manifest lists")


@click.command()
@click.argument("id", required=False)
@click.option("--since", help="Only turns from this time on, such as 7d or 2026-03-02.")
@click.option("--until", help="Only turns up to this time.")
@click.option("--channel", help="Any part of a channel's name.")
@any_namespace_option
@click.option("-o", "--output", type=_PATH, help="Write the Markdown to this new file.")
@click.option("--list", "listing", is_flag=True, help="List the conversations instead.")
@click.option("-n", "--limit", default=50, show_default=True, help="List the latest N.")
@json_option
def export(
    id: str | None,
    since: str | None,
    until: str | None,
    channel: str | None,
    ns: str | None,
    output: Path | None,
    listing: bool,
    limit: int,
    as_json: bool,
) -> None:
    """Export conversations as Markdown.

    ID is the session id of a conversation, or the id of any turn in it. Without ID, export every
    conversation that matches the filters. With no ID and no filter, list the conversations.
    """
    if listing and (id is not None or output):
        raise InvalidInput("--list takes no ID and no --output; leave one or the other out")
    with open_memory() as memory:
        if listing or all(given is None for given in (id, since, until, channel, ns, output)):
            found = memory.turns.conversations(
                ns=ns, since=since, until=until, channel=channel, limit=limit
            )
            _list(found, as_json)
            return
        exported = memory.turns.export(id, ns=ns, since=since, until=until, channel=channel)
    if output:
        _write_new(output, exported.markdown)
    if as_json:
        print_json(exported)
    elif output:
        say(f"Wrote {count(exported.turns, 'turn')} to {output}.")
    else:
        say(exported.markdown.removesuffix("\n"))


def _list(found: list[Conversation], as_json: bool) -> None:
    if as_json:
        print_json(found)
        return
    for one in found:
        about = f"{one.ns}  {one.channel}  {count(one.turns, 'turn')}"
        say(f"{local_time(one.start)}  {about}  {one.id}", dim=True)
        say(f"  {' '.join(one.title.split()) or one.opening}")
    if not found:
        say("No conversations.")


def _write_new(path: Path, text: str) -> None:
    from pps_sync.home.files import write_atomically

    def check() -> None:
        if os.path.lexists(path):
            raise FileChanged(f"{path} already exists and was left alone; choose another name")

    check()
    if not path.parent.is_dir():
        raise InvalidInput(f"{path.parent} is not a directory; create it first")
    write_atomically(path, text.encode(), check=check)
