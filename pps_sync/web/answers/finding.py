"""Answers the requests for search, the timeline and the graph."""

import re
from functools import partial
from typing import Annotated, Any

import msgspec

from pps_sync.folder.layout import is_note, is_pdf
from pps_sync.formats.embedded_data import without_embedded_data
from pps_sync.formats.times import MAX_TIME, MIN_TIME, ZonedTime
from pps_sync.index.keywords.analysis import word_terms
from pps_sync.layers.browsing.entry import Entry
from pps_sync.layers.browsing.files import media_type
from pps_sync.memory import Memory
from pps_sync.store.search import Hit, Mode, Moment
from pps_sync.web.excerpts import Marker
from pps_sync.web.markdown import Node, Reference, markdown_tree, unlinked, words_of
from pps_sync.web.notes import parser_for

_MOST_HITS = 200
_MOST_EDGES = 160
_EXCERPTED = 1_000  # characters
_NAMED_BY_MACHINE = ("insight", "work", "summary")
# A passage's first heading, which is removed because the title shows it.
_OPENING_HEADING = re.compile(r"\A#{1,6} .*\n")
_STRAY_MARKS = re.compile(r"^[ \t]+|\[\^[^\[\]\s]+\]:?", re.MULTILINE)  # indents and footnotes
_TABLE_MARKS = re.compile(r"^\|[-|: ]+$|^\| *|(?<= )\|(?= |$)", re.MULTILINE)


def search(
    memory: Memory,
    q: str = "",
    ns: str | None = None,
    kind: str | None = None,
    since: str | None = None,
    until: str | None = None,
    mode: Mode = "hybrid",
    limit: Annotated[int, msgspec.Meta(ge=1, le=_MOST_HITS)] = 25,
    project: str | None = None,
    tag: str = "",
    path: str | None = None,
    author: str | None = None,
    where: str = "",
) -> object:
    """Search, or with no query list the latest entries. `tag` and `where` are comma-separated."""
    first, last = _moment(since), _moment(until)
    tags, properties = re.findall(r"[^,\s][^,]*", tag), re.findall(r"[^,\s][^,]*", where)
    if not q.strip():
        if project or tags or path or author or properties:
            return {"rows": [], "more": None}
        latest = memory.browsing.timeline(ns=ns, kind=kind, since=first, until=last, limit=8)
        return {"rows": [row(entry, Marker("")) for entry in latest.entries], "more": None}
    typed = q
    if mode != "vector":
        q = memory.browsing.completed(q)
    find = partial(memory.search, q, ns=ns, kind=kind, since=first, until=last, project=project)
    find = partial(find, tag=[t.strip() for t in tags], path=path, author=author, where=properties)
    hits = find(limit=limit + 1, mode=mode)
    marker, has_more = Marker(q), len(hits) > limit and limit < _MOST_HITS
    rows = [row(hit, marker) for hit in hits[:limit]]
    is_marked = any(len(each["text"]) > 1 or len(each["title"]) > 1 for each in rows)
    return {
        "rows": rows,
        "more": min(2 * limit, _MOST_HITS) if has_more else None,
        "query": q,
        "completions": _completions(typed, q, rows),
        "has_words": is_marked or bool(rows and find(limit=1, mode="keyword")),
    }


def _moment(given: str | None) -> Moment | None:
    """Parse one end of a time range. The page sends `milliseconds@offset`, with its zone's
    offset.
    """
    found = re.fullmatch(r"(-?\d{1,15})@(-?\d{1,8})", given or "")
    return ZonedTime(int(found[1]), int(found[2])) if found else given


def _completions(typed: str, query: str, rows: list[dict[str, Any]]) -> list[str]:
    """List the words to which the half-typed last word of a query was completed.

    Completion yields word stems, so each is replaced by the full word as a search result spells it,
    where there is one.
    """
    if query == typed:
        return []
    start = re.sub(r"[^\W_]+\Z", "", typed)
    marks = [mark for each in rows for mark in (*each["title"][1::2], *each["text"][1::2])]
    spellings = {tuple(word_terms(mark)): mark for mark in reversed(marks)}
    return [spellings.get(tuple(word_terms(word)), word) for word in query[len(start) :].split()]


def timeline(
    memory: Memory,
    ns: str | None = None,
    kind: str | None = None,
    since: str | None = None,
    until: str | None = None,
    t: Annotated[int, msgspec.Meta(ge=MIN_TIME, le=MAX_TIME)] | None = None,
    id: str = "",
    newer: bool = False,
) -> object:
    """Return one page of the timeline, starting after the entry that `t` and `id` identify."""
    page = memory.browsing.timeline(
        ns=ns,
        kind=kind,
        since=_moment(since),
        until=_moment(until),
        past=None if t is None else (t, id),
        newer=newer,
    )
    rows = [row(entry, Marker("")) for entry in page.entries]
    return {"rows": rows, "has_newer": page.has_newer, "has_older": page.has_older}


def graph(
    memory: Memory,
    name: str = "",
    ns: str = "personal",
    depth: Annotated[int, msgspec.Meta(ge=1, le=3)] = 1,
    limit: Annotated[int, msgspec.Meta(ge=1, le=_MOST_EDGES)] = 20,
) -> object:
    found = memory.browsing.around(name, ns=ns, depth=depth, limit=limit)
    more = min(2 * limit, _MOST_EDGES) if found.has_more and limit < _MOST_EDGES else None
    return msgspec.structs.asdict(found) | {"more": more}


def row(item: Hit | Entry, marker: Marker) -> dict[str, Any]:
    """Build one row of a list. A note is opened by its path, since an edit changes passage ids."""
    title, text = item.title, item.excerpt if isinstance(item, Hit) else item.text
    at = max(0, item.text.find(text.strip("…"))) if isinstance(item, Hit) else 0
    if is_note(item.path):
        text = _readable(text, item.kind)
        if item.kind in _NAMED_BY_MACHINE and item.path.endswith(f"/{title}.md"):
            title = ""
    elif item.kind == "fact":
        text = text.removeprefix(f"{item.title}: ")
    return {
        "id": item.id,
        "kind": item.kind,
        "ns": item.ns,
        "t": item.t,
        "path": item.path,
        "line": item.line,
        "at": at,
        "zoneless": item.zoneless,
        "project": item.project if isinstance(item, Hit) else None,
        "is_note": is_note(item.path) or is_pdf(item.path),
        "title": marker.excerpt(title),
        "text": marker.excerpt(text[:_EXCERPTED]),
    }


def _readable(markdown: str, kind: str) -> str:
    """Return the plain text of a piece of a note, which may begin inside a list or a table."""

    def shown(reference: Reference, children: list[Node]) -> Node:
        return (
            ""
            if reference.is_embed and media_type(reference.target)
            else unlinked(reference, children)
        )

    markdown = without_embedded_data(markdown)[:_EXCERPTED]
    for text in (_OPENING_HEADING.sub("", markdown), markdown):
        text = _TABLE_MARKS.sub(" ", _STRAY_MARKS.sub("", text))
        if words := words_of(markdown_tree(text, shown, parser=parser_for(kind))):
            return words
    return ""
