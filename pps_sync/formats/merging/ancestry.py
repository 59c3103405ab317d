"""What a device's history shows of where the sides of a conflict came from.

A history is no family tree. It mixes shared versions with saves that one side never got, and may
begin after the sides parted. So the nearest version is only the likeliest base, and a side is
known to have had a line only if it holds text that was written later, beside that line.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from pps_sync.formats.merging.alignment import align, words_of
from pps_sync.formats.merging.hunks import Lines, is_blank

_FEWEST_WORDS = 3  # fewer can be chance: two people tick the same box
_FEWEST_REPLACED = 3  # lines; fewer can well be edits to a short note


class Ancestry:
    """Sides go by their position. The `watched` were the note itself before any copy appeared."""

    def __init__(self, sides: list[Lines], past: Sequence[Lines], watched: Collection[int]) -> None:
        self.watched, self._past, self._sides = watched, past, sides
        self._counts = [Counter(side) for side in sides]
        self._held = [set(version) for version in past]
        self._arrival: dict[str, int] = {}
        for at, version in enumerate(past):
            for line in version:
                self._arrival.setdefault(line, at)
        self._witnessed = [self._witnesses(count) for count in self._counts]
        self._at = at = self._before_missed_changes(self._nearest(sides), sides)
        self.base = past[at] if at >= 0 else None
        self._in_base = Counter(self.base or ())
        self._later = [set(version) for version in past[at + 1 :] if version not in sides]
        self._seen_going = {side: self._removed_alone(sides[side]) for side in watched}
        self._aligned: dict[int, list[Lines]] = {}

    def _nearest(self, sides: list[Lines]) -> int:
        """Of equally near versions the oldest, which reads what is in doubt as an addition."""
        distances = []
        for at, version in enumerate(self._past):
            own = Counter(version)
            # As a base, a side counts as unedited: whatever it added would read as deleted.
            if version not in sides or all(own <= count for count in self._counts):
                apart = sum((own - c).total() + (c - own).total() for c in self._counts)
                distances.append((apart, at))
        return min(distances, default=(0, -1))[1]

    def _before_missed_changes(self, nearest: int, sides: list[Lines]) -> int:
        """A side that still has a line which went, and nothing that came since, parted earlier."""
        found = nearest
        for count, witnessed in zip(self._counts, self._witnessed, strict=True):
            got = max((at for at in witnessed if at <= nearest), default=0)
            for at in range(got, found):
                went = self._held[at] - self._held[at + 1] - self._held[nearest]
                if self._past[at] not in sides and any(count[x] and x.strip() for x in went):
                    found = at
                    break
        return found

    def _removed_alone(self, side: Lines) -> set[str]:
        """Lines that went, on the way to this side, in a save that changed only their place.

        A rival version that replaced the note would differ in more places, or in what it appends.
        """
        last = self._past.index(side, self._at) if side in self._past[self._at :] else 0
        removed: set[str] = set()
        for old, new in pairwise(self._past[self._at : last + 1]):
            head = _shared_opening(old, new)
            tail = _shared_opening(old[head:][::-1], new[head:][::-1])
            went, came = old[head : len(old) - tail], new[head : len(new) - tail]
            removed.difference_update(came)  # it is back, so that save is not why the side lacks it
            if 2 * len(went) > len(old):
                continue  # a note begun anew, or half delivered
            if not came or (tail and all(map(is_blank, set(went) & set(came)))):
                removed.update(went)
        return removed

    def _witnesses(self, side: Counter[str]) -> dict[int, int]:
        """For each version, how many of the words first written in it the side holds."""
        found = {}
        for at in range(1, len(self._past)):
            came = self._held[at] - self._held[at - 1]
            lines = [line for line in came if self._arrival[line] == at and side[line]]
            around = self._held[at - 1], self._held[at].difference(lines)
            if lines and not any(_is_anew(side, one) for one in around):  # else it was merged in
                went = self._held[at - 1] - self._held[at]
                found[at] = (words_of(lines) - words_of(went)).total()
        return found

    def had(self, side: int, line: str) -> bool:
        """Whether the side is known to have held this line of the base."""
        if is_blank(line) or self._counts[side][line] >= self._in_base[line]:
            return True
        proofs = (
            words
            for at, words in self._witnessed[side].items()
            if line in self._held[at] and self._past[at - 1].count(line) >= self._in_base[line]
        )
        return sum(proofs) >= _FEWEST_WORDS

    def is_anew(self, side: int) -> bool:
        """Whether the side may be a note begun anew, whose lines are no edits of the base's."""
        return _is_anew(self._counts[side], self.base or [])

    def saw_go(self, side: int, line: str) -> bool:
        return line in self._seen_going.get(side, ())

    def may_be_older(self, side: int) -> bool:
        """Whether the side may have parted before this device first saw the note."""
        proofs = (words for at, words in self._witnessed[side].items() if at <= self._at)
        return sum(proofs) < _FEWEST_WORDS

    def before(self, line: str) -> Lines | None:
        """What a line took the place of; None if it was there when history begins."""
        if not (at := self._arrival[line]):
            return None
        previous = self._past[at - 1]
        if previous in self._sides or _is_anew(Counter(self._past[at]), previous):
            return []  # a rival took the note's place, so it is no edit of what stood there
        if at not in self._aligned:
            self._aligned[at] = align(self._past[at], previous)
        return self._aligned[at][2 * self._past[at].index(line) + 1]

    def may_be_undone(self, old: Lines, new: Lines) -> bool:
        """Whether a later version has this change too, so others may have got and undone it."""
        came, went = (
            {line for line in a if line not in b and not is_blank(line)}
            for a, b in ((new, old), (old, new))
        )
        return any(came & version or went - version for version in self._later)

    def is_elsewhere(self, side: int, line: str) -> bool:
        """Whether a line that the side brings may be no addition: moved, back or shared."""
        others = (count for at, count in enumerate(self._counts) if at != side)
        is_old = self._arrival.get(line, len(self._past)) <= self._at
        return not is_blank(line) and (is_old or any(count[line] for count in others))


def _is_anew(side: Counter[str], version: Iterable[str]) -> bool:
    """Whether it shares at most one line, such as a heading, with a version of several."""
    lines = {line for line in version if not is_blank(line)}
    shared = sum(1 for line in lines if side[line])
    return shared <= 1 and len(lines) - shared >= _FEWEST_REPLACED


def _shared_opening(a: Lines, b: Lines) -> int:
    unequal = (at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(unequal, min(len(a), len(b)))
