"""Defines the results of parsing any file: records, and reports of unreadable parts (problems)."""

import unicodedata
from typing import Any, Literal

import msgspec

Family = Literal["event", "transcript", "fact", "document", "passage"]

ZONELESS = "zoneless"  # the field that is set on a note whose time has an hour but no time zone


class Record(msgspec.Struct, gc=False):
    """Holds one item parsed from a file, such as an event, a fact or a passage.

    Records with equal ids are the same record, whichever files hold them. A note gives one
    `document` (its whole text, header and links) and its `passage`s. Nothing in a record may depend
    on the device, the clock or a file's metadata.
    """

    id: str
    family: Family
    kind: str
    ns: str | None
    t: int | None  # epoch milliseconds
    title: str
    text: str
    fields: dict[str, Any]  # the rest, as JSON values; unknown keys are kept
    line: int = 1
    # True if the log line had no `id`, so that one was computed from its content. Such a record may
    # be a duplicate of another line.
    anonymous: bool = False
    path: str = ""  # the catalog fills in this field and the two below
    copy_of: str | None = None  # if its file is a conflict copy, the path that it is a copy of
    project: str | None = None  # its project's current name, in lower case

    @property
    def original(self) -> str:
        return self.copy_of or self.path

    def project_now(self, stored: str) -> str:
        """Return the current name of this record's project, given the name that it was stored
        under.
        """
        return self.project if self.project and self.project != project_key(stored) else stored


def project_key(name: str | None) -> str | None:
    """Normalise a project's name as the indices store it: case-folded and in Unicode NFC."""
    return name and unicodedata.normalize("NFC", name.casefold())


class Problem(msgspec.Struct, frozen=True):
    """Describes a part of a file that could not be read. The message ends with a remedy."""

    path: str
    line: int | None
    message: str


class Parsed(msgspec.Struct):
    """Holds the records and parse errors (problems) from one file, or from the new tail of a
    log."""

    records: list[Record] = []
    problems: list[Problem] = []
