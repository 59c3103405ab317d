"""Answers a query that asks for nothing but a period, such as "what did I do yesterday?"."""

from pps_sync.formats.query_dates import asks_only_for_period, named_period
from pps_sync.index.catalog.reader import Catalog
from pps_sync.index.ranking.periods import records_of
from pps_sync.index.ranking.search import Ranked
from pps_sync.index.scope import Scope

_STRENGTH = 0.5


def with_period_first(
    hits: list[Ranked], catalog: Catalog, text: str, scope: Scope, limit: int, now: int
) -> list[Ranked]:
    """Put the period's records before `hits` if the query asks only for a period."""
    period = named_period(text, now)
    if period is None or not asks_only_for_period(text):
        return hits
    best, own = max([0.0, *(hit.score for hit in hits)]), []
    for place, record in enumerate(records_of(period, scope, catalog, limit).values(), 1):
        score = round(best + 1 + 1 / place, 4)
        own.append(Ranked(record, score, {"date": score}, _STRENGTH, record.text[:999]))
    taken = {hit.record.id for hit in own}
    return [*own, *(hit for hit in hits if hit.record.id not in taken)][:limit]
