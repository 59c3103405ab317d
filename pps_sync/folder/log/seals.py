"""Writes and reads seals: random whitespace after a log line that shows which machine wrote it.

Two machines with copies of one home write under the same device tag, so one machine's log file can
replace the other's. If the replacement has no unfamiliar event id, it looks as if a person had
deleted lines. So every write that adds no new id adds a seal instead. A JSON reader sees only
whitespace, and the event is unchanged.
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
    """Return the log with `seal` (random whitespace that identifies a write) at the end of its last
    complete line, replacing any seal there.
    """
    # an editor saved it as UTF-16 or UTF-32, so it cannot be split at newline bytes
    if wide_encoding(log):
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
    """Record event ids and seals (whitespace signatures) that this machine wrote to a log, but that
    its local backup copy of the log lacks.
    """
    make_directory(state.written)
    with _notes(state, log_name).open("ab") as file:
        file.write("".join(f"\n{sign}" for sign in signs).encode())


def note_as_removed(state: State, log_name: str, signs: Iterable[str]) -> None:
    """Record event ids and seals (whitespace signatures) that this machine removed from a log. If
    they reappear, an old version of the log has come back.
    """
    note_as_ours(state, log_name, (_REMOVED + sign for sign in signs))


def not_ours(state: State, log_name: str, signs: set[str], in_copy: set[str]) -> set[str]:
    """Return the event ids and seals (whitespace signatures) in a log that this machine never
    wrote, or wrote and then removed.
    """
    noted = read_names(_notes(state, log_name))
    return (signs - in_copy - noted) | {sign for sign in signs if _REMOVED + sign in noted}


def _notes(state: State, log_name: str) -> Path:
    return state.written / f"{log_name}.ours"
