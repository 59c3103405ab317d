"""The pieces that answer a query, whichever records they are part of.

Search orders whole records against each other. A piece is also told how well it matches in
absolute terms, so that a caller can decide to show none.
"""

from collections import defaultdict
from itertools import accumulate
from typing import NamedTuple

from pps_sync.formats.pieces import pieces_of
from pps_sync.formats.records import Record
from pps_sync.index.ranking.pool import Candidate, Pool

W = dict(kw=1.0, me=1.0, cov=1.0, ses=1.0, near=0.3, whole=0.3)
_OF_EACH = 3  # pieces of one record


class Piece(NamedTuple):
    record: Record
    start: int
    end: int
    score: float  # relative to the others of this search
    cosine: float | None
    coverage: float  # the share of the query's words, by rarity, that it holds
    words: int  # how many of them that is


def best_pieces(pool: Pool, candidates: list[Candidate]) -> list[Piece]:
    """Best first."""
    whole = sum(pool.weights.values()) or 1.0
    best_of: dict[object, float] = defaultdict(float)
    for c in candidates:
        best_of[_conversation(c)] = max(best_of[_conversation(c)], c.own)
    found = []
    for c in candidates:
        near = max((other.own for other in pool.neighbours(c) if other), default=0.0)
        around = W["ses"] * best_of[_conversation(c)] + W["near"] * near
        around += W["whole"] * sum(map(pool.weights.__getitem__, c.terms)) / whole
        scores = pool.piece_scores(c)
        texts = pieces_of(c.record.text) if len(scores) > 1 else [c.record.text]
        edges = [0, *accumulate(map(len, texts))]
        for at in sorted(range(len(scores)), key=lambda at: -scores[at])[:_OF_EACH]:
            held = c.analysed.held_by_piece(at, c.terms)
            coverage = sum(map(pool.weights.__getitem__, held)) / whole
            cosine = c.cosines[at] if c.cosines else None
            words = c.matches[at] / pool.best_match if held else 0.0
            meaning = words if cosine is None else pool.scaled(cosine)
            score = W["kw"] * words + W["me"] * meaning + W["cov"] * coverage + around
            found.append(Piece(c.record, *edges[at : at + 2], score, cosine, coverage, len(held)))
    return sorted(found, key=lambda piece: (-piece.score, -(piece.record.t or 0), piece.record.id))


def _conversation(candidate: Candidate) -> object:
    record = candidate.record
    return str(record.fields.get("sessionId") or (record.path if record.title else record.id))
