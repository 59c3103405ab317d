"""What someone looking around asks, and no other layer answers. Nothing here writes."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

import msgspec

from pps_sync.engine.engine import Engine
from pps_sync.errors import InvalidInput
from pps_sync.folder.names import check_namespace
from pps_sync.formats.projects.kinds import SYMBOL
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.formats.times import MAX_TIME, MIN_TIME
from pps_sync.formats.triplets import name_key
from pps_sync.index.catalog.reader import Catalog
from pps_sync.index.catalog.rows import key_of
from pps_sync.index.generation import Generation
from pps_sync.index.graph.follower import Graphs
from pps_sync.index.graph.graph import TextureGraph
from pps_sync.index.keywords.completion import completed
from pps_sync.layers.texture.results import Fact, fact_of_edge
from pps_sync.store.search import Moment, Search

_UNLISTED = ("covered", "forget", "restore", SYMBOL)  # bookkeeping, and code
_SUGGESTIONS = 16
_CITES = "EXISTS (SELECT 1 FROM json_each(fields, '$.{}') WHERE value IN {})"
_LISTED = "(SELECT value FROM json_each(?2))"


class Shelf(msgspec.Struct, frozen=True):
    """A kind that a namespace holds."""

    kind: str
    ns: str | None


class Entry(msgspec.Struct, frozen=True):
    """An event or a fact; or a note, by its opening or by one line."""

    id: str
    kind: str
    ns: str | None
    path: str
    line: int
    t: int | None
    title: str
    text: str


class TimelinePage(msgspec.Struct, frozen=True):
    entries: list[Entry]  # newest first
    has_newer: bool
    has_older: bool


class Node(msgspec.Struct, frozen=True):
    """One entity, under all its names."""

    name: str  # finds it again
    label: str
    path: str | None  # of its note


class Edge(msgspec.Struct, frozen=True):
    source: int  # a place in `nodes`
    target: int
    fact: Fact


class Neighbourhood(msgspec.Struct, frozen=True):
    nodes: list[Node] = []  # the centre first; empty if the name is unknown
    edges: list[Edge] = []
    has_more: bool = False
    suggestions: list[str] = []  # names to try instead


class Browsing:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._shelves: tuple[object, list[Shelf]] = None, []
        self._graphs = Graphs()

    def revision(self) -> str:
        """Differs once any process has indexed a change. Cheap enough to ask every second."""
        version = self._engine.read(lambda indices: indices.catalog.version())
        return f"{key_of(repr((version, self._engine.folder.absence()))):x}"

    def completed(self, query: str) -> str:
        """The query, with a half-typed last word replaced by the commonest that start so."""
        return self._engine.read(lambda indices: completed(indices.keywords, scrub(query)))

    def shelves(self) -> list[Shelf]:
        def answer(indices: Generation) -> list[Shelf]:
            catalog, held = (
                indices.catalog,
                "SELECT 1 FROM items WHERE kind = ? AND ns IS ? LIMIT 1",
            )
            if self._shelves[0] != (version := catalog.version()):
                pairs = catalog.query("SELECT DISTINCT kind, ns FROM records ORDER BY 1, 2")
                live = [p for p in pairs if p[0] not in _UNLISTED and catalog.query(held, p)]
                self._shelves = version, [Shelf(*pair) for pair in live]
            return self._shelves[1]

        return self._engine.read(answer)

    def timeline(
        self,
        *,
        ns: str | None = None,
        kind: str | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        past: tuple[int, str] | None = None,
        newer: bool = False,
        limit: int = 50,
    ) -> TimelinePage:
        """Events, facts and dated notes: those older, or `newer`, than the time and id in `past`.

        So a page stays as it is when entries arrive elsewhere, and a deep one costs no more.
        """
        scope = Search(self._engine).scope(ns, kind, since, until)
        first = MIN_TIME if scope.since is None else scope.since
        last = MAX_TIME if scope.until is None else scope.until
        if first > last:
            raise InvalidInput("the first date is later than the last; swap them")
        shelves = [
            shelf
            for shelf in self.shelves()
            if (ns is None or shelf.ns in (None, ns)) and kind in (None, shelf.kind)
        ]

        def beyond(catalog: Catalog, place: tuple[int, str], up: bool, count: int) -> list[Record]:
            sign, order = (">", "ASC") if up else ("<", "DESC")
            span = (max(first, place[0]), last) if up else (first, min(last, place[0]))
            sql = (
                "kind = ? AND ns IS ? AND t BETWEEN ? AND ? AND +family != 'passage'"
                f" AND (+t, id) {sign} (?, ?) ORDER BY t {order}, id {order} LIMIT ?"
            )
            found = (catalog.select(sql, [s.kind, s.ns, *span, *place, count]) for s in shelves)
            merged = sorted((r for records in found for r in records), key=_place, reverse=not up)
            return merged[:count]

        def answer(catalog: Catalog) -> TimelinePage:
            with catalog.consistent():
                page = beyond(catalog, past, True, limit)[::-1] if past and newer else []
                if len(page) < limit:
                    start = past if past and not newer else (MAX_TIME + 1, "")
                    page = beyond(catalog, start, False, limit)
                return TimelinePage(
                    [_entry(record) for record in page],
                    has_newer=bool(page and beyond(catalog, _place(page[0]), True, 1)),
                    has_older=bool(page and beyond(catalog, _place(page[-1]), False, 1)),
                )

        return self._engine.read(lambda indices: answer(indices.catalog))

    def entries(self, ids: Iterable[str]) -> list[Entry]:
        """Those of the ids that are known and not forgotten."""
        return [_entry(record) for record in map(self._engine.get, ids) if record]

    def lines(self, places: Iterable[tuple[str, int]]) -> list[Entry]:
        """For each path and line number, that line of the note."""
        return [_entry(note, line) for path, line in places if (note := self._note(path))]

    def citing(self, ids: Sequence[str], *, ns: str | None, limit: int = 100) -> list[Entry]:
        """What was made from these events: summaries and crystals, then facts and triplets."""
        given = [ns, msgspec.json.encode(ids).decode(), limit]
        covering = self._engine.select(
            f"kind = 'covered' AND ns = ?1 AND {_CITES.format('ids', _LISTED)} ORDER BY t LIMIT ?3",
            given,
        )
        stated = self._engine.select(
            "kind IN ('fact', 'triplet') AND ns = ?1 AND instr(fields, '\"events\"')"
            f" AND {_CITES.format('events', _LISTED)} ORDER BY t, id LIMIT ?3",
            given,
        )
        outputs = dict.fromkeys(str(event.fields.get("output")) for event in covering)
        notes = (self._note(path) or self._note(_archived(path)) for path in outputs)
        return [_entry(record) for record in (*filter(None, notes), *stated)][:limit]

    def around(
        self, name: str, *, ns: str = "personal", depth: int = 1, limit: int = 20
    ) -> Neighbourhood:
        """At most `limit` edges, nearest and then newest first, with aliases joined."""
        check_namespace(ns)
        if not name.strip():
            return Neighbourhood(suggestions=self._starting_points(ns))

        def answer(indices: Generation) -> Neighbourhood:
            with self._graphs.current(indices.catalog, ns) as graph:
                if not graph.knows(name_key(name)):
                    return Neighbourhood(suggestions=graph.nearest_names(name))
                return _neighbourhood(graph, name_key(name), depth, limit)

        return self._engine.read(answer)

    def _starting_points(self, ns: str) -> list[str]:
        """The commonest subjects of late, then the notes with most links."""
        sql = "kind = ? AND ns = ? ORDER BY t DESC LIMIT 500"
        stated = (r for kind in ("triplet", "fact") for r in self._engine.select(sql, [kind, ns]))
        subjects = Counter(s for r in stated if isinstance(s := r.fields.get("subject"), str))
        notes = self._engine.query(
            "SELECT title FROM items WHERE family = 'document' AND (ns IS NULL OR ns = ?)"
            " AND json_array_length(fields, '$.links')"
            " ORDER BY json_array_length(fields, '$.links') DESC, title LIMIT ?",
            [ns, _SUGGESTIONS],
        )
        names = [name for name, _ in subjects.most_common(_SUGGESTIONS // 2)]
        return list(dict.fromkeys([*names, *(title for (title,) in notes)]))[:_SUGGESTIONS]

    def _note(self, path: str) -> Record | None:
        records = self._engine.read(lambda indices: indices.catalog.in_file(path))
        return next((record for record in records if record.family == "document"), None)


def _neighbourhood(graph: TextureGraph, centre: str, depth: int, limit: int) -> Neighbourhood:
    nodes: list[Node] = []
    numbers: dict[str, int] = {}

    def number(node: str) -> int:
        if node not in numbers:
            same = graph.entity(node)
            numbers.update(dict.fromkeys(same, len(nodes)))
            if notes := sorted(other for other in same if other in graph.notes):
                note = graph.notes[notes[0]]
                nodes.append(Node(note.path, note.title, note.path))
            else:
                nodes.append(Node(graph.label(node), graph.label(node), None))
        return numbers[node]

    number(centre)
    walked = list(islice(graph.walk(centre, depth, superseded=False), limit + 1))
    edges = [
        Edge(number(key[0]), number(key[1]), fact_of_edge(graph.ledger, key, hops))
        for hops, key in walked[:limit]
    ]
    return Neighbourhood(nodes, edges, has_more=len(walked) > limit)


def _entry(record: Record, line: int | None = None) -> Entry:
    text, author = record.text, record.fields.get("author")
    if line is not None:
        text = "".join(text.split("\n", line)[line - 1 : line])
    elif record.family == "document":
        body = text.split("\n", record.fields.get("body_line", 1) - 1)[-1]
        text = body.lstrip().removeprefix(f"# {record.title}\n")
    elif record.kind == "system" and not text:
        text = str(record.fields.get("event_type", "")).replace("_", " ")
    title = record.title or (author if isinstance(author, str) else "")
    r = record
    return Entry(r.id, r.kind, r.ns, r.path, line or r.line, r.t, title, text)


def _place(record: Record) -> tuple[int, str]:
    return record.t or 0, record.id


def _archived(path: str) -> str:
    """Where a crystal goes after it was logged."""
    folder, name = posixpath.split(path)
    return posixpath.join(posixpath.dirname(folder), "archived", name)
