"""Detects whether a note's header marks it as private. A doubtful mark counts as private."""

import re
from collections.abc import Iterator

from pps_sync.errors import InvalidInput
from pps_sync.formats.front_matter import split_front_matter
from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.text import decode_text

_NO = frozenset({"false", "no", "n", "off", "0", "none", "null", "~", ""})
_RULE = LazyPattern(r"(?:[-+–—]{2,}|[–—]|\.\.\.)")
_OPENING = LazyPattern(r"(?:[-+–—]{2,}|[–—])\s*(?:yaml|yml|toml|json)?", re.IGNORECASE)
_GIT_MARKER = LazyPattern(r"[<=>|]{7}")
_PAIR = LazyPattern(r"""["']?[\w-]+["']?\s*[:：=]""")
_KEY = LazyPattern(r"""private["']?\s*:""", re.IGNORECASE)
_MARK = LazyPattern(
    r"""(?:^[-\s]*|[{,]\s*)["']?private["']?\s*[:：=]+\s*["'\[]*([^\s"',}\]#]*)""", re.IGNORECASE
)
# Matches Logseq's `private:: value` property, but not code such as `private::Item`.
_PROPERTY = LazyPattern(
    r"^[^\S\n]*+(?:-[^\S\n]++)?private::(?=[^\S\n]|(?:true|yes)\b)(.*)", re.I | re.M
)
_YES = frozenset({"true", "yes", "y", "on", "1"})
_LATE_OPENING = 5  # how many stray lines may come before a header's opening `---`


def is_marked_private(text: str) -> bool:
    """Return whether a note's header has a `private:` key with any value except a clear no, such as
    `false`. The key is found even if the header is not valid YAML.
    """
    if "private" not in text.lower():
        return False
    meta = split_front_matter(text).meta if _KEY.search(text) else {}  # YAML is slow to load
    values = [value for key, value in meta.items() if key.lower() == "private"]
    if any(str(value).strip().lower() not in _NO for value in values + _PROPERTY.findall(text)):
        return True
    for line, is_surely_header in _header_lines(text):
        for value in (found.lower().rstrip(".;") for found in _MARK.findall(line)):
            if value in _YES or (is_surely_header and value not in _NO):
                return True
    return False


def is_private_file(data: bytes) -> bool:
    try:
        return is_marked_private(decode_text(data).text)
    except InvalidInput:
        return is_marked_private(data.decode(errors="ignore").replace("\0", ""))


def _header_lines(text: str) -> Iterator[tuple[str, bool]]:
    """Yield the lines that may be meant as a header, even if a `---` is missing or mistyped.

    Each comes with a flag that says whether it is certainly inside the header.
    """
    lines = [line.strip("\ufeff\u200b").strip() for line in text.splitlines()]
    has_markers = any(line.startswith("<<<<<<<") for line in lines)
    lines = [line for line in lines if line and not _GIT_MARKER.match(line)]
    for at, line in enumerate(lines):
        if _OPENING.fullmatch(line):
            break
        if line.startswith(("```", "~~~")) or (at >= _LATE_OPENING and not _PAIR.match(line)):
            return
        yield line, False
    else:
        return
    is_inside = at == 0
    if lines[at + 1 : at + 2] == ["---"] and any(map(_PAIR.match, lines[at + 2 : at + 3])):
        at, is_inside = at + 1, False  # the opening `---` may have been typed twice
    for line in lines[at + 1 :]:
        if _RULE.fullmatch(line):
            # with git conflict markers, the other conflicting version's header may still follow
            if not has_markers:
                return
            is_inside = False
        yield line, is_inside
