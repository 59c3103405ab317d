"""Removes generated bookkeeping, such as serial numbers and counts, from searchable text.

Only a note's passages (the chunks that search matches) are changed. The record of the whole note is
left complete, because it goes into the digest by which devices compare their memories.
"""

import re
from typing import Any

from msgspec.structs import replace

from pps_sync.formats.kinds import kind_of
from pps_sync.formats.records import Record

_DEVICE = re.compile(r"\.[a-z0-9_-]*-[0-9a-f]{4,}$")
_SERIAL = re.compile(r"(?:insight_|crystal_)\d[\da-f_]*|\d{10,}|\d{4}-\d\d-\d\d_[\da-f]{6}")
_BOOKKEEPING = frozenset(
    (
        *("created", "date", "started", "updated", "ended", "span_start", "span_end"),
        *("number", "previous", "start_id", "end_id", "message_count", "channels"),
        *("writer", "device", "confidence"),
    )
)
_CRYSTAL_FIELDS = "Created|Timespan|Token count|Turns summarized|Channels|Written by"
_CRYSTAL_HEADER = re.compile(
    rf"(?:\s*(?:# Crystal #?-?\d+|\*\*(?:{_CRYSTAL_FIELDS}):?\*\*.*|-{{3,}}"
    r"|This builds on Crystal -?\d+\.)[ \t]*(?:\n+|\Z))+",
    re.IGNORECASE,
)
_TITLED_HEADER = re.compile(rf"# .*\n(?=\s*\*\*(?:{_CRYSTAL_FIELDS}))", re.IGNORECASE)
_ONLY_RULES = re.compile(r"[\s|:+=*_~`>-]*")
_UNFILLED = re.compile(r"# .*\n(?:\s*<!--[^>]*-->)+\s*")  # a template that nobody has filled in
RULE_LINE = re.compile(r"^[ \t|:=*_-]{3,}$", re.MULTILINE)


def searchable_name(stem: str, kind: str) -> str:
    """Return the searchable part of a file name, without a device tag or serial number.

    The name of an ordinary note is returned unchanged.
    """
    if kind_of(kind).home is None:
        return stem
    name = _DEVICE.sub("", stem)
    return "" if _SERIAL.fullmatch(name.partition(".")[0]) else name


def searchable_header(meta: dict[str, Any], kind: str) -> dict[str, Any]:
    """Return the searchable part of a header, without the bookkeeping fields of generated files."""
    if kind_of(kind).home is None:
        return meta
    skipped = _BOOKKEEPING | {"type"} if kind == "summary" else _BOOKKEEPING
    return {key: value for key, value in meta.items() if key not in skipped}


def without_machine_text(passages: list[Record]) -> list[Record]:
    """Strip boilerplate from a note's passages: the generated header of a crystal (rolling
    summary), or a template that nobody filled in.

    Passages that are left empty, or hold only horizontal rules and punctuation, are dropped.
    """
    if not passages:
        return []
    first, *rest = passages
    if first.kind == "crystal":
        # The crystal's `# Title` line is removed with the generated header. It stays searchable,
        # because every passage has it in its `title` field.
        title = _TITLED_HEADER.match(first.text)
        if header := _CRYSTAL_HEADER.match(first.text, title.end() if title else 0):
            line = first.line + first.text.count("\n", 0, header.end())
            first = replace(first, text=first.text[header.end() :], line=line)
    elif kind_of(first.kind).home == "entities" and _UNFILLED.fullmatch(first.text):
        first = replace(first, text="")
    kept = [passage for passage in (first, *rest) if not _ONLY_RULES.fullmatch(passage.text)]
    if kept:
        kept[0] = replace(kept[0], fields=kept[0].fields | {"keywords": first.fields["keywords"]})
    return kept
