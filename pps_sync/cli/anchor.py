"""Defines `pps anchor`, which saves, searches, lists and deletes anchors.

An anchor, also called a word-photo, is a Markdown note in which an AI persona describes an
experience that it wants to remember.
"""

import click

from pps_sync.cli.common import (
    count,
    json_option,
    namespace_option,
    note_time,
    open_memory,
    print_json,
    print_result,
    read,
    saving,
    say,
)
from pps_sync.cli.free_text import FreeTextCommand


@click.group()
def anchor() -> None:
    """Save and find anchors (word-photos): a persona's notes on memorable experiences."""


@anchor.command(cls=FreeTextCommand)
@click.argument("title")
@click.argument("content")
@click.option("--location", default="terminal", show_default=True, help="Where it happened.")
@namespace_option
@json_option
def save(title: str, content: str, location: str, ns: str, as_json: bool) -> None:
    """Save a new anchor: a note about an experience that a persona wants to remember.

    With - as CONTENT, read the text from stdin.
    """
    with saving(content) as content, open_memory() as memory:
        saved = memory.anchors.save(title, content, location=location, ns=ns)
    print_result(saved, saved.path, as_json)


@anchor.command(cls=FreeTextCommand)
@click.argument("query", nargs=-1, required=True)
@click.option("-n", "--limit", type=int, default=10, show_default=True, help="How many.")
@namespace_option
@json_option
def search(query: tuple[str, ...], limit: int, ns: str, as_json: bool) -> None:
    """Search the anchors (notes on memorable experiences). The best are printed in full."""
    from msgspec import convert

    from pps_sync.layers.anchors import AnchorHit

    hits = convert(
        read("anchor search", query=" ".join(query), limit=limit, ns=ns), list[AnchorHit]
    )
    if as_json:
        print_json(hits)
        return
    for hit in hits:
        say(hit.title, bold=True)
        say(f"{note_time(hit.t)}  {hit.filename}".strip(), dim=True)
        say(f"{hit.content}\n")


@anchor.command("list")
@click.option("-n", "--limit", type=int, help="The newest N.")
@namespace_option
@json_option
def list_anchors(limit: int | None, ns: str, as_json: bool) -> None:
    """List the anchors (notes on memorable experiences), newest first."""
    with open_memory() as memory:
        anchors = memory.anchors.list(ns=ns, limit=limit)
    if as_json:
        print_json(anchors)
        return
    for found in anchors:
        say(f"{note_time(found.t):16}  {found.title}  ({found.filename})")


@anchor.command()
@click.argument("filename")
@namespace_option
@json_option
def delete(filename: str, ns: str, as_json: bool) -> None:
    """Delete an anchor (a note on a memorable experience). `pps history` can restore it."""
    with open_memory() as memory:
        path = memory.anchors.delete(filename, ns=ns)
    print_result({"deleted": path}, f"Deleted {path}; `pps history` still has it.", as_json)


@anchor.command()
@namespace_option
@json_option
def resync(ns: str, as_json: bool) -> None:
    """Index the anchors (notes on memorable experiences) again, from their files."""
    with open_memory() as memory:
        stats = memory.anchors.resync(ns=ns)
    indexed = count(stats.added + stats.updated + stats.unchanged, "file")
    print_result(stats, f"{indexed} indexed, {stats.errors} with problems.", as_json)
