"""Defines `pps history`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import (
    any_namespace_option,
    count,
    json_option,
    local_time,
    open_memory,
    print_json,
    say,
)

if TYPE_CHECKING:
    from pps_sync.layers.notes.history import Dropped, Version


@click.command()
@click.argument("path", required=False)
@click.option("--diff", type=int, metavar="N", help="Compare version N with the note as it is.")
@click.option("--restore", metavar="N|ID", help="Bring back version N, or dropped text by its id.")
@click.option("--deleted", is_flag=True, help="List deleted notes.")
@click.option("--dropped", is_flag=True, help="List text that vanished and is now in no note.")
@click.option("--since", help="With --dropped: a date or an age. The default is 7d.")
@any_namespace_option
@json_option
def history(
    path: str | None,
    diff: int | None,
    restore: str | None,
    deleted: bool,
    dropped: bool,
    since: str | None,
    ns: str | None,
    as_json: bool,
) -> None:
    """List, compare and restore the versions of a note that this device has seen."""
    if (path is not None) + deleted + dropped != 1:
        raise click.UsageError("give exactly one of PATH, --deleted or --dropped")
    if since is not None and not dropped:
        raise click.UsageError("--since works only with --dropped")
    if diff is not None and (path is None or restore is not None):
        raise click.UsageError("--diff needs a PATH, and cannot be combined with --restore")
    if restore is not None and not dropped and not (path and restore.isdecimal()):
        raise click.UsageError("use `pps history PATH --restore N`, with a version's number")
    result: object
    with open_memory() as memory:
        past = memory.history
        if dropped and restore is not None:
            result = found = past.restore_dropped(restore, ns=ns)
            shown = f"Put the text back into {found.path}."
        elif dropped:
            result = losses = past.dropped(since or "7d", ns=ns)
            shown = "\n".join(map(_loss, losses)) or "No text was dropped in that time."
        elif path is None:
            result = gone = past.deleted(ns=ns)
            lines = (f"{local_time(v.replaced)}  {v.path}  (version {v.number})" for v in gone)
            shown = "\n".join(lines) or "This device remembers no deleted note."
        elif restore is not None:
            result = version = past.restore(path, int(restore), ns=ns)
            shown = f"Restored version {restore} of {version.path}."
        elif diff is not None:
            changes = past.diff(path, diff, ns=ns)
            result, shown = {"diff": changes}, changes or "The text is the same."
        else:
            result = versions = past.versions(path, ns=ns)
            shown = "\n".join(map(_version, versions, [None, *versions]))
    if as_json:
        print_json(result)
    else:
        say(shown)


def _version(version: Version, before: Version | None) -> str:
    end = f"  deleted {local_time(version.replaced)}" if version.deleted else ""
    end = "  current" if version.replaced is None else end
    size = count(len(version.text.splitlines()), "line")
    return f"{version.number:>4}  {local_time(version.seen)}  {size}{end}{_change(version, before)}"


def _change(version: Version, before: Version | None) -> str:
    """Return the first line that a version of a note added to the previous one, or else removed.

    `pps history` prints it beside each version, to help the user recognise that version.
    """
    if before is None:
        return ""
    for sign, one, other in (("+", version, before), ("-", before, version)):
        known = {"", *map(str.strip, other.text.splitlines())}
        for line in map(str.strip, one.text.splitlines()):
            if line not in known:
                return f"  {sign} {line[:50]}{'…' * (len(line) > 50)}"
    return ""


def _loss(loss: Dropped) -> str:
    heading = f"{loss.id}  {local_time(loss.t)}  {loss.path}:{loss.line}  (version {loss.version})"
    return "\n  ".join([heading, *loss.text.split("\n")])
