"""Defines `pps conflicts`, with diff, resolve and separate."""

from __future__ import annotations

import shlex
import sys
from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import any_namespace_option, json_option, open_memory, print_json, say
from pps_sync.errors import PpsError

if TYPE_CHECKING:
    from pps_sync.layers.notes.conflicts import Conflict, Conflicts, Resolution
    from pps_sync.layers.notes.merge import Hunk, Preview

_LINES_SHOWN = 20  # for each side of a hunk that was merged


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
    hint = "`pps conflicts resolve PATH` merges one, and `pps conflicts resolve --all` the rest."
    say(hint if found else "No note has a conflict.")


@conflicts.command()
@click.argument("path")
@any_namespace_option
@json_option
def diff(path: str, ns: str | None, as_json: bool) -> None:
    """Show the differences between the conflicting versions of a note."""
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
@click.option(
    "--hunk",
    "hunks",
    metavar="N=VERSION",
    multiple=True,
    help="In hunk N, keep this version's lines, or `both`. Can be repeated.",
)
@click.option("--dry-run", is_flag=True, help="Show the result and its hunks, and write nothing.")
@any_namespace_option
@json_option
def resolve(
    path: str | None,
    everything: bool,
    keep: str | None,
    keep_both: bool,
    hunks: tuple[str, ...],
    dry_run: bool,
    ns: str | None,
    as_json: bool,
) -> None:
    """Merge a note's conflicting versions. The conflict copies are removed.

    Every version stays in `pps history`.
    """
    if everything == (path is not None):
        raise click.UsageError("give either PATH or --all")
    is_steered = keep is not None or keep_both or bool(hunks) or dry_run
    if everything and is_steered:
        raise click.UsageError("--keep, --keep-both, --hunk and --dry-run need a PATH, not --all")
    choices = dict(map(_choice, hunks))
    with open_memory() as memory:
        layer = memory.conflicts
        if path is None:
            results = layer.resolve_all(ns=ns)
        elif dry_run:
            preview = layer.preview(path, keep=keep, keep_both=keep_both, choices=choices, ns=ns)
            if as_json:
                print_json(preview)
            else:
                _show_preview(preview, preview.hunks)
            return
        elif not (is_steered or as_json) and sys.stdin.isatty() and sys.stdout.isatty():
            if (answered := _ask(layer, layer.get(path, ns=ns))) is None:
                return
            results = [answered]
        else:
            results = [layer.resolve(path, keep=keep, keep_both=keep_both, choices=choices, ns=ns)]
    if as_json:
        print_json(results)
    elif not results:
        say("No note has a conflict.")
    else:
        for result in results:
            if result.resolved:
                _show_resolved(result)
            elif everything:
                say(f"Left {result.path} open: {result.reason}.")
                say(f"  To choose: pps conflicts resolve {shlex.quote(result.path)}")
    if not everything and not results[0].resolved:
        raise PpsError(
            f"{results[0].path} still has a conflict: {results[0].reason}; "
            "look with --dry-run, then give --hunk N=VERSION, --keep VERSION or --keep-both"
        )


@conflicts.command()
@click.argument("path")
@any_namespace_option
@json_option
def separate(path: str, ns: str | None, as_json: bool) -> None:
    """Mark a supposed conflict copy as a separate note.

    Each of the notes gets its own `id` in its header.
    """
    with open_memory() as memory:
        paths = memory.conflicts.separate(path, ns=ns)
    if as_json:
        print_json({"separated": paths})
    else:
        _show_separated(paths)


def _choice(given: str) -> tuple[int, int | str]:
    number, _, version = given.partition("=")
    if not (number.isdecimal() and version):
        raise click.UsageError(f"--hunk takes the form 2=1 or 2=both, not {given!r}")
    return int(number), version


def _ask(layer: Conflicts, conflict: Conflict) -> Resolution | None:
    """Preview the merge and ask the user what to do, until they decide.

    Return None if they say that the files are different notes.
    """
    from pps_sync.layers.notes.conflicts import Resolution

    _show(conflict)
    numbers = [str(side.number) for side in conflict.versions]
    is_guess = any(side.guessed for side in conflict.versions)
    choices: dict[int, int | str] = {}
    while True:
        preview = layer.preview(conflict, choices=choices)
        doubts = [hunk for hunk in preview.hunks if hunk.state in ("open", "unsure")]
        _show_preview(preview, doubts)
        answers = ["write"] * (not preview.reason) + ["hunks"] * bool(preview.hunks)
        answers += [*numbers, "both", *["separate"] * is_guess, "later"]
        default = "later" if is_guess or preview.reason else "write"
        answer = click.prompt("Choose", type=click.Choice(answers), default=default)
        if answer == "write":
            return layer.resolve(conflict, choices=choices)
        if answer == "later":
            return Resolution(conflict.path, False, preview.reason or "nothing was chosen")
        if answer == "separate":
            _show_separated(layer.separate(conflict))
            return None
        if answer != "hunks":
            both = answer == "both"
            return layer.resolve(conflict, keep=None if both else answer, keep_both=both)
        for hunk in doubts or preview.hunks:
            _show_hunk(hunk)
            shown = None if hunk.state == "open" else "result"
            options = click.Choice([*numbers, "both", *filter(None, [shown])])
            if (kept := click.prompt("Keep", type=options, default=shown)) != shown:
                choices[hunk.number] = kept


def _show_preview(preview: Preview, hunks: list[Hunk]) -> None:
    say(preview.diff or "The note would stay as it is.")
    for hunk in hunks:
        _show_hunk(hunk)
    if preview.reason:
        say(f"Not merged: {preview.reason}.")


def _show_hunk(hunk: Hunk, most: int | None = None) -> None:
    say(f"Hunk {hunk.number}, line {hunk.line}: {hunk.state}", bold=True)
    named = [(str(number), lines) for number, lines in enumerate(hunk.versions, 1)]
    for name, lines in named + [("result", hunk.result)] * (hunk.state != "open"):
        cut = ["…"] * (most is not None and len(lines) > most)
        for at, line in enumerate(lines[:most] + cut or ["(nothing)"]):
            say(f"  {'' if at else name:>6} | {line}")


def _show_resolved(result: Resolution) -> None:
    say(f"Resolved {result.path}.")
    if result.unsure:
        say("History does not prove who changed these lines, so look them over:")
    for hunk in result.unsure:
        _show_hunk(hunk, _LINES_SHOWN)


def _show_separated(paths: list[str]) -> None:
    say(f"{' and '.join(paths)} are now different notes: each has its own id in its header.")


def _show(conflict: Conflict) -> None:
    say(conflict.path, bold=True)
    if conflict.kind == "git":
        say(f"  git's markers from line {conflict.line}: 1 is ours, 2 is theirs")
    else:
        for side in conflict.versions:
            say(f"  {side.number}  {side.path}{'  (a copy only by likeness)' * side.guessed}")
        if any(side.guessed for side in conflict.versions):
            command = f"pps conflicts separate {shlex.quote(conflict.path)}"
            say(f"  If they are different notes: {command}")
