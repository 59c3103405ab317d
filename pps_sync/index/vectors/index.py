"""Searches the vectors of one model: exactly in a small set, and approximately in a large one.

Up to `EXACT_UP_TO` vectors are all compared. Beyond that, one-bit quantisations of the vectors
(sketches) choose which ones to compare. Up to `GRAPH_UP_TO` vectors, the hnswlib graph narrows that
choice first.
"""

import math
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pps_sync.index.catalog.reader import Catalog
from pps_sync.index.scope import Scope
from pps_sync.index.vectors import RECORD_VECTORS
from pps_sync.index.vectors.file import Integers, Mask, VectorFile, Vectors
from pps_sync.index.vectors.hnsw import Graph, obstacle
from pps_sync.index.vectors.rows import VectorRows, looked_up
from pps_sync.index.vectors.sketches import Sketches

EXACT_UP_TO = 12_000
# The graph holds every vector whole, at 1.7 kB each for the default model, and a process that
# extends it holds it twice. With more vectors, that process would pass 400 MB.
GRAPH_UP_TO = 50_000
# How many vectors are compared exactly after the quantised first pass: 160, or 4 for each hit
# wanted if that is more.
_COMPARED, _COMPARED_A_HIT = 160, 4
# At least one in this many of all vectors is compared exactly, since the quantised first pass
# confuses more vectors in a very large set.
_ONE_COMPARED_IN = 3_600
_OUTSIDE_GRAPH = 4_000  # the graph is extended once it lacks more vectors than this
# Whether the hnswlib graph needs extending is checked again after about this many vectors are added
# or removed.
_RECHECKED = 100
_GRAPH_EFFORT = 140  # hnswlib's `ef`
# The hnswlib graph is used only if a search's filters allow more than this share of its vectors.
# With a narrower filter, scanning the quantised vectors is quicker.
_LEAST_ALLOWED = 0.75
# How many vectors to take from the hnswlib graph for each hit wanted. More than one, since there
# may be ties, and several vectors may be chunks of one record.
_FROM_GRAPH_A_HIT = 2
# A process loads the hnswlib graph only after this many searches, since loading costs more than one
# search without it.
_SEARCHES_BEFORE_GRAPH = 2
_SCOPES_KEPT = 7  # the masks of this many scopes are cached, at two bytes a vector each


class _Chosen(NamedTuple):
    """Holds masks of what a search may return: the text chunks (`places`) that are in scope and
    have a vector, and those vectors' positions in the file (`slots`).
    """

    places: Mask
    slots: Mask


class _PlacesBySlot:
    """Maps a vector's position in the file (its slot) to the indices of the text chunks that use it
    (places). Equal texts share one vector, so there may be several.
    """

    def __init__(self, slots: Integers, count: int) -> None:
        places = np.arange(len(slots), dtype=np.int32)
        self._one = np.zeros(count + 1, np.int32)  # the last entry is for slot -1
        self._one[slots] = places
        self._others = np.flatnonzero((self._one[slots] != places) & (slots >= 0))
        self._their_slots = slots[self._others]

    def one_of_each(self, slots: Integers) -> Integers:
        return self._one[slots]

    def of(self, slots: Integers) -> Integers:
        """Return, in order, the indices of the text chunks that use the vectors at these positions
        (`slots`). Each vector must be in use.
        """
        is_asked = np.zeros(len(self._one), bool)
        is_asked[slots] = True
        others = self._others[looked_up(is_asked, self._their_slots)]
        return np.sort(np.concatenate([self._one[slots], others]))


class VectorIndex:
    """Finds the records nearest to a query vector. It is safe to share between threads."""

    def __init__(self, directory: Path, catalog: Catalog, bound: int) -> None:
        self.directory = directory
        self.lock = threading.RLock()
        self.file = VectorFile(directory / RECORD_VECTORS)
        self._catalog = catalog
        self._table = VectorRows(catalog.path.parent, bound)
        self._sketches, self._graph = Sketches(self.file), Graph(self.file)
        self._seen = (0, 0)
        self._chosen: dict[Scope, _Chosen] = {}
        self._places: _PlacesBySlot | None = None
        self._pending = self._searches = 0
        self._graph_sufficed: object = None

    def refresh(self) -> None:
        """Load the rows and vectors that any process has committed."""
        with self.lock:
            table = self._table
            moved = table.follow(self._catalog)
            self.file.refresh()
            seen = (self.file.resets, len(self.file))
            if not moved and seen == self._seen:
                return
            if seen[0] != self._seen[0]:
                table.slots[:] = -1
            unknown = table.slots < 0
            table.slots[unknown] = self.file.slots(table.keys[unknown])
            self._pending = table.count_rows(self._lacking())
            self._seen, self._chosen, self._places = seen, {}, None

    def _lacking(self) -> Mask:
        return self._table.wanted & (self._table.slots < 0)

    def count_pending(self) -> int:
        return self._pending

    def pending(self, limit: int) -> list[int]:
        """Return the catalog rows to embed next, with about `limit` chunks of text in all.

        Notes come first, then facts, then log events, and within each the newest come first.
        """
        with self.lock:
            places = self._table.most_urgent(self._lacking(), limit)
            return list(dict.fromkeys(self._table.rows[places].tolist()))

    def count_wanted(self) -> int:
        return int(np.count_nonzero(self._table.wanted))

    def cosines(self, rows: Sequence[int], query: Vectors) -> list[list[float]]:
        """Return the cosine of `query` to each chunk of each row's text, or [] for a row that lacks
        any vector.
        """
        with self.lock:
            table = self._table
            places, counts = table.places_of(rows)
            known = table.wanted[places] & (table.slots[places] >= 0)
            found, places = np.full(len(places), np.nan), places[known]
            if len(places):  # in double precision and rounded, so that every device agrees
                vectors = self.file.read_at(table.slots[places], table.keys[places])
                found[known] = np.einsum("ij,j->i", vectors, query, dtype=float).round(5)
        flat, ends = found.tolist(), np.cumsum(counts).tolist()
        each = (flat[end - n : end] for end, n in zip(ends, counts.tolist(), strict=True))
        return [[] if math.isnan(sum(pieces)) else pieces for pieces in each]

    def _in_scope(self, scope: Scope) -> _Chosen:
        if (chosen := self._chosen.pop(scope, None)) is None:
            if len(self._chosen) == _SCOPES_KEPT:
                del self._chosen[next(iter(self._chosen))]  # the least recently used
            places = self._table.within(scope) & (self._table.slots >= 0)
            slots = np.zeros(len(self.file), bool)
            slots[self._table.slots[places]] = True
            chosen = _Chosen(places, slots)
        self._chosen[scope] = chosen
        return chosen

    def has_any(self, scope: Scope) -> bool:
        with self.lock:
            return bool(self._in_scope(scope).places.any())

    def nearest(self, query: Vectors, scope: Scope, limit: int, exact: bool = False) -> list[int]:
        """Return the catalog rows that have a chunk of text most similar to the vector `query`,
        best first.
        """
        with self.lock:
            chosen = self._in_scope(scope)
            if not chosen.places.any():
                return []
            self._searches += 1
            if exact or not self.is_large():
                places = np.flatnonzero(chosen.places)
                similarity = self._compare_all(query)[self._table.slots[places]]
                return self._best(places, similarity, limit)
            allowed = self._through_graph(query, chosen.slots, limit)
            wanted = max(_COMPARED, _COMPARED_A_HIT * limit, len(self.file) // _ONE_COMPARED_IN)
            while True:
                slots = self._sketches.likely(query, allowed, wanted)
                found = self._best(*self._compare(query, slots, chosen.places), limit)
                if len(found) == limit or (allowed is chosen.slots and len(slots) < wanted):
                    return found
                # the vectors compared belong to too few distinct rows, so try again with more
                allowed, wanted = chosen.slots, 4 * wanted

    def _compare_all(self, query: Vectors) -> Vectors:
        blocks = self.file.blocks() if self.is_large() else [self.file.whole()]
        # Use einsum instead of `@`, which would call the BLAS library. Its threads take longer to
        # wake than they save, and keep the processor busy afterwards.
        return np.concatenate([np.einsum("ij,j->i", block, query) for block in blocks])

    def _compare(self, query: Vectors, slots: Integers, among: Mask) -> tuple[Integers, Vectors]:
        """Compare `query` exactly with the vectors at these positions (`slots`) in the vector file.

        Return the indices of the text chunks that use those vectors and are in the mask `among`,
        and each chunk's cosine.
        """
        if self._places is None:
            self._places = _PlacesBySlot(self._table.slots, len(self.file))
        keys = self._table.keys[self._places.one_of_each(slots)]
        similarity = np.einsum("ij,j->i", self.file.read_at(slots, keys), query)
        places = self._places.of(slots)
        places = places[among[places]]
        return places, similarity[np.searchsorted(slots, self._table.slots[places])]

    def _best(self, places: Integers, similarity: Vectors, limit: int) -> list[int]:
        """Return the `limit` catalog rows whose text chunks (`places`) have the highest
        `similarity`.

        Ties go to the newest row and then to the lowest key, so that every device gets the same
        result.
        """
        similarity, rows = similarity.round(5), self._table.rows[places]
        if len(starts := np.flatnonzero(np.diff(rows, prepend=0))) < len(rows):
            places, similarity = places[starts], np.fmax.reduceat(similarity, starts)
        best = np.flatnonzero(similarity > -2)  # not NaN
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

    def _through_graph(self, query: Vectors, allowed: Mask, limit: int) -> Mask:
        """Narrow a mask of allowed vectors to the nearest ones that the hnswlib graph finds, plus
        all those that are not in the graph yet.
        """
        if self._searches <= _SEARCHES_BEFORE_GRAPH or not self._may_use_graph():
            return allowed
        graph, count = self._graph, np.count_nonzero(allowed)
        is_broad = count > max(EXACT_UP_TO, _LEAST_ALLOWED * (len(graph.slots) or len(allowed)))
        if not (is_broad and graph.load()):
            return allowed
        found = graph.nearest(query, max(_GRAPH_EFFORT, 3 * limit))
        found = found[allowed[found]][: _FROM_GRAPH_A_HIT * limit]
        if len(found) < limit:  # the filter excludes most of the nearest, so the graph is no help
            return allowed
        likely = allowed.copy()
        likely[graph.slots] = False
        likely[found] = True
        return likely

    def _may_use_graph(self) -> bool:
        if len(self.file) > GRAPH_UP_TO:
            # frees the memory of a loaded graph that is no longer used
            self._graph = Graph(self.file)
            return False
        return self._obstacle is None

    @cached_property
    def _obstacle(self) -> str | None:
        return obstacle(self.directory)

    def is_large(self) -> bool:
        return len(self.file) > EXACT_UP_TO

    def update_sketches(self) -> None:
        """Compute the binary quantisation (sketch) of any new vectors. Call this after embedding,
        so that a search need not do so.
        """
        with self.lock:
            if self.is_large():
                self.file.release_memory()
                self._sketches.follow(may_cluster_anew=True)

    def update_graph(self, keep_going: Callable[[], bool]) -> None:
        """Extend or rebuild the saved graph if enough has changed. Searches go on meanwhile."""
        with self.lock:
            if not self._may_use_graph():
                # Delete the saved graph only if there are too many vectors for one. If this
                # installation merely lacks hnswlib, another may still use the graph.
                if len(self.file) > GRAPH_UP_TO:
                    self._graph.discard()
                return
            slots, epoch = np.flatnonzero(self._in_scope(Scope()).slots), self.file.epoch
            # Checking the graph reads every key, so skip it until the sizes have changed
            # noticeably.
            sizes = len(self.file) // _RECHECKED, len(slots) // _RECHECKED
            situation = (self._graph.version(), sizes)
            if len(slots) <= EXACT_UP_TO or situation == self._graph_sufficed:
                return
            held = self._graph.saved_slots()
        is_stale = 3 * np.isin(held, slots).sum() < 2 * len(held)
        if is_stale or np.isin(slots, held, invert=True).sum() > _OUTSIDE_GRAPH:
            # a separate reader, since other threads refresh the shared one
            file = VectorFile(self.file.path)
            file.refresh()
            if file.epoch == epoch:
                Graph(file).write(slots, anew=bool(is_stale), keep_going=keep_going)
        else:
            self._graph_sufficed = situation

    def keep_only_wanted(self) -> None:
        with self.lock:
            self.file.keep_only(self._table.keys[self._table.wanted])
            self._graph.discard()
            self.refresh()
            self.update_sketches()
