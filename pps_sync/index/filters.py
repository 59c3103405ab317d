"""Finds the records with a tag, a path or a property, so that each index searches only those."""

import json
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from pps_sync.formats.records import Record
from pps_sync.formats.text import with_plain_spaces
from pps_sync.index.catalog.reader import Catalog

_LISTED = "(SELECT value FROM json_each(?))"
_IN_FILES = f"file IN (SELECT id FROM files WHERE path IN {_LISTED})"


class Filters(NamedTuple):
    """Holds the filters that a record must all pass. A passage has its note's tags and
    properties.
    """

    tags: tuple[str, ...] = ()
    path: str = ""  # a prefix of the record's path
    where: tuple[tuple[str, str], ...] = ()  # a note's property or an event's field, and its value

    def admit(self, record: Record) -> bool:
        """Return whether an event, a fact or a whole note passes."""
        is_note = record.family == "document"
        return _composed(record.path).startswith(_composed(self.path)) and all(
            accepts(_value(record.fields, key, is_note, of_header))
            for key, of_header, accepts in self.tests()
        )

    def tests(self) -> list[tuple[str, bool, Callable[[Any], bool]]]:
        """List the checks that a record must pass for the tag and property filters.

        Each is (the field's name, whether to look for it in a note's front matter, a function that
        tests its value).
        """
        return [
            *(("tags", False, partial(_has_tag, tag)) for tag in self.tags),
            *((key, True, partial(_has_value, value)) for key, value in self.where),
        ]


@dataclass(frozen=True, eq=False)
class Selection:
    """Holds the records that pass the filters, in one state of the catalog."""

    filters: Filters
    files: frozenset[str]  # the files whose passages pass
    rows: list[int]

    def holds(self, record: Record) -> bool:
        if record.family == "passage":
            return record.path in self.files
        return self.filters.admit(record)


def select(catalog: Catalog, filters: Filters, kinds: tuple[str, ...]) -> Selection:
    with catalog.consistent():
        paths = catalog.query("SELECT path FROM files UNION SELECT path FROM items WHERE row < 0")
        start = _composed(filters.path)
        under = {path for (path,) in paths if _composed(path).startswith(start)}
        if not filters.tests():
            return Selection(filters, frozenset(under), _rows_in(catalog, under))
        notes = under & _notes(catalog, filters)
        rows = _rows_in(catalog, notes) + _events(catalog, filters, kinds, under)
        return Selection(filters, frozenset(notes), rows)


def _rows_in(catalog: Catalog, paths: set[str]) -> list[int]:
    sql = f"SELECT row FROM records WHERE {_IN_FILES}"
    return [row for (row,) in catalog.query(sql, [json.dumps(list(paths))])]


def _notes(catalog: Catalog, filters: Filters) -> set[str]:
    found = catalog.query(
        "SELECT path, json_extract(fields, '$.tags', '$.meta') FROM items WHERE family = 'document'"
    )
    tests, passing = filters.tests(), set()
    for path, both in found:
        fields = dict(zip(("tags", "meta"), json.loads(both), strict=True))
        if all(accepts(_value(fields, key, True, of_header)) for key, of_header, accepts in tests):
            passing.add(path)
    return passing


def _events(
    catalog: Catalog, filters: Filters, kinds: tuple[str, ...], paths: set[str]
) -> list[int]:
    """Return the rows of events and facts that pass, testing each distinct value only once."""
    tests = filters.tests()
    # Repeat a key: given two or more paths, json_extract returns a JSON array, which keeps true
    # distinct from 1.
    keys = [f'$."{key}"' for key, _, _ in [*tests, tests[0]]]
    where, values = "+family NOT IN ('document', 'passage') AND instr(fields, ?)", [keys[0][2:]]
    if filters.path:
        where, values = f"{where} AND {_IN_FILES}", [*values, json.dumps(list(paths))]
    if kinds:
        where, values = f"{where} AND kind IN {_LISTED}", [*values, json.dumps(kinds)]
    groups = catalog.query(
        f"SELECT json_extract(fields, {', '.join('?' * len(keys))}), json_group_array(row)"
        f" FROM records WHERE {where} GROUP BY 1",
        [*keys, *values],
    )
    return [
        row
        for held, rows in groups
        if all(test[2](value) for test, value in zip(tests, json.loads(held), strict=False))
        for row in json.loads(rows)
    ]


def _value(fields: dict[str, Any], key: str, is_note: bool, of_header: bool) -> Any:
    if is_note and of_header:
        return [value for name, value in fields["meta"].items() if _fold(name) == _fold(key)]
    return fields.get(key)


def _has_tag(wanted: str, tags: Any) -> bool:
    """Return whether `tags` has the wanted tag or one nested in it, as `a/b` is in `a`."""
    start = _fold(wanted).strip("#/") + "/"
    return any(f"{tag.lstrip('#')}/".startswith(start) for tag in _texts(tags))


def _has_value(wanted: str, value: Any) -> bool:
    """Return whether a value, or any item of a list, matches. A `[[link]]` matches by its text."""
    return _fold(wanted).strip("[]") in (text.strip("[]") for text in _texts(value))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif value is not None and not isinstance(value, dict):
        yield _fold(str(value))


def _fold(text: str) -> str:
    return _composed(with_plain_spaces(text.strip().casefold()))


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
