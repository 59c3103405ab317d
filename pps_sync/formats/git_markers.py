"""Finds git's conflict markers in a file, and separates the two sides of the conflict."""

import re
from collections.abc import Sequence

from pps_sync.formats.front_matter import split_front_matter
from pps_sync.formats.lazy_pattern import LazyPattern

_MARKER = LazyPattern(r"^(?:<{7}(?= |$)|={7}$|>{7}(?= |$)| {0,3}(?:```|~~~))", re.MULTILINE)
_MARKER_LINE = LazyPattern(r"^(?:[<>|]{7}(?: [^\n]*)?|={7})$", re.MULTILINE)
_HUNK = LazyPattern(
    r"^<{7}(?: [^\n]*)?\n(.*?)(?:^\|{7}(?: [^\n]*)?\n.*?)?^={7}\n(.*?)^>{7}(?: [^\n]*)?(?:\n|\Z)",
    re.MULTILINE | re.DOTALL,
)
_LINES_ABOVE = 3


def first_marker(text: str) -> int | None:
    """Return the line number of the first conflict, or None.

    Markers that open inside a code fence are taken for an example and ignored.
    """
    is_fenced, opened, is_divided = False, None, False
    for found in _MARKER.finditer(text) if "<<<<<<<" in text else ():
        sign = found[0][-1]
        if sign in "`~":
            is_fenced = not is_fenced
        elif sign == "<":
            opened, is_divided = None if is_fenced else found.start(), False
        elif sign == "=":
            is_divided = True
        elif opened is not None and is_divided:
            return text.count("\n", 0, opened) + 1
    return None


def conflict_confirmed_by(text: str, earlier: Sequence[str]) -> int | None:
    """Return the line number of the first git conflict in a note, if the note's `earlier` versions
    show that git made it. Otherwise return None.

    Markers inside a code fence may be a real conflict or an example that someone typed. They count
    as real if an earlier version had the surrounding lines and no markers, since an example is
    added together with its fence.
    """
    if (hunk := _HUNK.search(text)) is None or not hunk.start():
        return None
    above = text[: hunk.start()].split("\n")
    before, after = "\n".join(above[-_LINES_ABOVE - 1 :]), text[hunk.end() :].partition("\n")[0]
    plain = (old for old in earlier if "<<<<<<<" not in old and before in old)
    return len(above) if any(after in old.partition(before)[2] for old in plain) else None


def git_sides(text: str, first_line: int) -> tuple[str, str]:
    """Split a text with conflicts from `first_line` on into git's "ours" and "theirs" versions."""
    *before, rest = text.split("\n", first_line - 1)
    head = "".join(f"{line}\n" for line in before)
    return head + _HUNK.sub(r"\1", rest), head + _HUNK.sub(r"\2", rest)


def unmarked(text: str, first_line: int) -> str:
    """Return a note that has git conflict markers as readable text without them: the YAML header of
    git's "ours" version, and then the body lines of both "ours" and "theirs".
    """
    from pps_sync.formats.merging.hunks import together

    ours, theirs = git_sides(text, first_line)
    bodies = [split_front_matter(side).body for side in (ours, theirs)]
    header = ours[: len(ours) - len(bodies[0])]
    return header + blanked("\n".join(together(body.split("\n") for body in bodies)))


def blanked(text: str) -> str:
    """Replace conflict markers with empty lines, so that the other lines keep their numbers."""
    return _MARKER_LINE.sub("", text)
