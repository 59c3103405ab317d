"""Lays out two versions of a note side by side, with their differences marked."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, islice, zip_longest

import msgspec

from pps_sync.web.excerpts import Marked, marked

_CONTEXT = 3
_MOST_ROWS = 500
# Diffing can take quadratic time. Beyond this many line pairs, everything between the common start
# and end counts as different.
_MOST_PAIRS = 1_000_000
_MOST_WORD_PAIRS = 40_000
_WORD = re.compile(r"\w+|\s+|.")

_Stretch = tuple[bool, range, range]  # whether it differs, and its place in each version


class Line(msgspec.Struct, frozen=True):
    number: int
    text: Marked


class Row(msgspec.Struct, frozen=True, omit_defaults=True):
    left: Line | None = None
    right: Line | None = None
    differs: bool = False
    skipped: int = 0  # how many identical lines are collapsed into this row


class Comparison(msgspec.Struct, frozen=True):
    rows: list[Row]
    is_cut: bool


def side_by_side(left: str, right: str) -> Comparison:
    a, b = (text.removesuffix("\n").split("\n") if text else [] for text in (left, right))
    rows = list(islice(_rows(a, b), _MOST_ROWS + 1))
    return Comparison(rows[:_MOST_ROWS], len(rows) > _MOST_ROWS)


def _rows(a: list[str], b: list[str]) -> Iterator[Row]:
    for differs, here, there in _stretches(a, b, _MOST_PAIRS):
        skipped = 0 if differs else len(here) - 2 * _CONTEXT
        for at, (i, j) in enumerate(zip_longest(here, there)):
            if skipped > 1 and _CONTEXT <= at < _CONTEXT + skipped:
                if at == _CONTEXT:
                    yield Row(skipped=skipped)
            elif i is None or j is None:
                yield Row(_whole(a, i), _whole(b, j), True)
            else:
                old, new = _changed_words(a[i], b[j]) if differs else ([a[i]], [b[j]])
                yield Row(Line(i + 1, old), Line(j + 1, new), differs)


def _whole(lines: list[str], at: int | None) -> Line | None:
    return None if at is None else Line(at + 1, [lines[at]])


def _changed_words(left: str, right: str) -> tuple[Marked, Marked]:
    a, b = _WORD.findall(left), _WORD.findall(right)
    changes = [places for differs, *places in _stretches(a, b, _MOST_WORD_PAIRS) if differs]

    def mark(words: list[str], places: list[range]) -> Marked:
        at = [0, *accumulate(map(len, words))]
        return marked("".join(words), [(at[p.start], at[p.stop]) for p in places if p])

    return mark(a, [here for here, _ in changes]), mark(b, [there for _, there in changes])


def _stretches(a: Sequence[str], b: Sequence[str], most_pairs: int) -> Iterator[_Stretch]:
    head = _shared_opening(a, b)
    tail = _shared_opening(a[head:][::-1], b[head:][::-1])
    here, there = range(head, len(a) - tail), range(head, len(b) - tail)
    yield False, range(head), range(head)
    if len(here) * len(there) > most_pairs:
        yield True, here, there
    else:
        matcher = SequenceMatcher(None, a[head : here.stop], b[head : there.stop])
        for change, i1, i2, j1, j2 in matcher.get_opcodes():
            yield change != "equal", here[i1:i2], there[j1:j2]
    yield False, range(here.stop, len(a)), range(there.stop, len(b))


def _shared_opening(a: Sequence[str], b: Sequence[str]) -> int:
    unequal = (at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(unequal, min(len(a), len(b)))
