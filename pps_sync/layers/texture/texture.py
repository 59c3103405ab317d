"""Queries each namespace's knowledge graph, which is built from triplets (subject-relation-object
statements), extracted facts, inventory items and links between notes.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.names import check_namespace
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.formats.triplets import name_key, triplet_event
from pps_sync.index.graph.graph import TextureGraph
from pps_sync.index.graph.statements import Ledger, statement_of
from pps_sync.layers.log import Event
from pps_sync.layers.texture.export import as_graphml, node_link
from pps_sync.layers.texture.results import Fact, fact_of_edge, fact_of_record
from pps_sync.store.project_view import narrowed, project_for
from pps_sync.store.search import MAX_HITS, Mode, Moment
from pps_sync.store.store import Store

if TYPE_CHECKING:
    from pps_sync.layers.texture.symbols import SymbolGraph

_STATED = ("triplet", "fact")
_KINDS = (*_STATED, "episode")
_ALIASES_SEARCHED = 8


class Texture:
    """Adds to and queries the knowledge graph. A query leaves out the facts that later facts have
    replaced, unless it is given `superseded=True`.
    """

    def __init__(self, store: Store, relate: Callable[[Store, Record], None] | None = None) -> None:
        self._store, self._relate = store, relate
        self._search = store.search

    def add(self, content: str, *, channel: str = "manual", ns: str = "personal") -> Event:
        """Log `content` as an episode (free text for the knowledge graph), searchable at once.

        `channel` says where the text came from. Simple statements in it, such as "Ana lives in
        Wick", become edges of the graph at once too.
        """
        if not content.strip():
            raise InvalidInput("the text is blank; give something to remember")
        said = {"kind": "episode", "ns": check_namespace(ns), "text": content, "channel": channel}
        event = self._append(said)
        if self._relate and (episode := self._store.events.get(event["id"])):
            self._relate(self._store, episode)
        return event

    def add_triplet(
        self,
        subject: str,
        predicate: str,
        object: str,
        *,
        text: str | None = None,
        subject_type: str | None = None,
        object_type: str | None = None,
        supersedes: str | Sequence[str] = (),
        ns: str = "personal",
    ) -> Event:
        """Log that `subject` has the relation `predicate` to `object`.

        `text` is the same as a sentence. `subject_type` and `object_type` are labels such as Person
        or Place. `supersedes` holds the ids of the triplets or facts that it replaces.
        """
        check_namespace(ns)
        named = [supersedes] if isinstance(supersedes, str) else supersedes
        event = triplet_event(
            subject,
            predicate,
            object,
            ns=ns,
            text=text,
            subject_type=subject_type,
            object_type=object_type,
            supersedes=[self._find(id, _STATED, ns).id for id in named],
        )
        return self._append(event)

    def _append(self, event: Event) -> Event:
        """Append an event to the log. If an agent that works in a project is adding the event, tag
        the event with that project."""
        project = project_for(self._store, event["ns"])
        return self._store.events.append([event | ({"project": project} if project else {})])[0]

    def delete(self, id: str, *, ns: str = "personal") -> list[str]:
        """Forget the knowledge graph's fact or free text with this `id`, together with every other
        record that states the same relation. Returns the forgotten ids.
        """
        from pps_sync.upkeep.forgetting import forget

        record = self._find(id, _KINDS, check_namespace(ns))
        fact = self._store.graph(ns, lambda graph: _fact(graph.ledger, record))
        for source in fact.sources:
            forget(self._store, source.id, ns=ns)
        return [source.id for source in fact.sources]

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        superseded: bool = False,
        mode: Mode = "hybrid",
        ns: str = "personal",
    ) -> list[Fact]:
        """Find up to `limit` triplets, facts and episodes that match `query`, best first.

        A name is also sought under its aliases. `mode` is as for `Memory.search`.
        """
        scope = narrowed(self._store, self._search.scope(check_namespace(ns), _KINDS))
        text = " ".join([query, *self._store.graph(ns, lambda graph: _other_names(graph, query))])

        def best(count: int) -> tuple[list[Fact], bool]:
            hits = self._search.ranked(text, scope, min(count, MAX_HITS), mode)
            facts = self._store.graph(
                ns, lambda g: [replace(_fact(g.ledger, h.record), score=h.score) for h in hits]
            )
            return facts, len(hits) == count < MAX_HITS

        return _distinct(best, limit, superseded)

    def explore(
        self,
        name: str,
        *,
        depth: int = 2,
        limit: int = 100,
        superseded: bool = False,
        ns: str = "personal",
    ) -> list[Fact]:
        """List up to `limit` relations within `depth` hops of `name`, nearest then newest.

        Relations are followed in both directions. A name that the graph lacks is sought among the
        code symbols of the projects that have been analysed.
        """
        _check_limit(limit)
        if depth < 1:
            raise InvalidInput(
                f"depth (the number of links to follow) must be 1 or more, not {depth}"
            )

        def answer(graph: TextureGraph) -> list[Fact]:
            if not graph.knows(name_key(name)):
                nearest = ", ".join(map(repr, graph.nearest_names(name)))
                remedy = f"the nearest names are {nearest}" if nearest else "try a search"
                raise NotFound(f"nothing in the graph is called {name!r:.80}; {remedy}")
            edges = islice(graph.walk(name_key(name), depth, superseded=superseded), limit)
            return [fact_of_edge(graph.ledger, key, hops) for hops, key in edges]

        try:
            return self._store.graph(check_namespace(ns), answer)
        except NotFound:
            if facts := self._symbols.explore(scrub(name), depth, limit):
                return facts
            raise

    @cached_property
    def _symbols(self) -> "SymbolGraph":
        from pps_sync.layers.texture.symbols import SymbolGraph

        return SymbolGraph(self._store)

    def timeline(
        self,
        since: Moment | None = None,
        until: Moment | None = None,
        *,
        limit: int = 20,
        ns: str = "personal",
    ) -> list[Fact]:
        """List up to `limit` facts and episodes stated from `since` to `until`, newest first.

        Those that were later superseded are included, and flagged.
        """
        span = self._search.scope(check_namespace(ns), None, since, until).span
        if span[0] > span[1]:
            raise InvalidInput("`since` is later than `until`; swap them")

        def newest(count: int) -> tuple[list[Fact], bool]:
            records = self._store.events.newest(_KINDS, ns, count, span)
            facts = self._store.graph(ns, lambda g: [_as_stated(g.ledger, r) for r in records])
            return facts, len(records) == count

        return _distinct(newest, limit, superseded=True)

    def recent(self, *, ns: str = "personal", limit: int = 10) -> list[Fact]:
        """List the newest `limit` triplets and facts that are not superseded, newest first.

        It does not build the graph, so a fact's `sources` may be incomplete.
        """
        events = self._store.events
        replacers = events.superseding(check_namespace(ns))
        named = {id for s in map(statement_of, replacers) if s for id in s.supersedes}
        history = [*replacers, *(r for r in map(events.get, named) if r and r.ns == ns)]

        def newest(count: int) -> tuple[list[Fact], bool]:
            records = events.newest(_STATED, ns, count)
            known = {record.id: record for record in (*history, *records)}
            ledger = Ledger(filter(None, map(statement_of, known.values())))
            return [_fact(ledger, record) for record in records], len(records) == count

        return _distinct(newest, limit, superseded=False)

    def export(
        self, format: str = "json", *, superseded: bool = False, ns: str = "personal"
    ) -> str:
        """Return the whole graph as text, in the `format` "json" (node-link) or "graphml"."""
        if format not in ("json", "graphml"):
            raise InvalidInput(f"there is no format {format!r:.60}; use json or graphml")
        data = self._store.graph(check_namespace(ns), lambda g: node_link(g, superseded=superseded))
        return msgspec.json.encode(data).decode() if format == "json" else as_graphml(data)

    def _find(self, id: str, kinds: Sequence[str], ns: str) -> Record:
        record = self._store.events.get(scrub(id).strip())
        if record is None or record.ns != ns or record.kind not in kinds:
            raise NotFound(
                f"no {' or '.join(kinds)} has the id {id!r:.80}; a texture search shows ids. "
                "To change a link, a tag or an inventory item, edit its file"
            )
        return record


def _check_limit(limit: int) -> None:
    if not 1 <= limit <= MAX_HITS:
        raise InvalidInput(f"the number of results must be from 1 to {MAX_HITS}, not {limit}")


def _fact(ledger: Ledger, record: Record) -> Fact:
    statement = statement_of(record)
    if statement is None or statement.key not in ledger.edges:
        return fact_of_record(record)
    return fact_of_edge(ledger, statement.key)


def _as_stated(ledger: Ledger, record: Record) -> Fact:
    fact = _fact(ledger, record)
    return replace(fact, id=record.id, text=record.text, t=record.t, path=record.path)


def _other_names(graph: TextureGraph, name: str) -> list[str]:
    others = graph.entity(name_key(name)) - {name_key(name)}
    stated = (node for node in others if node not in graph.notes and graph.has_edges(node))
    return sorted(stated)[:_ALIASES_SEARCHED]


def _distinct(
    fetch: Callable[[int], tuple[list[Fact], bool]], limit: int, superseded: bool
) -> list[Fact]:
    """Return up to `limit` distinct facts, asking `fetch` for more until there are enough."""
    _check_limit(limit)
    count = limit * 2
    while True:
        facts, has_more = fetch(count)
        kept: dict[str, Fact] = {}
        for fact in facts:
            if superseded or fact.superseded_by is None:
                kept.setdefault(fact.sources[0].id, fact)
        if len(kept) >= limit or not has_more:
            return list(kept.values())[:limit]
        count *= 4
