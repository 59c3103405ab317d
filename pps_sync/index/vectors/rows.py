"""The catalog's rows that should have a vector, as arrays that a filter can scan at once."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pps_sync.formats.times import DAY_MS
from pps_sync.index.catalog.reader import Catalog, Position
from pps_sync.index.catalog.rows import Row, key_of
from pps_sync.index.scope import Scope
from pps_sync.index.vectors.checksummed import find_sealed, is_intact, save_sealed
from pps_sync.index.vectors.file import Integers

NO_TIME = np.iinfo(np.int64).min + 1
_COLUMNS = 7
_ROW, _KEY, _TIME, _NS, _KIND, _PROJECT, _RANK = range(_COLUMNS)
_PASSAGE, _OTHER, _RAW = range(3)  # the order in which vectors are made; only _RAW is bounded
_SAVED_AFTER = 2_000  # rows read from the catalog; below this, reading them again is as quick
_RELOADED_AFTER = 50_000

_IS_RAW = "family IN ('event', 'transcript') AND kind != 'triplet'"
_SELECT = f"""
    SELECT pieces, row, vector_key, coalesce(t, {NO_TIME}), ns, kind, project,
           CASE WHEN {_IS_RAW} THEN {_RAW} WHEN family = 'passage' THEN {_PASSAGE} ELSE {_OTHER} END
    FROM records WHERE live AND vector_key IS NOT NULL AND (t >= ?1 OR NOT ({_IS_RAW})) AND
"""


@lru_cache(maxsize=4096)
def _code(name: str | None) -> int:
    return 0 if name is None else key_of(name)


class VectorRows:
    """Notes, facts and the newest `bound` raw events, in row order. Each piece has an entry."""

    def __init__(self, directory: Path, bound: int) -> None:
        self._directory, self._bound = directory, bound
        self._table: Integers = np.zeros((_COLUMNS, 0), np.int64)
        self._position: Position | None = None
        self._floor = NO_TIME  # raw events before this are not even listed
        self._unsaved = 0
        self.slots: Integers = np.zeros(0, np.int64)  # kept aligned here, filled in by the owner
        self.wanted: NDArray[np.bool_] = np.zeros(0, bool)

    @property
    def rows(self) -> Integers:
        return self._table[_ROW]  # type: ignore[no-any-return]

    @property
    def keys(self) -> Integers:
        return self._table[_KEY]  # type: ignore[no-any-return]

    @property
    def times(self) -> Integers:
        return self._table[_TIME]  # type: ignore[no-any-return]

    def by_urgency(self, places: Integers) -> Integers:
        """Notes first, then the newest."""
        return places[np.lexsort((-self.times[places], self._table[_RANK, places]))]

    def within(self, scope: Scope) -> NDArray[np.bool_]:
        mask = self.wanted.copy()
        if scope.ns is not None:
            mask &= (self._table[_NS] == 0) | (self._table[_NS] == _code(scope.ns))
        if scope.kinds:
            mask &= np.isin(self._table[_KIND], [_code(kind) for kind in scope.kinds])
        if scope.is_timed:
            times, (first, last), (first_day, last_day) = self.times, scope.span, scope.day_span
            is_passage = self._table[_RANK] == _PASSAGE  # it may have no zone; the scope will judge
            by_clock = is_passage & (times >= first_day) & (times <= last_day)
            is_day = is_passage & (times % DAY_MS == 0)
            mask &= by_clock | (~is_day & (times >= first) & (times <= last))
        if scope.projects:
            mask &= np.isin(self._table[_PROJECT], [_code(name) for name in scope.projects])
        if scope.selection is not None:
            mask &= np.isin(self.rows, scope.selection.rows)
        if scope.hidden:
            mask &= ~np.isin(self.rows, scope.hidden)
        return mask

    def follow(self, catalog: Catalog) -> bool:
        """Catch up with the catalog; True if anything changed."""
        with catalog.consistent():
            goal = catalog.position()
            if goal == self._position:
                return False
            start = self._position or self._load()
            changed = None if start is None else catalog.changed_since(start)
            if start is None or changed is None or goal.row - start.row > _RELOADED_AFTER:
                self._reload(catalog)
            else:
                self._advance(catalog, start.row, changed)
                raw = len(self._raw_times())
                if (self._floor != NO_TIME and raw < self._bound) or raw > 2 * self._bound + 1000:
                    self._reload(catalog)
        self._position = goal
        self._choose()
        if self._unsaved > _SAVED_AFTER:
            self._save(goal)
        return True

    def _reload(self, catalog: Catalog) -> None:
        spare = self._bound // 10 + 100  # so that a few deletions need no reload
        oldest = catalog.query(
            "SELECT t FROM records INDEXED BY events_by_time WHERE family = 'event' AND live"
            f" AND vector_key IS NOT NULL AND {_IS_RAW} ORDER BY t DESC LIMIT 1 OFFSET ?",
            [self._bound + spare],
        )
        self._floor = oldest[0][0] if oldest else NO_TIME
        self._table = _as_table(catalog.query(f"{_SELECT} 1 ORDER BY row", [self._floor]))
        self.slots = np.full(len(self.rows), -1)
        self._unsaved = len(self.rows)

    def _advance(self, catalog: Catalog, after: int, changed: list[int]) -> None:
        found = catalog.query(f"{_SELECT} row > ?2 ORDER BY row", [self._floor, after])
        revived = []
        if changed:
            kept = ~np.isin(self.rows, changed)
            self._table, self.slots = self._table[:, kept], self.slots[kept]
            chosen = f"{_SELECT} row IN (SELECT value FROM json_each(?2))"
            revived = catalog.query(chosen, [self._floor, str(changed)])
        new = _as_table(revived + found)
        self._table = np.concatenate([self._table, new], axis=1)
        self.slots = np.concatenate([self.slots, np.full(new.shape[1], -1)])
        if revived:
            order = np.argsort(self.rows, kind="stable")
            self._table, self.slots = self._table[:, order], self.slots[order]
        self._unsaved += len(found) + len(changed)

    def _raw_times(self) -> Integers:
        """One for each raw event, however many pieces it has."""
        is_first = np.diff(self.rows, prepend=0) != 0
        return self.times[is_first & (self._table[_RANK] == _RAW)]  # type: ignore[no-any-return]

    def _choose(self) -> None:
        raw = self._table[_RANK] == _RAW
        times = self._raw_times()
        self.wanted = np.ones(len(raw), bool)
        if self._bound == 0:
            self.wanted = ~raw
        elif len(times) > self._bound:
            self.wanted = ~raw | (self.times >= np.partition(times, -self._bound)[-self._bound])

    def _save(self, position: Position) -> None:
        lead = np.array([[*position, self._floor, self._bound, 0, 0, 0]], np.int64).T
        with suppress(OSError):  # only a short cut for the next process
            save_sealed(self._directory, "rows", np.concatenate([lead, self._table], 1).tofile)
        self._unsaved = 0

    def _load(self) -> Position | None:
        path = find_sealed(self._directory, "rows")
        if path is None or not is_intact(path):
            return None
        try:
            saved = np.fromfile(path, np.int64).reshape(_COLUMNS, -1)
        except OSError:
            return None
        row, seq, self._floor, bound = saved[:4, 0].tolist()
        self._table, self.slots = saved[:, 1:], np.full(saved.shape[1] - 1, -1)
        return Position(row, seq) if bound == self._bound else None


def _as_table(rows: list[Row]) -> Integers:
    coded = [
        (row, key + piece, t, _code(ns), _code(kind), _code(project), rank)
        for pieces, row, key, t, ns, kind, project, rank in rows
        for piece in range(pieces)
    ]
    return np.ascontiguousarray(np.array(coded, np.int64).reshape(-1, _COLUMNS).T)
