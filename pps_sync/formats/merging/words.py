"""Comparing and merging single lines, word by word."""

import re
from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher

_UNSPACED = "\u3040-\u9fff\u0e00-\u0e7f"  # scripts without spaces: a character counts as a word
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+(?:[:.,/'-][^\W{_UNSPACED}]+)*")
_TOKEN = re.compile(rf"{_WORD.pattern}|\s+|.")  # 07:40 is one, so no time is made of two halves
_MOST_TOKENS = 4000  # comparing is quadratic at worst


def words_of(lines: Iterable[str]) -> Counter[str]:
    return Counter(word for line in lines for word in _WORD.findall(line))


def likeness(one: Counter[str], other: Counter[str]) -> float:
    """The share of words in common; 0 unless one line can pass for an edit of the other."""
    shared, longest = (one & other).total(), max(one.total(), other.total())
    is_edit = 2 * shared >= longest or shared == one.total()
    return shared / longest if shared and is_edit else 0


def extends(new: str, old: str) -> bool:
    """Whether `new` has every word of `old`, in order."""
    words, rest = _WORD.findall(old), iter(_WORD.findall(new))
    return bool(words) and all(word in rest for word in words)


def merge_words(base: str, sides: Iterable[str]) -> str | None:
    """Every side's changes to a line, or None unless an unchanged word stands between them."""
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
    """Changes with no word between them count as one."""
    spans: list[tuple[int, int, int, int]] = []
    steps = SequenceMatcher(str.isspace, old, new, autojunk=False).get_opcodes()
    for tag, start, end, first, last in steps:
        if tag != "equal":
            if spans and not _WORD.search("".join(old[spans[-1][1] : start])):
                start, _, first, _ = spans.pop()
            spans.append((start, end, first, last))
    return [(start, end, "".join(new[first:last])) for start, end, first, last in spans]
