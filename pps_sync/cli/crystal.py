"""Defines `pps crystal`, which adds, shows, lists and deletes a persona's rolling summaries."""

import click

from pps_sync.cli.common import (
    count,
    json_option,
    namespace_option,
    note_time,
    open_memory,
    print_json,
    print_result,
    saving,
    say,
    warn,
)
from pps_sync.cli.free_text import FreeTextCommand


@click.group()
def crystal() -> None:
    """Keep crystals: numbered rolling summaries from which an agent resumes."""


@crystal.command(cls=FreeTextCommand)
@click.argument("text")
@namespace_option
@json_option
def add(text: str, ns: str, as_json: bool) -> None:
    """Save the next crystal (rolling summary). With - as TEXT, read the text from stdin."""
    with saving(text) as text, open_memory() as memory:
        saved = memory.crystals.add(text, ns=ns, writer="person")
    print_result(saved, f"Saved {saved.path}", as_json)


@crystal.command()
@click.option("-n", "newest", type=click.IntRange(min=0), default=4, help="How many (4).")
@namespace_option
@json_option
def show(newest: int, ns: str, as_json: bool) -> None:
    """Print the latest crystals (rolling summaries), in time order."""
    with open_memory() as memory:
        crystals = memory.crystals.recent(ns=ns, count=newest)
    if as_json:
        print_json(crystals)
        return
    for found in crystals:
        say(f"{found.filename}  {note_time(found.t)}", bold=True)
        say(f"{found.content.rstrip()}\n")
    if newest and not crystals:
        say("No crystals yet.")


@crystal.command("list")
@namespace_option
@json_option
def list_crystals(ns: str, as_json: bool) -> None:
    """List every crystal (numbered rolling summary) with its size. Warn if any is missing."""
    with open_memory() as memory:
        crystals = memory.crystals.list(ns=ns)
        for problem in memory.crystals.chain_problems(ns=ns):
            warn(f"{problem.path}: {problem.message}")
    if as_json:
        print_json(crystals)
        return
    for found in crystals:
        place, size = "archived" if found.archived else "current", count(found.tokens, "token")
        say(f"{place:8}  {note_time(found.t):16}  {size:>13}  {found.filename}")
    if not crystals:
        say("No crystals yet.")


@crystal.command()
@namespace_option
@json_option
def delete(ns: str, as_json: bool) -> None:
    """Delete the newest crystal (rolling summary). `pps history` keeps its text."""
    with open_memory() as memory:
        deleted = memory.crystals.delete_newest(ns=ns)
    print_result(deleted, f"Deleted {deleted.path}", as_json)
