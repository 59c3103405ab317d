"""Splits the prose of events into sentences."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pps_sync.reflect.writers.base import Said

_FENCE = re.compile(r"\s*(?:```|~~~)")
_MARKER = re.compile(r"^\s*(?:[-*+•]|\d{1,3}[.)]|#{1,6})\s+(?:\[[ xX]\]\s+)?")
_NOT_PROSE = re.compile(r"""\s*(?:[>|{}<$]|File "|Traceback|(?:def|import|class|return) )""")
_END = re.compile(
    r"(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|Mt|vs)\.)(?<!\bMrs\.)(?<!\b(?:e\.g|i\.e)\.)"
    r"(?:(?<=[.!?…])|(?<=[.!?][\"”)]))\s+|(?<=[。！？])"
)
_OPENER = re.compile(
    r"(?:(?:hey|hi|hello|wow|yeah|yes|yep|yup|oh|oh yeah|ok|okay|well|thanks|thank you|haha|so"
    r"|anyways?|by the way|btw|guess what|sure|absolutely|definitely|actually|also|plus|um|uh"
    r"|since (?:we|our) (?:last )?(?:spoke|talked|chatted|chat|talk)(?: last)?)"
    r"(?:,? (?-i:[A-Z][a-z]+))?(?:[,:]| [-–—]) )+",
    re.IGNORECASE,
)
# Recognises a question by its words, since dictated text often has no question mark.
_ASKS = re.compile(
    r"(?:(?:what|why|how|where|when) )?"
    r"(?:do|did|should|shall|can|could|would|am|are) (?:i|we|you) ",
    re.IGNORECASE,
)
UNKNOWN_SPEAKER = "Meeting"


class Sentence(NamedTuple):
    place: int  # the sentence's position among all the sentences that were read
    turn: int
    said: Said
    text: str  # as it was written, but for white space and an opening "Yeah, Ana,"

    @property
    def speaker(self) -> str:
        return speaker_of(self.said)

    @property
    def plain(self) -> str:
        """Return the text with straight apostrophes, as the patterns expect."""
        return self.text.replace("’", "'")

    @property
    def is_assistants(self) -> bool:
        return (self.said.role or self.speaker).lower() in ("assistant", "system", "tool")

    @property
    def is_question(self) -> bool:
        return any(mark in self.text[-3:] for mark in "?？؟") or bool(_ASKS.match(self.text))


def speaker_of(said: Said) -> str:
    """Name an event's speaker: its author or role, else "User", or "Meeting" in a meeting."""
    nobody = UNKNOWN_SPEAKER if said.kind == "meeting" else "User"
    name = (said.author or "").strip() or (said.role or "").strip().capitalize() or nobody
    return " ".join(name.split())[:60]


def sentences_of(events: Sequence[Said], most_characters: int) -> list[Sentence]:
    """Split events into sentences. An event over `most_characters` loses its middle."""
    found: list[Sentence] = []
    for turn, said in enumerate(events):
        for line in _ends(list(_prose_lines(said.text)), most_characters):
            for text in filter(None, _END.split(line)):
                opener = _OPENER.match(text)
                found.append(
                    Sentence(len(found), turn, said, text[opener.end() if opener else 0 :])
                )
    return found


def _prose_lines(text: str) -> Iterator[str]:
    """Yield paragraphs and list items, leaving out code, tables and block quotes."""
    is_code = False
    wrapped: list[str] = []
    for line in text.splitlines():
        is_fence = bool(_FENCE.match(line))
        is_code ^= is_fence and line.count("```") < 2
        is_prose = not (is_code or is_fence or _NOT_PROSE.match(line))
        if wrapped and not (is_prose and line.lstrip()[:1].islower()):
            yield " ".join(wrapped)
            wrapped = []
        if is_prose:
            wrapped += _MARKER.sub("", line).split()
    if wrapped:
        yield " ".join(wrapped)


def _ends(lines: list[str], most: int) -> list[str]:
    text = "\n".join(lines)
    if len(text) <= most:
        return lines
    # Keep the start and end of a long text. Drop the partial sentence at each cut, since half a
    # sentence may have lost its "not".
    start, end = _END.split(text[: most * 2 // 3]), _END.split(text[-most // 3 :])
    return "\n".join([*(start[:-1] or start), *end[1:]]).split("\n")
