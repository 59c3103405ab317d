"""Parses, merges and encodes facts files, which are JSON arrays of objects as in Unseen."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any

import msgspec

from pps_sync.errors import InvalidInput
from pps_sync.formats.json_lines import (
    JS_WHITESPACE,
    MAX_SALVAGE_FAILURES,
    TOO_DEEP,
    Problems,
    as_text,
    is_too_deep,
    object_at,
    scrubbed,
)
from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.records import Parsed, Record
from pps_sync.formats.text import decode_text
from pps_sync.formats.times import MAX_TIME, stored_time

Fact = dict[str, Any]

_WHITESPACE_RUN = LazyPattern(f"[{JS_WHITESPACE}]+")
_LINE_OPENING_AN_OBJECT = LazyPattern(rb"\n[ \t]*\{")


def parse_facts(data: bytes, *, path: str, ns: str) -> Parsed:
    problems = Problems(path)
    records = []
    for line, fact in _read(data, problems):
        if record := _record(fact, ns, line):
            records.append(record)
        else:
            problems.add(line, 'not a fact, skipped; give it a "subject" and a "value"')
    return Parsed(records, problems.listed())


def fact_id(type: str, subject: str, value: str) -> str:
    """Return the id that the Unseen app, which shares the facts files, would give this fact."""
    return f"{type}|{_normalised(subject)}|{_normalised(value)}"


def fact_record_id(ns: str, id: str) -> str:
    """Return the id under which a fact is indexed, from its namespace and its `id` in the facts
    file.

    That `id` spells out the fact's subject and value, so it is hashed to keep the text out of the
    result.
    """
    return "f" + sha256(f"{ns}\0{id}".encode(errors="replace")).hexdigest()[:16]


def merge_facts(facts: Iterable[Fact]) -> Fact:
    """Merge several copies of a fact into one. Order and duplicates do not affect the result."""
    copies = list(facts)
    if not copies:
        raise InvalidInput("there are no facts to merge; give at least one")
    merged = {
        key: max((copy[key] for copy in copies if key in copy), key=_canonical)
        for key in sorted({key for copy in copies for key in copy})
    }
    for key, choose in (("firstSeen", min), ("lastSeen", max), ("sources", max)):
        if numbers := [copy[key] for copy in copies if stored_time(copy.get(key)) is not None]:
            merged[key] = choose(numbers, key=lambda n: (stored_time(n), _canonical(n)))
    if sources := [copy["events"] for copy in copies if isinstance(copy.get("events"), list)]:
        merged["events"] = sorted({as_text(id) for ids in sources for id in ids})
    # Copies may differ in case or spacing. Keep the oldest copy's spelling, as the Unseen app does.
    earliest = min(copies, key=_earliest_first)
    merged |= {key: earliest[key] for key in ("subject", "value") if key in earliest}
    usual_order = ("id", "type", "subject", "value", "firstSeen", "lastSeen", "sources")
    return {key: merged[key] for key in usual_order if key in merged} | merged


def encode_facts(facts: list[Fact]) -> bytes:
    """Encode facts as Unseen does: indented by two spaces, with no final newline."""
    try:
        return msgspec.json.format(msgspec.json.encode(scrubbed(facts)), indent=2)
    except (TypeError, ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise InvalidInput(f"a fact cannot be stored ({error}); use JSON values") from error


def _normalised(text: str) -> str:
    return _WHITESPACE_RUN.sub(" ", text.lower()).strip(" ")


def _canonical(value: object) -> bytes:
    return msgspec.json.encode(value, order="sorted")


def _earliest_first(fact: Fact) -> tuple[int, bytes]:
    first_seen = stored_time(fact.get("firstSeen"))
    spelling = _canonical([fact.get("subject"), fact.get("value")])
    return MAX_TIME + 1 if first_seen is None else first_seen, spelling


def _record(fact: object, ns: str, line: int) -> Record | None:
    if not isinstance(fact, dict):
        return None
    if fact.get("subject") in (None, "") or fact.get("value") in (None, ""):
        return None
    subject, value = as_text(fact["subject"]), as_text(fact["value"])
    if not isinstance(fact.get("id"), str) or not fact["id"]:
        fact["id"] = fact_id(as_text(fact.get("type") or ""), subject, value)
    t = stored_time(fact.get("lastSeen"))
    if t is None:
        t = stored_time(fact.get("firstSeen"))
    name = fact_record_id(ns, fact["id"])
    return Record(name, "fact", "fact", ns, t, subject, f"{subject}: {value}", fact, line)


def _read(data: bytes, problems: Problems) -> Iterable[tuple[int, object]]:
    try:
        facts = msgspec.json.decode(data, type=list)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return _walk(data, problems)
    lines = _opening_lines(data)
    if is_too_deep(facts) or (len(lines) != len(facts) and b"\n" in data.strip()):
        if all(isinstance(fact, dict) for fact in facts):
            return _walk(data, problems)
        facts = [None if isinstance(f, dict) and is_too_deep(f) else f for f in facts]
    return zip(lines if len(lines) == len(facts) else [1] * len(facts), facts, strict=True)


def _opening_lines(data: bytes) -> list[int]:
    lines, line, counted = [], 1, 0
    for opening in _LINE_OPENING_AN_OBJECT.finditer(data):
        line += data.count(b"\n", counted, opening.end())
        counted = opening.end()
        lines.append(line)
    return lines


def _walk(data: bytes, problems: Problems) -> Iterator[tuple[int, object]]:
    """Parse a facts file one fact at a time, so that the valid facts of a truncated or hand-edited
    file are still read."""
    try:
        decoded = decode_text(data)
    except InvalidInput as error:
        problems.add(None, str(error))
        return
    if decoded.warning:
        problems.add(None, decoded.warning)
    text = decoded.text
    position = counted = failures = 0
    line, damaged = 1, False
    while failures < MAX_SALVAGE_FAILURES:
        start = text.find("{", position)
        gap = text[position:] if start < 0 else text[position:start]
        if gap.strip(JS_WHITESPACE + "[],\0") and not damaged:
            problems.add(line, "text here is not a JSON array of facts, skipped; correct it")
        if start < 0:
            return
        line += text.count("\n", counted, start)
        counted = start
        try:
            found = object_at(text, start)
        except RecursionError:
            problems.add(line, TOO_DEEP)
            found, damaged = None, True
        if found:
            yield line, found[0]
            position, damaged = found[1], False
            continue
        if not damaged:
            problems.add(line, "not a complete JSON object, skipped; correct or delete it")
        position, damaged, failures = start + 1, True, failures + 1
    problems.add(line, "too damaged to read further; correct the file or restore a copy")
