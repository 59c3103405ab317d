"""Creates a note, or edits a note's header and body while leaving all other bytes unchanged."""

import re
from typing import Any

from pps_sync.errors import InvalidInput
from pps_sync.formats.front_matter import render_front_matter, split_front_matter
from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.text import MAX_NOTE_BYTES, decode_text, encode_raw, scrub

_LINE = LazyPattern(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_NEWLINE = LazyPattern(r"\r\n|\r|\n")
_COMMENT = LazyPattern(r"""(?:"(?>(?:[^"\\]|\\.)*)"|'[^']*'|[^\r\n])*?([ \t]+#(?: [^\r\n]*)?)$""")
_CONTINUES = LazyPattern(r"[ \t]+\S|-\s|[\]}]")


def new_note(meta: dict[str, Any], body: str) -> bytes:
    """Encode a new note. Raise InvalidInput if the result could not be read back."""
    data = scrub(render_front_matter(meta, body)).encode()
    _check_readable(data, meta)
    return data


def edit_note(
    data: bytes, values: dict[str, Any], body: str | None = None, *, kept_lines: int = 0
) -> bytes:
    """Set header keys and, if given, replace the body after its first `kept_lines`."""
    decoded = decode_text(data)
    lines, newline = _LINE.findall(decoded.raw), decoded.newline
    split = split_front_matter(decoded.text).body_line - 1
    header, rest = lines[:split], lines[split:]
    if values and not header:
        header = [f"---{newline}"] * 2
    for key, value in values.items():
        _set(header, key, value, newline)
    start, end = "".join(header), "".join(rest)
    if body is not None:
        start, end = start + "".join(rest[:kept_lines]), _NEWLINE.sub(newline, scrub(body))
        if start and not start.endswith(("\r", "\n")):
            start += newline
    edited = encode_raw(start + end, decoded)
    _check_readable(edited, values)
    return edited


def _set(header: list[str], key: str, value: Any, newline: str) -> None:
    """Set `key` in the lines of `header`, which include the opening and closing `---`."""
    rendered = render_front_matter({key: value}, "").split("\n")[1]
    pattern = re.compile(rf"""(["']?){re.escape(key)}\1[ \t]*:(?=\s)""", re.IGNORECASE)
    matches = [(at, found) for at, line in enumerate(header) if (found := pattern.match(line))]
    if not matches:
        header.insert(-1, rendered + newline)
        return
    at, found = matches[-1]  # if a key is repeated, YAML uses the last occurrence
    end = at + 1
    for below in range(at + 1, len(header) - 1):
        if _CONTINUES.match(header[below]):
            end = below + 1
        elif header[below].strip() and not header[below].startswith("#"):
            break
    line = header[at].rstrip("\r\n")
    comment = _COMMENT.match(line, found.end()) if " #" in line else None
    changed = found[0] + rendered.partition(":")[2] + (comment[1] if comment else "")
    comments = [old for old in header[at + 1 : end] if old.lstrip().startswith("#")]
    header[at:end] = [changed + header[at][len(line) :], *comments]


def _check_readable(data: bytes, values: dict[str, Any]) -> None:
    if len(data) > MAX_NOTE_BYTES:
        raise InvalidInput(f"the text is over {MAX_NOTE_BYTES >> 20} MiB; shorten it")
    try:
        text = decode_text(data).text
    except InvalidInput:
        raise InvalidInput("the text is full of control characters; remove them") from None
    if values.keys() - {key.lower() for key in split_front_matter(text).meta}:
        raise InvalidInput("the values are too long for a note's header; shorten them")
