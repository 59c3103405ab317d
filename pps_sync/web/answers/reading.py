"""A note, a conversation or a single record, and the crystal chain."""

from bisect import bisect
from functools import cache
from typing import Annotated, Any

import msgspec

from pps_sync.errors import NotFound
from pps_sync.folder.layout import is_note
from pps_sync.formats.links import scalars
from pps_sync.index.graph.links import Link
from pps_sync.memory import Memory
from pps_sync.store.search import Detail, Item
from pps_sync.web.answers.finding import row
from pps_sync.web.excerpts import Marker
from pps_sync.web.markdown import Locate, Node, markdown_tree

_TURNS = 40  # on each side of the one asked for
_PART = 100_000  # characters of a note that are rendered at once
_GLIMPSE = 10_000  # of a neighbouring turn or a crystal, which a click opens whole
_BACKLINKS = 100


def item(memory: Memory, id: str, line: int = 1, part: int | None = None) -> object:
    """`id` may also be a note's path or name. A long text comes as the part that holds `line`."""
    try:
        found = memory.show(id, context=_TURNS + 1)
    except NotFound:
        try:
            found = memory.show(memory.links.of(id).path)
        except NotFound:
            raise NotFound(
                f"nothing is called {id!r:.200}; it may have been renamed, deleted or forgotten"
            ) from None
    if "trail" in found.fields and is_note(found.path):
        found, line = memory.show(found.path), found.line
    about = {name: getattr(found, name) for name in ("id", "kind", "ns", "t", "path", "title")}
    if is_note(found.path):
        return about | _note(memory, found, line, part)
    return about | _record(memory, found, part)


def crystals(
    memory: Memory, ns: str, count: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 10
) -> object:
    chain = memory.crystals.recent(ns=ns, count=count + 1)
    shown = [
        msgspec.structs.asdict(crystal)
        | {
            "content": markdown_tree(
                crystal.content[:_GLIMPSE], _links_in(memory, crystal.path), breaks=True
            ),
            "is_cut": len(crystal.content) > _GLIMPSE,
        }
        for crystal in reversed(chain[-count:])
    ]
    return {
        "crystals": shown,
        "problems": memory.crystals.chain_problems(ns=ns),
        "more": count + 20 if len(chain) > count else None,
    }


def _note(memory: Memory, note: Detail, line: int, part: int | None) -> dict[str, Any]:
    first_line = note.fields.get("body_line", 1)
    body = "".join(note.text.split("\n", first_line - 1)[first_line - 1 :])
    text, start, paging = _part(body, line - first_line, part)
    if note.path.lower().endswith(".txt"):
        tree: list[Node] = [{"tag": "pre", "children": [text]}]
    else:
        tree = markdown_tree(
            text, _links_in(memory, note.path), first_line + start, breaks=note.kind == "crystal"
        )
    sources: dict[str, int] = {}
    for link in memory.links.of(f"/{note.path}").backlinks:
        sources.setdefault(link.source, link.line)
    mentions = memory.browsing.lines(list(sources.items())[:_BACKLINKS])
    header = {k: v for k, v in note.fields.get("meta", {}).items() if k not in ("title", "tags")}
    return paging | {
        "shape": "note",
        "body": tree,
        "tags": note.fields.get("tags", []),
        "fields": _as_text(header),
        "backlinks": [row(entry, Marker("")) for entry in mentions],
        "more_backlinks": len(sources) > _BACKLINKS,
    }


def _record(memory: Memory, found: Detail, part: int | None) -> dict[str, Any]:
    text, _, paging = _part(found.text, 0, part)

    def turn(said: Item) -> dict[str, Any]:
        shown = text if said is found else said.text[:_GLIMPSE]
        return {
            "id": said.id,
            "t": said.t,
            "author": said.title,
            "body": markdown_tree(shown, lambda name, _: {"id": name}, breaks=True),
            "is_cut": said is not found and len(shown) < len(said.text),
        }

    turns = [*found.before[-_TURNS:], found, *found.after[:_TURNS]]
    citing = memory.browsing.citing([t.id for t in turns], ns=found.ns, limit=_BACKLINKS + 1)
    sources = memory.browsing.entries(list(scalars(found.fields.get("events")))[:_BACKLINKS])
    hidden = ("id", "events", "author")
    return paging | {
        "shape": "conversation" if len(turns) > 1 else "record",
        "turns": [turn(said) for said in turns],
        "earlier": found.before[0].id if len(found.before) > _TURNS else None,
        "later": found.after[-1].id if len(found.after) > _TURNS else None,
        "fields": _as_text({k: v for k, v in found.fields.items() if k not in hidden}),
        "sources": [row(entry, Marker("")) for entry in sources],
        "backlinks": [row(entry, Marker("")) for entry in citing[:_BACKLINKS]],
        "more_backlinks": len(citing) > _BACKLINKS,
    }


def _part(text: str, line: int, part: int | None) -> tuple[str, int, dict[str, Any]]:
    """The part asked for, or else the one that holds `line`, and its first line; both from 0."""
    starts, lines = [0], [0]
    while len(text) - starts[-1] > _PART:
        half, limit = starts[-1] + _PART // 2, starts[-1] + _PART
        end = text.rfind("\n\n", half, limit) + 1 or text.rfind("\n", half, limit) + 1 or limit
        lines.append(lines[-1] + text.count("\n", starts[-1], end))
        starts.append(end)
    if part is None:
        part = lines.index(line) + 1 if line in lines else bisect(lines, line)
    at = min(max(part, 1), len(starts)) - 1
    shown = text[starts[at] : [*starts, len(text)][at + 1]]
    return shown, lines[at], {"part": at + 1, "parts": len(starts)}


def _links_in(memory: Memory, path: str) -> Locate:
    @cache  # so that a text with no links never has the link graph built
    def written() -> dict[tuple[str, str], Link]:
        return {(x.target, x.anchor or ""): x for x in memory.links.of(f"/{path}").links}

    def locate(target: str, anchor: str) -> dict[str, Any] | None:
        link = written().get((target, anchor))
        return {"id": link.path, "line": link.anchor_line} if link and link.path else None

    return locate


def _as_text(fields: dict[str, Any]) -> list[tuple[str, str]]:
    shown = ((name, ", ".join(scalars(value))[:500]) for name, value in fields.items())
    return [(name, value) for name, value in shown if value][:50]
