"""Finds the rules and decisions among a user's turns, each with what was said on it later."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from pps_sync.agents.recall.excerpts import LATER, OLDER, Excerpt
from pps_sync.agents.recall.subjects import Subjects
from pps_sync.agents.recall.wording import PROPOSING, proposal_in, statement_in
from pps_sync.formats.everywhere import EVERYWHERE
from pps_sync.index.scope import Scope
from pps_sync.layers.turns.speech import CHAT, FACT, RULE, TASK
from pps_sync.store.store import Store

_TURNS_CONSIDERED = 1_500  # the user's newest; older rules are still found with a prompt
_LONGEST_STATEMENT = 500  # characters; a longer turn is a brief for one task, or a paste
# How far a turn's score as a rule or a fact must exceed the others. Among more turns, more pass by
# chance, so it rises for each doubling beyond fifty.
_SURE, _SURE_RISE = 0.05, 0.08
_MOST_FOLLOWED = 20


class Stated(NamedTuple):
    """Something that the user laid down."""

    margin: float  # how surely
    is_rule: bool
    excerpt: Excerpt
    later: Excerpt | None  # what was said last on its subject


def unchanged(store: Store, ns: str, project: str | None) -> list[tuple[float, bool, Excerpt]]:
    """What the user laid down and has not changed: how surely, whether as a rule, and what."""
    current: dict[str, tuple[float, bool, Excerpt]] = {}
    for margin, is_rule, first, later in statements(store, ns, project):
        # The later one comes first, so that it is the last to be left out for lack of room.
        for excerpt in filter(None, (later, first)):
            if OLDER in excerpt.mark or excerpt.record.id not in current:
                current[excerpt.record.id] = margin, is_rule and not later, excerpt
    return list(current.values())


def statements(store: Store, ns: str, project: str | None) -> Iterator[Stated]:
    """The surest first."""
    subjects = Subjects(store, Scope(ns, project=project, or_no_project=True))
    turns = [
        turn
        for turn in store.turns.by_user(ns, _LONGEST_STATEMENT, _TURNS_CONSIDERED)
        if subjects.belongs(turn) or EVERYWHERE.search(turn.text)
    ]
    found, bar = [], _SURE + _SURE_RISE * math.log2(max(len(turns) / 50, 1))
    for turn, scores in zip(turns, subjects.kinds_of(turns), strict=True):
        margin = max(scores[RULE], scores[FACT]) - max(scores[TASK], scores[CHAT])
        is_rule = scores[RULE] >= scores[FACT]
        if EVERYWHERE.search(turn.text) and scores[CHAT] < 0.5:
            margin, is_rule = margin + 1, True
        if margin >= bar and (span := statement_in(turn.text)):
            found.append((float(margin), bool(is_rule), turn, span))
    for proposal in store.turns.replies_saying(ns, project, PROPOSING, _MOST_FOLLOWED):
        if subjects.is_approved(proposal):
            found.append((bar, False, proposal, proposal_in(proposal.text)))
    found.sort(key=lambda each: -each[0])
    for margin, is_rule, turn, span in found[:_MOST_FOLLOWED]:
        later = next((r for r in subjects.later_on(turn)[:1] if r.kind == "message"), None)
        why = "stated as a rule" if is_rule else "stated as a decision"
        yield Stated(
            margin,
            is_rule,
            subjects.marked(Excerpt(turn, why, *span, mark=OLDER * bool(later))),
            subjects.marked(Excerpt(later, f"{LATER} {turn.id}")) if later else None,
        )
