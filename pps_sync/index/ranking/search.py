"""One search: gather candidates, score them, and put them in order."""

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

from pps_sync.formats.query_dates import Period, named_period
from pps_sync.formats.records import Record
from pps_sync.index.generation import Generation
from pps_sync.index.keywords.analysis import content_terms
from pps_sync.index.keywords.bm25 import padded
from pps_sync.index.keywords.query import parse_query
from pps_sync.index.ranking import conversation, periods
from pps_sync.index.ranking.notes import score_passages
from pps_sync.index.ranking.pool import Candidate, Meaning, Pool
from pps_sync.index.scope import Scope

if TYPE_CHECKING:
    from pps_sync.index.vectors.file import Vectors

_CANDIDATES = 40  # from each index
_UNINDEXED = 500  # the newest rows that tantivy does not have yet are scored directly
_DATE = 0.35
_OF_PERIOD = 10  # candidates that need not match the query's words


class Ranked(NamedTuple):
    record: Record
    score: float
    signals: dict[str, float]
    strength: float  # 0 to 1, not relative to the other hits as the score is
    excerpt: str  # the part of its text that matched


def rank(
    indices: Generation,
    text: str,
    scope: Scope,
    limit: int,
    now: int,
    *,
    by_keyword: bool,
    by_context: bool,
    meaning: Meaning | None,
) -> list[Ranked]:
    """Without `by_context`, a hit stands on its own words or meaning alone."""
    query, keywords = parse_query(text, indices.keywords), indices.keywords
    if by_context and text.endswith("?"):  # in a question, quotes mark a title and not a demand
        query = query._replace(phrases=())
    depth = max(_CANDIDATES, limit)
    period = named_period(text, now) if by_context else None
    within = periods.around(period, scope) if period else None
    searched = [(scope, depth)] if within is None else [(scope, depth), (within, depth // 2)]
    # The model and hnswlib work without the GIL, so the two indices can answer at once.
    with ThreadPoolExecutor(1, "pps-search") as beside:
        nearest = beside.submit(_nearest, meaning, text, searched) if meaning else None
        weights = {t: keywords.rarity(t, scope.ns) for t in query.terms} if by_keyword else {}
        pool = Pool(indices, query, weights, scope)
        for part, count in searched:
            pool.add(keywords.candidates(weights, query, part, count))
        if period:
            pool.add(periods.records_of(period, scope, indices.catalog, _OF_PERIOD))
        pool.add(indices.catalog.unindexed(keywords.position, _UNINDEXED))
        authors = (
            conversation.named_authors(pool.members.values(), weights) if by_context else set()
        )
        if meaning and nearest:
            vector, rows = nearest.result()
            pool.add(rows)
            pool.use_meaning(meaning.vectors, vector)
    if by_context:
        _score_in_context(pool, text, authors, period)
        scored = [c for c in pool.members.values() if sum(c.signals.values()) > 0 or c.cosine]
    else:
        scored = _score_alone(pool, by_keyword)
    scored.sort(key=lambda c: (-round(sum(c.signals.values()), 4), -(c.record.t or 0), c.record.id))
    whole = sum(weights.values()) or 1.0
    return [
        Ranked(
            c.record,
            round(sum(c.signals.values()), 4),
            c.signals,
            _strength(c, whole),
            c.record.text[:999],
        )
        for c in scored[:limit]
    ]


def _nearest(
    meaning: Meaning, text: str, searched: list[tuple[Scope, int]]
) -> tuple["Vectors", list[int]]:
    vector = meaning.embed(text)
    found = (meaning.vectors.nearest(vector, scope, count) for scope, count in searched)
    return vector, [row for rows in found for row in rows]


def _score_alone(pool: Pool, by_keyword: bool) -> list[Candidate]:
    pool.normalise()
    for c in pool.members.values():
        if by_keyword and c.terms:
            c.signals = {"keywords": c.keywords}
        elif c.cosine is not None:
            c.signals = {"meaning": c.cosine}
    return [candidate for candidate in pool.members.values() if candidate.signals]


def _score_in_context(pool: Pool, text: str, authors: set[str], period: Period | None) -> None:
    _judge(pool, authors, period)
    links = conversation.add_neighbours(pool, authors)
    if links[0]:
        _judge(pool, authors, period)
    score_passages(pool)
    found = conversation.features(pool, links, authors if len(authors) == 1 else set(), text)
    conversation.score_turns(found)


def _judge(pool: Pool, authors: set[str], period: Period | None) -> None:
    """Score each candidate by itself and its date."""
    # Among turns a speaker's name tells who spoke; in their text it is mostly a greeting.
    names = {padded(content_terms(author)[0]) for author in authors}
    if names and pool.weights.keys() - names:
        for c in pool.members.values():
            if "author" in c.record.fields:
                c.terms = {term: match for term, match in c.terms.items() if term not in names}
    pool.normalise()
    for c in pool.members.values():
        c.signals = {"keywords": c.keywords / 2, "meaning": c.meaning / 2}
        if period and (nearness := periods.nearness(period, c.record)):
            c.signals["date"] = _DATE * nearness


def _strength(candidate: Candidate, whole: float) -> float:
    return max(candidate.cosine or 0.0, 0.6 * min(1.0, sum(candidate.terms.values()) / whole))
