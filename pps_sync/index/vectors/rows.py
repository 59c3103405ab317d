"""Lists the catalog's rows that should have a vector, as arrays that numpy can filter quickly."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pps_sync.formats.times import DAY_MS
from pps_sync.index.catalog.reader import Catalog, Position
from pps_sync.index.catalog.rows import Row, key_of
from pps_sync.index.scope import Scope
from pps_sync.index.vectors.checksummed import load_arrays, save_arrays
from pps_sync.index.vectors.file import Integers, Mask

NO_TIME = np.iinfo(np.int64).min + 1
_TYPES = (np.int64, np.int64, np.int64, np.int32)
_ROW, _KEY, _TIME, _GROUP = range(4)  # the columns
# Text chunks with the same namespace, kind, project and embedding priority (rank) form a group, so
# that a filter is tested once for each group. These are the columns of the table of groups.
_NS, _KIND, _PROJECT, _RANK = range(4)
# The classes of record, in the order in which they are embedded. Only the number of _RAW records
# (raw log events) is limited.
_PASSAGE, _OTHER, _RAW = range(3)
# The arrays are cached on disk after this many rows were read from the catalog. Fewer are as quick
# to read again.
_SAVED_AFTER = 2_000
_READ_AT_ONCE = 10_000  # how many catalog rows are read at a time
_LOOKED_UP_AT_ONCE = 1 << 16

_IS_RAW = "family IN ('event', 'transcript') AND kind != 'triplet'"
_SELECT = f"""
    SELECT pieces, row, vector_key, coalesce(t, {NO_TIME}), ns, kind, project,
           CASE WHEN {_IS_RAW} THEN {_RAW} WHEN family = 'passage' THEN {_PASSAGE} ELSE {_OTHER} END
    FROM records WHERE live AND vector_key IS NOT NULL AND (t >= ?1 OR NOT ({_IS_RAW})) AND
"""


@lru_cache(maxsize=4096)
def _code(name: str | None) -> int:
    return 0 if name is None else key_of(name)


def looked_up(flags: Mask, places: Integers) -> Mask:
    """Return `flags[places]`, a block at a time, since numpy would first widen all of `places` to
    64 bits.
    """
    found = np.empty(len(places), bool)
    for start in range(0, len(places), _LOOKED_UP_AT_ONCE):
        part = slice(start, start + _LOOKED_UP_AT_ONCE)
        flags.take(places[part], out=found[part], mode="wrap")
    return found


class VectorRows:
    """Lists the chunks of text that should have a vector, in row order: those of all notes and
    facts, and of the newest `bound` raw log events.
    """

    def __init__(self, directory: Path, bound: int) -> None:
        self._directory, self._bound = directory, bound
        self._position: Position | None = None
        self._floor = NO_TIME  # raw events before this are not even listed
        self._unsaved = 0
        self.wanted: Mask = np.zeros(0, bool)
        self._empty()

    def _empty(self) -> None:
        self._columns: list[Integers] = [np.zeros(0, type) for type in _TYPES]
        self._groups: Integers = np.zeros((0, 4), np.int64)
        # each entry's position in the vector file, filled in by VectorIndex
        self.slots: Integers = np.zeros(0, np.int32)

    @property
    def rows(self) -> Integers:
        return self._columns[_ROW]

    @property
    def keys(self) -> Integers:
        return self._columns[_KEY]

    @property
    def times(self) -> Integers:
        return self._columns[_TIME]

    def _on(self, groups: Mask) -> Mask:
        if groups.all():
            return np.ones(len(self.rows), bool)
        return looked_up(groups, self._columns[_GROUP])

    def _of_rank(self, rank: int) -> Mask:
        return self._on(self._groups[:, _RANK] == rank)

    def count_rows(self, among: Mask) -> int:
        rows = self.rows[among]
        return int(np.count_nonzero(rows[1:] != rows[:-1])) + bool(len(rows))

    def most_urgent(self, among: Mask, limit: int) -> Integers:
        """Return the first `limit` entries to embed: notes, then facts, then events, newest
        first.
        """
        found = []
        for rank in (_PASSAGE, _OTHER, _RAW):
            ranked = among & self._of_rank(rank)
            if len(times := self.times[ranked]) > limit > 0:
                times.partition(-limit)
                ranked &= self.times >= times[-limit]
            places = np.flatnonzero(ranked)
            found.append(places[np.argsort(-self.times[places], kind="stable")[:limit]])
            limit -= len(found[-1])
            if not limit:
                break
        return np.concatenate(found)

    def within(self, scope: Scope) -> Mask:
        groups, is_open = self._groups, np.ones(len(self._groups), bool)
        if scope.ns is not None:
            is_open &= np.isin(groups[:, _NS], [0, _code(scope.ns)])
        if scope.kinds:
            is_open &= np.isin(groups[:, _KIND], [_code(kind) for kind in scope.kinds])
        if scope.projects:
            is_open &= np.isin(groups[:, _PROJECT], [_code(name) for name in scope.projects])
        mask = self.wanted & self._on(is_open)
        if scope.is_timed:
            (first, last), (first_day, last_day) = scope.span, scope.day_span
            in_span = (self.times >= first) & (self.times <= last)
            passages = np.flatnonzero(self._of_rank(_PASSAGE))
            # A note's time may have no zone, in which case it is compared with local time and not
            # UTC. So accept it in either range; `Scope.admits` applies the right one later.
            times = self.times[passages]
            by_clock = (times >= first_day) & (times <= last_day)
            in_span[passages] = by_clock | (in_span[passages] & (times % DAY_MS != 0))
            mask &= in_span
        if scope.selection is not None:
            mask &= self._of_rows(scope.selection.rows)
        if scope.hidden:
            mask &= ~self._of_rows(scope.hidden)
        return mask

    def places_of(self, rows: Iterable[int]) -> tuple[Integers, Integers]:
        """Return the array indices of these catalog rows' text chunks, and each row's chunk
        count.
        """
        asked = np.fromiter(rows, np.int64)
        starts = np.searchsorted(self.rows, asked)
        counts = np.searchsorted(self.rows, asked, "right") - starts
        places = np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        return places, counts

    def _of_rows(self, rows: Iterable[int]) -> Mask:
        mask = np.zeros(len(self.rows), bool)
        mask[self.places_of(rows)[0]] = True
        return mask

    def follow(self, catalog: Catalog) -> bool:
        """Update the list from the catalog's changes, and return True if anything changed."""
        with catalog.consistent():
            goal = catalog.position()
            if goal == self._position:
                return False
            # Forget how far the list has followed the catalog until this update succeeds. If it
            # fails halfway, the next call then loads the list afresh.
            start, self._position = self._position or self._load(), None
            changed = None if start is None else catalog.changed_since(start)
            if (
                start is None
                or changed is None
                or goal.row - start.row > self._bound + _READ_AT_ONCE
            ):
                self._reload(catalog, goal)
            else:
                self._advance(catalog, start.row, goal.row, changed)
                if self._floor != NO_TIME or len(self.rows) > self._bound:
                    raw = len(self._raw_times())
                    is_short = self._floor != NO_TIME and raw < self._bound
                    if is_short or raw > 2 * self._bound + 1000:
                        self._reload(catalog, goal)
        self._position = goal
        self._choose()
        if self._unsaved > _SAVED_AFTER:
            self._save(goal)
        return True

    def _reload(self, catalog: Catalog, goal: Position) -> None:
        # list more events than are embedded, so that a few deletions need no reload
        listed = self._bound + self._bound // 10 + 100
        oldest = []
        if goal.row > listed:
            oldest = catalog.query(
                "SELECT t FROM records INDEXED BY events_by_time WHERE family = 'event' AND live"
                f" AND vector_key IS NOT NULL AND {_IS_RAW} ORDER BY t DESC LIMIT 1 OFFSET ?",
                [listed],
            )
        self._floor = oldest[0][0] if oldest else NO_TIME
        self._empty()
        self._append(self._between(catalog, 0, goal.row))

    def _advance(self, catalog: Catalog, after: int, last: int, changed: list[int]) -> None:
        if changed:
            self._take(~self._of_rows(changed))
            chosen = f"{_SELECT} row IN (SELECT value FROM json_each(?2))"
            if revived := catalog.query(chosen, [self._floor, str(changed)]):
                self._append([revived])
                self._take(np.argsort(self.rows, kind="stable"))
            self._unsaved += len(changed)
        self._append(self._between(catalog, after, last))

    def _between(self, catalog: Catalog, after: int, last: int) -> Iterator[list[Row]]:
        sql = f"{_SELECT} row > ?2 AND row <= ?3 ORDER BY row"
        for first in range(after, last, _READ_AT_ONCE):
            yield catalog.query(sql, [self._floor, first, first + _READ_AT_ONCE])

    def _take(self, which: NDArray[Any]) -> None:
        for number, column in enumerate(self._columns):
            self._columns[number] = column[which]
        self.slots = self.slots[which]

    def _append(self, batches: Iterable[list[Row]]) -> None:
        numbers = {tuple(group): number for number, group in enumerate(self._groups.tolist())}

        @cache
        def group_of(ns: str | None, kind: str, project: str | None, rank: int) -> int:
            return numbers.setdefault((_code(ns), _code(kind), _code(project), rank), len(numbers))

        parts = [[column] for column in self._columns]
        for batch in filter(None, batches):
            counts, rows, keys, times, *grouped = zip(*batch, strict=True)
            columns = (rows, keys, times, list(map(group_of, *grouped)))
            pieces = np.array(counts)
            for part, values, type in zip(parts, columns, _TYPES, strict=True):
                part.append(np.array(values, type).repeat(pieces))
            parts[_KEY][-1] += np.arange(pieces.sum()) - (pieces.cumsum() - pieces).repeat(pieces)
            self._unsaved += len(batch)
        if len(parts[_ROW]) > 1:
            # Join one column at a time, so that little data is in memory twice.
            for number, part in enumerate(parts):
                self._columns[number] = np.concatenate(part)
                part.clear()
            self._groups = np.array(list(numbers), np.int64)
            added = np.full(len(self.rows) - len(self.slots), -1, np.int32)
            self.slots = np.concatenate([self.slots, added])

    def _raw_times(self) -> Integers:
        """Return the time of each raw log event, once even if its text is split into several
        chunks.
        """
        is_first: Mask = np.diff(self.rows, prepend=0) != 0
        return self.times[is_first & self._of_rank(_RAW)]

    def _choose(self) -> None:
        self.wanted = np.ones(len(self.rows), bool)
        if len(self.rows) > self._bound and len(times := self._raw_times()) > self._bound:
            self.wanted = ~self._of_rank(_RAW)
            if self._bound:
                self.wanted |= self.times >= np.partition(times, -self._bound)[-self._bound]

    def _save(self, position: Position) -> None:
        lead = np.array([*position, self._floor, self._bound], np.int64)
        with suppress(OSError):  # it is only a cache for the next process
            save_arrays(self._directory, "rows", [lead, self._groups, *self._columns])
        self._unsaved = 0

    def _load(self) -> Position | None:
        saved = load_arrays(self._directory, "rows")
        if not saved or saved[0][3] != self._bound:
            return None
        lead, self._groups, *self._columns = saved
        row, seq, self._floor, _ = lead.tolist()
        self.slots = np.full(len(self.rows), -1, np.int32)
        return Position(row, seq)
