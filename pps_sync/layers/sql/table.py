"""How a table is declared, and the sources of its rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from pps_sync.formats.records import Record
from pps_sync.formats.times import iso, stored_time
from pps_sync.store.store import Store

Source = Callable[[Store, str | None], Iterable[Record]]


class Table(NamedTuple):
    """`row` gives the values of `columns` for one record. Every table also gets `ns` and `path`."""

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
    """The form of SQLite's own `datetime()`, so that the two compare."""
    known = stored_time(t)
    return None if known is None else iso(known)[:19].replace("T", " ")


def as_json(value: object) -> str | None:
    return None if value is None else msgspec.json.encode(value).decode()
