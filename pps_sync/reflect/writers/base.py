"""The one interface that the extractive writer and the LLMs share."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

FACT_TYPES = ("entity", "person", "topic", "decision", "preference", "phrase")
CRYSTAL_SECTIONS = ("Field State", "Key Conversations", "Decisions Made", "Continuity Seeds")


class Said(NamedTuple):
    """One event, as a writer sees it."""

    id: str
    t: int
    author: str | None
    role: str | None
    text: str
    session: str | None = None
    kind: str = "message"


class FoundFact(NamedTuple):
    type: str  # one of FACT_TYPES
    subject: str
    value: str
    events: tuple[str, ...]  # ids, from those given


class FoundRelation(NamedTuple):
    subject: str
    predicate: str
    object: str
    text: str
    events: tuple[str, ...]
    subject_type: str | None = None
    object_type: str | None = None


class Findings(NamedTuple):
    facts: list[FoundFact]
    relations: list[FoundRelation]


class Writer(Protocol):
    """Each method reads all that it is given, in pieces if it must, or raises WriterFailed."""

    name: str  # recorded in what it writes
    destination: str | None  # where text is sent; None if it stays in this process
    capacity: int  # characters of events that one call takes
    calls: int  # requests made so far, retries by the client aside

    def distil(self, events: Sequence[Said]) -> Findings: ...

    def summarise(self, turns: Sequence[Said]) -> str: ...

    def crystallise(self, turns: Sequence[Said], previous: str | None) -> dict[str, str]:
        """Markdown for each of CRYSTAL_SECTIONS that it can fill, and at least one."""
