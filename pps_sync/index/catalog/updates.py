"""Defines the updates that the indexing engine passes to the catalog after reading one file."""

from typing import NamedTuple

from pps_sync.formats.records import Parsed


class FileState(NamedTuple):
    """Holds the index's information about one file. The fields are described in schema.py."""

    path: str
    original: str | None = None
    signature: str | None = None
    digest: str | None = None
    offset: int = 0
    lines: int = 0
    trouble: str | None = None


class Update(NamedTuple):
    """Describes a change to one file's records.

    `parsed` replaces the records from `from_line` on; if it is None, they all stay.
    """

    state: FileState
    parsed: Parsed | None = None
    from_line: int = 1
    gone: bool = False
    unfinished: bool = False  # a long log, of which more is still to be read
    content: bytes | None = None  # a note's bytes, for its history

    @classmethod
    def removal(cls, path: str) -> "Update":
        return cls(FileState(path), Parsed(), gone=True)
