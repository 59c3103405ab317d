"""Uses a period that a query names to add candidates, and to favour records near it."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, zip_longest

from pps_sync.formats.query_dates import DAY_MS, Period
from pps_sync.formats.records import Record
from pps_sync.formats.times import wall_clock
from pps_sync.index.catalog.reader import Catalog
from pps_sync.index.catalog.rows import is_dated_by_day, is_on_the_wall_clock
from pps_sync.index.scope import Scope

# A record's date bonus fades over about this many days after, and before, the period that a query
# names. It fades more slowly afterwards, since people mention things in the following days.
_DAYS_AFTER, _DAYS_BEFORE = 7, 1
_LOOKED_AT = 2_000  # only this many of a period's newest notes, and of its events, are considered
# When sampling a period's events, longer texts are preferred, but only up to this many characters.
_SUBSTANTIAL = 200


def nearness(period: Period, record: Record) -> float:
    """Return 1 for a record within the period, in local time, falling to 0 further away."""
    if (t := record.t) is None:
        return 0.0
    shown = t if is_on_the_wall_clock(record) else wall_clock(t)
    days = period.days_from(shown + DAY_MS // 2 * is_dated_by_day(record.family, t))
    near = math.exp(-days / _DAYS_AFTER if days > 0 else days / _DAYS_BEFORE)
    return near if near > 0.01 else 0.0


def around(period: Period, scope: Scope) -> Scope | None:
    """Narrow a search's scope to the times in or near the period. Return None if no time is
    left.
    """
    return _between(period.start - _DAYS_BEFORE * DAY_MS, period.end + _DAYS_AFTER * DAY_MS, scope)


def records_of(period: Period, scope: Scope, catalog: Catalog, limit: int) -> dict[int, Record]:
    """Return a sample of up to `limit` records from the period, keyed by catalog row.

    The query's words play no part. For variety, the sample takes note passages, events and meeting
    lines in rotation, and within each it rotates through the different notes or conversations.
    """
    inside = _between(period.start, period.end, scope)
    if inside is None:
        return {}
    passages = _sample(catalog, inside, "family = 'passage'", "file", "line")
    order = f"json_extract(fields, '$.role') IS 'assistant', -min(length(text), {_SUBSTANTIAL})"
    events = _sample(catalog, inside, "family = 'event'", "coalesce(thread, kind)", order)
    spoken = _sample(catalog, inside, "family = 'transcript'", "thread", order)
    rows = list(_by_turns([passages, events, spoken]))
    found: dict[int, Record] = {}
    for start in range(0, len(rows), limit):
        fetched = catalog.fetch(some := rows[start : start + limit])
        found |= {r: fetched[r] for r in some if r in fetched and inside.admits(fetched[r])}
        if len(found) >= limit:
            break
    return dict(list(found.items())[:limit])


def _sample(catalog: Catalog, scope: Scope, family: str, group: str, order: str) -> list[int]:
    """Return the rows in `scope` that match the SQL condition `family`, interleaving their groups.

    The SQL expression `group` groups the rows, for example by conversation, and `order` sorts each
    group. Every group's first row comes first, then every group's second, and so on.
    """
    first, last = min(*scope.span, *scope.day_span), max(*scope.span, *scope.day_span)
    where, values = [family, "t BETWEEN ? AND ?", "vector_key IS NOT NULL"], []
    for column, wanted in (
        ("coalesce(ns, '')", scope.ns and [scope.ns, ""]),
        ("+kind", scope.kinds),
        ("coalesce(project, '')", [name or "" for name in scope.projects]),
        # Uncommitted rows have negative numbers, which max() turns into 0. So listing 0 lets them
        # all through, and the caller checks them against the filters.
        ("max(row, 0)", scope.selection and [0, *scope.selection.rows]),
    ):
        if wanted:
            where.append(f"{column} IN (SELECT value FROM json_each(?))")
            values.append(json.dumps(wanted))
    if "passage" not in family:
        first, last = scope.span
    newest = f"SELECT * FROM items WHERE {' AND '.join(where)} ORDER BY t DESC LIMIT {_LOOKED_AT}"
    groups = defaultdict(list)
    for row, key in catalog.query(
        f"SELECT row, {group} FROM ({newest}) ORDER BY t % {DAY_MS} != 0, {order}, t DESC, key",
        [first, last, *values],
    ):
        groups[key].append(row)
    return list(_by_turns(list(groups.values())))


def _by_turns(lists: list[list[int]]) -> Iterator[int]:
    return (row for row in chain.from_iterable(zip_longest(*lists)) if row is not None)


def _between(start: int, end: int, scope: Scope) -> Scope | None:
    first, last = scope.span
    since, until = max(_instant(start), first), min(_instant(end) - 1, last)
    return scope._replace(since=since, until=until) if since <= until else None


def _instant(shown: int) -> int:
    """Convert a local wall-clock time to an instant, in two steps in case the offset changes."""
    guess = 2 * shown - wall_clock(shown)
    return guess + shown - wall_clock(guess)
