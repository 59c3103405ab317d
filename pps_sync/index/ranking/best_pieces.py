"""Ranks the chunks of text (pieces) that answer a query, whichever records they belong to.

An ordinary search only ranks whole records against each other. Here each chunk also gets absolute
measures of how well it matches, so that a caller can decide to show none.
"""

from collections import defaultdict
from heapq import nlargest
from typing import NamedTuple

from pps_sync.formats.records import Record
from pps_sync.index.ranking.pool import Candidate, Pool

# The weights in a text chunk's score. The first line weighs the chunk's keyword match, similarity
# in meaning, and share of the query's words. The second weighs its conversation: the best turn, the
# mean of the best few turns, and the share of the query's words found in any turn. The third weighs
# the matches of the previous and the next turn.
_KEYWORDS, _MEANING, _COVERAGE = 1.1, 1.9, 1.5
_BEST_TURN, _BEST_TURNS, _WORDS_ANYWHERE = 1.8, 1.1, 1.3
_BEFORE, _AFTER = 0.9, 1.3
_TURNS_AVERAGED = 5
_OF_EACH = 5  # the most chunks of text taken from one record


class Piece(NamedTuple):
    record: Record
    start: int
    end: int
    score: float  # relative to the others of this search
    cosine: float | None
    # the share of the query's words that it contains, with rare words weighing more
    coverage: float
    words: int  # the number of the query's words that it holds


def best_pieces(pool: Pool, candidates: list[Candidate]) -> list[Piece]:
    """Split the candidate records into chunks of text (pieces), score each chunk, and return the
    chunks best first.
    """
    whole = sum(pool.weights.values()) or 1.0
    matches: dict[str, list[float]] = defaultdict(list)
    terms: dict[str, set[str]] = defaultdict(set)
    for c in candidates:
        matches[_conversation(c)].append(c.own)
        terms[_conversation(c)].update(c.terms)
    of_conversation = {
        name: _BEST_TURN * max(its)
        + _BEST_TURNS * sum(nlargest(_TURNS_AVERAGED, its)) / _TURNS_AVERAGED
        + _WORDS_ANYWHERE * sum(map(pool.weights.__getitem__, terms[name])) / whole
        for name, its in matches.items()
    }
    found = []
    for c in candidates:
        # A note or lesson has no neighbouring turns, so its own match score is used in place of the
        # neighbours' score.
        alone = 0.0 if c.thread is not None or c.record.kind == "action" else 0.7 * c.own
        before, _, after, _ = (other.own if other else alone for other in pool.neighbours(c))
        around = of_conversation[_conversation(c)] + _BEFORE * before + _AFTER * after
        scores = pool.piece_scores(c)
        edges = (0, *c.analysed.ends) if len(scores) > 1 else (0, len(c.record.text))
        for at in sorted(range(len(scores)), key=lambda at: -scores[at])[:_OF_EACH]:
            held = c.analysed.held_by_piece(at, c.terms)
            coverage = sum(map(pool.weights.__getitem__, held)) / whole
            cosine = c.cosines[at] if c.cosines else None
            words = c.matches[at] / pool.best_match if held else 0.0
            meaning = words if cosine is None else pool.scaled(cosine)
            score = _KEYWORDS * words + _MEANING * meaning + _COVERAGE * coverage + around
            start, end = edges[at], edges[at + 1]
            found.append(Piece(c.record, start, end, score, cosine, coverage, len(held)))
    return sorted(found, key=lambda piece: (-piece.score, -(piece.record.t or 0), piece.record.id))


def _conversation(candidate: Candidate) -> str:
    record = candidate.record
    return str(
        record.fields.get("sessionId") or (record.path if record.family == "passage" else record.id)
    )
