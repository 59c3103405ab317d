"""Chooses a merge base for the conflicting versions (sides) of a note, from this device's history
of the note.

The history is a flat list, not a graph of ancestors. It mixes shared versions with saves that one
side never received, and it may begin after the sides diverged. So the nearest version is only the
most likely base. A side is known to have had a line only if it contains text that was written
later, in a version that had that line.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from pps_sync.formats.merging.alignment import align, words_of
from pps_sync.formats.merging.hunks import Lines, is_blank

# A conflicting version must contain this many words that were first written in a past version, to
# prove that it descends from it. Fewer can match by chance, as when two people tick the same box.
_FEWEST_WORDS = 3
# A version counts as rewritten from scratch only if it lacks at least this many lines of the
# earlier version. Replacing fewer lines may be an ordinary edit of a short note.
_FEWEST_REPLACED = 3


class Ancestry:
    """Chooses the merge base for a note's conflicting versions (sides), and works out which lines
    of the base each side had received.

    A side is identified by its index in `sides`. `past` is the history, oldest first. `watched` has
    the indices of the versions that this device saw in the note's own file before any conflict copy
    appeared.
    """

    def __init__(self, sides: list[Lines], past: Sequence[Lines], watched: Collection[int]) -> None:
        self.watched, self._past, self._sides = watched, past, sides
        self._counts = [Counter(side) for side in sides]
        self._held = [set(version) for version in past]
        self._arrival: dict[str, int] = {}
        for at, version in enumerate(past):
            for line in version:
                self._arrival.setdefault(line, at)
        self._received = [self._words_received(count) for count in self._counts]
        self._at = at = self._before_missed_changes(self._nearest(sides), sides)
        self.base = past[at] if at >= 0 else None
        self._in_base = Counter(self.base or ())
        self._later = [set(version) for version in past[at + 1 :] if version not in sides]
        self._deliberate_removals = {side: self._removed_alone(sides[side]) for side in watched}
        self._aligned: dict[int, list[Lines]] = {}

    def _nearest(self, sides: list[Lines]) -> int:
        """Return the index of the note's past version that is closest to all the conflicting
        versions (sides), or -1 if there is none.

        A tie goes to the oldest, so that a doubtful line counts as added and not as deleted.
        """
        distances = []
        for at, version in enumerate(self._past):
            own = Counter(version)
            # Do not use one of the conflicting versions as the merge base unless every other
            # version contains all its lines. Otherwise the lines that it added would look as if the
            # other versions had deleted them.
            if version not in sides or all(own <= count for count in self._counts):
                apart = sum((own - c).total() + (c - own).total() for c in self._counts)
                distances.append((apart, at))
        return min(distances, default=(0, -1))[1]

    def _before_missed_changes(self, nearest: int, sides: list[Lines]) -> int:
        """Return the history index of the merge base: `nearest`, or an earlier index if one of the
        conflicting versions (sides) must have branched off before `nearest`.

        A side branched off before a past save if it still has a line which that save removed, and
        has none of the text that was added by that save or later ones.
        """
        found = nearest
        for count, received in zip(self._counts, self._received, strict=True):
            got = max((at for at in received if at <= nearest), default=0)
            for at in range(got, found):
                went = self._held[at] - self._held[at + 1] - self._held[nearest]
                if self._past[at] not in sides and any(count[x] and x.strip() for x in went):
                    found = at
                    break
        return found

    def _removed_alone(self, side: Lines) -> set[str]:
        """Return the lines that a person seems to have deleted on purpose, in the saves between the
        merge base and this conflicting version (side) of the note.

        A save counts if it changes only one run of lines, which is at most half of the note. When a
        sync tool instead replaces the file with another device's version, the file usually changes
        in several places, or in its last lines.
        """
        last = self._past.index(side, self._at) if side in self._past[self._at :] else 0
        removed: set[str] = set()
        for old, new in pairwise(self._past[self._at : last + 1]):
            head = _common_prefix_length(old, new)
            tail = _common_prefix_length(old[head:][::-1], new[head:][::-1])
            went, came = old[head : len(old) - tail], new[head : len(new) - tail]
            # a line that was added back no longer counts as removed
            removed.difference_update(came)
            if 2 * len(went) > len(old):
                continue  # most of the note is gone: it was restarted, or only partly synced
            if not came or (tail and all(map(is_blank, set(went) & set(came)))):
                removed.update(went)
        return removed

    def _words_received(self, side: Counter[str]) -> dict[int, int]:
        """For each past version of the note, count the words that first appeared in it and that
        this conflicting version (side) contains.

        The result maps a history index to that count. A high count is evidence that the side
        descends from that past version.
        """
        found = {}
        for at in range(1, len(self._past)):
            came = self._held[at] - self._held[at - 1]
            lines = [line for line in came if self._arrival[line] == at and side[line]]
            around = self._held[at - 1], self._held[at].difference(lines)
            # Shared lines normally show that the conflicting version descends from this past
            # version. But if the two have almost nothing else in common, the lines were probably
            # copied the other way by an earlier merge, so they are not counted.
            if lines and not any(_is_rewritten(side, one) for one in around):
                went = self._held[at - 1] - self._held[at]
                found[at] = (words_of(lines) - words_of(went)).total()
        return found

    def had(self, side: int, line: str) -> bool:
        """Return whether a conflicting version (side) is known to have once contained this line of
        the merge base.
        """
        if is_blank(line) or self._counts[side][line] >= self._in_base[line]:
            return True
        proofs = (
            words
            for at, words in self._received[side].items()
            if line in self._held[at] and self._past[at - 1].count(line) >= self._in_base[line]
        )
        return sum(proofs) >= _FEWEST_WORDS

    def is_rewritten(self, side: int) -> bool:
        """Return whether a conflicting version (side) may have been written from scratch, rather
        than edited from the merge base.
        """
        return _is_rewritten(self._counts[side], self.base or [])

    def removed_on_purpose(self, side: int, line: str) -> bool:
        return line in self._deliberate_removals.get(side, ())

    def may_be_older(self, side: int) -> bool:
        """Return whether a conflicting version (side) may have diverged before this device first
        saw the note.
        """
        proofs = (words for at, words in self._received[side].items() if at <= self._at)
        return sum(proofs) < _FEWEST_WORDS

    def before(self, line: str) -> Lines | None:
        """Return the text that a line of the note had before the save which introduced `line`.

        The list is empty if the line was added, not edited. Return None if the line is already in
        the oldest version in the history, so that its earlier text is unknown.
        """
        if not (at := self._arrival[line]):
            return None
        previous = self._past[at - 1]
        if previous in self._sides or _is_rewritten(Counter(self._past[at]), previous):
            # an unrelated or conflicting version replaced the note, so the line is not an edit
            return []
        if at not in self._aligned:
            self._aligned[at] = align(self._past[at], previous)
        return self._aligned[at][2 * self._past[at].index(line) + 1]

    def may_be_undone(self, old: Lines, new: Lines) -> bool:
        """Return whether the note's history, after the merge base, already contains the change from
        `old` to `new`.

        If so, the other conflicting versions may have received the change and deliberately undone
        it.
        """
        came, went = (
            {line for line in a if line not in b and not is_blank(line)}
            for a, b in ((new, old), (old, new))
        )
        return any(came & version or went - version for version in self._later)

    def is_elsewhere(self, side: int, line: str) -> bool:
        """Return whether a line that one conflicting version (side) seems to add may not be new: it
        may have been moved or restored, or be in another side too.
        """
        others = (count for at, count in enumerate(self._counts) if at != side)
        is_old = self._arrival.get(line, len(self._past)) <= self._at
        return not is_blank(line) and (is_old or any(count[line] for count in others))


def _is_rewritten(side: Counter[str], version: Iterable[str]) -> bool:
    """Return whether a conflicting version (side) shares at most one line, such as a heading, with
    a past version of several lines.
    """
    lines = {line for line in version if not is_blank(line)}
    shared = sum(1 for line in lines if side[line])
    return shared <= 1 and len(lines) - shared >= _FEWEST_REPLACED


def _common_prefix_length(a: Lines, b: Lines) -> int:
    unequal = (at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(unequal, min(len(a), len(b)))
