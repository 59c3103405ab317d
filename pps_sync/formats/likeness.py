"""Whether two texts are versions of one note, judged by content alone."""

import re

from pps_sync.formats.front_matter import split_front_matter

_LEAST_SHARED = 3  # runs of three words
_WORD = re.compile(r"[\u3040-\u9fff\u0e00-\u0e7f]|\w+")


def are_versions(one: str, other: str) -> bool:
    """True for an equal `id` in the header, or when most of the shorter text is in the longer."""
    if one == other:
        return bool(one.strip())
    first, second = split_front_matter(one), split_front_matter(other)
    if first.meta.get("id") and second.meta.get("id"):
        return bool(first.meta["id"] == second.meta["id"])
    shorter, longer = sorted((_runs(first.body), _runs(second.body)), key=len)
    shared = len(shorter & longer)
    return shared >= _LEAST_SHARED and 5 * shared >= 2 * len(shorter) and 5 * shared >= len(longer)


def _runs(body: str) -> set[tuple[str, ...]]:
    # Notes made from one template share their header and headings, so neither is evidence.
    prose = (line for line in body[:500_000].lower().split("\n") if not line.startswith("#"))
    words = _WORD.findall("\n".join(prose))
    return set(zip(words, words[1:], words[2:], strict=False))
