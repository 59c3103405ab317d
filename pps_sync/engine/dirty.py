"""Debounces changed paths: holds them back until a burst of changes is over."""

import threading
from collections.abc import Iterable

# Changed files are indexed once no change has come for QUIET seconds, or at the latest LONGEST_WAIT
# seconds after the first change.
QUIET, LONGEST_WAIT = 0.03, 1.0
EVERYTHING = ""
_MOST_PATHS = 2_000  # with more changed paths than this, a full scan is quicker


class DirtyPaths:
    """Collects changed paths until they are due for indexing. Safe to share between threads.

    Times are the caller's monotonic seconds.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._paths: set[str] = set()
        self._first = self._last = 0.0
        self._postponed: dict[str, float] = {}

    def add(self, paths: Iterable[str], now: float) -> None:
        with self._lock:
            if not self._paths:
                self._first = now
            self._paths.update(paths)
            self._last = now
            if len(self._paths) > _MOST_PATHS:
                self._paths = {EVERYTHING}

    def postpone(self, path: str, until: float) -> None:
        with self._lock:
            self._postponed.setdefault(path, until)

    def next_due(self) -> float | None:
        with self._lock:
            return min([*self._postponed.values(), *self._burst_end()], default=None)

    def _burst_end(self) -> list[float]:
        return [min(self._last + QUIET, self._first + LONGEST_WAIT)] if self._paths else []

    def take_due(self, now: float) -> tuple[set[str], set[str]]:
        """Remove and return the changed paths that are ready to be indexed: the paths of a burst of
        changes that has ended, and postponed paths whose delay is over."""
        with self._lock:
            fresh: set[str] = set()
            if any(end <= now for end in self._burst_end()):
                fresh, self._paths = self._paths, set()
            overdue = {path for path, until in self._postponed.items() if until <= now}
            for path in overdue:
                del self._postponed[path]
            return fresh, overdue
