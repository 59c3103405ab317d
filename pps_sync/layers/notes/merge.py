"""Presents a merge as numbered hunks, and applies a person's choice for each."""

from collections.abc import Mapping
from typing import Literal

import msgspec

from pps_sync.errors import InvalidInput
from pps_sync.formats.merging.plan import Plan

# Maps a hunk's number to the number of the version to keep, or to "both".
Choices = Mapping[int, int | str]


class Hunk(msgspec.Struct, frozen=True):
    """Describes one place in a note where its conflicting versions differ, and how the merge treats
    that place.
    """

    number: int
    line: int  # where the hunk starts in the merged text
    state: Literal["merged", "unsure", "open", "chosen"]
    versions: list[list[str]]  # the lines that each version of the note has at this place
    result: list[str]  # the merged lines; for an open hunk, the lines of all versions


class Preview(msgspec.Struct, frozen=True):
    path: str
    text: str
    diff: str  # a unified diff from the note's present text to the merged text
    hunks: list[Hunk]
    reason: str | None = None  # why `resolve` would leave the conflict unresolved, if it would


def apply_choices(plan: Plan, choices: Choices, keep_both: bool) -> tuple[bytes, list[Hunk]]:
    places = [at for at, piece in enumerate(plan.pieces) if piece.state != "same"]
    picked: dict[int, int | None] = dict.fromkeys(places) if keep_both else {}
    for number, choice in choices.items():
        if not 1 <= number <= len(places):
            raise InvalidInput(
                f"there is no hunk {number}; --dry-run lists the {len(places)} hunks"
            )
        count = len(plan.pieces[places[number - 1]].options)
        if str(choice) not in ("both", *map(str, range(1, count + 1))):
            raise InvalidInput(f"hunk {number} takes both or 1 to {count}, not {choice!r}")
        picked[places[number - 1]] = None if choice == "both" else int(choice) - 1
    hunks: list[Hunk] = []
    line = 1
    for at, piece in enumerate(plan.pieces):
        result = plan.lines(at, picked[at]) if at in picked else piece.result
        if piece.state != "same":
            *versions, shown = ([t.rstrip("\r") for t in o] for o in (*piece.options, result))
            number = len(hunks) + 1
            hunks.append(
                Hunk(number, line, "chosen" if at in picked else piece.state, versions, shown)
            )
        line += len(result)
    return plan.result(picked), hunks
