"""Writes the rotating log of the background indexer (`pps watch`). The log's lock also shows
whether that process is running."""

import io
import logging
import threading
from collections import defaultdict
from logging.handlers import RotatingFileHandler
from pathlib import Path

from filelock import Timeout

from pps_sync.errors import InvalidInput, PpsError
from pps_sync.home.home import real_path
from pps_sync.home.state import OsLock

MOST_BYTES = 1_000_000
OLD_FILES = 3

# Seconds that a starting `pps watch` waits for the lock on its log file. `is_in_use` takes that
# lock for a moment to test it, which must not make the start fail.
_WAIT_SECONDS = 2


class _Handler(RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """Ignore write errors, so that a full disk does not end the `pps watch` process.

        The default handler reports to stderr, which has been redirected to this same log.
        """


class LogFile(io.TextIOBase):
    """Replaces stderr with a stream that writes each line to the log, with a timestamp."""

    def __init__(self, path: Path, *, outside: Path) -> None:
        path = real_path(path)
        if path.is_relative_to(real_path(outside)):
            raise InvalidInput(f"{path} lies in the folder, and would sync; name a file outside it")
        self._lock = OsLock(_lock_path(path))
        try:
            self._lock.acquire(timeout=_WAIT_SECONDS)
        except Timeout:
            raise PpsError(f"another watcher logs to {path}; stop it, or name another") from None
        self._handler = _Handler(
            path, maxBytes=MOST_BYTES, backupCount=OLD_FILES, encoding="utf-8", errors="replace"
        )
        self._handler.setFormatter(
            logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S")
        )
        # partial lines by thread, since print writes in pieces
        self._unfinished: dict[int, str] = defaultdict(str)

    def write(self, text: str) -> int:
        thread = threading.get_ident()
        *lines, self._unfinished[thread] = (self._unfinished[thread] + text).split("\n")
        for line in lines:
            self._handler.handle(logging.makeLogRecord({"msg": line}))
        return len(text)


def is_in_use(path: Path) -> bool:
    if not _lock_path(path).exists():
        return False
    try:
        with OsLock(_lock_path(path)).acquire(timeout=0.1):
            return False
    except Timeout:
        return True


def last_lines(path: Path, count: int) -> list[str]:
    try:
        return path.read_text(encoding="utf-8", errors="replace").splitlines()[-count:]
    except OSError:
        return []


def _lock_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.lock")
