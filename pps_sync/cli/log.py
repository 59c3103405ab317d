"""Defines `pps log`, with add, show and recover."""

import click

from pps_sync.cli.common import (
    any_namespace_option,
    count,
    json_option,
    local_time,
    namespace_option,
    open_memory,
    print_json_array,
    print_result,
    say,
    text_or_stdin,
    warn_of_secret,
)
from pps_sync.cli.free_text import FreeTextCommand

_SHOWN_TO_PEOPLE = 20
# The fields to show for an event that has no text.
_SAYS_WHAT = ("event_type", "job", "output", "target")


@click.group()
def log() -> None:
    """Add to the event log, or read it."""


@log.command(cls=FreeTextCommand)
@click.argument("text")
@click.option("--kind", default="note", help="note (the default), message, or any other.")
@namespace_option
@click.option("--author", help="Who said it.")
@click.option("--channel", help="Where it was said.")
@click.option("--session", help="The conversation that it is part of.")
@click.option("--at", help="When, if not now: a date or an ISO time.")
@json_option
def add(
    text: str,
    kind: str,
    ns: str,
    author: str | None,
    channel: str | None,
    session: str | None,
    at: str | None,
    as_json: bool,
) -> None:
    """Append one event. It is on disk when the command returns.

    With - as TEXT, it is read from stdin.
    """
    with open_memory() as memory:
        event = memory.log.add(
            text_or_stdin(text),
            kind=kind,
            ns=ns,
            author=author,
            channel=channel,
            session_id=session,
            t=at,
        )
    print_result(event, event["id"], as_json)
    warn_of_secret(event["text"], f"`pps forget {event['id']} --purge` erases the event.")


@log.command()
@any_namespace_option
@click.option("-n", "--limit", type=int, help="The newest N. Else 20, or as JSON all.")
@json_option
def show(ns: str | None, limit: int | None, as_json: bool) -> None:
    """Show every device's events, merged, oldest first."""
    with open_memory() as memory:
        if as_json and limit is None:
            print_json_array(memory.log.stream(ns=ns))
            return
        events = memory.log.show(ns=ns, limit=_SHOWN_TO_PEOPLE if limit is None else limit)
    if as_json:
        print_json_array(events)
        return
    for event in events:
        say(f"{local_time(event['t'])}  {event['ns']}  {event['kind']}  {event['id']}", dim=True)
        if event["text"]:
            say(
                f"  {event['author']}: {event['text']}"
                if "author" in event
                else f"  {event['text']}"
            )
        elif about := [str(event[key]) for key in _SAYS_WHAT if event.get(key)]:
            say(f"  {' '.join(about)}", dim=True)


@log.command()
@json_option
def recover(as_json: bool) -> None:
    """Restore this device's recent events that the logs have lost."""
    with open_memory() as memory:
        recovered = memory.log.recover()
    print_result({"recovered": recovered}, f"Recovered {count(recovered, 'event')}.", as_json)
