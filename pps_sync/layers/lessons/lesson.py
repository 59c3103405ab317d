"""Defines `Lesson`, the one type that represents a lesson wherever it is stored: in a lesson file,
a `rules.md`, the log, or a project's decisions.
"""

import math
from typing import Literal

import msgspec

Source = Literal["person", "agent", "learned", "client", "project", "typed"]


class Replaced(msgspec.Struct, frozen=True):
    """Describes a lesson, event or fact that a lesson has replaced."""

    id: str
    kind: str
    t: int | None
    text: str


class Lesson(msgspec.Struct, frozen=True, kw_only=True):
    """Holds a lesson: one self-contained statement, with the conversation turns that it was drawn
    from."""

    id: str
    kind: str  # rule, decision, cause, howto or fact
    text: str
    project: str | None  # None if the lesson applies in every project
    path: str  # the file that holds it
    line: int = 1
    ns: str | None = None  # None if the lesson applies in every namespace
    # When the lesson was stated, in epoch milliseconds.
    t: int | None = None
    # "person": written by a person. "agent": saved by an agent's tool. "learned": drawn from a
    # conversation by an LLM. "client": copied from a client's own memory. "project": a recorded
    # decision or insight. "typed": a sentence of the user's that no LLM has read yet.
    source: Source = "person"
    client: str = ""  # the agent client from whose own memory files it was copied, if any
    # A person wrote, edited or confirmed the lesson, or had an agent save it.
    is_confirmed: bool = False
    from_: list[str] = msgspec.field(default=[], name="from")  # event ids, the best evidence first
    quote: str = ""  # exact words from the first event in `from_`
    times: int = 0  # the number of conversations that gave evidence for it
    weight: int = 2
    when: str = ""
    files: list[str] = []
    commands: list[str] = []
    error: str = ""
    corrects: str | None = None  # the id of the record that the lesson was saved to replace
    replaced: list[Replaced] = []
    duplicates: list[str] = []  # the ids of duplicate lessons that were merged into this one

    @property
    def is_learned(self) -> bool:
        """Tell whether an LLM wrote the lesson, and no person has edited or confirmed it."""
        return self.source == "learned" and not self.is_confirmed

    @property
    def importance(self) -> float:
        """Score the lesson for ranking: its `weight` (1 to 3, for how much work it bears on), plus
        the logarithm of the number of conversations that gave evidence for it.
        """
        return self.weight + math.log2(max(self.times, 1))


def by_importance(lesson: Lesson) -> tuple[bool, float, int, str]:
    """Sort lessons: first the lessons that a person wrote or confirmed, then by importance, then
    the newest first."""
    newest_first = -(2**62 if lesson.t is None else lesson.t)
    return (
        not lesson.is_confirmed,
        -lesson.importance,
        newest_first,
        f"{lesson.line:9}{lesson.text}\0{lesson.id}",
    )
