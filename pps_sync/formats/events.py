"""Parses and encodes the event log, which holds one JSON event on each line."""

import os
from hashlib import sha256
from typing import Any

import msgspec

from pps_sync.errors import InvalidInput
from pps_sync.formats.json_lines import (
    MAX_DEPTH,
    MAX_LINE_BYTES,
    Problems,
    as_text,
    is_indented,
    is_too_deep,
    read_objects,
    scrubbed,
    wide_encoding,
)
from pps_sync.formats.records import Parsed, Record
from pps_sync.formats.times import MAX_TIME, stored_time

DEFAULT_NAMESPACE = "personal"
DEFAULT_KIND = "note"
UNSEEN_KINDS = ("dictation", "meeting", "note")
MAX_LABEL_LENGTH = 256  # characters in an id, a kind or a namespace

# A `t` in this range was probably written in seconds: read as milliseconds it falls before 1974,
# and read as seconds it falls in 1973 or later.
_SECONDS_FROM, _SECONDS_UNTIL = 10**8, 10**11


def parse_log(data: bytes, *, path: str, first_line: int = 1) -> Parsed:
    """Read a log, or a tail of it that starts at `first_line`."""
    problems = Problems(path)
    records = []
    for line, fields in read_objects(data, problems, first_line):
        take = fields.pop
        written_t = t = take("t", None)
        if type(t) is not int or not _SECONDS_UNTIL <= t <= MAX_TIME:
            t = read_time(t, line, problems)
            if t is None:
                continue
        kind = take("kind", None)
        if type(kind) is not str or not 0 < len(kind) <= MAX_LABEL_LENGTH:
            kind = _label("kind", kind, DEFAULT_KIND, line, problems)
        ns = take("ns", None)
        if type(ns) is not str or not 0 < len(ns) <= MAX_LABEL_LENGTH:
            ns = _label("ns", ns, DEFAULT_NAMESPACE, line, problems)
        text = take("text", None)
        if type(text) is not str:
            text = read_text(text, line, problems)
        event_id = take("id", None)
        anonymous = False
        if type(event_id) is not str or not 0 < len(event_id) <= MAX_LABEL_LENGTH:
            if event_id is None or event_id == "":
                printed = _as_javascript_prints(written_t) if type(written_t) is float else t
                event_id = "e" + sha256(f"{printed}|{kind}|{text}".encode()).hexdigest()[:20]
                anonymous = True
            else:
                event_id, anonymous = _odd_id(event_id, t, kind, text, line, problems)
        records.append(Record(event_id, "event", kind, ns, t, "", text, fields, line, anonymous))
    return Parsed(records, problems.listed())


def is_line_oriented(data: bytes) -> bool:
    """Return whether a log can be read from any newline byte on, given the file's start."""
    return wide_encoding(data) is None and not is_indented(data)


def encode_event(event: dict[str, Any]) -> bytes:
    """Encode an event as one log line, with its newline. Raise InvalidInput if that fails."""
    try:
        try:
            line = msgspec.json.encode(event)
        except UnicodeEncodeError:
            line = msgspec.json.encode(scrubbed(event))
        if len(line) > MAX_LINE_BYTES:
            limit = MAX_LINE_BYTES >> 20
            raise InvalidInput(f"the event is over {limit} MiB; split it or save it as a note")
        if is_too_deep(msgspec.json.decode(line, type=dict)):
            raise RecursionError
    except InvalidInput:
        raise
    except RecursionError:
        raise InvalidInput(f"the event is nested over {MAX_DEPTH} levels; flatten it") from None
    except (TypeError, ValueError, OverflowError, msgspec.MsgspecError) as error:
        raise InvalidInput(f"the event cannot be stored ({error}); use JSON values") from error
    return line + b"\n"


def new_id() -> str:
    return os.urandom(10).hex()


def derived_id(ns: str, *key: str) -> str:
    """Derive an id from a namespace and key, so that all devices give one source the same id.

    The id is a hash of the compact JSON `[ns, *key]`.
    """
    return sha256(msgspec.json.encode(scrubbed([ns, *key]))).hexdigest()[:20]


def turn_number(t: int, id: str) -> int:
    """Return an integer id for an event, which sorts by time and is the same on every device."""
    return t * 1000 + int(sha256(id.encode()).hexdigest()[:8], 16) % 1000


def as_event(record: Record) -> dict[str, Any]:
    own = {"t": record.t, "kind": record.kind, "ns": record.ns, "text": record.text}
    own["id"] = record.id
    return own | {key: value for key, value in record.fields.items() if key not in own}


def as_written(record: Record) -> dict[str, Any]:
    """Turn a parsed log record back into an event, for copying it to another log.

    The parser computes an id for a line that has none. That id is left out of the copy, provided
    that parsing the copy would compute the same id again.
    """
    event = as_event(record)
    if (
        record.anonymous
        and parse_log(encode_event(event | {"id": None}), path="").records[0].id == record.id
    ):
        del event["id"]
    return event


def read_time(value: object, line: int, problems: Problems) -> int | None:
    """Parse a line's `t` and report any problem. Return None if the line must be skipped."""
    t = stored_time(value)
    if t is None:
        problems.add(line, '"t" is missing or not a time, skipped; set it to epoch milliseconds')
    elif _SECONDS_FROM <= t < _SECONDS_UNTIL:
        problems.add(line, '"t" looks like seconds, so is dated before 1974; multiply it by 1000')
    return t


def read_text(value: object, line: int, problems: Problems) -> str:
    if value is None:
        problems.add(line, '"text" is missing, read as empty; add it')
        return ""
    if isinstance(value, dict | list):
        problems.add(line, '"text" is not a string, read as its JSON; make it a string')
    return as_text(value)


def _label(name: str, value: object, default: str, line: int, problems: Problems) -> str:
    if not value:
        return default
    problems.add(
        line, f'"{name}" is not a string of at most {MAX_LABEL_LENGTH} characters; make it one'
    )
    return as_text(value)[:MAX_LABEL_LENGTH]


def _odd_id(
    value: object, t: int, kind: str, text: str, line: int, problems: Problems
) -> tuple[str, bool]:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool | dict | list):
        problems.add(line, '"id" is not a string and was ignored; make it one or remove it')
        return "e" + sha256(f"{t}|{kind}|{text}".encode()).hexdigest()[:20], True
    name = as_text(value)
    return (name if len(name) <= MAX_LABEL_LENGTH else derived_id("", name)), False


def _as_javascript_prints(number: float) -> str:
    if number.is_integer():
        return str(int(number))
    digits, _, exponent = repr(number).partition("e")
    if not exponent:
        return digits
    if int(exponent) < -6:
        return f"{digits}e{int(exponent)}"
    zeros = "0" * (-int(exponent) - 1)
    return f"{'-' * (number < 0)}0.{zeros}{digits.lstrip('-').replace('.', '')}"
