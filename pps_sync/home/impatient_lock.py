"""The lock that a process takes after its resident has failed to answer."""

from pathlib import Path
from typing import Any

from filelock import FileLock

from pps_sync.errors import LockHeld
from pps_sync.handover.asking import greets
from pps_sync.handover.card import Card


class ImpatientLock(FileLock):
    """Where another lock would wait without end, this waits only while the resident greets."""

    _resident: Card
    _patience: float

    @classmethod
    def beside(cls, resident: Card, patience: float, path: Path) -> "ImpatientLock":
        lock = cls(path, thread_local=True, is_singleton=False)
        lock._resident, lock._patience = resident, patience
        return lock

    def acquire(self, timeout: float | None = None, *arguments: Any, **options: Any) -> Any:
        if timeout is not None or options.get("blocking") is False:
            return super().acquire(timeout, *arguments, **options)
        while True:
            try:
                return super().acquire(self._patience, *arguments, **options)
            except TimeoutError:
                if not greets(self._resident, self._patience):
                    break
        try:
            return super().acquire(0)  # free if the resident has ended meanwhile
        except TimeoutError:
            raise LockHeld(
                f"{self.lock_file} is held, and the pps process {self._resident.pid} does not "
                "answer; let that process go on, or end it"
            ) from None
