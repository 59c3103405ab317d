"""pps log add and pps log show."""

from typing import Annotated

import typer

from pps_sync.cli.common import (
    FREE_TEXT,
    AnyNamespace,
    AsJson,
    Namespace,
    local_time,
    open_memory,
    print_json,
    print_json_array,
    say,
    text_or_stdin,
)

app = typer.Typer()
log = typer.Typer(no_args_is_help=True, help="Add to the event log, or read it.")
app.add_typer(log, name="log")

_SHOWN_TO_PEOPLE = 20


@log.command(context_settings=FREE_TEXT)
def add(
    text: Annotated[str, typer.Argument(help="What to remember; - reads stdin.")],
    kind: Annotated[str, typer.Option(help="note, message, dictation, meeting or yours.")] = "note",
    ns: Namespace = "personal",
    author: Annotated[str | None, typer.Option(help="Who said it.")] = None,
    channel: Annotated[str | None, typer.Option(help="Where it was said.")] = None,
    session: Annotated[str | None, typer.Option(help="The conversation it is part of.")] = None,
    at: Annotated[str | None, typer.Option(help="When, if not now: a date or ISO time.")] = None,
    as_json: AsJson = False,
) -> None:
    """Append one event. It is on disk when the command returns."""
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
    if as_json:
        print_json(event)
    else:
        say(event["id"])


@log.command()
def show(
    ns: AnyNamespace = None,
    limit: Annotated[
        int | None, typer.Option("-n", "--limit", help="The newest N. Else 20, or all as JSON.")
    ] = None,
    as_json: AsJson = False,
) -> None:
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
