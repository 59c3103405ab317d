"""Streams the elements of a JSON array of any size.

ijson is not used because it fails on, or garbles, the lone surrogates that chat exports contain,
and its memory grows with the square of the nesting depth.
"""

import codecs
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from pps_sync.errors import PpsError
from pps_sync.formats.json_lines import wide_encoding

MAX_ELEMENT = 128 << 20  # characters
_CHUNK = 1 << 20
# An error this close to the buffer's end may only mean that a number, keyword or escape was cut in
# two.
_LONGEST_TOKEN = 16
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_HALF_A_NUMBER = re.compile(r"\.|[eE][+-]?")
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


class JsonArray:
    """Iterates over a JSON array, which is the whole document or the value of `key` in an object.

    `name` is the file's name in error messages.
    """

    def __init__(self, stream: IO[bytes], name: str, key: str) -> None:
        self._stream, self._name, self._key = stream, name, key
        start = stream.read(32)
        self._decoder = codecs.getincrementaldecoder(wide_encoding(start) or "utf-8")("replace")
        self._text, self._at, self._passed = self._decoder.decode(start).lstrip("\ufeff"), 0, 0
        self.bytes_read = len(start)

    def __iter__(self) -> Iterator[Any]:
        if not self._peek():
            raise PpsError(f"{self._name} is empty; download it again")
        if self._take("[{") == "[":
            yield from (self._value() for _ in self._members("]"))
        else:
            yield from self._in_object()
        if self._peek():
            raise self._damaged("more follows the end", self._at)

    def _in_object(self) -> Iterator[Any]:
        is_found = False
        for _ in self._members("}"):
            key = self._value()
            self._take(":")
            if key == self._key and self._peek() == "[":
                self._take("[")
                is_found = True
                yield from (self._value() for _ in self._members("]"))
            else:
                self._value()
        if not is_found:
            raise PpsError(f"{self._name} holds no list of {self._key}; give the export as it came")

    def _members(self, closing: str) -> Iterator[None]:
        """Yield once before each member of an array or object, for the caller to read that
        member.
        """
        if self._peek() == closing:
            self._take(closing)
            return
        yield
        while self._take("," + closing) == ",":
            yield

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                rest = self._text[error.pos : error.pos + _LONGEST_TOKEN + 1]
                may_go_on = len(rest) <= _LONGEST_TOKEN and not rest.startswith(("]", "}"))
                if not (may_go_on or error.msg.startswith("Unterminated")):
                    raise self._damaged(error.msg, error.pos) from None
                if not self._read_more():
                    raise self._cut_short() from None
            except (RecursionError, ValueError):
                raise self._damaged("too deeply nested or too long a number", self._at) from None
            else:
                length = end - self._at
                if end + _LONGEST_TOKEN < len(self._text) or not self._read_more():
                    self._at += length
                    return value

    def _take(self, allowed: str) -> str:
        if not (found := self._peek()):
            raise self._cut_short()
        if found not in allowed:
            if _HALF_A_NUMBER.fullmatch(self._text, self._at) and not self._read_more():
                raise self._cut_short()
            raise self._damaged(f"expected {' or '.join(allowed)}", self._at)
        self._at += 1
        return found

    def _peek(self) -> str:
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def _read_more(self) -> bool:
        waiting = len(self._text) - self._at
        if waiting > MAX_ELEMENT:
            raise PpsError(
                f"{self._name} has an entry of over {MAX_ELEMENT >> 20} MiB, which is the limit, "
                f"at character {self._passed + self._at:,}; take it out of the file"
            )
        # Read as much again as is already buffered. The buffer then doubles, so a long element is
        # parsed in linear time overall.
        data = self._stream.read(max(_CHUNK, min(waiting, MAX_ELEMENT - waiting)))
        self.bytes_read += len(data)
        self._text = self._text[self._at :] + self._decoder.decode(data, final=not data)
        self._passed, self._at = self._passed + self._at, 0
        return bool(data)

    def _cut_short(self) -> PpsError:
        return PpsError(
            f"{self._name} is cut short: its JSON stops after {self.bytes_read:,} bytes; "
            "download it again"
        )

    def _damaged(self, cause: str, at: int) -> PpsError:
        return PpsError(
            f"{self._name} is not valid JSON ({cause}, character {self._passed + at + 1:,}); "
            "download it again"
        )
