"""Random blanks at the end of a log's line, which show which machine wrote the file last.

Two machines with copies of one home write under one device tag, and the file of one can replace
the other's. If it brings no new id, it looks as if a person had deleted lines. So a write that adds
no new id leaves a seal. To a JSON reader it is white space, and the event stays the same.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from pps_sync.formats.json_lines import MAX_LINE_BYTES, wide_encoding
from pps_sync.home.files import make_directory, read_names
from pps_sync.home.state import State

_SEAL = re.compile(rb"\}\t([ \t]{24})\r?$", re.MULTILINE)
_TO_BLANKS, _TO_DIGITS = bytes.maketrans(b"01", b" \t"), bytes.maketrans(b" \t", b"01")
_REMOVED = "removed "


def new_seal() -> str:
    return f"{int.from_bytes(os.urandom(3)):024b}"


def sealed(log: bytes, seal: str) -> bytes:
    """The log with `seal` after its last whole line, in the place of any that was there."""
    if wide_encoding(log):  # saved so by an editor; its bytes cannot be split into lines
        return log
    lines, blanks = log.split(b"\n"), b"\t" + seal.encode().translate(_TO_BLANKS)
    for at in reversed(range(len(lines) - 1)):
        line = lines[at].rstrip()
        if line.endswith(b"}") and len(line) + len(blanks) < MAX_LINE_BYTES:
            lines[at] = line + blanks + (b"\r" if lines[at].endswith(b"\r") else b"")
            break
    return b"\n".join(lines)


def seals_in(log: bytes) -> set[str]:
    return {blanks.translate(_TO_DIGITS).decode() for blanks in _SEAL.findall(log)}


def note_as_ours(state: State, log_name: str, signs: Iterable[str]) -> None:
    """Remember seals and ids that this home put in a log, and that its copy of it does not hold."""
    make_directory(state.written)
    with _notes(state, log_name).open("ab") as file:
        file.write("".join(f"\n{sign}" for sign in signs).encode())


def note_as_removed(state: State, log_name: str, signs: Iterable[str]) -> None:
    """Remember those that it took out. A file that has them again is a stale version."""
    note_as_ours(state, log_name, (_REMOVED + sign for sign in signs))


def not_ours(state: State, log_name: str, signs: set[str], in_copy: set[str]) -> set[str]:
    """Those of a log's seals and ids that this home did not leave there."""
    noted = read_names(_notes(state, log_name))
    return (signs - in_copy - noted) | {sign for sign in signs if _REMOVED + sign in noted}


def _notes(state: State, log_name: str) -> Path:
    return state.written / f"{log_name}.ours"
