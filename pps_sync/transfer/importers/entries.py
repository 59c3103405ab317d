"""Defines the interface of an import source, and the records that a source yields."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from pps_sync.formats.events import DEFAULT_NAMESPACE
from pps_sync.formats.facts import Fact
from pps_sync.store.store import Store

Event = dict[str, Any]

NO_TEXT = "no text"
NO_TIME = "no readable time"
REPEATED = "repeated in the source"


class File(NamedTuple):
    path: str  # relative to the folder
    data: bytes


class DatedFact(NamedTuple):
    ns: str
    t: int
    fact: Fact


class Entry(NamedTuple):
    """Holds one item of the source, ready to store. Its events have a time and a derived id.

    Only the source may decide these bytes, never the device, so that two devices agree.
    """

    kind: str  # in the plural, as the report counts it
    events: Sequence[Event] = ()
    files: Sequence[File] = ()
    facts: Sequence[DatedFact] = ()
    where: str = ""  # its location in the source, for the report
    # How many items of each kind it counts for in the report. None means one item of `kind`.
    rows: Mapping[str, int] | None = None
    # Other ids of its event. The entry is skipped if the folder ever held one of them.
    aliases: Sequence[str] = ()
    # Its ids in other namespaces. The entry is skipped if one of them was forgotten.
    elsewhere: Sequence[str] = ()
    # True if the source has masked it already, using passwords seen earlier in the conversation.
    is_masked: bool = False


class Skip(NamedTuple):
    kind: str
    reason: str
    where: str = ""  # its location in the source, if the user may want to check it
    rows: int = 1


Found = Iterator[Entry | Skip]


class Context(NamedTuple):
    store: Store  # for looking things up; a source writes nothing to the folder
    chosen_ns: str | None
    scratch: Path
    progress: Callable[[int, int], None]  # done, total
    removing: Sequence[str]  # the namespaces in which something was forgotten or purged

    @property
    def ns(self) -> str:
        return self.chosen_ns or DEFAULT_NAMESPACE

    def elsewhere(self, ids_in: Callable[[str], Iterable[str]]) -> list[str]:
        """Return the value for `Entry.elsewhere`. `ids_in` gives an event's ids in a namespace."""
        return [id for ns in self.removing for id in ids_in(ns)]


class Source(Protocol):
    """Describes an importer. `sources.SOURCES` lists them all."""

    NAME: str

    def recognises(self, path: Path) -> bool: ...

    def read(self, path: Path, context: Context) -> Found:
        """Yield an entry or a skip for each item at `path`.

        Raise PpsError for damage that would leave out an unknown part of the source.
        """
