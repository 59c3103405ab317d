"""Defines `pps search`, `pps related`, `pps show` and `pps links`."""

from __future__ import annotations

import sys
import textwrap
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

import click

from pps_sync.cli.common import (
    any_namespace_option,
    json_option,
    local_time,
    note_time,
    open_memory,
    print_json,
    read,
    say,
    text_or_stdin,
)
from pps_sync.cli.free_text import FreeTextCommand, TextCommand
from pps_sync.errors import InvalidInput

if TYPE_CHECKING:
    from pps_sync.index.graph.links import Link
    from pps_sync.store.search import Hit, Item, Mode

_TIME_HELP = "A date, an ISO time, or an age such as 24h or 7d."


@click.command(cls=FreeTextCommand)
@click.argument("query", nargs=-1, required=True)
@click.option("-n", "--limit", default=10, show_default=True, help="How many hits.")
@click.option("--ns", help="This namespace, plus what belongs to none.")
@click.option("--kind", multiple=True, help="Only this kind; may be repeated.")
@click.option("--since", help=_TIME_HELP)
@click.option("--until", help=_TIME_HELP)
@click.option("--tag", multiple=True, help="Only what has this tag; may be repeated.")
@click.option("--path", metavar="PREFIX", help="Only files whose path starts with this.")
@click.option(
    "--where",
    metavar="KEY=VALUE",
    multiple=True,
    help="Only notes with this property and events with this field; may be repeated.",
)
@click.option("--project", help="Only this project: a name, or a path in its repository.")
@click.option("--author", help="Only what this author said or wrote.")
@click.option(
    "--mode",
    type=click.Choice(["hybrid", "keyword", "vector"]),
    default="hybrid",
    help="By words and meaning (the default), or by one of them.",
)
@click.option("--rerank", is_flag=True, help="Match the best hits word by word: slower and better.")
@click.option("--explain", is_flag=True, help="Show the parts of each score.")
@json_option
def search(
    query: tuple[str, ...],
    limit: int,
    ns: str | None,
    kind: tuple[str, ...],
    since: str | None,
    until: str | None,
    tag: tuple[str, ...],
    path: str | None,
    where: tuple[str, ...],
    project: str | None,
    author: str | None,
    mode: Mode,
    rerank: bool,
    explain: bool,
    as_json: bool,
) -> None:
    """Find events, facts and passages of notes, best first.

    A "quoted phrase" must match. With - as QUERY, it is read from stdin.
    """
    text = text_or_stdin(" ".join(query))
    hits = read(
        "search",
        query=text,
        limit=limit,
        ns=ns,
        mode=mode,
        kind=kind,
        since=since,
        until=until,
        tag=tag,
        path=path,
        where=where,
        project=project,
        author=author,
        rerank=rerank,
        explain=explain,
    )
    _print_hits(hits, text, as_json)


@click.command(cls=TextCommand)
@click.argument("path")
@click.option("-n", "--limit", default=10, show_default=True, help="How many notes.")
@any_namespace_option
@json_option
def related(path: str, limit: int, ns: str | None, as_json: bool) -> None:
    """Find the notes that are about the same subjects as a given note, best first.

    PATH is a note's path, name or alias.
    """
    _print_hits(read("related", path=path, limit=limit, ns=ns), "", as_json)


def _print_hits(hits: list[dict[str, Any]], query: str, as_json: bool) -> None:
    if as_json:
        print_json(hits)
        return
    # Use a SimpleNamespace in place of `Hit`, because importing that takes longer than the search.
    for fields in hits:
        hit = cast("Hit", SimpleNamespace(**{"explain": None} | fields))
        _heading(hit)
        excerpt = _excerpt(_below_heading(hit), query)
        say(textwrap.fill(excerpt, 100, initial_indent="  ", subsequent_indent="  "))
        if hit.explain is not None:
            parts = " + ".join(f"{name} {part:.2f}" for name, part in hit.explain.items())
            say(f"  score {hit.score:.2f} = {parts}", dim=True)
        say()
    if not hits:
        print("Nothing found.", file=sys.stderr)


def _below_heading(hit: Hit) -> str:
    """Return a hit's excerpt, without its first line if that is a heading which the title shows."""
    first, _, rest = hit.excerpt.partition("\n")
    is_shown = first.startswith("#") and hit.title.endswith(first.strip("# "))
    return rest if is_shown and rest.strip() else hit.excerpt


def _excerpt(text: str, query: str, width: int = 280) -> str:
    """Return the `width` characters of `text` that contain the most words of the query."""
    from pps_sync.formats.machine_text import RULE_LINE

    text = " ".join(RULE_LINE.sub("", text).split())
    lower = text.lower()
    stems = {word.strip("\"'?,.")[:5] for word in query.lower().split() if len(word) > 3}
    starts = [0, *sorted(text.rfind(" ", 0, max(0, lower.find(stem) - 40)) + 1 for stem in stems)]
    start = max(starts, key=lambda at: sum(stem in lower[at : at + width] for stem in stems))
    return "…" * (start > 0) + text[start : start + width] + "…" * (start + width < len(text))


def _when(item: Item) -> str:
    from pps_sync.folder.layout import is_note
    from pps_sync.formats.records import ZONELESS

    is_zoneless = getattr(item, ZONELESS, ZONELESS in getattr(item, "fields", ()))
    return note_time(item.t, is_zoneless) if is_note(item.path) else local_time(item.t)


def _heading(item: Item) -> None:
    say(item.title or item.kind, bold=True)
    about = [f"{item.path}:{item.line}", item.kind, item.ns, _when(item), item.id]
    say("  " + "  ".join(filter(None, about)), dim=True)


@click.command(cls=TextCommand)
@click.argument("id")
@click.option("-C", "--context", default=2, help="Passages or turns to show on each side.")
@any_namespace_option
@json_option
def show(id: str, context: int, ns: str | None, as_json: bool) -> None:
    """Show a search result with the text around it, given its id, or a note, given its path."""
    with open_memory() as memory:
        found = memory.show(id, context=context, ns=ns)
    if as_json:
        print_json(found)
        return
    _heading(found)
    is_turn = "author" in found.fields
    for item in (*found.before, found, *found.after):
        say()
        say(f"{item.title}: {item.text}" if is_turn else item.text, dim=item is not found)


@click.command(cls=TextCommand)
@click.argument("note", required=False)
@click.option("--tag", help="List the notes with this tag instead.")
@click.option("--broken", is_flag=True, help="List the links to missing notes instead.")
@any_namespace_option
@json_option
def links(note: str | None, tag: str | None, broken: bool, ns: str | None, as_json: bool) -> None:
    """Show a note's links, backlinks and tags.

    NOTE is a path, a name or an alias.
    """
    if (note is not None) + (tag is not None) + broken != 1:
        raise InvalidInput("give exactly one of NOTE, --tag TAG or --broken")
    with open_memory() as memory:
        found: object
        if note is not None:
            found = about = memory.links.of(note, ns=ns)
            lines = [about.path, *(f"  -> {_target(link)}" for link in about.links)]
            lines += [f"  <- {link.source}:{link.line}" for link in about.backlinks]
            lines += [f"  #{name}" for name in about.tags]
        elif tag is not None:
            found = lines = memory.links.tagged(tag, ns=ns)
        else:
            found = missing = memory.links.unresolved(ns=ns)
            lines = [f"{link.source}:{link.line}: {link.target}" for link in missing]
    if as_json:
        print_json(found)
    elif lines:
        say("\n".join(lines))


def _target(link: Link) -> str:
    anchor = f"#{link.anchor}" if link.anchor else ""
    return f"{link.path}{anchor}" if link.path else f"{link.target}{anchor} (no such note)"
