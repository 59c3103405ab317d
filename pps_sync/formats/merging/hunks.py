"""The pieces that a merge is made of."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

Lines = list[str]

# "unsure" has a result that a person should hear of; "open" has none until a person chooses.
State = Literal["same", "merged", "unsure", "open"]


class Piece(NamedTuple):
    state: State
    options: list[Lines]  # what each side has here
    result: Lines  # if open, every side's lines


def together(options: Iterable[Lines]) -> Lines:
    """Every line of every option, in the order given, and what they share once."""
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
    """Neighbours in one state become one piece, so that a person answers once for them."""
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
