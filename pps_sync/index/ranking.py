"""Orders candidates from the keyword and vector indices by one score."""

from typing import TYPE_CHECKING, NamedTuple

from pps_sync.formats.records import Record
from pps_sync.index.analysis import parse_query
from pps_sync.index.generation import Generation
from pps_sync.index.scope import Scope

if TYPE_CHECKING:
    from pps_sync.index.vector_file import Vectors
    from pps_sync.index.vectors import VectorIndex

_CANDIDATES = 50  # from each index
_UNINDEXED = 500  # the newest rows that tantivy does not have yet are scored directly
_KEYWORD_SHARE = 0.5


class Meaning(NamedTuple):
    vectors: "VectorIndex"
    query: "Vectors"


class Ranked(NamedTuple):
    record: Record
    score: float
    signals: dict[str, float]
    strength: float  # 0 to 1, not relative to the other hits as the score is


def rank(
    indices: Generation,
    text: str,
    scope: Scope,
    limit: int,
    *,
    by_keyword: bool,
    meaning: Meaning | None,
) -> list[Ranked]:
    query, keywords, scorer = parse_query(text), indices.keywords, indices.scorer
    depth = max(_CANDIDATES, limit)
    weights = {term: keywords.rarity(term, scope.ns) for term in query.terms} if by_keyword else {}
    rows = keywords.candidates(weights, query, scope, depth)
    if meaning is not None:
        rows += meaning.vectors.nearest(meaning.query, scope, depth)
    found = indices.catalog.fetch(rows)
    found |= indices.catalog.unindexed(keywords.position, _UNINDEXED)
    found = {
        row: record
        for row, record in found.items()
        if scope.admits(record) and scorer.has_phrases(row, record, query)
    }

    matches = {row: scorer.score(row, record, weights) for row, record in found.items()}
    best_match = max(matches.values(), default=0.0) or 1.0
    likeness: dict[int, float] = {}
    if meaning is not None:
        listed = list(found)
        places, vectors = meaning.vectors.of_rows(listed)
        cosines = (vectors.astype(float) @ meaning.query).round(5).tolist() if len(places) else []
        likeness = {listed[place]: cosine for place, cosine in zip(places, cosines, strict=True)}
    best_likeness = max(max(likeness.values(), default=0.0), 0.3)

    ranked = []
    for row, record in found.items():
        match = matches[row] / best_match
        if not match and row not in likeness:
            continue
        if not likeness:
            signals = {"keywords": match}
        elif not by_keyword:
            signals = {"meaning": likeness[row]}
        else:
            like = likeness[row] / best_likeness if row in likeness else 0.8 * match
            signals = {"keywords": _KEYWORD_SHARE * match, "meaning": (1 - _KEYWORD_SHARE) * like}
        strength = max(
            likeness.get(row, 0.0), 0.6 * min(1.0, matches[row] / (sum(weights.values()) or 1))
        )
        ranked.append(Ranked(record, round(sum(signals.values()), 4), signals, strength))
    ranked.sort(key=lambda hit: (-hit.score, -(hit.record.t or 0), hit.record.id))
    return ranked[:limit]
