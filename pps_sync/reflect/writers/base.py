"""Defines the interface that the extractive writer and the LLM writer share."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

FACT_TYPES = ("entity", "person", "topic", "decision", "preference", "phrase")
CRYSTAL_SECTIONS = ("Field State", "Key Conversations", "Decisions Made", "Continuity Seeds")


class Said(NamedTuple):
    """Holds one event in the form that a writer is given."""

    id: str
    t: int
    author: str | None
    role: str | None
    text: str
    session: str | None = None
    kind: str = "message"
    project: str | None = None


class Known(NamedTuple):
    """Holds a current fact or triplet, which a new one may replace."""

    id: str
    t: int
    text: str
    project: str | None = None


Earlier = Callable[[Said], Sequence[Known]]  # what is known on an event's subject, best first


class FoundFact(NamedTuple):
    type: str  # one of FACT_TYPES
    subject: str
    value: str
    events: tuple[str, ...]  # ids, from those given
    replaces: tuple[str, ...] = ()  # ids of what was known
    is_everywhere: bool = False  # the speaker says that it holds in every project


class FoundRelation(NamedTuple):
    subject: str
    predicate: str
    object: str
    text: str
    events: tuple[str, ...]
    subject_type: str | None = None
    object_type: str | None = None
    replaces: tuple[str, ...] = ()
    is_everywhere: bool = False


class Findings(NamedTuple):
    facts: list[FoundFact]
    relations: list[FoundRelation]


class Writer(Protocol):
    """Makes facts, summaries and crystals from events.

    Each method reads all that it is given, in pieces if it must, or raises WriterFailed.
    """

    name: str  # recorded in what it writes
    destination: str | None  # where text is sent; None if it stays in this process
    capacity: int  # characters of events that one call takes
    calls: int  # requests made so far, not counting the HTTP client's own retries

    def distil(self, events: Sequence[Said], earlier: Earlier | None = None) -> Findings: ...

    def summarise(self, turns: Sequence[Said]) -> str: ...

    def crystallise(self, turns: Sequence[Said], previous: str | None) -> dict[str, str]:
        """Return Markdown for each of CRYSTAL_SECTIONS that it can fill, and at least one."""
