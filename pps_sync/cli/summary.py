"""Defines `pps summary`, which stores and reads summaries of turns."""

import click

from pps_sync.cli.common import (
    count,
    json_option,
    local_time,
    namespace_option,
    open_memory,
    print_json,
    print_result,
    saving,
    say,
)
from pps_sync.cli.free_text import FreeTextCommand
from pps_sync.cli.turns import print_summaries, print_turns


@click.group()
def summary() -> None:
    """Store and read summaries of conversations."""


@summary.command()
@click.option("-n", "--limit", default=50, show_default=True, help="The oldest N.")
@namespace_option
@json_option
def due(limit: int, ns: str, as_json: bool) -> None:
    """Show the oldest conversation turns that are not summarised yet."""
    with open_memory() as memory:
        batch = memory.summaries.due(ns=ns, limit=limit)
    if as_json:
        print_json(batch)
        return
    print_turns(batch.turns)
    if batch.turns:
        say(f"\nNext: pps summary store TEXT {batch.start_id} {batch.end_id} --ns {ns}")


@summary.command(cls=FreeTextCommand)
@click.argument("text")
@click.argument("start_id", type=int)
@click.argument("end_id", type=int)
@click.option("--type", "summary_type", default="work", help="work, social, technical or other.")
@namespace_option
@json_option
def store(text: str, start_id: int, end_id: int, summary_type: str, ns: str, as_json: bool) -> None:
    """Save a summary of the turns from START_ID to END_ID.

    With - as TEXT, it is read from stdin.
    """
    with saving(text) as text, open_memory() as memory:
        saved = memory.summaries.store(text, start_id, end_id, ns=ns, summary_type=summary_type)
    turns = count(saved.message_count or 0, "turn")
    print_result(saved, f"Saved {saved.path}, covering {turns}.", as_json)


@summary.command("list")
@click.option("-n", "--limit", default=5, show_default=True, help="The newest N.")
@namespace_option
@json_option
def list_summaries(limit: int, ns: str, as_json: bool) -> None:
    """Show summaries, newest first."""
    with open_memory() as memory:
        print_summaries(memory.summaries.recent(ns=ns, limit=limit), as_json)


@summary.command(cls=FreeTextCommand)
@click.argument("query")
@click.option("-n", "--limit", default=10, show_default=True, help="The newest N.")
@namespace_option
@json_option
def search(query: str, limit: int, ns: str, as_json: bool) -> None:
    """Find the summaries that contain every word of the query."""
    with open_memory() as memory:
        print_summaries(memory.summaries.search(query, ns=ns, limit=limit), as_json)


@summary.command()
@namespace_option
@json_option
def stats(ns: str, as_json: bool) -> None:
    """Count the summaries, and the turns that are not summarised yet."""
    with open_memory() as memory:
        found = memory.summaries.stats(ns=ns)
    if as_json:
        print_json(found)
        return
    say(f"Summaries:     {found.summaries:,}")
    say(f"Newest:        {local_time(found.last_summary) or 'none'}")
    say(f"Unsummarised:  {count(found.unsummarized_messages, 'turn')}")
