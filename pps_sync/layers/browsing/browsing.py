"""Answers the web page's read-only queries: the timeline, citations and the graph."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from itertools import islice

import msgspec

from pps_sync.errors import InvalidInput
from pps_sync.folder.names import check_namespace
from pps_sync.formats.kinds import kind_of
from pps_sync.formats.records import Record
from pps_sync.formats.times import MAX_TIME
from pps_sync.formats.triplets import name_key
from pps_sync.index.graph.graph import TextureGraph
from pps_sync.layers.browsing.contents import Contents
from pps_sync.layers.browsing.entry import Entry, entry_of
from pps_sync.layers.browsing.files import Files
from pps_sync.layers.texture.results import Fact, fact_of_edge
from pps_sync.store.search import Moment
from pps_sync.store.store import Store

_SUGGESTIONS = 16


class KindInNamespace(msgspec.Struct, frozen=True):
    """Names a kind of record together with a namespace that has records of that kind."""

    kind: str
    ns: str | None


class TimelinePage(msgspec.Struct, frozen=True):
    entries: list[Entry]  # newest first
    has_newer: bool
    has_older: bool


class Node(msgspec.Struct, frozen=True):
    """Represents one entity in the graph, whichever of its aliases was used."""

    name: str  # pass this to `Browsing.around` to centre the graph on this node
    label: str
    path: str | None  # the path of the entity's note, if it has one


class Edge(msgspec.Struct, frozen=True):
    source: int  # an index into `Neighbourhood.nodes`
    target: int
    fact: Fact


class Neighbourhood(msgspec.Struct, frozen=True):
    nodes: list[Node] = []  # the centre first; empty if the name is unknown
    edges: list[Edge] = []
    has_more: bool = False
    # Names that the graph does have, offered when the name asked for is blank or unknown.
    suggestions: list[str] = []
    elsewhere: list[str] = []  # the other namespaces that know the name, if this one does not


class Browsing:
    """Answers the local web page's read-only queries."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @cached_property
    def contents(self) -> Contents:
        return Contents(self._store)

    @cached_property
    def files(self) -> Files:
        return Files(self._store)

    def revision(self) -> str:
        """Return a token that changes when any process indexes a change. It is cheap to poll."""
        return self._store.census.revision()

    def completed(self, query: str) -> str:
        """Replace a half-typed last word of `query` with its commonest completions."""
        return self._store.search.completed(query)

    def shelves(self) -> list[KindInNamespace]:
        """List each pair of record kind and namespace that has records for the web page to show."""
        return [
            KindInNamespace(*pair)
            for pair in self._store.census.shelves()
            if kind_of(pair[0]).is_listed
        ]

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
        """Return a page of up to `limit` events, facts and dated notes, newest first.

        `kind`, `since` and `until` narrow it. To turn the page, give an entry's time and id as
        `past`: the page then holds older entries or, with `newer`, newer ones. So a page stays as
        it is when entries arrive elsewhere, and a deep one costs no more.
        """
        scope = self._store.search.scope(ns, kind, since, until)
        span = scope.span
        if span[0] > span[1]:
            raise InvalidInput("the first date is later than the last; swap them")
        shelves = [
            (shelf.kind, shelf.ns)
            for shelf in self.shelves()
            if (ns is None or shelf.ns in (None, ns)) and kind in (None, shelf.kind)
        ]
        beyond = partial(
            self._store.events.beyond, shelves=shelves, span=span, day_span=scope.day_span
        )
        page = beyond(past, later=True, limit=limit)[::-1] if past and newer else []
        if len(page) < limit:
            page = beyond(
                past if past and not newer else (MAX_TIME + 1, ""), later=False, limit=limit
            )
        return TimelinePage(
            [entry_of(record) for record in page],
            has_newer=bool(page and beyond(_place(page[0]), later=True, limit=1)),
            has_older=bool(page and beyond(_place(page[-1]), later=False, limit=1)),
        )

    def entries(self, ids: Iterable[str]) -> list[Entry]:
        """Return the entries with these `ids`, leaving out unknown and forgotten entries."""
        return [entry_of(record) for record in self._store.events.get_each(ids)]

    def lines(self, places: Iterable[tuple[str, int]]) -> list[Entry]:
        """For each path and line number in `places`, return an entry with that line of the note."""
        return [
            entry_of(note, line)
            for path, line in places
            if (note := self._store.documents.at(path))
        ]

    def citing(self, ids: Sequence[str], *, ns: str | None, limit: int = 100) -> list[Entry]:
        """List up to `limit` records that were derived from the events with these `ids`: first the
        summaries of those events, then the facts and triplets (graph edges) extracted from them.

        Summaries and crystals (rolling summaries) come first, then facts and triplets.
        """
        covering = [event for event in self._store.events.covering(ids) if event.ns == ns]
        stated = [record for record in self._store.events.made_from(ids) if record.ns == ns]
        outputs = dict.fromkeys(str(event.fields.get("output")) for event in covering)
        notes = (
            self._store.documents.at(path) or self._store.documents.at(_archived(path))
            for path in outputs
        )
        return [entry_of(record) for record in (*filter(None, notes), *stated)][:limit]

    def around(
        self, name: str, *, ns: str = "personal", depth: int = 1, limit: int = 20
    ) -> Neighbourhood:
        """Return up to `limit` relations within `depth` hops of `name`, the nearest first.

        A name and its aliases are one node. A blank or unknown name gets suggestions instead.
        """
        check_namespace(ns)
        if not name.strip():
            return Neighbourhood(suggestions=self._starting_points(ns))

        def answer(graph: TextureGraph) -> Neighbourhood:
            if not graph.knows(name_key(name)):
                return Neighbourhood(suggestions=graph.nearest_names(name))
            return _neighbourhood(graph, name_key(name), depth, limit)

        found = self._store.graph(ns, answer)
        if found.edges:
            return found

        def connects(graph: TextureGraph) -> bool:
            return bool(graph.knows(name_key(name)) and answer(graph).edges)

        others = sorted({shelf.ns for shelf in self.shelves() if shelf.ns} - {ns})
        elsewhere = [other for other in others if self._store.graph(other, connects)]
        return msgspec.structs.replace(found, elsewhere=elsewhere)

    def _starting_points(self, ns: str) -> list[str]:
        """Suggest names from which to start exploring the knowledge graph: the commonest subjects
        of recent facts, then the titles of the notes with the most links.
        """
        stated = self._store.events.newest(("triplet", "fact"), ns, 1000)
        subjects = Counter(s for r in stated if isinstance(s := r.fields.get("subject"), str))
        names = [name for name, _ in subjects.most_common(_SUGGESTIONS // 2)]
        names += self._store.documents.most_linked_titles(ns, _SUGGESTIONS)
        return list(dict.fromkeys(names))[:_SUGGESTIONS]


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


def _place(record: Record) -> tuple[int, str]:
    return record.t or 0, record.id


def _archived(path: str) -> str:
    """Return the path that a crystal (a rolling summary) gets when it is moved to archived/."""
    folder, name = posixpath.split(path)
    return posixpath.join(posixpath.dirname(folder), "archived", name)
