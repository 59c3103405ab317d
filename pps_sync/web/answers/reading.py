"""Answers the requests that show a note, a PDF, a conversation, a record or summaries."""

import re
from bisect import bisect
from contextlib import suppress
from itertools import chain
from typing import Annotated, Any
from urllib.parse import quote

import msgspec
from starlette.responses import Response

from pps_sync.errors import NotFound
from pps_sync.folder.layout import is_note, is_pdf
from pps_sync.formats.front_matter import split_front_matter
from pps_sync.formats.kinds import kind_of
from pps_sync.formats.links import scalars
from pps_sync.formats.records import ZONELESS, Record
from pps_sync.layers.browsing.files import media_type
from pps_sync.memory import Memory
from pps_sync.store.search import Detail, Item
from pps_sync.web import desktop, syntax
from pps_sync.web.answers.correcting import told
from pps_sync.web.answers.finding import row
from pps_sync.web.answers.lessons import described
from pps_sync.web.excerpts import Marker
from pps_sync.web.markdown import Node, markdown_tree
from pps_sync.web.notes import NoteReader, parser_for

_TURNS = 40  # how many turns are shown on each side of the requested one
_PART = 100_000  # characters of a note that are rendered at once
_GLIMPSE = 10_000  # how many characters of a neighbouring turn or a rolling summary are shown
_BACKLINKS, _RELATED, _PAGES = 100, 5, 20
_DEFINITION = re.compile(r"^\[[^\[\]\n]+\]: .*(?:\n {4}.*)*", re.MULTILINE)
_ANY_FILE = "application/octet-stream"
_FATES = {
    "forgotten": "this was forgotten; it can be brought back under Lessons",
    "corrected": "this was corrected; what replaced it is under Lessons",
    "purged": "this was purged, so its text is gone",
}


def item(
    memory: Memory,
    id: str,
    line: int = 1,
    part: int | None = None,
    q: str = "",
    at: Annotated[int, msgspec.Meta(ge=0)] = 0,
    passage: str = "",
) -> object:
    """Return an item by its id, path or name. Of a long text, return the part that holds `line`.

    The words of `q` are marked. `at` is where they were found in the text of a record, and
    `passage` is the id of the hit in a PDF.
    """
    marker = Marker(q)
    if (pages := memory.browsing.files.pages(id)) is not None:
        return _pdf(id, pages, line, passage, part, marker)
    found = _find(memory, id)
    if is_pdf(found.path):
        return item(memory, found.path, found.line, part, q, passage=found.id)
    if "trail" in found.fields and is_note(found.path):
        found, line = memory.show(found.path), found.line
    about = {name: getattr(found, name) for name in ("id", "kind", "ns", "t", "path", "title")}
    if is_note(found.path):
        return about | _note(memory, found, line, part, marker)
    return about | _record(memory, found, at, part, marker)


def related(memory: Memory, path: str) -> object:
    """List related notes. This is a separate request, so that the note need not wait for it."""
    with suppress(NotFound):
        hits = memory.related(f"/{path}", _RELATED)
        return [row(hit, Marker("")) for hit in hits]
    return []


def attachment(memory: Memory, path: str) -> object:
    data = memory.browsing.files.attachment(path)
    return Response(data, 200, {"Content-Disposition": "attachment"}, media_type(path) or _ANY_FILE)


def edit(memory: Memory, path: str) -> object:
    """Open a note in the desktop's default editor.

    Other files are refused, since opening a script or program that way would run it.
    """
    if not is_note((note := memory.show(path)).path):
        raise NotFound(f"{path!r:.200} is not a note; give a note's path")
    desktop.open_file(memory.folder / note.path)
    return None


def crystals(
    memory: Memory, ns: str, count: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 10
) -> object:
    chain, reader = memory.crystals.recent(ns=ns, count=count + 1), NoteReader(memory)
    shown = [
        msgspec.structs.asdict(crystal)
        | {
            "content": reader.tree(crystal.content[:_GLIMPSE], crystal.path, 1, syntax.QUOTING),
            "is_cut": len(crystal.content) > _GLIMPSE,
        }
        for crystal in reversed(chain[-count:])
    ]
    return {
        "crystals": shown,
        "problems": memory.crystals.chain_problems(ns=ns),
        "more": count + 20 if len(chain) > count else None,
    }


def _find(memory: Memory, id: str) -> Detail:
    """Find a record or note by id, path or name, or raise NotFound saying what became of it.

    A path whose file is gone is followed only if the note was renamed. It is not matched to a note
    with the same name in another folder.
    """
    with suppress(NotFound):
        return memory.show(id, context=_TURNS + 1)
    if is_note(id) or is_pdf(id):
        if moved := memory.browsing.files.renamed(id):
            return memory.show(moved)
        remedy = "look for it under Notes, or in your sync tool's trash: pps has no copy"
        if memory.browsing.files.is_in_history(id):
            remedy = "if it was deleted, `pps history` can restore it"
        raise NotFound(f"nothing is called {id!r:.200} now; {remedy}")
    if fate := memory.browsing.contents.fate(id):
        raise NotFound(_FATES[fate])
    with suppress(NotFound):
        return memory.show(memory.links.of(id).path)
    raise NotFound(f"nothing is called {id!r:.200}; it may have been renamed, deleted or edited")


def _note(
    memory: Memory, note: Detail, line: int, part: int | None, marker: Marker
) -> dict[str, Any]:
    reader = NoteReader(memory)
    body, first_line = reader.body(note)
    text, start, _, paging = _part(body, part, line=line - first_line)
    if note.path.lower().endswith(".txt"):
        tree: list[Node] = [{"tag": "pre", "line": first_line + start, "children": [text]}]
    else:
        # In a long note that is shown in parts, a footnote may be defined in another part.
        if paging["parts"] > 1:
            text = "\n\n".join([text, *_DEFINITION.findall(body)])[: 2 * _PART]
        tree = reader.tree(text, note.path, first_line + start, parser_for(note.kind))
    marker.mark(tree)
    sources: dict[str, int] = {}
    for link in memory.links.of(f"/{note.path}").backlinks:
        sources.setdefault(link.source, link.line)
    mentions = memory.browsing.lines(list(sources.items())[:_BACKLINKS])
    # Parse the header again, since the catalog does not keep the order of its keys.
    meta = split_front_matter(note.text).meta | note.fields.get("meta", {})
    header = {k: v for k, v in meta.items() if k not in ("title", "tags")}
    is_vault = (memory.folder / ".obsidian").is_dir()
    return paging | {
        "shape": "note",
        "zoneless": ZONELESS in note.fields,
        "body": tree,
        "tags": note.fields.get("tags", []),
        "fields": _as_text(header),
        "properties": reader.value(header, note.path) if header else None,
        "backlinks": [row(entry, Marker("")) for entry in mentions],
        "more_backlinks": len(sources) > _BACKLINKS,
        "in_obsidian": quote(str(memory.folder / note.path), safe="") if is_vault else None,
    }


def _pdf(
    path: str, pages: dict[int, list[Record]], page: int, hit: str, part: int | None, marker: Marker
) -> dict[str, Any]:
    numbers = sorted(pages)
    parts = max(1, -(-len(numbers) // _PAGES))
    part = min(max(part or (bisect(numbers, page) - 1) // _PAGES + 1, 1), parts)
    tree: list[Node] = []
    for number in numbers[(part - 1) * _PAGES : part * _PAGES]:
        heading = {"tag": "h2", "line": number, "children": [f"Page {number}"]}
        tree.append(heading)
        # Flag the passage that the search found, for the browser to scroll to. A page's first
        # passage is never flagged, so that the browser scrolls to the page's heading instead.
        for at, passage in enumerate(pages[number]):
            is_target = at > 0 and passage.id == hit
            tree.append({"tag": "typed", "is_target": is_target, "children": [passage.text]})
    marker.mark(tree)
    about = {"id": path, "path": path, "kind": "pdf", "title": path.rpartition("/")[2]}
    return about | {"shape": "pdf", "body": tree, "part": part, "parts": parts}


def _record(
    memory: Memory, found: Detail, at: int, part: int | None, marker: Marker
) -> dict[str, Any]:
    text, _, offset, paging = _part(found.text, part, offset=at)

    def turn(said: Item) -> dict[str, Any]:
        shown = text if said is found else said.text[:_GLIMPSE]
        body: list[Node] = [{"tag": "typed", "children": [shown]}]
        if said.id in replies:
            body = markdown_tree(shown, parser=syntax.REPLY)
        if said is found:
            marker.mark(body, max(0, at - offset))
        return {
            "id": said.id,
            "t": said.t,
            "author": said.title,
            "is_reply": said.id in replies,
            "body": body,
            "is_cut": said is not found and len(shown) < len(said.text),
        }

    turns = [*found.before[-_TURNS:], found, *found.after[:_TURNS]]
    replies = memory.browsing.contents.replies([said.id for said in turns])
    citing = memory.browsing.citing([t.id for t in turns], ns=found.ns, limit=_BACKLINKS + 1)
    sources = memory.browsing.entries(list(scalars(found.fields.get("events")))[:_BACKLINKS])
    session = next(scalars(found.fields.get("sessionId")), None)
    hidden = ("id", "events", "author")
    return paging | {
        "shape": "conversation" if kind_of(found.kind).is_turn else "record",
        "turns": [turn(said) for said in turns],
        "earlier": found.before[0].id if len(found.before) > _TURNS else None,
        "later": found.after[-1].id if len(found.after) > _TURNS else None,
        "fields": _as_text({k: v for k, v in found.fields.items() if k not in hidden}),
        "sources": [row(entry, Marker("")) for entry in sources],
        "backlinks": [row(entry, Marker("")) for entry in citing[:_BACKLINKS]],
        "more_backlinks": len(citing) > _BACKLINKS,
        "session": session,
        "told": told(memory, session) if session else [],
        **_outcome(memory, found, session),
    }


def _outcome(memory: Memory, found: Detail, session: str | None) -> dict[str, Any]:
    """Return a conversation's title and outcome, and the lessons drawn from it or correcting it."""
    contents, ns = memory.browsing.contents, found.ns or "personal"
    project = contents.project_of(found.id)
    corrections = contents.corrections(ns)
    standing = memory.telling.standing(project=project, ns=ns)
    cited = {one.id: [*one.from_, *(old.id for old in one.replaced)] for one in standing}
    sessions = contents.sessions_of({*corrections, *chain.from_iterable(cited.values())})
    own = {found.id, *(id for id, its in sessions.items() if its == session)}
    corrections = {id: by for id, by in corrections.items() if id in own}
    correcting = set(chain.from_iterable(corrections.values()))
    lessons = [o for o in standing if o.id in correcting or not own.isdisjoint(cited[o.id])]
    outlines = memory.telling.outlines([session], project=project, ns=ns) if session else []
    return {
        "project": project,
        "outline": next(iter(outlines), None),
        "lessons": described(memory, lessons, ns),
        "corrections": corrections,
    }


def _part(
    text: str, part: int | None, *, line: int = 0, offset: int = 0
) -> tuple[str, int, int, dict[str, Any]]:
    """Split a long text, and pick the given `part`, or else the one with `line` or `offset`.

    Return its text, its first line, its first offset, and the paging fields.
    """
    starts, lines = [0], [0]
    while len(text) - starts[-1] > _PART:
        half, limit = starts[-1] + _PART // 2, starts[-1] + _PART
        end = text.rfind("\n\n", half, limit) + 1 or text.rfind("\n", half, limit) + 1 or limit
        lines.append(lines[-1] + text.count("\n", starts[-1], end))
        starts.append(end)
    if part is None and offset:
        part = bisect(starts, offset)
    elif part is None:
        part = lines.index(line) + 1 if line in lines else bisect(lines, line)
    at = min(max(part, 1), len(starts)) - 1
    shown = text[starts[at] : [*starts, len(text)][at + 1]]
    return shown, lines[at], starts[at], {"part": at + 1, "parts": len(starts)}


def _as_text(fields: dict[str, Any]) -> list[tuple[str, str]]:
    def text(value: object) -> str:
        return str(value).lower() if isinstance(value, bool) else ", ".join(scalars(value))[:500]

    return [(name, text(value)) for name, value in fields.items() if text(value)][:50]
