"""Follows a subject forward in time, so that what was said last on it can come first."""

import re

import numpy as np

from pps_sync.formats.records import Record
from pps_sync.index.scope import Scope
from pps_sync.layers.turns.speech import CHAT, FACT, RULE, TASK, Speech
from pps_sync.recall.excerpts import is_by_user
from pps_sync.store.store import Store

SAME_SUBJECT = 0.5  # the cosine of two turns, once the speakers' names are discounted
_STATING = ("message", "remembered")
_LOOKED_AT = 6
_SHORT = 600  # characters; a longer turn has many subjects
_REPLY_MS = 6 * 3_600_000
_PROPOSES = re.compile(r"\?\s*$|\bI(?:'d| would| suggest| propose| recommend)\b")
_AGREES = re.compile(
    r"(?i)\W*(y(es|ep|eah|up)|ok(ay)?|sure|fine|agreed?|good|go |do |sounds|lgtm|let's|please)"
)
_ASKS = re.compile(r"(?i)\b(what|wh(ere|o|ich|en|y)|how)\b.*\?")
_LONGEST_CHAT = 14  # words
_REFUSES = re.compile(r"\b(?:no|nope|not|don't|wait|but|instead|rather)\b", re.IGNORECASE)


class Subjects:
    def __init__(self, store: Store, scope: Scope) -> None:
        self._store, self._scope = store, scope
        self.speech = Speech(store)

    def kinds_of(self, turns: list[Record]) -> np.ndarray:
        """For each short turn, its scores as a rule, a fact, a task and chat."""
        vectors = [None if v is None else v[0] for v in self._store.meanings.of_records(turns)]
        return self.speech.of([turn.text for turn in turns], vectors)

    def settles(self, record: Record) -> bool:
        """Whether it says how things are: the user stated it, or approved its proposal."""
        if record.kind == "remembered":
            return True
        if record.kind != "message" or len(record.text) > _SHORT:
            return False
        if is_by_user(record):
            (scores,) = self.kinds_of([record])
            return bool(scores[RULE] + scores[FACT] > 0.7 * max(scores[TASK], scores[CHAT]))
        return self.is_approved(record)

    def is_approved(self, proposal: Record) -> bool:
        """Whether it is an assistant's proposal, to which the user simply agreed."""
        if proposal.fields.get("role") != "assistant" or len(proposal.text) > _SHORT:
            return False
        if not _PROPOSES.search(proposal.text):
            return False
        reply = next((r for r in self.following(proposal, 4) if r.kind == "message"), None)
        if reply is None or not is_by_user(reply) or _REFUSES.search(reply.text):
            return False
        return bool(_AGREES.match(reply.text))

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

    def later_on(self, record: Record) -> list[Record]:
        """What was settled on its subject in later conversations, the latest first."""
        (vectors,) = self._store.meanings.of_records([record])
        if (
            vectors is None
            or record.t is None
            or len(record.text) > _SHORT
            or record.kind not in _STATING
        ):
            return []
        scope = self._scope._replace(kinds=_STATING, since=record.t + 1)
        near = self._store.meanings.nearest(vectors.mean(axis=0), scope, _LOOKED_AT)
        later = [
            other
            for other, its in zip(near, self._store.meanings.of_records(near), strict=True)
            if its is not None
            and (its @ vectors.T).max() >= SAME_SUBJECT
            and other.fields.get("sessionId", 0) != record.fields.get("sessionId")
            and self.settles(other)
        ]
        return sorted(later, key=lambda other: -(other.t or 0))[:2]
