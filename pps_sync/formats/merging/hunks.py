"""Defines the pieces (hunks) that a merge result consists of, and helpers to combine them."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

Lines = list[str]

# An "unsure" hunk of a merge is merged, but a person should be warned. An "open" hunk is a conflict
# that a person must decide.
State = Literal["same", "merged", "unsure", "open"]


class Piece(NamedTuple):
    state: State
    options: list[Lines]  # the lines that each conflicting version has here
    result: Lines  # for an unresolved conflict, the lines of all versions


def together(options: Iterable[Lines]) -> Lines:
    """Combine the lines that several versions of a note have at one place, in the order given, with
    shared lines appearing once.
    """
    merged: Lines = []
    for lines in options:
        steps = SequenceMatcher(is_blank, merged, lines).get_opcodes()
        merged = [
            line
            for tag, start, end, first, last in steps
            for line in merged[start:end] + (lines[first:last] if tag != "equal" else [])
        ]
    return merged


def joined(pieces: Iterable[Piece]) -> list[Piece]:
    """Join adjacent merge hunks that have the same state, so that a person decides them
    together.
    """
    whole: list[Piece] = []
    for state, options, result in pieces:
        if not whole or whole[-1].state != state:
            whole.append(Piece(state, [[] for _ in options], []))
        whole[-1].result.extend(result)
        for lines, more in zip(whole[-1].options, options, strict=True):
            lines.extend(more)
    return whole


def are_equal(options: Sequence[Lines]) -> bool:
    return all(option == options[0] for option in options)


def is_blank(line: str) -> bool:
    return not line.strip()
