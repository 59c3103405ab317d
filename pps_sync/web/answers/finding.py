"""Search, the timeline and the graph."""

import re
from typing import Annotated, Any

import msgspec

from pps_sync.folder.layout import is_note
from pps_sync.formats.links import plain_text
from pps_sync.formats.times import MAX_TIME, MIN_TIME
from pps_sync.memory import Memory
from pps_sync.store.search import Hit, Item, Mode
from pps_sync.views.browsing import Entry
from pps_sync.web.excerpts import Marker

_MOST_HITS = 200
_MOST_EDGES = 160
_EXCERPTED = 20_000  # characters
_NAMED_BY_MACHINE = ("insight", "work", "summary")
_OPENING_HEADING = re.compile(r"\A#{1,6} .*\n")  # the title shows it already
_LIST_MARK = re.compile(r"^(?:[-+] +)?(?:\[[ xX]\] +)?", re.MULTILINE)


def search(
    memory: Memory,
    q: str = "",
    ns: str | None = None,
    kind: str | None = None,
    since: str | None = None,
    until: str | None = None,
    mode: Mode = "hybrid",
    limit: Annotated[int, msgspec.Meta(ge=1, le=_MOST_HITS)] = 25,
) -> object:
    """With no query, the latest entries."""
    if not q.strip():
        latest = memory.browsing.timeline(ns=ns, kind=kind, since=since, until=until, limit=8)
        return {"rows": [row(entry, Marker("")) for entry in latest.entries], "more": None}
    if mode != "vector":
        q = memory.browsing.completed(q)
    hits = memory.search(q, limit + 1, ns, mode, kind=kind, since=since, until=until)
    marker, has_more = Marker(q), len(hits) > limit and limit < _MOST_HITS
    return {
        "rows": [row(hit, marker) for hit in hits[:limit]],
        "more": min(2 * limit, _MOST_HITS) if has_more else None,
    }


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
    """`t` and `id` name the entry that the page starts beyond."""
    page = memory.browsing.timeline(
        ns=ns, kind=kind, since=since, until=until, past=None if t is None else (t, id), newer=newer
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


def row(item: Item | Entry, marker: Marker) -> dict[str, Any]:
    """One line of a list. A note is opened by its path, which outlives an edit as no id does."""
    title, text = item.title, item.excerpt if isinstance(item, Hit) else item.text[:_EXCERPTED]
    if is_note(item.path):
        plain = plain_text(_OPENING_HEADING.sub("", text)) or plain_text(text) or text
        text = re.sub(r" (?=[.,;](?:\s|$))", "", _LIST_MARK.sub("", plain))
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
        "is_note": is_note(item.path),
        "title": marker.excerpt(title),
        "text": marker.excerpt(text),
    }
