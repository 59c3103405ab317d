"""Finds text that was removed from a note, rather than moved or corrected, and restores it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from pps_sync.formats.phrases import find_phrases
from pps_sync.formats.text import decode_text, encode_raw

_WORD = re.compile(r"\w+")
_CHECKBOX = re.compile(r"^\W*\[[xX]\]")
# A removed line needs this many characters to count as moved when its words are found inside other
# text. A shorter phrase turns up in other notes by chance.
_DISTINCTIVE = 30
# Limits on the search for a corrected form of one removed line. If the search stops at a limit, the
# line is reported as dropped although it may have been corrected.
_MOST_VOTES, _MOST_CANDIDATES, _MOST_PAIRS = 200, 8, 250_000


class Run(NamedTuple):
    """Marks the lines `start` to `end` of one version of a note."""

    version: int
    start: int
    end: int


class Corpus:
    """Tells whether a line that was removed from one note still exists in some note, as when it was
    moved. `texts` are the current notes, and `asked` the lines that will be looked up.
    """

    def __init__(self, texts: Sequence[str], asked: Iterable[str]) -> None:
        self._lines = {line.strip() for text in texts for line in text.split("\n")}
        missing = map(_wording, {line for line in asked if line.strip() not in self._lines})
        distinctive = (wording for wording in missing if len(wording) >= _DISTINCTIVE)
        self._wordings = find_phrases(distinctive, map(_wording, texts))

    def holds(self, line: str) -> bool:
        return line.strip() in self._lines or _wording(line) in self._wordings


class _Successors:
    """Indexes the lines of a note's later versions by word, to find a removed line's correction."""

    def __init__(self, wordings: Iterable[str]) -> None:
        self._lines = [wording.split() for wording in dict.fromkeys(wordings)]
        self._by_key: dict[str, list[int]] = defaultdict(list)
        for at, words in enumerate(self._lines):
            for key in _keys(words):
                self._by_key[key].append(at)

    def has_correction_of(self, words: list[str]) -> bool:
        votes: Counter[int] = Counter()
        left = _MOST_VOTES
        for found in sorted((self._by_key.get(key, []) for key in _keys(words)), key=len):
            votes.update(found[:left])
            left -= min(left, len(found))
        likeliest = votes.most_common(_MOST_CANDIDATES)
        return any(_is_correction(words, self._lines[at]) for at, _ in likeliest)


def _keys(words: list[str]) -> Iterable[str]:
    """Return the keys under which a line is indexed: its words and its pairs of words.

    Its first and last characters are keys too, in case a typo leaves no word in common.
    """
    text = "".join(words)
    return dict.fromkeys([*words, *map(" ".join, pairwise(words)), f"<{text[:1]}", f"{text[-1:]}>"])


def find_dropped(versions: Sequence[str], current: str, corpus: Corpus) -> Iterator[Run]:
    """Yield each run of lines that an earlier version of a note had, and no note has now.

    `versions` is oldest first, and the runs come newest first.
    """
    later = current.split("\n")
    judged = set(later)
    for at in reversed(range(len(versions))):
        lines = versions[at].split("\n")
        own = set(lines)
        # Only a line that was added later can be the removed line's correction. A similar line that
        # was already there is not.
        successors = (_wording(line) for line in later if line not in own)
        lost = _lost([line for line in own - judged if not corpus.holds(line)], successors)
        judged |= own
        later += [line for line in lines if line in lost]
        start = end = -1
        for number, line in enumerate(lines):
            if line in lost:
                start, end = (number if start < 0 else start), number + 1
            elif start >= 0 and _WORD.search(line):
                yield Run(at, start, end)
                start = -1
        if start >= 0:
            yield Run(at, start, end)


def put_back(data: bytes, old: str, start: int, end: int) -> bytes:
    """Insert lines `start` to `end` of the earlier version `old` into a note, after the text that
    preceded those lines in `old`."""
    note = decode_text(data)
    was, now = old.split("\n"), note.text.removesuffix("\n").split("\n") if note.text else []
    kept = {
        block.a + step: block.b + step
        for block in SequenceMatcher(None, was, now).get_matching_blocks()
        for step in range(block.size)
        if was[block.a + step].strip()
    }
    before = max((number for number in kept if number < start), default=None)
    after = min((number for number in kept if number >= end), default=None)
    at = kept[before] + 1 if before is not None else len(now) if after is None else kept[after]
    added = was[start:end]
    if at and now[at - 1].strip() and not (start and was[start - 1].strip()):
        added = ["", *added]
    if at < len(now) and now[at].strip() and not "".join(was[end : end + 1]).strip():
        added = [*added, ""]
    raw = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", note.raw)
    head = "".join(raw[:at])
    head += note.newline if head and not head.endswith(("\n", "\r")) else ""
    return encode_raw(head + "".join([*(line + note.newline for line in added), *raw[at:]]), note)


def _wording(text: str) -> str:
    return " ".join(_WORD.findall(_CHECKBOX.sub("", text).casefold()))


def _lost(lines: list[str], successors: Iterable[str]) -> set[str]:
    wordings = {line: wording for line in lines if (wording := _wording(line))}
    if not wordings:
        return set()
    later = list(filter(None, successors))
    rewrapped = find_phrases(wordings.values(), [" ".join(later)], half_typed=True)
    index = _Successors(later)
    return {
        line
        for line, wording in wordings.items()
        if wording not in rewrapped and not index.has_correction_of(wording.split())
    }


def _is_correction(old: list[str], new: list[str]) -> bool:
    """Tell whether the line `new` is only a corrected or extended form of the removed line `old`:
    it has every word of `old`, in order, allowing for typos.
    """
    if len(set(old) - set(new)) > 1 + len(old) // 4:
        return False
    if len(old) * len(new) > _MOST_PAIRS:
        rest = iter(new)
        return all(word in rest for word in old)
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, False).get_opcodes():
        gone, come = old[start:end], new[new_start:new_end]
        was_doubled = len(gone) == 1 and gone[0] in old[max(start - 1, 0) : start] + old[end:][:1]
        if tag in ("equal", "insert") or was_doubled or _is_typo("".join(gone), "".join(come)):
            continue
        if not all(any(_is_typo(word, other) for other in come) for word in gone):
            return False
    return True


def _is_typo(old: str, new: str) -> bool:
    if abs(len(old) - len(new)) > 2 or (Counter(old) - Counter(new)).total() > 2:
        return False
    if re.findall(r"\d+", old) != re.findall(r"\d+", new):
        return False
    same = sum(block.size for block in SequenceMatcher(None, old, new).get_matching_blocks())
    longest = max(len(old), len(new))
    return longest > 2 and longest - same <= (1 if longest < 8 else 2)
