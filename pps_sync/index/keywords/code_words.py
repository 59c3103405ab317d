"""Splits code-like words for search: identifiers, versions, paths and names with symbols."""

import re
from functools import lru_cache
from itertools import pairwise
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple

from pps_sync.formats.lazy_pattern import LazyPattern

_LONGEST = 120  # a longer word, in characters, is taken for data and is not split
_MOST_PARTS = 12
# Joins two numbers, so that 2.41 differs from 24.1. It is a letter that nobody types.
_BETWEEN_DIGITS = "\u01c0"

# A text's shape has "a" for a small letter or digit, "A" for a capital and "." for a separator.
# Searching the shape for word boundaries is several times faster than searching the text.
_CLASSES = {b"a": ascii_lowercase + digits, b"A": ascii_uppercase, b".": "._/\\"}
_SHAPE = b"".join(
    next((shape for shape, members in _CLASSES.items() if chr(byte) in members), b" ")
    for byte in range(256)
)
_JOINTS = LazyPattern(rb"\.[aA]"), re.compile(rb"A(?:(?<=aA)|Aaa)")
_PIECE = LazyPattern(r"[A-Za-z0-9]+")
_HUMP = LazyPattern(r"(?<=[a-z])(?=[A-Z])|(?<=\d)(?=[A-Z][A-Za-z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_V_OF_VERSION = LazyPattern(r"[vV](?=\d+\.\d)")
# The patterns for names with symbols, such as .NET. Each begins with its literal symbol, which
# makes the regex search fast.
_DOT_NET = LazyPattern(r"\.(?:NET|[Nn]et(?:(?<![\w./]....)|(?<=\b(?i:asp|ado)....)))\b")
_SHARP = LazyPattern(r"#(?<=(?<![A-Za-z0-9])[A-Za-z]#)(?![A-Za-z])")
_PLUS_PLUS = LazyPattern(r"\+\+(?<=(?<![A-Za-z0-9])[CcGg]\+\+)")


class Compound(NamedTuple):
    """Holds the search forms of a word like `loadTideTable`, `src/tide.py` or `2.4.1`."""

    joined: tuple[str, ...]  # the whole word and each adjacent pair of parts, without separators
    inner: tuple[str, ...]  # the parts that are separated only by a capital


def spell_symbols(text: str) -> str:
    """Write C++, C#, F# and .NET in letters, which keeps them apart from C and a net."""
    if "#" in text:
        text = _SHARP.sub("sharp ", text)
    if "+" in text:
        text = _PLUS_PLUS.sub("plusplus ", text)
    return _DOT_NET.sub(" dotnet", text)


def compounds(text: str) -> list[Compound]:
    """Return the distinct compound words in a text."""
    shape = text.encode("ascii", "replace").translate(_SHAPE) + b" "
    words: dict[str, None] = {}
    for joints in _JOINTS:
        end = 0
        while joint := joints.search(shape, end):
            start, end = shape.rfind(b" ", 0, joint.start()) + 1, shape.find(b" ", joint.end())
            if end - start <= _LONGEST:
                words[text[start:end]] = None
    return list(filter(None, map(_parted, words))) if words else []


@lru_cache(maxsize=20_000)
def _parted(word: str) -> Compound | None:
    parts: list[str] = []
    inner: list[str] = []
    for piece in _PIECE.findall(word, bool(_V_OF_VERSION.match(word))):
        humps = [piece] if piece.islower() or piece.isdigit() else _HUMP.split(piece)
        parts += humps
        inner += humps if len(humps) > 1 else ()
    if not 2 <= len(parts) <= _MOST_PARTS:
        return None
    if _V_OF_VERSION.match(word):  # v2.4 is also found by its 2
        inner.append(parts[0])
    pairs = [
        f"{a}{_BETWEEN_DIGITS}{b}" if a[-1].isdigit() and b[0].isdigit() else a + b
        for a, b in pairwise(parts)
    ]
    if len(pairs) == 1:
        return Compound((pairs[0],), tuple(inner))
    rest = [pair[len(first) :] for pair, first in zip(pairs, parts, strict=False)]
    return Compound((parts[0] + "".join(rest), *pairs), tuple(inner))
