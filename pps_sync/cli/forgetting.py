"""Defines `pps forget`."""

import shlex
import sys
from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import count, json_option, open_memory, print_json, say, text_or_stdin
from pps_sync.errors import InvalidInput, NotFound

if TYPE_CHECKING:
    from pps_sync.upkeep.forgetting import Forgotten

_NOT_FOUND = "Nothing on this device holds that text. It must match exactly, capitals included."
_OUT_OF_REACH = (
    "A purge cannot reach backups, the sync provider's earlier versions and trash, git history, "
    "or devices that never run pps again. If it was a secret, change it."
)


@click.command()
@click.argument("id", required=False)
@click.option("--text", help="Every event that holds this exact text; - reads it from stdin.")
@click.option("--session", metavar="ID", help="Every event of this conversation.")
@click.option("--purge", is_flag=True, help="Also remove its text from files. Cannot be undone.")
@click.option(
    "--in",
    "notes",
    metavar="PATH",
    multiple=True,
    help="With --text and --purge: cut it from this note and its history too; may be repeated.",
)
@click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing.")
@click.option("--undo", is_flag=True, help="Show again what the same id, text or session hid.")
@json_option
def forget(
    id: str | None,
    text: str | None,
    session: str | None,
    purge: bool,
    notes: tuple[str, ...],
    dry_run: bool,
    undo: bool,
    as_json: bool,
) -> None:
    """Hide an event or a fact on every device, or with --purge erase its text for good.

    On a terminal, --purge first shows what it will erase and asks you to confirm.
    """
    if purge and undo:
        raise InvalidInput("give --purge or --undo, not both")
    if [id, text, session].count(None) != 2:
        raise InvalidInput(
            "say what to forget with exactly one of ID, --text TEXT or --session ID; "
            "`pps lessons` and `pps search` show ids"
        )
    if text == "-":
        text = text_or_stdin(text).rstrip("\r\n")
    if undo:
        if notes or dry_run:
            raise InvalidInput("--undo cannot be combined with --in or --dry-run")
        with open_memory() as memory:
            ids = memory.unforget(id, text=text, session=session)
        if as_json:
            print_json({"ids": ids if id is None else list(dict.fromkeys([id, *ids]))})
        else:
            say(f"{id} is back." if id else f"Brought back {count(len(ids), 'record')}.")
        return
    asks = (purge or id is None) and sys.stdin.isatty() and sys.stderr.isatty()
    with open_memory() as memory:
        try:
            done = memory.forget(
                id,
                text=text,
                session=session,
                purge=purge,
                notes=notes,
                dry_run=dry_run,
                confirm=(lambda plan: _ask(plan, purge)) if asks else None,
            )
        except NotFound as error:
            if id is None:
                raise
            command = shlex.join(["pps", "forget", "--text", id, *["--purge"] * purge])
            raise NotFound(f"{error}. If that is the text itself, run `{command}`") from None
    if as_json:
        print_json(done)
    elif done.dry_run:
        for line in _plan(done, purge) if dry_run else ():
            say(line)
        say("Nothing was changed.")
    elif purge:
        _report_purge(done)
    elif id is None:
        say(f"Hid {count(len(done.ids), 'record')}; the lines are still in the folder.")
        say("The same command with `--undo` brings them back.")
    else:
        say(f"{id} is hidden; its line is still in the folder. `--undo` brings it back.")
        if made := len(done.ids) - 1:
            say(f"Also hidden: {count(made, 'record')} that reflection made from it.")


def _ask(plan: "Forgotten", purge: bool) -> bool:
    shown = "\n".join(_plan(plan, purge))
    click.echo("".join(c for c in shown if c == "\n" or c.isprintable()), err=True)
    return click.confirm("Purge for good?" if purge else "Hide them?", err=True)


def _plan(plan: "Forgotten", purge: bool) -> list[str]:
    if _found_nothing(plan):
        return [_NOT_FOUND]
    lines = [f"Would {'purge' if purge else 'hide'} {count(len(plan.records), 'record')}:"]
    lines += [f"  {record.id}  {record.kind}  {record.start}" for record in plan.records]
    for cut in plan.cuts:
        where = f"line{'s' * (len(cut.lines) > 1)} {', '.join(map(str, cut.lines))}"
        where = where if cut.lines else "its history"
        lines.append(f"Would cut from {cut.path} ({where})")
    return lines + _leftovers(plan)


def _found_nothing(done: "Forgotten") -> bool:
    return not (done.ids or done.cuts or done.leftovers)


def _leftovers(done: "Forgotten") -> list[str]:
    lines = [f"  {one.path}: {one.why}\n    {one.remedy}" for one in done.leftovers]
    return ["These may still hold some of it:", *lines] if lines else []


def _report_purge(done: "Forgotten") -> None:
    purged = f"Purged {count(len(done.ids), 'record')} on this device."
    say(_NOT_FOUND if _found_nothing(done) else purged)
    for cut in done.cuts:
        where = "" if cut.lines else " (its history)"
        say(f"  cut from {cut.path}{where}")
    for path in done.still_held:
        say(f"  still in {path}, until its device runs `pps watch` or `pps doctor --fix`")
    for line in _leftovers(done):
        say(line)
    say(_OUT_OF_REACH)
