"""A turn is judged with its conversation: an answer seldom repeats the question's words."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from pps_sync.formats.query_dates import asks_when, tells_when
from pps_sync.index.keywords.analysis import content_terms
from pps_sync.index.ranking.pool import Candidate, Pool

# Fitted together by regression on three of LoCoMo's conversations, then rounded.
WEIGHTS = {
    "keywords": 0.15,
    "meaning": 0.17,
    "nearby words": 0.17,  # the query's terms within two turns of it, each counted once
    "answers a match": 0.18,  # the turn before is a question that matches
    "follows a match": 0.06,  # two turns before: the same speaker, going on
    "conversation": 0.27,  # its conversation's best turn
    "author": 0.2,  # the query names who said it
    "says when": 0.2,  # the query asks when
    "length": 0.1,
    "speaks of self": 0.05,
}

_SEEDS = 20  # the best turns, whose neighbours become candidates
_REACH = 2
_USUAL_LENGTH = 30
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur)\b")


def named_authors(candidates: Iterable[Candidate], terms: Collection[str]) -> set[str]:
    """The speakers whom the query names, by their first name."""
    authors = {c.record.fields.get("author") for c in candidates if _has_author(c)}
    return {str(name) for name in authors if any(t in terms for t in content_terms(str(name))[:1])}


def _has_author(candidate: Candidate) -> bool:
    return isinstance(candidate.record.fields.get("author"), str)


def add_neighbours(pool: Pool, authors: set[str]) -> tuple[dict[int, int], dict[int, int]]:
    """Bring in the turns around the best ones; returns each row's previous and next row."""

    def promise(turn: Candidate) -> tuple[float, str]:
        is_named = _has_author(turn) and turn.record.fields["author"] in authors
        return -(turn.own + 0.1 * is_named + turn.signals.get("date", 0.0)), turn.record.id

    turns = [c for c in pool.members.values() if c.thread is not None]
    seeds = sorted(turns, key=promise)[:_SEEDS]
    previous: dict[int, int] = {}
    for run in pool.indices.catalog.runs_around([(s.row, s.record) for s in seeds], _REACH):
        previous.update(zip(run[1:], run, strict=False))
    pool.add([*previous, *previous.values()])
    return previous, {earlier: later for later, earlier in previous.items()}


def features(
    pool: Pool, links: tuple[dict[int, int], dict[int, int]], authors: set[str], query: str
) -> dict[Candidate, dict[str, float]]:
    previous, following = links
    members, wants_time = pool.members, asks_when(query)
    threads = {c: c.thread for c in members.values() if c.thread is not None}
    best_of: dict[int, float] = defaultdict(float)
    for turn, thread in threads.items():
        best_of[thread] = max(best_of[thread], turn.own)
    found = {}
    for turn, thread in threads.items():
        one_back, one_on = previous.get(turn.row, 0), following.get(turn.row, 0)
        near = (one_back, previous.get(one_back, 0), one_on, following.get(one_on, 0))
        before, two_before, *_ = around = [members.get(row) for row in near]
        terms = dict(turn.terms)
        for other in filter(None, around):
            for term, match in other.terms.items():
                if match > terms.get(term, 0.0):
                    terms[term] = match
        text = turn.record.text[:2000]
        found[turn] = {
            "keywords": turn.keywords,
            "meaning": turn.meaning,
            "nearby words": sum(terms.values()) / pool.best_match,
            "answers a match": before.own if before and "?" in before.record.text else 0.0,
            "follows a match": two_before.own if two_before else 0.0,
            "conversation": best_of[thread],
            "author": _has_author(turn) and turn.record.fields["author"] in authors,
            "says when": wants_time and tells_when(text),
            "length": math.log(min(max(turn.analysed.length, 4) / _USUAL_LENGTH, 2)),
            "speaks of self": _FIRST_PERSON.search(text) is not None,
        }
    return found


def score_turns(found: dict[Candidate, dict[str, float]]) -> None:
    """Context reorders turns. It is scaled so as not to lift them all above notes and facts."""
    if not found:
        return
    parts = {
        turn: {name: WEIGHTS[name] * value for name, value in its.items() if value}
        for turn, its in found.items()
    }
    best = max(sum(its.values()) for its in parts.values())
    scale = max(turn.own for turn in found) / best if best > 0 else 0.0
    for turn, its in parts.items():
        date = turn.signals.get("date")
        turn.signals = {name: part * scale for name, part in its.items()}
        if date:
            turn.signals["date"] = date * scale
