"""Runs one search: gathers candidates, scores them, and sorts them."""

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from pps_sync.formats.query_dates import Period, named_period
from pps_sync.formats.records import Record
from pps_sync.index.generation import Generation
from pps_sync.index.keywords.analysis import content_terms, word_terms
from pps_sync.index.keywords.bm25 import Phrases, padded
from pps_sync.index.keywords.query import parse_query
from pps_sync.index.ranking import conversation, periods, repeats
from pps_sync.index.ranking.notes import score_passages
from pps_sync.index.ranking.pool import DATE, Candidate, Meaning, Pool
from pps_sync.index.scope import Scope

if TYPE_CHECKING:
    from pps_sync.index.ranking.rerank import Tokenise

_CANDIDATES = 40  # how many candidates are taken from each index
# The limit on how many of those are passages of notes, unless twice the hits wanted is more. A
# passage is slow to analyse, and unlike a turn it cannot rise far through its context.
_PASSAGES = 20
_UNINDEXED = 500  # the newest rows that tantivy does not have yet are scored directly
# A query word that at most this many candidates contain is likely a name or a code, and earns a
# bonus.
_RARE = 3
_RARE_WORD = 0.5  # the score bonus for matching rare words, if they make up the whole query
_LONGEST_EXCERPT = 999
_OF_PERIOD = 10  # how many candidates come from a named period, whatever their words
# The query lengths, in words, that may be a quotation. Fewer words would match by chance.
_QUOTATION = range(4, 49)
_QUOTED = 10  # how many candidates that contain the quotation are fetched
_WORD_FOR_WORD = 1.0  # the bonus for containing the quotation


class Ranked(NamedTuple):
    record: Record
    score: float
    signals: dict[str, float]
    # how well it matches, from 0 to 1; unlike the score, not relative to the other hits
    strength: float
    excerpt: str  # the part of its text that matched


def rank(pool: Pool, scored: list[Candidate], limit: int) -> list[Ranked]:
    """Convert the first `limit` candidates from `search` into results."""
    whole = sum(pool.weights.values()) or 1.0
    return [
        Ranked(
            c.record,
            c.score,
            {name: part for name, part in conversation.itemised(c).items() if part},
            max(c.cosine or 0.0, 0.6 * min(1.0, sum(c.terms.values()) / whole)),
            _excerpt(pool, c),
        )
        for c in scored[:limit]
    ]


def search(
    indices: Generation,
    text: str,
    scope: Scope,
    limit: int,
    now: int,
    *,
    by_keyword: bool,
    by_context: bool,
    meaning: Meaning | None,
    tokenise: "Tokenise | None" = None,
    by_wording: bool = False,
) -> tuple[Pool, list[Candidate]]:
    """Run a search, and return its `Pool` (the scoring state) and the candidates, best first.

    Without `by_context`, each candidate is scored on its own text alone. With `tokenise`, the best
    are reranked. With `by_wording`, a passage of a document that has the query word for word comes
    first.
    """
    query, keywords = parse_query(text, indices.keywords), indices.keywords
    # In a question, quotes mark a title, not a phrase that must match.
    if by_context and text.endswith("?"):
        query = query._replace(phrases=())
    is_quoted = by_wording and by_keyword and len(word_terms(text)) in _QUOTATION
    quotation = query._replace(phrases=(text,)) if is_quoted else None
    depth = max(_CANDIDATES, limit)
    period = named_period(text, now) if by_context else None
    within = periods.around(period, scope) if period else None
    searched = [(scope, depth)] if within is None else [(scope, depth), (within, depth // 2)]
    most_passages = max(_PASSAGES, 2 * limit) if by_context and tokenise is None else None
    # Embed the query in another thread. The model releases the GIL, so the keyword search below
    # runs at the same time.
    embedding = meaning.threads.start(meaning.embed, text) if meaning else None
    weights = {t: keywords.rarity(t, scope.ns) for t in query.terms} if by_keyword else {}
    pool = Pool(indices, query, weights, scope)
    for part, count in searched:
        pool.add(keywords.candidates(weights, query, part, count), most_passages)
    if quotation and (not scope.kinds or "note" in scope.kinds):
        notes = scope._replace(kinds=("note",))
        pool.add(keywords.candidates(weights, quotation, notes, _QUOTED))
    if period:
        pool.add(periods.records_of(period, scope, indices.catalog, _OF_PERIOD))
    pool.add(indices.catalog.unindexed(keywords.position, _UNINDEXED))
    authors = conversation.named_authors(pool.members.values(), weights if by_context else ())
    pool.use_names({padded(content_terms(author)[0]) for author in authors})
    subject = conversation.without_names(text, authors) if pool.names else text
    if meaning and embedding:
        for_turns = embedding() if subject == text else meaning.embed(subject)
        vector = for_turns if subject == text else embedding()
        for part, count in searched:
            pool.add(meaning.vectors.nearest(for_turns, part, count), most_passages)
        if subject != text:
            pool.add(meaning.vectors.nearest(vector, scope, depth // 4))
        pool.use_meaning(meaning.vectors, vector, for_turns)
    if by_context:
        scored = _score_in_context(pool, text, authors, period)
    else:
        scored = _score_alone(pool, by_keyword)
    wording = Phrases((text,))
    for c in scored if quotation else ():
        if c.record.family == "passage" and wording.are_in(c.analysed):
            c.signals["word for word"] = _WORD_FOR_WORD
    scored.sort(key=_order)
    if tokenise is not None and scored:
        from pps_sync.index.ranking import rerank

        rerank.add_credit(rerank.features(pool, scored[: rerank.DEPTH], subject, tokenise))
        scored.sort(key=_order)
    if by_context and repeats.demote_quotations(scored):
        scored.sort(key=_order)
    return pool, scored


def _order(candidate: Candidate) -> tuple[float, int, str]:
    return -candidate.score, -(candidate.record.t or 0), candidate.record.id


def _excerpt(pool: Pool, candidate: Candidate) -> str:
    text = candidate.record.text
    return (
        text
        if len(text) <= _LONGEST_EXCERPT
        else pool.best_piece(candidate).strip()[:_LONGEST_EXCERPT]
    )


def _score_alone(pool: Pool, by_keyword: bool) -> list[Candidate]:
    pool.normalise()
    for c in pool.members.values():
        if by_keyword and c.terms:
            c.signals = {"keywords": c.keywords}
        elif c.cosine is not None:
            c.signals = {"meaning": c.cosine}
    return [candidate for candidate in pool.members.values() if candidate.signals]


def _score_in_context(
    pool: Pool, text: str, authors: set[str], period: Period | None
) -> list[Candidate]:
    _judge(pool, period)
    conversation.add_neighbours(pool, authors)
    if pool.previous:
        _judge(pool, period)
    members = pool.members.values()
    for c in members:
        if c.thread is None:
            c.signals = {
                "keywords": c.keywords / 2,
                "meaning": c.meaning / 2,
                "date": DATE * c.date,
            }
    score_passages(pool)
    conversation.score_turns(conversation.features(pool, authors, text))
    _credit_rare_words(pool)
    return [c for c in members if c.cosine or c.terms or c.date or any(pool.neighbours(c))]


def _judge(pool: Pool, period: Period | None) -> None:
    """Score each candidate by its own text, and by how near its date is to the period that the
    query names.
    """
    pool.normalise()
    if period:
        for candidate in pool.members.values():
            candidate.date = periods.nearness(period, candidate.record)


def _credit_rare_words(pool: Pool) -> None:
    """Raise the score of candidates that contain query words which few other candidates have.

    The bonus is large only if those words make up most of the query's weight.
    """
    holders = Counter(term for c in pool.members.values() for term in c.terms)
    whole = sum(pool.weights.values())
    for candidate in pool.members.values():
        if rare := sum(pool.weights[term] for term in candidate.terms if holders[term] <= _RARE):
            candidate.signals["rare word"] = _RARE_WORD * (rare / whole) ** 3
