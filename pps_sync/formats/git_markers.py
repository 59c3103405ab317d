"""The conflict markers that git leaves in a file."""

import re
from collections.abc import Sequence

from pps_sync.formats.front_matter import split_front_matter

_MARKER = re.compile(r"^(?:<{7}(?= |$)|={7}$|>{7}(?= |$)| {0,3}(?:```|~~~))", re.MULTILINE)
_MARKER_LINE = re.compile(r"^(?:[<>|]{7}(?: [^\n]*)?|={7})$", re.MULTILINE)
_HUNK = re.compile(
    r"^<{7}(?: [^\n]*)?\n(.*?)(?:^\|{7}(?: [^\n]*)?\n.*?)?^={7}\n(.*?)^>{7}(?: [^\n]*)?(?:\n|\Z)",
    re.MULTILINE | re.DOTALL,
)
_LINES_ABOVE = 3


def first_marker(text: str) -> int | None:
    """The line of git's first conflict. One that opens inside a code fence is an example."""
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


def grown_from(text: str, earlier: Sequence[str]) -> int | None:
    """The line of the first markers, if an earlier version has other lines in their place.

    That tells a conflict inside a code fence from an example, which comes with its own fence.
    """
    if (hunk := _HUNK.search(text)) is None or not hunk.start():
        return None
    above = text[: hunk.start()].split("\n")
    before, after = "\n".join(above[-_LINES_ABOVE - 1 :]), text[hunk.end() :].partition("\n")[0]
    plain = (old for old in earlier if "<<<<<<<" not in old and before in old)
    return len(above) if any(after in old.partition(before)[2] for old in plain) else None


def git_sides(text: str, first_line: int) -> tuple[str, str]:
    """A text with markers from that line on, as ours and as theirs."""
    *before, rest = text.split("\n", first_line - 1)
    head = "".join(f"{line}\n" for line in before)
    return head + _HUNK.sub(r"\1", rest), head + _HUNK.sub(r"\2", rest)


def unmarked(text: str, first_line: int) -> str:
    """A text with markers as it is served: our header, and the lines of both bodies."""
    from pps_sync.formats.merging.hunks import together

    ours, theirs = git_sides(text, first_line)
    bodies = [split_front_matter(side).body for side in (ours, theirs)]
    header = ours[: len(ours) - len(bodies[0])]
    return header + blanked("\n".join(together(body.split("\n") for body in bodies)))


def blanked(text: str) -> str:
    """With empty lines for the markers, so that every other line keeps its number."""
    return _MARKER_LINE.sub("", text)
