"""Follows a subject forward in time, so that what was said last on it can come first."""

import re
from collections.abc import Sequence

import numpy as np

from pps_sync.formats.records import Record
from pps_sync.index.scope import Scope
from pps_sync.layers.turns.speech import CHAT, FACT, RULE, Speech
from pps_sync.recall.excerpts import Excerpt, is_by_user
from pps_sync.store.store import Store

# The cosine of two turns on one subject; and if something else links them, such as a name.
_SAME_SUBJECT, _LINKED = 0.48, 0.3
_STATING_ENOUGH = 0.3
OLDER = "may be outdated by the above"
_STATING = ("message", "remembered")
_LOOKED_AT = 8
_SHORT = 600  # characters; a longer turn has many subjects
_REPLY_MS = 6 * 3_600_000
PROPOSING = ("I'd ", "I would ", "I suggest", "I propose", "I recommend", "Shall we", "Should we")
_AGREES = re.compile(
    r"(?i)\W*(y(es|ep|eah|up)|ok(ay)?|sure|fine|agreed?|good|go |do |sounds|lgtm|let's|please)"
)
_ASKS = re.compile(r"(?i)\b(what|wh(ere|o|ich|en|y)|how)\b.*\?")
_SENTENCE = re.compile(r"\S.*?(?:[.!?]+(?=\s|$)|$)", re.MULTILINE)
_PASSING = re.compile(
    r"(?i)\?$|\b(?:yet|for now|today|tonight|this time|right now)\b|```|https?://"
)
_LONGEST_CHAT = 14  # words
_REFUSES = re.compile(r"\b(?:no|nope|not|don't|wait|but|instead|rather)\b", re.IGNORECASE)


def is_proposal(turn: Record) -> bool:
    is_short_reply = turn.fields.get("role") == "assistant" and len(turn.text) <= _SHORT
    return is_short_reply and any(words in turn.text for words in PROPOSING)


class Subjects:
    def __init__(self, store: Store, scope: Scope) -> None:
        self._store, self._scope = store, scope
        self.speech = Speech(store)

    def kinds_of(self, turns: list[Record]) -> np.ndarray:
        """For each short turn, its scores as a rule, a fact, a task and chat."""
        vectors = [None if v is None else v[0] for v in self._store.meanings.of_records(turns)]
        return self.speech.of([turn.text for turn in turns], vectors)

    def settles(self, record: Record) -> bool:
        """Whether it may say how things are: the user stated it, or approved its proposal."""
        if record.kind != "message" or len(record.text) > _SHORT:
            return record.kind == "remembered"
        if not is_by_user(record):
            return self.is_approved(record)
        (scores,) = self.kinds_of([record])
        is_statement = scores[RULE] + scores[FACT] > _STATING_ENOUGH and scores.argmax() != CHAT
        return bool(is_statement and statement_in(record.text))

    def is_approved(self, proposal: Record) -> bool:
        """Whether it is an assistant's proposal, to which the user simply agreed."""
        if not is_proposal(proposal):
            return False
        reply = next((r for r in self.following(proposal, 4) if r.kind == "message"), None)
        if reply is None or not is_by_user(reply) or _REFUSES.search(reply.text):
            return False
        return bool(_AGREES.match(reply.text))

    def marked(self, excerpt: Excerpt) -> Excerpt:
        """With "approved" in its label, if it is a proposal that was."""
        marks = ["approved"] * self.is_approved(excerpt.record) + [excerpt.mark]
        return excerpt._replace(mark=", ".join(filter(None, marks)))

    def is_chat(self, prompt: str) -> bool:
        if len(prompt.split()) > _LONGEST_CHAT:
            return False
        vectors = self._store.meanings.of_texts([f"User: {prompt}"])
        scores = self.speech.of([prompt], [None] if vectors is None else [*vectors])
        return bool(scores.argmax() == CHAT) and not _ASKS.search(prompt)

    def following(self, record: Record, limit: int) -> list[Record]:
        """The next turns and actions of its conversation."""
        session, t = record.fields.get("sessionId"), record.t or 0
        shelves = [("message", record.ns), ("action", record.ns)]
        found = self._store.events.beyond(
            (t, record.id), shelves, (t, t + _REPLY_MS), later=True, limit=4 * limit
        )
        return [r for r in found if session and r.fields.get("sessionId") == session][:limit]

    def later_on(self, record: Record, also: Sequence[Record] = ()) -> list[Record]:
        """What was settled on its subject in later conversations, the latest first.

        Those in `also` are known to be on the subject at hand, so need be less like it.
        """
        (vectors,) = self._store.meanings.of_records([record])
        if vectors is None or record.t is None or len(record.text) > _SHORT:
            return []
        if record.kind not in _STATING:
            return []
        scope = self._scope._replace(kinds=_STATING, since=record.t + 1)
        near = self._store.meanings.nearest(vectors.mean(axis=0), scope, _LOOKED_AT)
        others = {r.id: r for r in (*near, *also) if (r.t or 0) > record.t}
        later = []
        for other, its in zip(
            others.values(), self._store.meanings.of_records([*others.values()]), strict=True
        ):
            if its is None or other.fields.get("sessionId", 0) == record.fields.get("sessionId"):
                continue
            shares_name = not _names_in(record.text).isdisjoint(re.findall(r"\w+", other.text))
            is_linked = other in also or is_proposal(other) or shares_name
            if (its @ vectors.T).max() >= (
                _LINKED if is_linked else _SAME_SUBJECT
            ) and self.settles(other):
                later.append(other)
        return sorted(later, key=lambda other: -(other.t or 0))[:2]


def statement_in(text: str) -> tuple[int, int] | None:
    """From the first sentence that states something lasting to the last."""
    sentences = (m for m in _SENTENCE.finditer(text) if m[0].count(" ") >= 4)
    lasting = [m for m in sentences if not _PASSING.search(m[0])]
    return (lasting[0].start(), lasting[-1].end()) if lasting else None


def _names_in(text: str) -> set[str]:
    return set(re.findall(r"(?<=[a-z,] )[A-Z]\w\w+", text))
