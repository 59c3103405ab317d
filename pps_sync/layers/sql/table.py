"""Defines how an SQL table is declared, and the sources of its rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from pps_sync.formats.records import Record
from pps_sync.formats.times import iso, stored_time
from pps_sync.store.store import Store

Source = Callable[[Store, str | None], Iterable[Record]]


class Table(NamedTuple):
    """Declares a table that users can query with SQL.

    `source` yields the records, and `row` turns one record into the values of `columns`. Every
    table also gets the columns `ns` and `path`.
    """

    name: str
    columns: str
    source: Source
    row: Callable[[Record], Sequence[object]]


def events(kind: str) -> Source:
    def read(store: Store, ns: str | None) -> Iterator[Record]:
        for name in store.census.namespaces([kind]) if ns is None else [ns]:
            yield from store.events.stream(name, kind)

    return read


def documents(kind: str) -> Source:
    return lambda store, ns: reversed(store.documents.newest(kind, ns))


def timestamp(t: int | None) -> str | None:
    """Format a time as SQLite's `datetime()` does, so that queries can compare the two."""
    known = stored_time(t)
    return None if known is None else iso(known)[:19].replace("T", " ")


def as_json(value: object) -> str | None:
    return None if value is None else msgspec.json.encode(value).decode()
