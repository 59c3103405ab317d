"""Defines the part of the memory that a search may see."""

from typing import NamedTuple

from pps_sync.formats.records import Record, project_key
from pps_sync.formats.times import MAX_TIME, MIN_TIME, wall_clock
from pps_sync.index.catalog.reader import Catalog
from pps_sync.index.catalog.rows import is_on_the_wall_clock, project_of
from pps_sync.index.filters import Filters, Selection, select


class Scope(NamedTuple):
    ns: str | None = None  # only this namespace's records, and records that have no namespace
    kinds: tuple[str, ...] = ()
    since: int | None = None  # inclusive, as is `until`; undated records are outside any range
    until: int | None = None
    project: str | None = None  # only this project's records
    or_no_project: bool = False  # with `project`: also the records that have none
    # conditions that no index can test; `resolved` turns them into `selection`
    filters: Filters | None = None
    selection: Selection | None = None
    # Catalog rows that the searching agent may not see, such as private notes. The indices skip
    # them, so that they do not use up the limited number of candidates.
    hidden: tuple[int, ...] = ()
    # the offset of the asker's time zone from this device's, at `since` and at `until`
    shifts: tuple[int, int] = (0, 0)

    @property
    def is_timed(self) -> bool:
        return self.since is not None or self.until is not None

    @property
    def span(self) -> tuple[int, int]:
        first = MIN_TIME if self.since is None else self.since
        return first, MAX_TIME if self.until is None else self.until

    @property
    def day_span(self) -> tuple[int, int]:
        """Return the span for notes whose date or time has no zone, and is stored as if in UTC.

        Such a note is compared with the asker's local time, so it keeps its day in any time zone.
        """
        first, last = self.span
        return wall_clock(first) + self.shifts[0], wall_clock(last) + self.shifts[1]

    @property
    def projects(self) -> tuple[str | None, ...]:
        """Return the wanted values of the catalog's `project` column, or () if all are wanted."""
        if self.project is None:
            return ()
        return (project_key(self.project), *([None] if self.or_no_project else []))

    def resolved(self, catalog: Catalog) -> "Scope":
        """Return the scope with its filters looked up, as the indices and `admits` need it."""
        scope = self._replace(hidden=catalog.hidden_rows())
        if self.filters is None:
            return scope
        return scope._replace(filters=None, selection=select(catalog, self.filters, self.kinds))

    def admits(self, record: Record) -> bool:
        if self.ns is not None and record.ns not in (None, self.ns):
            return False
        if self.kinds and record.kind not in self.kinds:
            return False
        if self.projects and project_key(project_of(record, record.original)) not in self.projects:
            return False
        if self.selection is not None and not self.selection.holds(record):
            return False
        if record.t is None or not self.is_timed:
            return not self.is_timed
        first, last = self.day_span if is_on_the_wall_clock(record) else self.span
        return first <= record.t <= last
