"""The lock that a process takes while its resident does not answer, as when that is stopped."""

from pathlib import Path
from typing import Any

from filelock import FileLock

from pps_sync.errors import LockHeld

_SECONDS = 2.0


class ImpatientLock(FileLock):
    """Where another lock would wait without end, this raises LockHeld after a moment."""

    _resident: int

    @classmethod
    def beside(cls, resident: int, path: Path) -> "ImpatientLock":
        lock = cls(path, thread_local=True, is_singleton=False)
        lock._resident = resident
        return lock

    def acquire(
        self, timeout: float | None = None, *arguments: Any, **options: Any
    ) -> Any:
        if timeout is not None or options.get("blocking") is False:
            return super().acquire(timeout, *arguments, **options)
        try:
            return super().acquire(_SECONDS, *arguments, **options)
        except TimeoutError:
            raise LockHeld(
                f"{self.lock_file} is held, and the pps process {self._resident} does not answer; "
                "let that process go on, or end it"
            ) from None
