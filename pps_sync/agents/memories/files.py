"""What the readers of clients' memory files share: their records, and how a file is read."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from pps_sync.errors import InvalidInput
from pps_sync.formats.passages import markdown_blocks
from pps_sync.formats.text import MAX_NOTE_BYTES, decode_text


class Directory(NamedTuple):
    """A directory in which a client worked. It may be gone, or be another system's."""

    path: str
    was_repository: bool = False
    is_stand_in: bool = False  # its path is lost, and this one only names a project of its own


class Note(NamedTuple):
    """One thing that a client remembers."""

    text: str
    kind: str  # of lesson
    directories: tuple[Directory, ...]  # that it is about; none if they cannot be told
    when: str = ""
    lead: str = ""  # goes before the text so that it stands alone, but is no part of its identity
    is_whole_file: bool = False


class MemoryFolder(Protocol):
    """A folder of one client's memory files."""

    client: str
    path: Path
    has_many_projects: bool

    def files(self) -> list[Path]:
        """List the memory files. A folder that is gone or cannot be read has none."""

    def notes(self, file: Path, text: str) -> Iterator[Note]:
        """Find what the text of one of the files says."""


def read_text(file: Path) -> str | None:
    """Give a file's text, or None if it cannot be read as text."""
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
