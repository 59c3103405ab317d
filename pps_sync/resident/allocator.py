"""Has a long-lived process of ours shrink again after work. `Memory` leaves its host's alone."""

import ctypes
import sys
import time

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_WORK_SECONDS, _IDLE_SECONDS = 0.5, 0.1  # of the processor: since the last trim, and the last look


class Allocator:
    """By itself glibc keeps up to 64 MB for each thread, and every keyword commit starts some."""

    def __init__(self) -> None:
        library = ctypes.CDLL(None) if sys.platform == "linux" else None
        self._glibc = library if hasattr(library, "malloc_trim") else None
        self._trimmed_at = 0.0
        if self._glibc:
            self._glibc.mallopt(_M_TRIM_THRESHOLD, 4 << 20)
            self._glibc.mallopt(_M_MMAP_THRESHOLD, 2 << 20)
        self._looked_at = time.process_time()

    def trim_after_work(self) -> None:
        """Call it every few seconds. It trims once a spell of work has ended."""
        before, now = self._looked_at, time.process_time()
        self._looked_at = now
        if self._glibc and now - before < _IDLE_SECONDS and now - self._trimmed_at > _WORK_SECONDS:
            self._glibc.malloc_trim(0)
            self._trimmed_at = now
