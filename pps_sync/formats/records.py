"""The one shape that every file is read into."""

import unicodedata
from typing import Any, Literal

import msgspec

Family = Literal["event", "transcript", "fact", "document", "passage"]

ZONELESS = "zoneless"  # the field of a note whose time names an hour and no zone


class Record(msgspec.Struct, gc=False):
    """One thing that a file says. Records with equal ids are one, whichever files hold them.

    A note gives one `document` (its whole text, header and links) and its `passage`s.
    Nothing in a record may depend on the device, the clock or a file's metadata.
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
    anonymous: bool = False  # the line has no id of its own, so it may repeat another's
    path: str = ""  # filled in by the catalog, like the next
    copy_of: str | None = None  # if its file is a conflict copy, the path that it is a copy of
    project: str | None = None  # from the catalog: its project's current name, in lower case

    @property
    def original(self) -> str:
        return self.copy_of or self.path

    def project_now(self, stored: str) -> str:
        """Give the current name of the project that this was `stored` under."""
        return self.project if self.project and self.project != project_key(stored) else stored


def project_key(name: str | None) -> str | None:
    """A project's name as the indices hold it: the same however its letters are typed."""
    return name and unicodedata.normalize("NFC", name.casefold())


class Problem(msgspec.Struct, frozen=True):
    """Something that could not be read as meant. The message ends with the remedy."""

    path: str
    line: int | None
    message: str


class Parsed(msgspec.Struct):
    """What one file, or the new tail of a log, holds."""

    records: list[Record] = []
    problems: list[Problem] = []
