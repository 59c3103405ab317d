"""Defines the interface that the extractive writer and the LLM writer share."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

FACT_TYPES = ("entity", "person", "topic", "decision", "preference", "phrase")
CRYSTAL_SECTIONS = ("Field State", "Key Conversations", "Decisions Made", "Continuity Seeds")


class Said(NamedTuple):
    """Holds one event in the form in which it is given to a writer (an LLM or offline rules)."""

    id: str
    t: int
    author: str | None
    role: str | None
    text: str
    session: str | None = None
    kind: str = "message"
    project: str | None = None


class Known(NamedTuple):
    """Holds a stored fact or triplet (graph edge) that is shown to the LLM, so that the LLM can say
    whether a new fact makes it untrue.
    """

    id: str
    t: int
    text: str
    project: str | None = None


# A function that searches the stored facts for an event's text, and returns the best matches first.
Earlier = Callable[[Said], Sequence[Known]]


class FoundFact(NamedTuple):
    type: str  # one of FACT_TYPES
    subject: str
    value: str
    events: tuple[str, ...]  # the ids of the input events that state the fact
    replaces: tuple[str, ...] = ()  # the ids of the existing facts that this one makes untrue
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
    """Makes facts, summaries and crystals (rolling summaries) from events, with an LLM or with
    offline rules.

    No method skips events that exceed the LLM's context: it sends them in several calls, or raises
    WriterFailed.
    """

    name: str  # recorded as the `writer` of each fact and summary that it makes
    destination: str | None  # where text is sent; None if it stays in this process
    capacity: int  # how many characters of events fit in one LLM call
    calls: int  # LLM requests made so far, not counting the HTTP client's own retries

    def distil(self, events: Sequence[Said], earlier: Earlier | None = None) -> Findings: ...

    def summarise(self, turns: Sequence[Said]) -> str: ...

    def crystallise(self, turns: Sequence[Said], previous: str | None) -> dict[str, str]:
        """Write a crystal (rolling summary) from new turns and the text of the `previous` one.

        Returns Markdown for each of CRYSTAL_SECTIONS that can be filled, which is at least one.
        """
