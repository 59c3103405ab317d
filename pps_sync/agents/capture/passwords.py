"""Remembers a session's passwords, so that a hook can mask them when a reply repeats them.

The transcript may not yet contain the prompt that stated the password. So a local file keeps a
short, salted hash of each one until the session ends.
"""

from collections.abc import Collection
from hashlib import sha256
from pathlib import Path

from pps_sync.formats.privacy import WORD_START
from pps_sync.home.files import read_names, write_names


class PasswordHints:
    def __init__(self, directory: Path, session: str) -> None:
        self._session = session
        self._file = directory / sha256(session.encode()).hexdigest()[:20]

    def keep(self, passwords: Collection[str]) -> None:
        if passwords:
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_names(self._file, read_names(self._file) | set(map(self._hint, passwords)))

    def found_in(self, text: str) -> set[str]:
        hints = read_names(self._file)
        lengths = {int(length) for hint in hints if (length := hint.split(":")[0]).isdecimal()}
        starts = WORD_START.finditer(text) if hints else ()
        parts = {text[at.start() : at.start() + length] for at in starts for length in lengths}
        return {part for part in parts if self._hint(part) in hints}

    def drop(self) -> None:
        self._file.unlink(missing_ok=True)

    def _hint(self, password: str) -> str:
        return f"{len(password)}:{sha256((self._session + password).encode()).hexdigest()[:8]}"
