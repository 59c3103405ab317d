"""Defines `pps reflect` and `pps facts`."""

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
from pps_sync.cli.free_text import FreeTextCommand
from pps_sync.errors import PpsError

if TYPE_CHECKING:
    from pps_sync.reflect.passes import Reflection

_SHOWN_TO_PEOPLE = 50


@click.command()
@any_namespace_option
@click.option("--dry-run", is_flag=True, help="Say what is due and where it would be sent.")
@click.option("--since", help="Go back to this date: else 30 days, or for lessons all history.")
@click.option(
    "--calls", type=int, help="This pass's bound, instead of the settings' and the day's cap."
)
@json_option
def reflect(
    ns: str | None, dry_run: bool, since: str | None, calls: int | None, as_json: bool
) -> None:
    """Make lessons, facts and summaries from conversations that are not yet processed.

    This includes crystals, the numbered rolling summaries from which an agent resumes.
    """
    with open_memory() as memory:
        done = memory.reflect(ns=ns, dry_run=dry_run, since=since, calls=calls)
    if as_json:
        print_json(done)
    else:
        _report(done, dry_run)
    if failed := [work for work in done.work if work.outcome == "failed"]:
        raise PpsError(f"{failed[-1].detail} (nothing was lost; those events are still due)")


def _report(done: Reflection, dry_run: bool) -> None:
    verb = "would be" if dry_run else "is"
    where = f"text {verb} sent to {done.destination}" if done.destination else "nothing is sent"
    say(f"Writer: {done.writer}; {where}.")
    for work in done.work:
        size = f"{count(work.events, 'event')}, {count(work.characters, 'character')}"
        result = "; ".join(filter(None, (work.output, work.detail)))
        say(f"{work.outcome:<7}{work.job:<8}{work.ns}  {work.day}  {size}  {result}".rstrip())
    if not (done.work or done.remaining or done.skipped_conversations):
        say("Nothing is due.")
    if done.remaining:
        how = "today's cap is reached, and `--calls N` goes past it" if done.is_capped else ""
        say(f"{count(done.remaining, 'more step')} due; {how or 'run it again'}.")
    if skipped := done.skipped_conversations:
        say(
            f"{count(skipped, 'conversation')} took place in a client that is not known or "
            "cannot be run here; `pps config writer agent:CLIENT` has another learn from them."
        )
    if done.older:
        say(f"{count(done.older, 'older event')} left alone; `--since DATE` goes back to them.")


@click.command(cls=FreeTextCommand)
@click.argument("query", nargs=-1)
@any_namespace_option
@click.option("--type", "kind", help="entity, person, topic, decision, preference or phrase.")
@click.option("-n", "--limit", type=int, help="How many. Else 50, or as JSON all.")
@json_option
def facts(
    query: tuple[str, ...], ns: str | None, kind: str | None, limit: int | None, as_json: bool
) -> None:
    """List the facts drawn from conversations, newest first, or search them for QUERY."""
    with open_memory() as memory:
        if query:
            found = memory.facts.search(" ".join(query), ns=ns, type=kind, limit=limit or 10)
        else:
            most = _SHOWN_TO_PEOPLE if limit is None and not as_json else limit
            found = memory.facts.list(ns=ns, type=kind, limit=most)
    if as_json:
        print_json(found)
        return
    for fact in found:
        seen = fact.get("lastSeen")
        about = [fact.get("type"), fact["ns"], isinstance(seen, int) and local_time(seen)]
        say(f"{fact.get('subject')}: {fact.get('value')}")
        say("  " + "  ".join(map(str, filter(None, [*about, fact["record"]]))), dim=True)
    if not found:
        say("No facts. `pps reflect` distils them from the log.")
