"""Scores a turn together with its conversation, since an answer seldom repeats the question."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import pairwise
from operator import itemgetter, mul

from pps_sync.formats.query_dates import asks_when, tells_when
from pps_sync.index.keywords.analysis import content_terms
from pps_sync.index.keywords.bm25 import Analysed
from pps_sync.index.ranking import weights
from pps_sync.index.ranking.pool import Candidate, Pool

# ranking features, by the names in weights.py; see docs/internals/search.md
Features = dict[str, float]

_CONTEXT = "context"
_SEEDS = 24  # this many of the best turns have their neighbouring turns added as candidates
_REACH = 2
_USUAL_LENGTH = 30
# Patterns for the wording of a turn. Each begins with literal letters and checks the word boundary
# afterwards, which makes the regex search fast.
_FIRST_PERSON = re.compile(r"(?:I(?<!\w.)|(?:me|my|My|we|We)(?<!\w..)|(?:our|Our)(?<!\w...))\b")
_NAME = re.compile(r"[A-Z](?<=[a-z,] .)[a-z]")


def named_authors(candidates: Iterable[Candidate], terms: Collection[str]) -> set[str]:
    """Return the authors whose first name is in the query, other than "User" and assistants."""
    fields = (c.record.fields for c in candidates if c.role != "assistant")
    authors = {name for each in fields if isinstance(name := each.get("author"), str)} - {"User"}
    return {name for name in authors if any(term in terms for term in content_terms(name)[:1])}


def without_names(query: str, authors: set[str]) -> str:
    """Remove authors' names from a query.

    Every turn's vector includes its speaker's name, which would outweigh the query's subject.
    """
    words = "|".join(re.escape(word) for name in sorted(authors) for word in name.split())
    return re.sub(rf"(?i)\b(?:{words})(?:['’]s)?\b ?", "", query) if words else query


def add_neighbours(pool: Pool, authors: set[str]) -> None:
    """Add the turns that surround the best-matching conversation turns to the search's candidates
    (`pool`), and link each turn to its neighbours."""

    def promise(turn: Candidate) -> tuple[float, str]:
        return -(turn.own + 0.1 * _is_by(turn, authors) + turn.date / 3), turn.record.id

    seeds = sorted((c for c in pool.members.values() if c.thread is not None), key=promise)[:_SEEDS]
    runs = pool.indices.catalog.runs_around([(s.row, s.record) for s in seeds], _REACH)
    pool.add({row for run in runs for row in run})
    for run in runs:
        for earlier, later in pairwise(run):
            pool.previous[later], pool.following[earlier] = earlier, later


def features(pool: Pool, authors: set[str], query: str) -> dict[Candidate, Features]:
    """Compute the ranking features of each candidate turn: how well it matches the query, alone and
    with its neighbouring turns.
    """
    turns = [c for c in pool.members.values() if c.thread is not None]
    wants_time, is_about_self = asks_when(query), _FIRST_PERSON.search(query) is not None
    rarity, whole = pool.weights, sum(pool.weights.values()) or 1.0
    pairs = [first + second for first, second in pairwise(rarity)]
    best_cosine = max([0.2, *(c.cosine for c in turns if c.cosine)])
    best_of: dict[object, float] = defaultdict(float)  # the best match in each conversation
    terms_of: dict[object, set[str]] = defaultdict(set)
    # the best keyword match for each role, since an agent's replies are wordier than a user's turns
    best_words: dict[object, float] = defaultdict(lambda: 0.3)
    for turn in turns:
        if turn.own > best_of[turn.thread]:
            best_of[turn.thread] = turn.own
        terms_of[turn.thread].update(turn.terms)
        if turn.keywords > best_words[turn.role]:
            best_words[turn.role] = turn.keywords
    covered = {thread: sum(map(rarity.__getitem__, terms)) for thread, terms in terms_of.items()}
    found = {}
    for turn in turns:
        before, _, _, two_on = around = pool.neighbours(turn)
        terms = dict(turn.terms)
        for other in filter(None, around):
            for term, match in other.terms.items():
                if match > terms.get(term, 0.0):
                    terms[term] = match
        nearby, is_users = sum(terms.values()) / pool.best_match, turn.role == "user"
        cosines = turn.cosines or [best_cosine * turn.meaning]
        meaning, traits = max(cosines) / best_cosine, _traits(turn.analysed)
        in_order = len(turn.terms) > 1 and sum(map(turn.analysed.terms.__contains__, pairs))
        found[turn] = {
            "keywords": turn.keywords / best_words[turn.role],
            "meaning": meaning,
            "opening": cosines[0] / best_cosine,
            "both": turn.keywords * turn.meaning,
            "word order": in_order / (len(pairs) or 1),
            "user's meaning": is_users * meaning,
            "nearby words": nearby,
            "nearby coverage": sum(map(rarity.__getitem__, terms)) / whole,
            "user's nearby words": is_users * nearby,
            "answers a match": before.own if before and "?" in before.record.text else 0.0,
            "leads to a match": two_on.own if two_on else 0.0,
            "conversation": best_of[turn.thread],
            "conversation's words": covered[turn.thread] / whole,
            "author": len(authors) == 1 and _is_by(turn, authors),
            "date": turn.date,
            "not the asker's": is_about_self and turn.role == "assistant",
            **traits,
            "says when": wants_time and tells_when(turn.record.text),
        }
    return found


def _traits(analysed: Analysed) -> Features:
    """Return the features of a turn that do not depend on the query."""
    if analysed.traits is None:
        text = analysed.record.text[:2000]
        analysed.traits = {
            "length": math.log(min(max(analysed.length, 4) / _USUAL_LENGTH, 2)),
            "pieces": math.log(analysed.count_pieces),
            "speaks of self": _FIRST_PERSON.search(text) is not None,
            "asks": text.rstrip().endswith("?") and "role" not in analysed.record.fields,
            "names something": _NAME.search(text) is not None,
        }
    return analysed.traits


def _is_by(turn: Candidate, authors: set[str]) -> bool:
    return bool(authors) and str(turn.record.fields.get("author")) in authors


def score_turns(found: dict[Candidate, Features]) -> None:
    """Score conversation turns by a weighted sum of their ranking features.

    The scores are scaled so that the highest equals the highest that any turn got from its own text
    and date. So context reorders turns without lifting them all above notes and facts.
    """
    fitted, in_order = weights.TURNS.values(), itemgetter(*weights.TURNS)
    totals = [sum(map(mul, fitted, in_order(values))) for values in found.values()]
    best = max(totals, default=0.0)
    scale = max(turn.plain_score for turn in found) / best if best > 0 else 0.0
    for (turn, values), total in zip(found.items(), totals, strict=True):
        turn.signals, turn.features = {_CONTEXT: scale * total}, values


def itemised(candidate: Candidate) -> dict[str, float]:
    """Return the named parts that add up to a candidate's score, to explain its rank.

    A conversation turn is scored with one combined part, "context". That is replaced here by the
    contribution of each ranking feature.
    """
    others = dict(candidate.signals)
    if not (context := others.pop(_CONTEXT, 0.0)):
        return others
    parts = {name: weight * candidate.features[name] for name, weight in weights.TURNS.items()}
    scale = context / sum(parts.values())
    return {name: scale * part for name, part in parts.items()} | others
