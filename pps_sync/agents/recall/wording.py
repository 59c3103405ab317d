"""What a turn's words alone say: whether it states, proposes or agrees. No model is needed."""

import re

from pps_sync.agents.recall.excerpts import is_by_user
from pps_sync.formats.records import Record

SHORT = 600  # characters; a longer turn has many subjects
PROPOSING = ("I'd ", "I would ", "I suggest", "I propose", "I recommend", "Shall we", "Should we")
_ASSENT = re.compile(
    r"(?i)(?:[\s,.!]*\b(?:y(?:es|ep|eah|up)|ok(?:ay)?|sure|fine|agreed|good|great|lgtm|please"
    r"|thanks|sounds good|go(?: ahead| for it)?|(?:let's )?do(?: it| that)?)\b)+[\s.!]*"
)
_SENTENCE = re.compile(r"\S.*?(?:[.!?]+(?=\s|$)|$)", re.MULTILINE)
_PASSING = re.compile(
    r"(?i)\?$|\b(?:yet|for now|today|tonight|this time|right now)\b|```|https?://"
    r"|\w(?:Error|Exception)\b|\.\w+:\d"  # a pasted failure
    r"|^(?:can|could|would) you\b(?!.*\b(?:always|never|whenever|from now|future|remember)\b)"
)


def is_proposal(turn: Record) -> bool:
    is_short_reply = turn.fields.get("role") == "assistant" and len(turn.text) <= SHORT
    return is_short_reply and any(words in turn.text for words in PROPOSING)


def proposal_in(text: str) -> tuple[int, int]:
    """The paragraph of a reply that makes its proposal."""
    at = min(text.find(words) for words in PROPOSING if words in text)
    before, after = text[:at].rpartition("\n\n")[2], text[at:].partition("\n\n")[0]
    return at - len(before), at + len(after)


def agrees(turn: Record) -> bool:
    """Whether the user's whole reply is an assent. Any other word may qualify or refuse."""
    return is_by_user(turn) and len(turn.text) < 60 and bool(_ASSENT.fullmatch(turn.text))


def statement_in(text: str) -> tuple[int, int] | None:
    """From the first sentence that states something lasting to the last."""
    sentences = (m for m in _SENTENCE.finditer(text) if m[0].count(" ") >= 4)
    lasting = [m for m in sentences if not _PASSING.search(m[0])]
    return (lasting[0].start(), lasting[-1].end()) if lasting else None


def may_settle(record: Record) -> bool:
    """False for what can neither lay something down nor outdate what was."""
    if record.kind != "message":
        return record.kind == "remembered"
    if not is_by_user(record):
        return is_proposal(record)
    return agrees(record) or (len(record.text) <= SHORT and statement_in(record.text) is not None)
