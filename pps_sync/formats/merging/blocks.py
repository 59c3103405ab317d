"""Combines the lines that several conflicting versions of a note have at one place, without
interleaving their sections or list items.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from difflib import Match, SequenceMatcher
from operator import eq
from typing import NamedTuple

from pps_sync.formats.merging.hunks import Lines, is_blank

_HEADING = re.compile(r"(#{1,6})\s")
_ITEM = re.compile(r"(?:[-*+]|\d+[.)])\s")
_PARAGRAPH_RANK = 7  # nests below every heading (1 to 6), and above list items and other lines


class _Line(NamedTuple):
    at: int
    text: str
    # the headings, paragraph opening and list items that this line is nested under
    owners: tuple[str, ...]


def as_blocks(options: Iterable[Lines]) -> Lines:
    """Combine the lines that several versions of a note have at one place (`options`).

    A line that they share appears once, unless it is nested under different headings or list items.
    """
    merged: Lines = []
    for lines in options:
        whole: Lines = []
        i = j = 0
        for at, to in _shared(merged, lines):
            whole += [*_concatenated(merged[i:at], lines[j:to]), merged[at]]
            i, j = at + 1, to + 1
        merged = whole + _concatenated(merged[i:], lines[j:])
    return merged


def _shared(ours: Lines, theirs: Lines) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of lines that are equal and nested under the same parents.

    For example, `Status: paid` under `## Ana` does not match the same words under `## Bo`.
    """
    left, right = _placed(ours), _placed(theirs)
    i = j = 0
    for start, first, size in _alike(left, right, lambda line: (line.text, line.owners)):
        # Between the exact matches, one version's lines may start in the middle of a section or
        # list item, and so lack some parent lines. Match those lines by text, and compare only as
        # many parents as both lines have.
        ones, others = left[i:start], right[j:first]
        for at, to, count in _alike(ones, others, lambda line: line.text):
            for one, other in zip(ones[at : at + count], others[to : to + count], strict=True):
                if all(map(eq, one.owners, other.owners)):
                    yield one.at, other.at
        i, j = start + size, first + size
        yield from ((left[start + n].at, right[first + n].at) for n in range(size))


def _alike(ours: list[_Line], theirs: list[_Line], key: Callable[[_Line], Hashable]) -> list[Match]:
    return SequenceMatcher(None, [*map(key, ours)], [*map(key, theirs)]).get_matching_blocks()


def _placed(lines: Lines) -> list[_Line]:
    """Return the non-blank lines, each with its index and the lines that it is nested under."""
    found = []
    above: list[tuple[int, str]] = []  # (rank, text) of each enclosing line
    for at, line in enumerate(lines):
        if is_blank(line):
            above = [(rank, owner) for rank, owner in above if rank != _PARAGRAPH_RANK]
            continue
        indent = len(line) - len(line.lstrip())
        if heading := _HEADING.match(line):
            rank = len(heading[1])
        # For the first line, index -1 checks the last line. That is intended: an entry added at the
        # top of a note has its blank line after it.
        elif is_blank(lines[at - 1]) and not indent and not _ITEM.match(line):
            rank = _PARAGRAPH_RANK
        else:
            rank = _PARAGRAPH_RANK + 1 + indent
        above = [owner for owner in above if owner[0] < rank]
        found.append(_Line(at, line, tuple(owner for _, owner in above)))
        above.append((rank, line))
    return found


def _concatenated(first: Lines, second: Lines) -> Lines:
    """Concatenate two runs of lines, without doubling the blank line where they meet."""
    if all(map(is_blank, first)) and all(map(is_blank, second)):
        return max(first, second, key=len)
    if all(map(is_blank, second)) and len(first) > len(second) and first[: len(second)] == second:
        return first
    if all(map(is_blank, first)) and second[: len(first)] == first:
        return second
    is_doubled = bool(first and second) and is_blank(first[-1]) and is_blank(second[0])
    return first + second[is_doubled:]
