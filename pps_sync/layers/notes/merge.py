"""Merges the sides of a note's conflict. Results depend on content alone, never on order."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from pps_sync.errors import InvalidInput
from pps_sync.formats.text import decode_text, encode_like, encode_raw

Lines = list[str]

_FEWEST_SHARED_WORDS = 3  # fewer can be chance: two people tick the same box
_GIT_HUNK = re.compile(
    r"^<{7}(?: [^\n]*)?\n(.*?)(?:^\|{7}(?: [^\n]*)?\n.*?)?^={7}\n(.*?)^>{7}(?: [^\n]*)?(?:\n|\Z)",
    re.MULTILINE | re.DOTALL,
)


class Unmergeable(Exception):
    """Says why a person has to choose."""


def merge(sides: Iterable[bytes], history: Sequence[bytes], *, keep_both: bool = False) -> bytes:
    """Merge from a base in `history` (oldest first). `keep_both` keeps every line of every side."""
    distinct = sorted(set(sides))
    if len(distinct) == 1:
        return distinct[0]
    split, join = _codec(distinct)
    versions = [split(side) for side in distinct]
    if keep_both or all(version == versions[0] for version in versions):
        merged = versions[0]
        for version in versions[1:]:
            merged = _union(merged, version)
        return join(merged)
    past = [split(data) for data in history if is_text(data)]
    base = _choose_base(versions, past)
    merged = base
    for version in versions:
        merged = _merge_two(base, merged, version)
    return join(merged)


def is_text(data: bytes) -> bool:
    try:
        decode_text(data)
    except InvalidInput:
        return False
    return True


def git_sides(text: str, first_line: int) -> tuple[str, str, str]:
    """A text with git's markers as ours, as theirs, and with both."""
    *before, rest = text.split("\n", first_line - 1)
    head = "".join(f"{line}\n" for line in before)
    ours, theirs, both = (head + _GIT_HUNK.sub(kept, rest) for kept in (r"\1", r"\2", r"\1\2"))
    return ours, theirs, both


def unified_diff(old: str, new: str, old_name: str, new_name: str) -> str:
    a, b = (text.removesuffix("\n").split("\n") if text else [] for text in (old, new))
    return "\n".join(difflib.unified_diff(a, b, old_name, new_name, lineterm=""))


def _codec(sides: list[bytes]) -> tuple[Callable[[bytes], Lines], Callable[[Lines], bytes]]:
    decoded = [decode_text(side) for side in sides]
    style = max(decoded, key=lambda d: ("\n" in d.text, d.bom, d.newline != "\n", d.encoding))
    if all(d.raw == d.text.replace("\n", d.newline) for d in decoded):
        return (
            lambda data: decode_text(data).text.split("\n"),
            lambda lines: encode_like("\n".join(lines), style),
        )
    return (  # mixed line ends survive only as part of their lines
        lambda data: decode_text(data).raw.split("\n"),
        lambda lines: encode_raw("\n".join(lines), style),
    )


def _choose_base(sides: list[Lines], past: list[Lines]) -> Lines:
    """The nearest remembered version that every side can be taken to descend from."""
    counts = [Counter(side) for side in sides]
    bounds = []
    for at, version in enumerate(past):
        own = Counter(version)
        # As a base, a side counts as unedited: whatever it added would read as deleted by the rest.
        if version not in sides or all(own <= count for count in counts):
            bounds.append((sum((own - c).total() + (c - own).total() for c in counts), at))
    best: tuple[int, int] | None = None
    for least, at in sorted(bounds):
        if best is not None and (least, at) > best:
            break
        found = sum(_distance(past[at], side) for side in sides), at
        best = min(best or found, found)
    usable = {at for _, at in bounds}
    for at in range(best[1] if best else -1, -1, -1):
        if at in usable and all(_may_descend(side, past[: at + 1], counts) for side in sides):
            return past[at]
    raise Unmergeable("this device remembers no version that all sides descend from")


def _may_descend(side: Lines, past: list[Lines], counts: list[Counter[str]]) -> bool:
    """False if `side` may never have had a line that merging from `past[-1]` would remove.

    The base could be another side's own earlier save. So the side must show that it saw the
    line arrive, by holding most of the words that came with it and after it.
    """
    base, own = Counter(past[-1]), Counter(side)
    removed = {line for line in base - own if line.strip()}
    removed = {line for line in removed if any(count[line] > own[line] for count in counts)}
    for later, earlier in pairwise(reversed(past)):
        if not removed:
            break
        if arrived := removed & (Counter(later) - Counter(earlier)).keys():
            before = _words(earlier)
            new = _words(past[-1]) - before
            shared = (new & (_words(side) - before)).total()
            if shared < _FEWEST_SHARED_WORDS or shared * 2 <= new.total():
                return False
            removed -= arrived
    return True


def _words(lines: Lines) -> Counter[str]:
    return Counter(word for line in lines for word in line.split())


def _distance(a: Lines, b: Lines) -> int:
    same = sum(block.size for block in difflib.SequenceMatcher(None, a, b).get_matching_blocks())
    return len(a) + len(b) - 2 * same


def _merge_two(base: Lines, a: Lines, b: Lines) -> Lines:
    from merge3 import Merge3

    merged: Lines = []
    for group in Merge3(base, a, b).merge_groups():
        if group[0] == "conflict":
            raise Unmergeable("the edits overlap")
        merged += group[1]
    return merged


def _union(a: Lines, b: Lines) -> Lines:
    merged: Lines = []
    for tag, a_from, a_to, b_from, b_to in difflib.SequenceMatcher(None, a, b).get_opcodes():
        merged += a[a_from:a_to] + (b[b_from:b_to] if tag != "equal" else [])
    return merged
