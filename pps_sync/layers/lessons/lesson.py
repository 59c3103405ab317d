"""The one record type as which every source of lessons is read."""

import math
from typing import Literal

import msgspec

Source = Literal["person", "agent", "learned", "client", "project", "typed"]


class Replaced(msgspec.Struct, frozen=True):
    """A lesson, event or fact whose place a lesson has taken."""

    id: str
    kind: str
    t: int | None
    text: str


class Lesson(msgspec.Struct, frozen=True, kw_only=True):
    """One statement that stands on its own, with the turns that it rests on."""

    id: str
    kind: str  # rule, decision, cause, howto or fact
    text: str
    project: str | None  # None if it holds everywhere
    path: str  # the file that holds it
    line: int = 1
    ns: str | None = None  # None if it holds in every namespace
    t: int | None = None  # when it was said
    # Written by a person; saved by an agent's tool; learned from a conversation; copied from a
    # client's own memory; one of a project's recorded decisions and insights; or, to the hooks
    # alone, a sentence of the user's that no LLM has read.
    source: Source = "person"
    client: str = ""  # whose memory it was copied from
    is_confirmed: bool = False  # a person wrote, edited or confirmed it, or had an agent save it
    from_: list[str] = msgspec.field(default=[], name="from")  # event ids, the best evidence first
    quote: str = ""  # exact words of the first of those
    times: int = 0  # conversations that showed it
    weight: int = 2
    when: str = ""
    files: list[str] = []
    commands: list[str] = []
    error: str = ""
    corrects: str | None = None  # the id that was given for it to replace
    replaced: list[Replaced] = []
    twins: list[str] = []  # the ids of lessons that say the same, for which this one stands

    @property
    def is_learned(self) -> bool:
        """Whether an LLM wrote it, and no person has touched it since."""
        return self.source == "learned" and not self.is_confirmed

    @property
    def importance(self) -> float:
        """Rank it by its weight and by how often it recurs."""
        return self.weight + math.log2(max(self.times, 1))


def by_importance(lesson: Lesson) -> tuple[bool, float, int, str]:
    """Sort what people wrote or confirmed first, then by importance, then the newest first."""
    newest_first = -(2**62 if lesson.t is None else lesson.t)
    return (
        not lesson.is_confirmed,
        -lesson.importance,
        newest_first,
        f"{lesson.line:9}{lesson.text}\0{lesson.id}",
    )
