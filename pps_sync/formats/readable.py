"""Separates a record's human-readable text from its ids, times and other fixed fields."""

import re
from collections.abc import Iterator

from pps_sync.formats.kinds import kind_of
from pps_sync.formats.records import Record

_ID = re.compile(r"(?i:ids?|uuid)|.*(?:Ids?|_ids?|_type|_at)")
_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.+Z-]*)?")
_PAIR = re.compile(r'"(\w+)": ?("[^"\n]*"|\d+|\[[^\]\n]*\])')
_HEADER_LINE = re.compile(r'^(\w+): "?(.*?)"?$', re.MULTILINE)
_LINKS = {"target", "events", "from", "supersedes", "replaces", "previous", "origin", "of"}
_LINKS |= {"lessons", "silences"}
_PLACES = {"ns", "project", "cwd", "branch", "channel", "channels", "device", "source", "app"}
_LABELS = {
    "kind",
    "type",
    "predicate",
    "tool",
    "author",
    "role",
    "writer",
    "client",
    "model",
    "state",
}
_NUMBERS = {"t", "number", "message_count", "weight", "times", "checksum"}
_FIXED = _LINKS | _PLACES | _LABELS | _NUMBERS


def is_fixed(name: str, value: object) -> bool:
    """Tell whether a field of an event or a header is an id, a time or a label."""
    is_time = isinstance(value, str) and _TIME.fullmatch(value)
    return name in _FIXED or bool(_ID.fullmatch(name) or is_time)


def readable(record: Record) -> list[str]:
    """Return the strings of a record that a person may have written: its text, and the values of
    its fields other than ids, times and labels such as `kind`.
    """
    # an internal event, whose fields are never shown to a user
    if not kind_of(record.kind).is_listed:
        return [record.text] if record.text else []
    said = [value for name, value in record.fields.items() if not is_fixed(name, value)]
    return [text for text in _strings([record.text, *said]) if text]


def without_ids(text: str) -> str:
    """Remove ids, times and labels from the raw text of a log or of a file with a header, leaving
    the text that people wrote.
    """

    def unless_fixed(field: re.Match[str]) -> str:
        is_number = field.re is _PAIR and field[2].isdigit()  # `readable` skips numbers too
        return "" if is_number or is_fixed(field[1], field[2].strip('"')) else field[0]

    header, end, body = text.partition("\n---\n") if text.startswith("---\n") else ("", "", text)
    return _HEADER_LINE.sub(unless_fixed, header) + end + _PAIR.sub(unless_fixed, body)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings([inner for name, inner in value.items() if not _ID.fullmatch(name)])
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner)
