"""Holds one namespace's graph, in which each name is a node.

Aliases are merged only at query time, so adding or removing one never moves an edge.
"""

import difflib
import heapq
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from typing import Any

from pps_sync.formats.triplets import ALIAS_PREDICATES, name_key
from pps_sync.index.graph.documents import NOTE, Outline, connect
from pps_sync.index.graph.statements import EdgeKey, Ledger, Statement

_Rank = tuple[int, EdgeKey]  # sorts newest first
_LONGEST_SUGGESTION = 80


class TextureGraph:
    def __init__(self) -> None:
        import networkx

        self.ledger = Ledger()
        self.notes: dict[str, Outline] = {}  # by node
        self._graph: Any = networkx.MultiDiGraph()
        self._ranks: dict[EdgeKey, _Rank] = {}
        # caches each node's edges, newest first, so that a node with many is not sorted at each
        # visit
        self._newest: dict[str, list[_Rank]] = {}
        self._alias_edges: dict[str, set[EdgeKey]] = {}
        self._note_names: dict[str, list[str]] = {}  # name to note, and note to names
        self._from_notes: set[Statement] = set()

    def update(self, removed: Iterable[Statement], added: Iterable[Statement]) -> None:
        touched = set()
        for statement in removed:
            self.ledger.remove(statement)
            touched.add(statement.key)
        for statement in added:
            self.ledger.add(statement)
            touched.add(statement.key)
        for key in touched:
            self._place(key)

    def set_notes(self, outlines: Iterable[Outline]) -> None:
        self.notes = {NOTE + note.path: note for note in outlines}
        owners, statements = connect(self.notes.values())
        self._note_names = {name: [note] for name, note in owners.items()}
        for name, note in owners.items():
            self._note_names.setdefault(note, []).append(name)
        self.update(self._from_notes - statements, statements - self._from_notes)
        self._from_notes = statements

    def _place(self, key: EdgeKey) -> None:
        old, new = self._ranks.pop(key, None), None
        if sources := self.ledger.edges.get(key):
            new = self._ranks[key] = -max(source.order[0] for source in sources), key
        if new and not old:
            self._graph.add_edge(*key)
        elif old and not new:
            self._graph.remove_edge(*key)
        for node in {key[0], key[1]}:
            if (ranks := self._newest.get(node)) is not None:
                if old:
                    del ranks[bisect_left(ranks, old)]
                if new:
                    insort(ranks, new)
            if key[2] in ALIAS_PREDICATES:
                aliases = self._alias_edges.setdefault(node, set())
                (aliases.add if new else aliases.discard)(key)
            if not new and not self._graph.succ[node] and not self._graph.pred[node]:
                self._graph.remove_node(node)
                self._newest.pop(node, None)

    def knows(self, node: str) -> bool:
        return node in self._graph or node in self._note_names

    def has_edges(self, node: str) -> bool:
        return node in self._graph

    def entity(self, node: str) -> set[str]:
        """Return this node and every node that is an alias of it."""
        same, unvisited = {node}, [node]
        while unvisited:
            at = unvisited.pop()
            others = set(self._note_names.get(at, ()))
            for key in self._alias_edges.get(at, ()):
                if self.ledger.replacement(key) is None:
                    others.update(key[:2])
            unvisited += others - same
            same |= others
        return same

    def walk(self, start: str, depth: int, *, superseded: bool) -> Iterator[tuple[int, EdgeKey]]:
        """Yield (hops, edge) outward from `start`, lazily: nearest, then newest, first."""
        frontier = self.entity(start)
        visited, seen = set(frontier), set()
        for hops in range(1, depth + 1):
            reached: set[str] = set()
            for _, key in heapq.merge(*(self._edges_at(n) for n in frontier if n in self._graph)):
                if key not in seen and (superseded or self.ledger.replacement(key) is None):
                    seen.add(key)
                    reached.update(key[:2])
                    yield hops, key
            frontier = set()
            for node in reached - visited:
                if node not in frontier:
                    frontier |= self.entity(node)
            if not frontier:
                return
            visited |= frontier

    def _edges_at(self, node: str) -> list[_Rank]:
        if node not in self._newest:
            out, into = self._graph.succ[node].items(), self._graph.pred[node].items()
            keys = {(node, other, p) for other, predicates in out for p in predicates}
            keys |= {(other, node, p) for other, predicates in into for p in predicates}
            self._newest[node] = sorted(self._ranks[key] for key in keys)
        return self._newest[node]

    def label(self, node: str) -> str:
        """Return a node's label: a note's title, or a name as it was first written."""
        if node in self.notes:
            return self.notes[node].title
        if node not in self._graph:
            return node
        key = self._edges_at(node)[-1][1]
        first = self.ledger.sources(key)[-1]
        return first.subject if key[0] == node else first.object

    def nearest_names(self, name: str, count: int = 5) -> list[str]:
        wanted = name_key(name)[:_LONGEST_SUGGESTION]
        names = {n for n in (*self._graph, *self._note_names) if len(n) <= _LONGEST_SUGGESTION}
        names = {n for n in names if not n.startswith(NOTE)}
        found = heapq.nsmallest(count, (n for n in names if wanted in n), key=lambda n: (len(n), n))
        # Fuzzy matching is slow, so try only 2,000 names. Prefer those with the same first two
        # letters as the wanted name, then the same last two, then a similar length.
        likely = heapq.nsmallest(
            2000,
            names,
            key=lambda n: (
                n[:2] != wanted[:2],
                n[-2:] != wanted[-2:],
                abs(len(n) - len(wanted)),
                n,
            ),
        )
        found += difflib.get_close_matches(wanted, likely, count, cutoff=0.5)
        return [self.label(node) for node in dict.fromkeys(found)][:count]
