"""Records which lock files this device has written and seen. The record is kept in the device's
local directory (its home), so it never syncs.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

import msgspec

from pps_sync.errors import PpsError
from pps_sync.home.files import write_atomically
from pps_sync.home.state import OsLock

_MOST_REMEMBERED = 2000


class _Stored(msgspec.Struct):
    first_seen: dict[str, int] = {}
    # maps the path of each lock file that we have not released to the id written in it
    standing: dict[str, str] = {}
    # Hashes of the per-day lock files that we wrote. That format, which is the Unseen app's, has no
    # id to recognise them by.
    day_locks: list[str] = []


def fingerprint(path: str, data: bytes) -> str:
    return sha256(path.encode(errors="surrogatepass") + b"\0" + data).hexdigest()[:20]


class LockLedger:
    """Holds this device's local record of the lock files that it wrote and saw. Use it only through
    `open_ledger`, which keeps other processes out.
    """

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._file = directory / "ledger.json"
        try:
            self._stored = msgspec.json.decode(self._file.read_bytes(), type=_Stored)
        except (FileNotFoundError, msgspec.DecodeError, ValueError):
            self._stored = _Stored()
        self._saved = msgspec.json.encode(self._stored)

    def unchanged_for(self, version: str, now: int) -> int:
        """Return the milliseconds since this device first saw this version of a lock file.

        The count carries on even if the file was missing for a while.
        """
        seen = self._stored.first_seen
        seen[version] = min(seen.get(version, now), now)  # our own clock may have been set back
        return now - seen[version]

    def claim_id(self, path: str) -> str | None:
        return self._stored.standing.get(path)

    def record_claim(self, path: str, claim_id: str) -> None:
        self._stored.standing[path] = claim_id
        self.save()

    def withdraw(self, path: str) -> None:
        self._stored.standing.pop(path, None)
        self.save()

    def note_day_lock(self, path: str, data: bytes) -> None:
        self._stored.day_locks.append(fingerprint(path, data))
        self.save()

    def wrote_day_lock(self, path: str, data: bytes) -> bool:
        return fingerprint(path, data) in self._stored.day_locks

    def take_os_lock(self, path: str) -> OsLock | None:
        """Take the operating system lock that a local process holds while it uses the synced lock
        file at `path`. Return that lock, or None if it is already held.
        """
        from filelock import Timeout

        lock = OsLock(self._directory / f"{fingerprint(path, b'')}.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            return None
        return lock

    def is_running(self, path: str) -> bool:
        """Return whether a process on this device is still using the lock file at `path`.

        This tests the operating system lock that such a process holds. The pid in the lock file
        would not be reliable, because pids are reused.
        """
        lock = self.take_os_lock(path)
        if lock is not None:
            lock.release()
        return lock is None

    def save(self) -> None:
        stored = self._stored
        stored.first_seen = dict(list(stored.first_seen.items())[-_MOST_REMEMBERED:])
        stored.day_locks = stored.day_locks[-_MOST_REMEMBERED:]
        if (data := msgspec.json.encode(stored)) != self._saved:
            write_atomically(self._file, data)
            self._saved = data


@contextmanager
def open_ledger(directory: Path) -> Iterator[LockLedger]:
    try:
        with OsLock(directory / "ledger.lock"):
            ledger = LockLedger(directory)
            try:
                yield ledger
            finally:
                ledger.save()
    except OSError as error:
        raise PpsError(
            f"cannot keep track of locks in {directory} ({error.strerror or error}); "
            "check its access and free space"
        ) from error
