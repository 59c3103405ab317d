"""What the hooks have told agents on this device, a file for each conversation.

It holds ids and places but no text, so that a purge has nothing to find here.
"""

import logging
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

_SESSIONS_KEPT = 500

log = logging.getLogger("pps_sync")


class Part(msgspec.Struct, frozen=True, omit_defaults=True):
    section: str
    id: str
    why: str
    start: int = 0
    end: int | None = None
    mark: str = ""


class Entry(msgspec.Struct, frozen=True):
    t: int
    session: str
    ns: str
    project: str | None
    occasion: str  # "prompt", or how the session began: startup, resume, fork, clear or compact
    parts: list[Part]


class Ledger:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def add(self, entry: Entry) -> None:
        """A failure only means that something may be told twice, so it stops nothing."""
        file = self._file(entry.session)
        try:
            if not file.exists():
                self._directory.mkdir(exist_ok=True)
                for old in self._files()[:-_SESSIONS_KEPT]:
                    old.unlink(missing_ok=True)
            with file.open("ab") as stream:
                stream.write(b"\n" + msgspec.json.encode(entry))
        except OSError as error:
            log.warning("cannot note in %s what the agent was told (%s)", file, error.strerror)

    def entries(self, session: str | None) -> list[Entry]:
        """Oldest first; with no `session`, those of every one."""
        found = []
        for file in self._files() if session is None else [self._file(session)]:
            with suppress(FileNotFoundError):
                for line in file.read_bytes().split(b"\n"):
                    with suppress(msgspec.DecodeError, ValueError):  # torn by a crash
                        found.append(msgspec.json.decode(line, type=Entry))
        return sorted(found, key=lambda entry: entry.t)

    def _file(self, session: str) -> Path:
        return self._directory / f"{sha256(session.encode()).hexdigest()[:24]}.jsonl"

    def _files(self) -> list[Path]:
        return sorted(self._directory.glob("*.jsonl"), key=lambda file: file.stat().st_mtime_ns)
