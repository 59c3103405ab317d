"""Writes and reads seals: random patterns of spaces and tabs at the end of a log line, by which a
machine can tell its own writes from another machine's.

If pps-sync's local directory is cloned, two machines write log files of the same names, and sync
can replace one machine's file with the other's. The first machine normally notices because the file
has event ids that it never wrote. Without such an id, the replacement would look as if a person had
deleted lines on purpose. So every write that adds no new id adds a seal, which the other machine
will not recognise either. JSON readers ignore the whitespace.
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
    """Remember that this machine wrote these `signs` to the log file `log_name`, although its local
    backup of that file lacks them. They are then not mistaken for another machine's writes.

    A sign is an event id or a seal (random whitespace that identifies one write).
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
    """Return those of a log file's `signs` that this machine never wrote, or wrote and later
    removed. Any such sign shows that the file was replaced by another machine's version or an old
    one.

    A sign is an event id or a seal (random whitespace that identifies one write). `in_copy` holds
    the signs in this machine's local backup of the file.
    """
    noted = read_names(_notes(state, log_name))
    return (signs - in_copy - noted) | {sign for sign in signs if _REMOVED + sign in noted}


def _notes(state: State, log_name: str) -> Path:
    return state.written / f"{log_name}.ours"
