"""Finds the words of programmers: identifiers, versions, paths and names with symbols."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

_LONGEST = 120  # characters; anything longer is data
_MOST_PARTS = 12
_BETWEEN_DIGITS = "\u01c0"  # a letter that nobody types, so that 2.41 is not 24.1

# Each pattern starts with the rarest character that it needs, which makes the scan quick.
_JOINT = re.compile(r"[A-Z._/\\](?:(?<=[a-z0-9][A-Z])|(?<=[A-Z]{2})[a-z]{2}|(?<=\w[._/\\])\w)")
_COMPOUND = re.compile(r"[^\W_]+(?:[._/\\]+[^\W_]+)*")
_SEPARATORS = re.compile(r"[._/\\]+")
_HUMP = re.compile(
    r"(?<=[a-z0-9])(?=[A-Z][A-Za-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
    r"|(?<=^[vV])(?=\d+$)"
)
_DOT_NET = re.compile(r"\.(?:NET|(?<![\w./]\.)[Nn]et|(?<=\b(?i:asp|ado)\.)[Nn]et)\b")
_SHARP = re.compile(r"#(?<=(?<![A-Za-z0-9])[A-Za-z]#)(?![A-Za-z])")
_PLUS_PLUS = re.compile(r"\+\+(?<=(?<![A-Za-z0-9])[CcGg]\+\+)")


class Compound(NamedTuple):
    """A word made of several, such as `loadTideTable`, `src/tide.py` or `2.4.1`."""

    joined: tuple[str, ...]  # the whole, then each two neighbours, however they were joined
    inner: tuple[str, ...]  # the parts that only a capital sets apart


def spell_symbols(text: str) -> str:
    """Write C++, C#, F# and .NET in letters, which keeps them apart from C and a net."""
    if "#" in text:
        text = _SHARP.sub("sharp ", text)
    if "++" in text:
        text = _PLUS_PLUS.sub("plusplus ", text)
    return _DOT_NET.sub(" dotnet", text) if ".N" in text or ".n" in text else text


def compounds(text: str) -> list[Compound]:
    """The distinct ones, in order."""
    found: dict[str, None] = {}
    at = 0
    while joint := _JOINT.search(text, at):
        start = max(at, text.rfind(" ", at, joint.start()))
        end = text.find(" ", joint.start())
        at = len(text) if end < 0 else end
        found[text[start:at]] = None
    return [compound for stretch in found for compound in _compounds_in(stretch)]


def _compounds_in(stretch: str) -> list[Compound]:
    words = (word for word in _COMPOUND.findall(stretch) if len(word) <= _LONGEST)
    return [compound for word in words if (compound := _compound(word))]


@lru_cache(maxsize=20_000)
def _compound(word: str) -> Compound | None:
    humped = [_HUMP.split(piece) for piece in _SEPARATORS.split(word)]
    parts = [part for piece in humped for part in piece]
    if not 2 <= len(parts) <= _MOST_PARTS:
        return None
    inner = [part for piece in humped if len(piece) > 1 for part in piece]
    if parts[0] in ("v", "V") and parts[1].isdigit():  # v2.4.1 is 2.4.1
        parts, inner = parts[1:], inner[1:]
    joined = [_join(parts), *map(_join, pairwise(parts))] if len(parts) > 1 else []
    return Compound(tuple(dict.fromkeys(joined)), tuple(inner))


def _join(parts: list[str] | tuple[str, str]) -> str:
    rest = (
        _BETWEEN_DIGITS + after if before[-1].isdigit() and after[0].isdigit() else after
        for before, after in pairwise(parts)
    )
    return parts[0] + "".join(rest)
