"""The part of the memory that a search may see."""

from typing import NamedTuple

from pps_sync.formats.records import Record
from pps_sync.formats.times import MAX_TIME, MIN_TIME


class Scope(NamedTuple):
    ns: str | None = None  # this namespace, plus all that belongs to none
    kinds: tuple[str, ...] = ()
    since: int | None = None  # both ends count; what has no time is outside any range
    until: int | None = None

    @property
    def is_timed(self) -> bool:
        return self.since is not None or self.until is not None

    @property
    def span(self) -> tuple[int, int]:
        first = MIN_TIME if self.since is None else self.since
        return first, MAX_TIME if self.until is None else self.until

    def admits(self, record: Record) -> bool:
        if self.ns is not None and record.ns not in (None, self.ns):
            return False
        if self.kinds and record.kind not in self.kinds:
            return False
        if record.t is None:
            return not self.is_timed
        return (self.since is None or record.t >= self.since) and (
            self.until is None or record.t <= self.until
        )
