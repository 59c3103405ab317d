"""Defines `pps texture`, which adds to and explores the graph of facts."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import (
    count,
    json_option,
    local_time,
    namespace_option,
    open_memory,
    print_json,
    print_result,
    read,
    saving,
    say,
)
from pps_sync.cli.free_text import FreeTextCommand

if TYPE_CHECKING:
    from pps_sync.layers.texture.results import Fact

_limit_option = click.option("-n", "--limit", default=20, show_default=True, help="At most N.")
_superseded_option = click.option("--superseded", is_flag=True, help="Include replaced facts.")


@click.group()
def texture() -> None:
    """Add to or explore the knowledge graph of people, places and things."""


@texture.command(cls=FreeTextCommand)
@click.argument("text")
@click.option("--channel", default="manual", show_default=True, help="Where it came from.")
@namespace_option
@json_option
def add(text: str, channel: str, ns: str, as_json: bool) -> None:
    """Add free text (an episode) to the knowledge graph. With - as TEXT, read it from stdin."""
    with saving(text) as text, open_memory() as memory:
        event = memory.texture.add(text, channel=channel, ns=ns)
    print_result(event, event["id"], as_json)


@texture.command()
@click.argument("subject")
@click.argument("predicate")
@click.argument("object")
@click.option("--fact", help="The fact as a sentence.")
@click.option("--subject-type", help="Such as Person or Place.")
@click.option("--object-type", help="Such as Person or Place.")
@click.option("--supersedes", multiple=True, metavar="ID", help="A fact that this one replaces.")
@namespace_option
@json_option
def triplet(
    subject: str,
    predicate: str,
    object: str,
    fact: str | None,
    subject_type: str | None,
    object_type: str | None,
    supersedes: tuple[str, ...],
    ns: str,
    as_json: bool,
) -> None:
    """Add a fact as subject, predicate and object. For example: Ana LIVES_IN Wick."""
    with open_memory() as memory:
        event = memory.texture.add_triplet(
            subject,
            predicate,
            object,
            text=fact,
            subject_type=subject_type,
            object_type=object_type,
            supersedes=supersedes,
            ns=ns,
        )
    print_result(event, event["id"], as_json)


@texture.command(cls=FreeTextCommand)
@click.argument("query")
@_limit_option
@_superseded_option
@namespace_option
@json_option
def search(query: str, limit: int, superseded: bool, ns: str, as_json: bool) -> None:
    """Search the knowledge graph's facts and free-text entries."""
    from msgspec import convert

    from pps_sync.layers.texture.results import Fact

    facts = read("texture search", query=query, limit=limit, superseded=superseded, ns=ns)
    _show(convert(facts, list[Fact]), as_json)


@texture.command()
@click.argument("name")
@click.option("--depth", default=2, show_default=True, help="How many hops to follow.")
@_limit_option
@_superseded_option
@namespace_option
@json_option
def explore(name: str, depth: int, limit: int, superseded: bool, ns: str, as_json: bool) -> None:
    """Show the facts connected to a name in the knowledge graph. The nearest and newest come
    first."""
    with open_memory() as memory:
        facts = memory.texture.explore(name, depth=depth, limit=limit, superseded=superseded, ns=ns)
    _show(facts, as_json)


@texture.command()
@click.option("--since", help="A date, an ISO time, or an age such as 7d.")
@click.option("--until", help="As --since.")
@_limit_option
@namespace_option
@json_option
def timeline(since: str | None, until: str | None, limit: int, ns: str, as_json: bool) -> None:
    """Show a time range's facts and free-text entries, newest first."""
    with open_memory() as memory:
        facts = memory.texture.timeline(since, until, limit=limit, ns=ns)
    _show(facts, as_json)


@texture.command()
@click.argument("id")
@namespace_option
@json_option
def delete(id: str, ns: str, as_json: bool) -> None:
    """Forget a fact or a free-text entry of the knowledge graph. A fact's duplicates are forgotten
    too."""
    with open_memory() as memory:
        ids = memory.texture.delete(id, ns=ns)
    print_result({"ids": ids}, f"Forgot {count(len(ids), 'record')}: {' '.join(ids)}", as_json)


@texture.command()
@click.option("--format", type=click.Choice(["json", "graphml"]), default="json", show_default=True)
@_superseded_option
@namespace_option
@json_option
def export(format: str, superseded: bool, ns: str, as_json: bool) -> None:
    """Print the whole graph, as JSON or GraphML."""
    if as_json and format != "json":
        raise click.UsageError("--json and --format graphml cannot be combined; give one of them")
    with open_memory() as memory:
        exported = memory.texture.export(format, superseded=superseded, ns=ns)
    sys.stdout.buffer.write(exported.encode() + b"\n")  # UTF-8, whatever the locale


def _show(facts: list[Fact], as_json: bool) -> None:
    if as_json:
        print_json(facts)
        return
    if not facts:
        say("Nothing found.")
    for fact in facts:
        hops = count(fact.hops, "hop") if fact.hops else ""
        sources = count(len(fact.sources), "source") if len(fact.sources) > 1 else ""
        say(
            "  ".join(filter(None, [local_time(fact.t), fact.kind, fact.id, hops, sources])),
            dim=True,
        )
        # Print the subject, relation and object as well as the source sentence below, since one
        # sentence may state several facts.
        if fact.kind == "triplet":
            say(f"  {fact.subject} {fact.predicate} {fact.object}", bold=True)
        say(f"  {fact.text}")
        if later := fact.superseded_by:
            say(f"  superseded {local_time(later.t)} by: {later.text}", dim=True)
