"""Keeps the hooks' state in local files between calls. Losing that state breaks nothing."""

import os
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from pps_sync.home.files import write_atomically


class HookNotes:
    def __init__(self, directory: Path, clock: Callable[[], int]) -> None:
        self._directory, self._clock = directory, clock

    def note_run(self, client: str) -> None:
        """Record that a client's hook is running now."""
        # Overwrite the time in place, since replacing the file takes a tenth of a warm hook's work.
        with suppress(OSError):
            self._directory.mkdir(exist_ok=True)
            with open(
                os.open(self._directory / client, os.O_WRONLY | os.O_CREAT, 0o666), "wb"
            ) as file:
                file.write(b"%20d" % self._clock())

    def last_run(self, client: str) -> int | None:
        with suppress(OSError, ValueError):
            return int((self._directory / client).read_bytes())
        return None

    def defer_start(self, session: str, source: str) -> None:
        """Record that a session has started, so that its briefing is sent with the next prompt."""
        self._write(self._start(session), source)

    def deferred_start(self, session: str) -> str | None:
        """Return how the session started, or None if no briefing is waiting for it."""
        with suppress(OSError):
            return self._start(session).read_text("utf-8", "replace")
        return None

    def drop_start(self, session: str) -> None:
        with suppress(OSError):
            self._start(session).unlink()

    def note_bookmark(self, session: str, position: str) -> None:
        """Record how much of a session's transcript a prompt's hook may skip; "" for none of it."""
        if position:
            self._write(self._named("bookmark", session), position)
        else:
            with suppress(OSError):
                self._named("bookmark", session).unlink()

    def bookmark(self, session: str) -> str:
        with suppress(OSError):
            return self._named("bookmark", session).read_text("ascii", "replace")
        return ""

    def note_memory_stamp(self, key: str, stamp: str) -> None:
        """Record the sizes and times that a client's memory files had when they were copied."""
        self._write(self._named("memory", key), _digest(stamp))

    def has_memory_stamp(self, key: str, stamp: str) -> bool:
        """Tell whether a client's memory files had these sizes and times when last copied."""
        with suppress(OSError):
            return self._named("memory", key).read_bytes() == _digest(stamp).encode()
        return False

    def _start(self, session: str) -> Path:
        return self._named("start", session)

    def _named(self, prefix: str, key: str) -> Path:
        return self._directory / f"{prefix}-{_digest(key)}"

    def _write(self, file: Path, text: str) -> None:
        with suppress(OSError):
            self._directory.mkdir(exist_ok=True)
            write_atomically(file, text.encode(errors="replace"), durable=False)


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:20]
