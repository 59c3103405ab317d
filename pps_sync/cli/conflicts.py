"""pps conflicts, with diff and resolve."""

from __future__ import annotations

import shlex
import sys
from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import any_namespace_option, json_option, open_memory, print_json, say
from pps_sync.errors import PpsError

if TYPE_CHECKING:
    from pps_sync.layers.notes.conflicts import Conflict, Conflicts, Resolution


@click.group(invoke_without_command=True)
@any_namespace_option
@json_option
@click.pass_context
def conflicts(context: click.Context, ns: str | None, as_json: bool) -> None:
    """List the notes that have conflict copies or git's markers."""
    if name := context.invoked_subcommand:
        context.default_map = {name: {"ns": ns, "as_json": as_json}}
        return
    with open_memory() as memory:
        found = memory.conflicts.list(ns=ns)
    if as_json:
        print_json(found)
        return
    for conflict in found:
        _show(conflict)
    say("`pps conflicts resolve --all` merges them." if found else "No note has a conflict.")


@conflicts.command()
@click.argument("path")
@any_namespace_option
@json_option
def diff(path: str, ns: str | None, as_json: bool) -> None:
    """Show how a note's versions differ."""
    with open_memory() as memory:
        changes = memory.conflicts.diff(path, ns=ns)
    if as_json:
        print_json({"diff": changes})
    else:
        say(changes or "The text is the same in every version.")


@conflicts.command()
@click.argument("path", required=False)
@click.option("--all", "everything", is_flag=True, help="Merge all that need no choice.")
@click.option("--keep", metavar="VERSION", help="Keep this version: its number or path.")
@click.option("--keep-both", is_flag=True, help="Keep every line of every version, in one note.")
@any_namespace_option
@json_option
def resolve(
    path: str | None,
    everything: bool,
    keep: str | None,
    keep_both: bool,
    ns: str | None,
    as_json: bool,
) -> None:
    """Merge a note's versions and remove the copies. Every version stays in history."""
    if everything == (path is not None):
        raise click.UsageError("give either PATH or --all")
    if everything and (keep is not None or keep_both):
        raise click.UsageError("--keep and --keep-both go with PATH")
    with open_memory() as memory:
        if path is None:
            results = memory.conflicts.resolve_all(ns=ns)
        else:
            result = memory.conflicts.resolve(path, keep=keep, keep_both=keep_both, ns=ns)
            if not (result.resolved or as_json) and sys.stdin.isatty() and sys.stdout.isatty():
                result = _ask(memory.conflicts, result)
            results = [result]
    if as_json:
        print_json(results)
    elif not results:
        say("No note has a conflict.")
    else:
        for result in results:
            if result.resolved:
                say(f"Resolved {result.path}.")
            elif everything:
                say(f"Left {result.path} open: {result.reason}.")
                say(f"  To choose: pps conflicts resolve {shlex.quote(result.path)}")
    if not everything and not results[0].resolved:
        raise PpsError(
            f"{results[0].path} stays open: {results[0].reason}; "
            "see `pps conflicts diff PATH`, then give --keep VERSION or --keep-both"
        )


def _ask(layer: Conflicts, still_open: Resolution) -> Resolution:
    conflict = layer.get(still_open.path)
    say(layer.diff(conflict.path))
    _show(conflict)
    say(f"Not merged: {still_open.reason}.")
    choices = click.Choice([*(str(side.number) for side in conflict.versions), "both", "later"])
    answer = click.prompt("Keep", type=choices, default="later")
    if answer == "later":
        return still_open
    both = answer == "both"
    return layer.resolve(conflict, keep=None if both else answer, keep_both=both)


def _show(conflict: Conflict) -> None:
    say(conflict.path, bold=True)
    if conflict.kind == "git":
        say(f"  git's markers from line {conflict.line}: 1 is ours, 2 is theirs")
    else:
        for side in conflict.versions:
            say(f"  {side.number}  {side.path}")
