"""Matches the lines of one version of a note with the lines of a later version, and merges lines
word by word."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from pps_sync.formats.merging.hunks import Lines, is_blank

# in a changed block with more old-by-new line pairs than this, lines are not matched by similarity
_MOST_PAIRS = 10_000

_UNSPACED = "\u3040-\u9fff\u0e00-\u0e7f"  # scripts without spaces: a character counts as a word
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+(?:[:.,/'-][^\W{_UNSPACED}]+)*")
# "07:40" is one token, so a merge cannot combine halves of two different times
_TOKEN = re.compile(rf"{_WORD.pattern}|\s+|.")
# longer pairs of lines are not merged word by word, which can take quadratic time
_MOST_TOKENS = 4000


def align(old: Lines, new: Lines) -> list[Lines]:
    """Work out what became of each line of `old` in the later version `new`. Return the lines of
    `new`, divided among 2 * len(old) + 1 lists (slots).

    Slot 2n holds the lines inserted before old line n, and slot 2n + 1 holds what that line became.
    """
    places: list[Lines] = [[] for _ in range(2 * len(old) + 1)]
    i = j = 0
    for at, to in [*_pairs(old, new), (len(old), len(new))]:
        # Unmatched new lines in the position of unmatched old lines count as rewrites of them,
        # however different they are.
        between = new[j:to]
        for step, line in enumerate(between):
            places[2 * min(i + step, at - 1) + 1 if at > i else 2 * at].append(line)
        if at < len(old):
            places[2 * at + 1] = [new[to]]
        i, j = at + 1, to + 1
    return places


def _pairs(old: Lines, new: Lines) -> Iterator[tuple[int, int]]:
    for tag, start, end, first, last in SequenceMatcher(is_blank, old, new).get_opcodes():
        if tag == "equal":
            yield from zip(range(start, end), range(first, last), strict=True)
        elif 0 < (end - start) * (last - first) <= _MOST_PAIRS:
            yield from ((start + i, first + j) for i, j in _alike(old[start:end], new[first:last]))


def _alike(old: Lines, new: Lines) -> Iterator[tuple[int, int]]:
    """Yield the in-order pairs of old and new line indices with the greatest total similarity."""
    before, after = ([words_of([line]) for line in lines] for lines in (old, new))
    best = [[0.0] * (len(new) + 1) for _ in range(len(old) + 1)]
    for i in reversed(range(len(old))):
        for j in reversed(range(len(new))):
            score = likeness(before[i], after[j]) or 0.01 * (old[i] == new[j])
            best[i][j] = max(best[i + 1][j], best[i][j + 1], score + best[i + 1][j + 1])
    i = j = 0
    while best[i][j]:
        if best[i][j] == best[i + 1][j]:
            i += 1
        elif best[i][j] == best[i][j + 1]:
            j += 1
        else:
            yield i, j
            i, j = i + 1, j + 1


def words_of(lines: Iterable[str]) -> Counter[str]:
    return Counter(word for line in lines for word in _WORD.findall(line))


def likeness(one: Counter[str], other: Counter[str]) -> float:
    """Return the fraction of words that two lines share, or 0 if they share too few for one line to
    be an edit of the other."""
    shared, longest = (one & other).total(), max(one.total(), other.total())
    is_edit = 2 * shared >= longest or shared == one.total()
    return shared / longest if shared and is_edit else 0


def extends(new: str, old: str) -> bool:
    """Return whether `new` has every word of `old`, in order."""
    words, rest = _WORD.findall(old), iter(_WORD.findall(new))
    return bool(words) and all(word in rest for word in words)


def merge_words(base: str, sides: Iterable[str]) -> str | None:
    """Merge the edits that the conflicting versions of a note made to one line, word by word.

    Return None if two edits overlap or have no unchanged word between them.
    """
    old = _TOKEN.findall(base)
    edits: set[tuple[int, int, str]] = set()
    for new in map(_TOKEN.findall, sides):
        if len(old) + len(new) > _MOST_TOKENS:
            return None
        edits.update(_edits(old, new))
    merged: list[str] = []
    done = 0
    for start, end, text in sorted(edits):
        between = "".join(old[done:start])
        if merged and not _WORD.search(between):
            return None
        merged += [between, text]
        done = end
    return "".join([*merged, *old[done:]])


def _edits(old: list[str], new: list[str]) -> list[tuple[int, int, str]]:
    """Return (start, end, replacement) for each edit, joining edits with no word between them."""
    spans: list[tuple[int, int, int, int]] = []
    steps = SequenceMatcher(str.isspace, old, new, autojunk=False).get_opcodes()
    for tag, start, end, first, last in steps:
        if tag != "equal":
            if spans and not _WORD.search("".join(old[spans[-1][1] : start])):
                start, _, first, _ = spans.pop()
            spans.append((start, end, first, last))
    return [(start, end, "".join(new[first:last])) for start, end, first, last in spans]
