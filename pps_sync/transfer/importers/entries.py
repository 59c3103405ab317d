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

    Its content must depend only on the source, so that two devices that import the same source
    write the same bytes.
    """

    kind: str  # what the import report calls such items, in the plural, such as "messages"
    events: Sequence[Event] = ()
    files: Sequence[File] = ()
    facts: Sequence[DatedFact] = ()
    where: str = ""  # its location in the source, for the report
    # How many source items this entry adds to the import report's counts, by kind. None means one
    # item of `kind`.
    rows: Mapping[str, int] | None = None
    # Other ids that the same event may have been stored under. The entry is skipped if the folder
    # ever held one of them.
    aliases: Sequence[str] = ()
    # The ids that this event would have in other namespaces. If the user had one of them forgotten,
    # the entry is skipped.
    elsewhere: Sequence[str] = ()
    # True if the importer has already masked the secrets in this entry, including repeats of
    # passwords from earlier in the conversation. The general masking step then skips it.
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
        """Return the ids that an event would have if it had been imported into each namespace in
        which the user has forgotten or purged something. `ids_in` gives its ids for one namespace.

        The import skips the event if one of these ids was removed, so that importing a source again
        into another namespace does not bring back what the user removed.
        """
        return [id for ns in self.removing for id in ids_in(ns)]


class Source(Protocol):
    """Describes an importer. `sources.SOURCES` lists them all."""

    NAME: str

    def recognises(self, path: Path) -> bool: ...

    def read(self, path: Path, context: Context) -> Found:
        """Yield an `Entry` for each item at `path` that can be imported, and a `Skip` with the
        reason for each that cannot.

        Raise PpsError for damage that would leave out an unknown part of the source.
        """
