"""What became of each line of a version in a later one."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from pps_sync.formats.merging.hunks import Lines, is_blank
from pps_sync.formats.merging.words import likeness, words_of

_MOST_PAIRS = 10_000  # in a larger block of changed lines, none is looked for among the others


def align(old: Lines, new: Lines) -> list[Lines]:
    """`new`, cut into places: 2n holds what came before old line n, and 2n + 1 what it became."""
    places: list[Lines] = [[] for _ in range(2 * len(old) + 1)]
    i = j = 0
    for at, to in [*_pairs(old, new), (len(old), len(new))]:
        # Lines that stand where others stood are their rewrite, however unlike them.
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
    """The pairs, in order, with the greatest likeness in all."""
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
