"""Returns freed memory to the system in our own long-running processes.

`Memory` does not do this itself, since it may be running inside someone else's program.
"""

import ctypes
import sys
import time

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
# Freed memory is returned once the process has used _WORK_SECONDS of processor time since the last
# trim, and under _IDLE_SECONDS since the last check.
_WORK_SECONDS, _IDLE_SECONDS = 0.5, 0.1


class Allocator:
    """Makes glibc's malloc return freed memory to the system. It does nothing without glibc.

    By default glibc keeps up to 64 MB for each thread, and every commit to the keyword index starts
    new threads.
    """

    def __init__(self) -> None:
        library = ctypes.CDLL(None) if sys.platform == "linux" else None
        self._glibc = library if hasattr(library, "malloc_trim") else None
        self._trimmed_at = 0.0
        if self._glibc:
            self._glibc.mallopt(_M_TRIM_THRESHOLD, 4 << 20)
            self._glibc.mallopt(_M_MMAP_THRESHOLD, 2 << 20)
        self._looked_at = time.process_time()

    def trim_after_work(self) -> None:
        """Trim the heap if the process has worked and is now idle. Call this every few seconds."""
        before, now = self._looked_at, time.process_time()
        self._looked_at = now
        if self._glibc and now - before < _IDLE_SECONDS and now - self._trimmed_at > _WORK_SECONDS:
            self._glibc.malloc_trim(0)
            self._trimmed_at = now
