"""Vector search for one model: exact for small sets, through the hnswlib graph for large ones."""

import math
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from pps_sync.index.catalog.reader import Catalog
from pps_sync.index.scope import Scope
from pps_sync.index.vectors.file import Integers, VectorFile, Vectors
from pps_sync.index.vectors.hnsw import Graph, obstacle
from pps_sync.index.vectors.rows import VectorRows

EXACT_UP_TO = 12_000  # vectors in scope
_OUTSIDE_GRAPH = 4_000  # compared one by one before the graph is extended
_RECHECKED = 100  # vectors that may come or go before the graph is checked again
_GRAPH_EFFORT, _MOST_GRAPH_EFFORT = 300, 4_000
_SEARCHES_BEFORE_GRAPH = 2  # loading it costs more than one exact search


class VectorIndex:
    """Safe to share between threads."""

    def __init__(self, directory: Path, catalog: Catalog, bound: int) -> None:
        self.directory = directory
        self.lock = threading.RLock()
        self.file = VectorFile(directory / "records.vectors")
        self._catalog = catalog
        self._table = VectorRows(catalog.path.parent, bound)
        self._graph = Graph(self.file)
        self._seen = ("", 0)
        self._chosen: dict[Scope, tuple[Integers, Integers]] = {}
        self._searches = 0
        self._graph_sufficed: object = None

    def refresh(self) -> None:
        """See the rows and vectors that any process has committed."""
        with self.lock:
            table = self._table
            moved = table.follow(self._catalog)
            self.file.refresh()
            seen = (self.file.epoch, len(self.file))
            if not moved and seen == self._seen:
                return
            if seen[0] != self._seen[0] or seen[1] < self._seen[1]:
                table.slots[:] = -1
            unknown = np.flatnonzero(table.slots < 0)
            table.slots[unknown] = self.file.slots(table.keys[unknown])
            self._seen, self._chosen = seen, {}

    def count_pending(self) -> int:
        with self.lock:
            return len(np.unique(self._table.rows[self._table.wanted & (self._table.slots < 0)]))

    def pending(self, limit: int) -> list[int]:
        """The rows that most need a vector, with about `limit` pieces among them."""
        with self.lock:
            table = self._table
            places = table.by_urgency(np.flatnonzero(table.wanted & (table.slots < 0)))
            return list(dict.fromkeys(table.rows[places[:limit]].tolist()))

    def wanted_keys(self) -> Integers:
        with self.lock:
            return self._table.keys[self._table.wanted]

    def cosines(self, rows: Sequence[int], query: Vectors) -> list[list[float]]:
        """For each row, how like `query` each of its pieces is; none until all have a vector."""
        with self.lock:
            table, asked = self._table, np.array(rows, np.int64)
            starts = np.searchsorted(table.rows, asked)
            counts = np.searchsorted(table.rows, asked, "right") - starts
            ends = np.cumsum(counts)
            places = np.repeat(starts - ends + counts, counts) + np.arange(counts.sum())
            known = table.wanted[places] & (table.slots[places] >= 0)
            found = np.full(len(places), np.nan)
            if known.any():  # in double precision and rounded, so that every device agrees
                vectors = self.file.vectors[table.slots[places[known]]].astype(float)
                found[known] = np.einsum("ij,j->i", vectors, query.astype(float)).round(5)
        flat = found.tolist()
        each = (flat[end - n : end] for end, n in zip(ends.tolist(), counts.tolist(), strict=True))
        return [[] if math.isnan(sum(pieces)) else pieces for pieces in each]

    def _in_scope(self, scope: Scope) -> tuple[Integers, Integers]:
        if scope not in self._chosen:
            if len(self._chosen) > 8:
                self._chosen.clear()
            places = np.flatnonzero(self._table.within(scope) & (self._table.slots >= 0))
            self._chosen[scope] = places, self._table.slots[places]
        return self._chosen[scope]

    def has_any(self, scope: Scope) -> bool:
        with self.lock:
            return len(self._in_scope(scope)[0]) > 0

    def nearest(self, query: Vectors, scope: Scope, limit: int, exact: bool = False) -> list[int]:
        """The rows with a piece most like `query`, best first."""
        with self.lock:
            places, slots = self._in_scope(scope)
            if not len(places):
                return []
            self._searches += 1
            if len(slots) > EXACT_UP_TO and not exact and self._searches > _SEARCHES_BEFORE_GRAPH:
                likely = self._through_graph(query, slots, limit)
                if likely is not None:
                    places, slots = places[likely], slots[likely]
            similarity, rows = self._compare(query, slots).round(5), self._table.rows[places]
            if len(starts := np.flatnonzero(np.diff(rows, prepend=0))) < len(rows):
                places, similarity = places[starts], np.fmax.reduceat(similarity, starts)
            return self._best(places, similarity, limit)

    def _best(self, places: Integers, similarity: Vectors, limit: int) -> list[int]:
        """Equal texts tie, and the same ones must win on every device: the newest, then by key."""
        best = np.flatnonzero(similarity > -2)
        if len(best) > limit:
            best = best[similarity[best] >= np.partition(similarity[best], -limit)[-limit]]
        best = best[np.lexsort((-self._table.times[places[best]], -similarity[best]))]
        rows, times = self._table.rows[places[best]], self._table.times[places[best]]
        if len(best) <= limit:
            return list(rows.tolist())
        is_tied = (similarity[best] == similarity[best[limit - 1]]) & (times == times[limit - 1])
        ahead = rows[: is_tied.argmax()].tolist()
        tied = self._catalog.query(
            "SELECT row FROM records WHERE row IN (SELECT value FROM json_each(?))"
            " ORDER BY key LIMIT ?",
            [str(rows[is_tied].tolist()), limit - len(ahead)],
        )
        return [*ahead, *(row for (row,) in tied)]

    def _compare(self, query: Vectors, slots: Integers) -> Vectors:
        vectors = self.file.vectors
        with np.errstate(all="ignore"):  # a damaged entry may hold anything, and is not chosen
            if 3 * len(slots) > len(vectors):
                # Not BLAS: its threads cost more to wake than they save, and spin afterwards.
                return np.einsum("ij,j->i", vectors, query)[slots]  # type: ignore[no-any-return]
            pieces = np.array_split(slots, len(slots) // 256 + 1)  # each fits the CPU's cache
            return np.concatenate([vectors[piece] @ query for piece in pieces])

    def _through_graph(self, query: Vectors, slots: Integers, limit: int) -> Integers | None:
        """Positions in `slots` of the likely best, and of all that the graph lacks."""
        graph = self._graph
        if not (self._may_use_graph and graph.load()):
            return None
        effort = int(max(_GRAPH_EFFORT, 2 * limit) * len(graph.slots) / len(slots))
        worth_comparing = np.ones(len(self.file), bool)
        worth_comparing[: len(graph.holds)] = ~graph.holds
        found = graph.nearest(query, min(effort, _MOST_GRAPH_EFFORT))
        worth_comparing[found] = True
        likely = np.flatnonzero(worth_comparing[slots])
        # Too few if the filter keeps little of what is near.
        return likely if np.isin(slots[likely], found).sum() >= limit else None

    @cached_property
    def _may_use_graph(self) -> bool:
        return obstacle(self.directory) is None

    def is_large(self) -> bool:
        return len(self.file) > EXACT_UP_TO

    def update_graph(self, keep_going: Callable[[], bool]) -> None:
        """Extend or rebuild the saved graph if enough has changed. Searches go on meanwhile."""
        with self.lock:
            slots = self._in_scope(Scope())[1]
        if len(slots) <= EXACT_UP_TO or not self._may_use_graph:
            return
        # Checking the graph touches every vector, which one change does not deserve.
        situation = (self._graph.version(), len(self.file) // _RECHECKED, len(slots) // _RECHECKED)
        if situation == self._graph_sufficed:
            return
        held = self._graph.saved_slots()
        is_stale = 3 * np.isin(held, slots).sum() < 2 * len(held)
        if is_stale or np.isin(slots, held, invert=True).sum() > _OUTSIDE_GRAPH:
            file = VectorFile(self.file.path)  # our own view, since others refresh the shared one
            file.refresh()
            if file.epoch == self._seen[0]:
                Graph(file).write(np.unique(slots), anew=bool(is_stale), keep_going=keep_going)
        else:
            self._graph_sufficed = situation

    def keep_only_wanted(self) -> None:
        with self.lock:
            self.file.keep_only(self.wanted_keys())
            self._graph.discard()
            self.refresh()
