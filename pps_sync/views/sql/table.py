"""How a table is declared, and the sources of its rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from pps_sync.engine.engine import Engine
from pps_sync.formats.records import Record
from pps_sync.formats.times import iso, stored_time
from pps_sync.layers.summaries import NOT_A_SPARE_COPY

Source = Callable[[Engine, str | None], Iterable[Record]]

_PAGE = 5_000


class Table(NamedTuple):
    """`row` gives the values of `columns` for one record. Every table also gets `ns` and `path`."""

    name: str
    columns: str
    source: Source
    row: Callable[[Record], Sequence[object]]


def events(kind: str) -> Source:
    def read(engine: Engine, ns: str | None) -> Iterator[Record]:
        # One namespace at a time, so that each page is a short walk along one index.
        named = "SELECT DISTINCT ns FROM items WHERE kind = ? ORDER BY ns"
        for (name,) in engine.query(named, [kind]) if ns is None else [(ns,)]:
            after: list[Any] = [-(2**63), ""]
            while page := engine.select(
                "+family = 'event' AND kind = ?1 AND ns = ?2 AND t >= ?3 AND (t, id) > (?3, ?4)"
                " ORDER BY t, id LIMIT ?5",
                [kind, name, *after, _PAGE],
            ):
                yield from page
                after = [page[-1].t, page[-1].id]

    return read


def documents(kind: str) -> Source:
    return lambda engine, ns: engine.select(
        "family = 'document' AND kind = ?1 AND (?2 IS NULL OR ns IS NULL OR ns = ?2)"
        f" AND {NOT_A_SPARE_COPY} ORDER BY t, path",
        [kind, ns],
    )


def timestamp(t: int | None) -> str | None:
    """The form of SQLite's own `datetime()`, so that the two compare."""
    known = stored_time(t)
    return None if known is None else iso(known)[:19].replace("T", " ")


def as_json(value: object) -> str | None:
    return None if value is None else msgspec.json.encode(value).decode()
