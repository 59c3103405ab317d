"""What the doctor reports."""

from typing import Literal

import msgspec

Area = Literal["folder", "log", "indices", "locks", "clock", "names", "conflicts"]
Severity = Literal["error", "warning", "note"]

FIX = "run `pps doctor --fix`"


class Finding(msgspec.Struct, frozen=True):
    """An error means that the folder cannot be used as it is."""

    area: Area
    severity: Severity
    path: str | None  # relative to the folder
    message: str
    remedy: str
    fixable: bool = False  # by `doctor(fix=True)`
    fixed: bool = False


def from_message(area: Area, severity: Severity, path: str | None, message: str) -> Finding:
    """A finding from an error's or a problem's message, which ends in "; " and the remedy."""
    trouble, _, remedy = message.rpartition("; ")
    if not trouble:
        trouble, remedy = message, "correct it, then run `pps doctor` again"
    return Finding(area, severity, path, trouble, remedy)
