"""Holds the records and helpers that the readers of clients' memory files share."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from pps_sync.errors import InvalidInput
from pps_sync.formats.passages import markdown_blocks
from pps_sync.formats.text import MAX_NOTE_BYTES, decode_text


class Directory(NamedTuple):
    """Names a directory in which a client worked. It may be deleted, or on another machine."""

    path: str
    was_repository: bool = False
    # True if the real path is unknown, and `path` is made up to give it a project of its own.
    is_stand_in: bool = False


class Note(NamedTuple):
    """Holds one rule or fact from the notes that a client such as Codex keeps for itself."""

    text: str
    kind: str  # the kind of lesson that it becomes
    directories: tuple[Directory, ...]  # the directories that it is about; empty if unknown
    when: str = ""
    lead: str = ""  # A prefix that gives the text context. It is not part of the note's identity.
    is_whole_file: bool = False


class MemoryFolder(Protocol):
    """Describes a reader for one folder of a client's memory files."""

    client: str
    path: Path
    has_many_projects: bool

    def files(self) -> list[Path]:
        """List the memory files. A folder that is gone or cannot be read has none."""

    def notes(self, file: Path, text: str) -> Iterator[Note]:
        """Yield the notes in one file's text."""


def read_text(file: Path) -> str | None:
    """Return a file's text, or None if it cannot be read as text."""
    try:
        is_fit = file.is_file() and file.stat().st_size <= MAX_NOTE_BYTES
        return decode_text(file.read_bytes()).text if is_fit else None
    except (OSError, InvalidInput):
        return None


def sections(body: str) -> Iterator[tuple[int, str, str]]:
    """Split Markdown at its headings. Yields each one's level and words, and the text below it."""
    level, heading, start = 0, "", 0
    for block in markdown_blocks(body):
        if block.level:
            yield level, heading, body[start : block.start].strip("\n")
            level, heading, start = block.level, block.heading, block.end
    yield level, heading, body[start:].strip("\n")
