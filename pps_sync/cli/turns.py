"""Defines `pps turns`, which reads conversations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from pps_sync.cli.common import (
    json_option,
    local_time,
    namespace_option,
    open_memory,
    print_json,
    say,
    warn,
)
from pps_sync.cli.free_text import FreeTextCommand, TextCommand

if TYPE_CHECKING:
    from pps_sync.formats.summaries import Summary
    from pps_sync.layers.turns.turns import Turn, TurnHit, TurnPage

_SHOWN_WHOLE = 1_000  # a hit of this many characters or more is cut to the part that matched


def print_turns(found: Sequence[Turn], as_json: bool = False) -> None:
    if as_json:
        print_json(found)
        return
    for turn in found:
        say(f"{local_time(turn.t)}  {turn.channel}  {turn.id}", dim=True)
        say(f"  {turn.author}: {turn.text}")
    if not found:
        say("No turns.")


def print_summaries(found: Sequence[Summary], as_json: bool = False) -> None:
    if as_json:
        print_json(found)
        return
    for summary in found:
        when = local_time(summary.created) or "undated"
        say(f"{when}  {summary.summary_type}  {summary.path}", dim=True)
        say(f"{summary.text}\n")
    if not found:
        say("No summaries.")


def _print_page(found: TurnPage, as_json: bool) -> None:
    print_turns(found.turns, as_json)
    if len(found.turns) < found.total:
        warn(f"showing {len(found.turns):,} of {found.total:,} turns; raise -n", label="note")


@click.group()
def turns() -> None:
    """Read and search the turns (single messages) of conversations."""


@turns.command(cls=FreeTextCommand)
@click.argument("query")
@click.option("-n", "--limit", default=20, show_default=True, help="The best N.")
@namespace_option
@json_option
def search(query: str, limit: int, ns: str, as_json: bool) -> None:
    """Find turns by keyword."""
    with open_memory() as memory:
        hits = memory.turns.search(query, ns=ns, limit=limit)
    print_turns(hits if as_json else [_cut_to_match(hit) for hit in hits], as_json)


def _cut_to_match(hit: TurnHit) -> Turn:
    from msgspec.structs import replace

    text, part = hit.text.strip(), hit.excerpt.strip()
    if len(text) < _SHOWN_WHOLE:
        return hit
    return replace(
        hit, text="…" * (not text.startswith(part)) + part + "…" * (not text.endswith(part))
    )


@turns.command()
@click.argument("time")
@click.option("-n", "--limit", default=1000, show_default=True, help="The first N.")
@namespace_option
@json_option
def since(time: str, limit: int, ns: str, as_json: bool) -> None:
    """Show the turns since TIME, such as 24h or 2026-03-02."""
    with open_memory() as memory:
        _print_page(memory.turns.since(time, ns=ns, limit=limit), as_json)


@turns.command()
@click.argument("time")
@click.option("-n", "--limit", default=40, show_default=True, help="How many.")
@click.option(
    "--before-ratio", default=0.5, show_default=True, help="The fraction of the turns before TIME."
)
@namespace_option
@json_option
def around(time: str, limit: int, before_ratio: float, ns: str, as_json: bool) -> None:
    """Show the turns before and after TIME."""
    with open_memory() as memory:
        found = memory.turns.around(time, ns=ns, count=limit, before_ratio=before_ratio)
    print_turns(found.before + found.after, as_json)


@turns.command(cls=TextCommand)
@click.option("-n", "--limit", default=50, show_default=True, help="The newest N.")
@click.option("--channel", default="", help="Any part of a channel's name.")
@namespace_option
@json_option
def unsummarized(limit: int, channel: str, ns: str, as_json: bool) -> None:
    """Show the conversation turns that are not summarised yet."""
    with open_memory() as memory:
        _print_page(memory.summaries.unsummarized(ns=ns, limit=limit, channel=channel), as_json)


@turns.command()
@click.argument("number", type=int, default=50)
@namespace_option
@json_option
def context(number: int, ns: str, as_json: bool) -> None:
    """Catch up on about the last NUMBER turns (default 50). Summaries come first, then the newer
    turns in full."""
    with open_memory() as memory:
        found = memory.summaries.context(number, ns=ns)
    if as_json:
        print_json(found)
        return
    if found.summaries:
        print_summaries(found.summaries)
    print_turns(found.turns)
