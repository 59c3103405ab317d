"""Lets a prompt's hook skip the part of a long transcript that is already in the log.

Reading and masking a long conversation takes hundreds of milliseconds. The hook after a reply has
to do that anyway, and notes how far it got if a later prompt needs nothing from that part.
"""

import os
from contextlib import suppress
from hashlib import sha256
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from pps_sync.agents.capture.hook_notes import HookNotes
from pps_sync.agents.clients.known import Appending, Hooked
from pps_sync.agents.clients.records import Transcript

_SHORT = 128 << 10  # bytes; a shorter transcript is always read whole
_OPENING_LINES = 16  # these are always read, since they say where and how the conversation began
_CHECKED_BYTES = 1024


class Position(NamedTuple):
    """Marks the end of a line, with a hash that shows whether the file has only grown since."""

    offset: int
    digest: str


class Bookmark:
    """Saves and uses the position up to which one conversation's transcript may be skipped."""

    def __init__(
        self, notes: HookNotes, client: Hooked, file: Path | None, session: str, ns: str
    ) -> None:
        self._notes, self._client = notes, cast(Appending, client)
        self._file = file if client.CLIENT.only_appends else None
        self._session, self._ns = session, ns

    def current_end(self) -> Position | None:
        """Return the transcript's end, or None if it is short or a line is still being written."""
        if self._file is None:
            return None
        with suppress(OSError):
            if (size := self._file.stat().st_size) >= _SHORT:
                with self._file.open("rb") as stream:
                    return self._position(stream, size)
        return None

    def save(self, position: Position | None) -> None:
        """Let prompts skip what lies before `position`. With None, they read it all again."""
        self._notes.note_bookmark(self._session, " ".join(map(str, position or ())))

    def saved(self) -> Position | None:
        offset, _, digest = self._notes.bookmark(self._session).partition(" ")
        return Position(int(offset), digest) if offset.isdecimal() else None

    def read_after(self, position: Position | None) -> Transcript | None:
        """Read the transcript's opening lines and those after `position`. Return None if that is
        not possible, as when the file was rewritten."""
        if self._file is None or position is None:
            return None
        with suppress(OSError), self._file.open("rb") as stream:
            opening = list(islice(stream, _OPENING_LINES))
            if (
                stream.tell() <= position.offset
                and self._position(stream, position.offset) == position
            ):
                return self._client.read_transcript(chain(opening, stream), self._session)
        return None

    def _position(self, stream: BinaryIO, offset: int) -> Position | None:
        """Move the stream to `offset` and describe that position; None if no line ends there."""
        stream.seek(start := max(offset - _CHECKED_BYTES, 0))
        before = stream.read(offset - start)
        identity = f"{self._ns} {os.fstat(stream.fileno()).st_ino} ".encode()
        digest = sha256(identity + before).hexdigest()[:16]
        return Position(offset, digest) if before.endswith(b"\n") else None
