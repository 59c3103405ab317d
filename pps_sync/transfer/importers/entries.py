"""What a source is, and what it gives the stage."""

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
    path: str  # in the folder
    data: bytes


class DatedFact(NamedTuple):
    ns: str
    t: int
    fact: Fact


class Entry(NamedTuple):
    """One thing of the source, as it is to be stored. Its events have a time and a derived id.

    Only the source may decide these bytes, never the device, so that two devices agree.
    """

    kind: str  # in the plural, as the report counts it
    events: Sequence[Event] = ()
    files: Sequence[File] = ()
    facts: Sequence[DatedFact] = ()
    where: str = ""  # in the source
    rows: Mapping[str, int] | None = None  # by kind, unless it stands for just one thing
    aliases: Sequence[str] = ()  # other ids of its event, under which it must not come again
    elsewhere: Sequence[str] = ()  # its ids in other namespaces, where it may have been forgotten
    is_masked: bool = False  # by the source, which knows what the conversation said earlier


class Skip(NamedTuple):
    kind: str
    reason: str
    where: str = ""  # given if a person may want to look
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
        """Give `Entry.elsewhere`, from a function that gives an event's ids in a namespace."""
        return [id for ns in self.removing for id in ids_in(ns)]


class Source(Protocol):
    """Each module in `sources` is one."""

    NAME: str

    def recognises(self, path: Path) -> bool: ...

    def read(self, path: Path, context: Context) -> Found:
        """Raises PpsError for damage that would leave an unknown part of the source out."""
