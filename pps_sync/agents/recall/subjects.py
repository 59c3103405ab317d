"""Follows a subject forward in time, so that what was said last on it can come first."""

import math
import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pps_sync.agents.recall.excerpts import Excerpt, belongs_in, is_by_user
from pps_sync.agents.recall.wording import SHORT, agrees, is_proposal, statement_in
from pps_sync.formats.records import Record
from pps_sync.index.scope import Scope
from pps_sync.layers.turns.speech import CHAT, FACT, RULE, Speech
from pps_sync.store.store import Store

# The cosine of two turns on one subject, by how many other things link them, such as a name.
_SAME_SUBJECT = (0.48, 0.3, 0.22)
_RISE, _MOST_RISE = 0.035, 0.16
_STATING_ENOUGH = 0.3
_STATING = ("message", "remembered")
_LOOKED_AT = 8
_REPLY_MS = 6 * 3_600_000
_ASKS = re.compile(r"(?i)\b(what|wh(ere|o|ich|en|y)|how)\b.*\?")
_LASTING = re.compile(r"(?i)(?:^|[.!?:] )(?:and |also,? |please )*(?:always|never|from now on)\b")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w\w+")
_UNIT = re.compile(r"\b\d[\d.,]* ?([^\W\d]{2,}|%)")
# A value ends its clause, as in "it is on port 6543". In "ticket 412 is open", it is a name.
_NUMBERED = re.compile(r"\b([^\W\d]{3,}) (\d+(?:\.\d+)*)(?=[.,;!]?$|[.,;!]\s)", re.MULTILINE)
_LONGEST_CHAT = 14  # words


def _is_report(turn: Record) -> bool:
    return turn.fields.get("role") == "assistant" and not is_proposal(turn)


class Subjects:
    def __init__(self, store: Store, scope: Scope) -> None:
        self._store, self._scope = store, scope
        self.speech = Speech(store)

    @cached_property
    def chance(self) -> float:
        """What to add to a bar: the best of many unrelated texts matches better than of a few."""
        size = self._store.search.count(self._scope.ns)
        return min(_RISE * math.log(max(size / 300, 1)), _MOST_RISE)

    @cached_property
    def _is_one_chain(self) -> bool:
        return self._store.turns.are_one_chain(self._scope.ns or "")

    def belongs(self, record: Record) -> bool:
        """Tell whether it may be told unasked in this scope's project."""
        if self._is_one_chain:
            return self._scope.admits(record)
        return belongs_in(record, self._scope.project)

    def kinds_of(self, turns: list[Record]) -> np.ndarray:
        """For each short turn, its scores as a rule, a fact, a task and chat."""
        vectors = [None if v is None else v[0] for v in self._store.meanings.of_records(turns)]
        return self.speech.of([_cued(turn.text) for turn in turns], vectors)

    def settles(self, record: Record) -> bool:
        """Whether it may say how things are: the user stated it, or approved its proposal."""
        if record.kind != "message" or len(record.text) > SHORT:
            return record.kind == "remembered"
        if not is_by_user(record):
            return self.is_approved(record)
        if (span := statement_in(record.text)) is None:
            return False
        # A turn often states something and then asks for something else.
        stated = record.text[slice(*span)]
        return _is_statement(self.kinds_of([record])[0]) or (
            stated != record.text and _is_statement(self._kind_of(stated))
        )

    def is_approved(self, proposal: Record) -> bool:
        """Whether it is an assistant's proposal, to which the user simply agreed."""
        if not is_proposal(proposal):
            return False
        reply = next((r for r in self.following(proposal, 4) if r.kind == "message"), None)
        return reply is not None and agrees(reply)

    def marked(self, excerpt: Excerpt) -> Excerpt:
        """With "approved" in its label, if it is a proposal that was."""
        marks = ["approved"] * self.is_approved(excerpt.record) + [excerpt.mark]
        return excerpt._replace(mark=", ".join(filter(None, marks)))

    def is_chat(self, prompt: str) -> bool:
        if len(prompt.split()) > _LONGEST_CHAT:
            return False
        return bool(self._kind_of(prompt).argmax() == CHAT) and not _ASKS.search(prompt)

    def _kind_of(self, text: str) -> np.ndarray:
        vectors = self._store.meanings.of_texts([f"User: {text}"])
        return self.speech.of([text], [None] if vectors is None else [*vectors]).reshape(-1)

    def following(self, record: Record, limit: int) -> list[Record]:
        """The next turns and actions of its conversation."""
        session, t = record.fields.get("sessionId"), record.t or 0
        shelves = [("message", record.ns), ("action", record.ns)]
        found = self._store.events.beyond(
            (t, record.id), shelves, (t, t + _REPLY_MS), later=True, limit=4 * limit
        )
        own = (r for r in found if session and r.fields.get("sessionId") == session)
        return list(filter(self.belongs, own))[:limit]

    def later_on(self, record: Record, also: Sequence[Record] = ()) -> list[Record]:
        """What was settled on its subject later, the latest first.

        In its own conversation, where most turns share the subject, only a changed number counts.
        Those in `also` are known to be on the subject at hand, so need be less like it.
        """
        (vectors,) = self._store.meanings.of_records([record])
        if vectors is None or record.t is None or len(record.text) > SHORT:
            return []
        # Only what says how things are can go out of date, such as a report of what is in use.
        is_particular = _NAME.search(record.text) or _NUMBERED.search(record.text)
        if not (is_particular if _is_report(record) else self.settles(record)):
            return []
        scope = self._scope._replace(kinds=_STATING, since=record.t + 1)
        near = self._store.meanings.nearest(vectors.mean(axis=0), scope, _LOOKED_AT)
        others = {r.id: r for r in (*near, *also) if (r.t or 0) > record.t and self.belongs(r)}
        later = []
        for other, its in zip(
            others.values(), self._store.meanings.of_records([*others.values()]), strict=True
        ):
            is_renumbered = _changes_a_number(record.text, other.text)
            is_beside = other.fields.get("sessionId", 0) == record.fields.get("sessionId")
            if its is None or (is_beside and not is_renumbered):
                continue
            if _is_report(record) and not (is_renumbered or _NAME.search(record.text)):
                continue
            is_near = other in also or is_proposal(other)
            is_named = is_renumbered or _share_a_term(record.text, other.text)
            links = is_near + is_named + (is_named and is_proposal(other))
            bar = _SAME_SUBJECT[min(links, 2)] + self.chance
            if (its @ vectors.T).max() >= bar and self.settles(other):
                later.append(other)
        return sorted(later, key=lambda other: -(other.t or 0))[:2]


def _cued(text: str) -> str:
    """A request beside a plain rule must not make the whole turn a task."""
    stated = text[slice(*span)] if _LASTING.search(text) and (span := statement_in(text)) else ""
    return stated if _LASTING.search(stated) else text


def _is_statement(scores: np.ndarray) -> bool:
    return bool(scores[RULE] + scores[FACT] > _STATING_ENOUGH and scores.argmax() != CHAT)


def _changes_a_number(earlier: str, later: str) -> bool:
    was, now = (set(_NUMBERED.findall(text.lower())) for text in (earlier, later))
    return bool({name for name, _ in was - now} & {name for name, _ in now - was})


def _share_a_term(earlier: str, later: str) -> bool:
    """A name, or the unit of a number: a changed limit keeps its unit."""
    names = set(_NAME.findall(earlier)).intersection(re.findall(r"\w+", later))
    return bool(names or set(_UNIT.findall(earlier)).intersection(_UNIT.findall(later)))
