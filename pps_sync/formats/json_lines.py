"""Reads JSON Lines quickly, and recovers as much as possible from damaged lines."""

import json
import math
from collections.abc import Iterator
from typing import Any

import msgspec

from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.records import Problem
from pps_sync.formats.text import encoding_of, scrub

MAX_LINE_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 100
MAX_PROBLEMS = 20
MAX_SALVAGE_FAILURES = 50
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep, skipped; flatten it"

# The characters that JavaScript's trim() and \s treat as whitespace. Python's set differs.
JS_WHITESPACE = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)

_BRACKET = ord("[")
# includes the brackets of an array
_BETWEEN_OBJECTS = LazyPattern(f"[{JS_WHITESPACE}\0\x1a,\\[\\]]*")
_OBJECT_START = LazyPattern(r'\{\s*"')
_INDENTED = LazyPattern(rb'(?:\xef\xbb\xbf)?[\s\[]*\{[ \t\r]*\n\s*"')
_BEFORE_AN_OBJECT = LazyPattern(rb'(?=\{\s*")')


class Problems:
    """Collects the first MAX_PROBLEMS parse errors (problems) of a file, and only counts the
    rest."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._first: list[Problem] = []
        self._more = 0

    def add(self, line: int | None, message: str) -> None:
        if len(self._first) < MAX_PROBLEMS:
            self._first.append(Problem(self._path, line, message))
        else:
            self._more += 1

    def listed(self) -> list[Problem]:
        if not self._more:
            return self._first
        message = f"{self._more} more problems in this file; correct those listed to see them"
        return [*self._first, Problem(self._path, None, message)]


def wide_encoding(data: bytes) -> str | None:
    """Return the codec if the data is UTF-16 or UTF-32, where a newline is not one byte."""
    encoding = encoding_of(data[:32]) or ""
    return encoding if encoding.startswith(("utf-16", "utf-32")) else None


def is_indented(data: bytes) -> bool:
    """Return whether a formatter has spread the file's first object over several lines."""
    return _INDENTED.match(data) is not None


def read_objects(
    data: bytes, problems: Problems, first_line: int = 1
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the line number and value of each JSON object, adding errors to `problems`."""
    if codec := wide_encoding(data):
        data = data.decode(codec, "replace").encode()
    if first_line == 1 and is_indented(data):
        data = _one_object_a_line(data)
    decode = msgspec.json.Decoder(dict).decode
    may_nest_too_deep = 2 * MAX_DEPTH
    for number, line in enumerate(data.split(b"\n"), first_line):
        size = len(line)
        if size > MAX_LINE_BYTES:
            problems.add(number, f"line is over {MAX_LINE_BYTES >> 20} MiB, skipped; shorten it")
            continue
        try:
            value = decode(line)
        except (msgspec.DecodeError, ValueError, RecursionError):
            if size:
                yield from _salvage(line, number, problems)
            continue
        # Most lines have no bracket after the first, which is quicker to see than their depth.
        may_nest = size > may_nest_too_deep and (line.rfind(b"{") > 0 or _BRACKET in line)
        if may_nest and is_too_deep(value):
            problems.add(number, TOO_DEEP)
        else:
            yield number, value


def repaired_json(line: bytes) -> bytes | None:
    """Rewrite a complete but invalid line as strict JSON, or return None if that is impossible.

    For example, JavaScript can write half an emoji as an escape that strict parsers reject.
    """
    try:
        json.loads(line.decode("utf-8-sig", "replace"), strict=False)
    except (ValueError, RecursionError):
        return None
    return next((msgspec.json.encode(value) for _, value in read_objects(line, Problems(""))), None)


def is_too_deep(value: dict[str, Any] | list[Any]) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        inner = []
        for container in level:
            for item in container.values() if isinstance(container, dict) else container:
                if type(item) is dict or type(item) is list:
                    inner.append(item)
        if not inner:
            return False
        level = inner
    return True


def scrubbed(value: Any) -> Any:
    """Return a copy of a JSON value with any lone surrogates in its strings replaced."""
    if isinstance(value, str):
        return scrub(value)
    if isinstance(value, dict):
        return {scrubbed(key): scrubbed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [scrubbed(item) for item in value]
    return value


def as_text(value: object) -> str:
    """Return a string unchanged, and any other JSON value encoded as JSON."""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _finite(digits: str) -> float | None:
    number = float(digits)
    return number if math.isfinite(number) else None


def _integer(digits: str) -> int | str:
    # int() rejects strings much longer than this
    return int(digits) if len(digits) <= 4000 else digits


_LENIENT = json.JSONDecoder(
    strict=False, parse_constant=lambda _: None, parse_float=_finite, parse_int=_integer
)


def object_at(text: str, start: int) -> tuple[dict[str, Any], int] | None:
    """Parse the JSON object at `start`, and return it with its end offset, or None if invalid.

    Raise RecursionError if it is nested too deeply.
    """
    try:
        value, end = _LENIENT.raw_decode(text, start)
    except ValueError:
        return None
    if not isinstance(value, dict):
        return None
    if is_too_deep(value):
        raise RecursionError
    return scrubbed(value), end


def _one_object_a_line(data: bytes) -> bytes:
    """Fold each object onto the line where it opens. Other lines keep their numbers."""
    text = data.decode("latin-1")  # one character a byte, so that positions agree
    pieces = []
    copied = position = failures = 0
    while failures < MAX_SALVAGE_FAILURES and (opening := _OBJECT_START.search(text, position)):
        start = opening.start()
        try:
            position = _LENIENT.raw_decode(text, start)[1]
        except (ValueError, RecursionError):
            position, failures = start + 1, failures + 1
            continue
        lines = data[start:position].split(b"\n")
        pieces += [data[copied:start], b" ".join(lines), b"\n" * (len(lines) - 1)]
        copied = position
    return b"".join(pieces) + data[copied:]


def _skip_filler(text: str, position: int) -> int:
    filler = _BETWEEN_OBJECTS.match(text, position)
    return filler.end() if filler else position


def _salvage(line: bytes, number: int, problems: Problems) -> Iterator[tuple[int, dict[str, Any]]]:
    # Decode each object separately, so that a truncated character in one cannot spoil the next.
    parts = [(part, encoding_of(part) or "utf-8") for part in _BEFORE_AN_OBJECT.split(line)]
    text = "".join(part.decode(encoding, "replace") for part, encoding in parts)
    guessed = next((encoding for _, encoding in parts if encoding != "utf-8"), None)
    position = _skip_filler(text, 0)
    failures = saved = 0
    while position < len(text) and failures < MAX_SALVAGE_FAILURES:
        try:
            found = object_at(text, position)
        except RecursionError:
            problems.add(number, TOO_DEEP)
            return
        if found:
            value, end = found[0], _skip_filler(text, found[1])
            ends_line = "]" not in text[found[1] : end] and text[end : end + 1] in ("", "{")
            # After damage, an object may be a nested field of the broken event. Accept it as an
            # event only if it has a `t` and is followed by the end of the line or by another
            # object.
            if not failures or ("t" in value and ends_line):
                saved += 1
                yield number, value
                position = end
                continue
        failures += 1
        following = _OBJECT_START.search(text, position + 1)
        position = following.start() if following else len(text)
    if failures and saved:
        problems.add(number, "part of the line is not JSON and was skipped; correct or delete it")
    elif failures:
        problems.add(number, "not a complete JSON object, skipped; correct or delete the line")
    elif guessed:
        problems.add(number, f"not UTF-8, so read as {guessed.upper()}; save the file as UTF-8")
