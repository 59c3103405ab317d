"""Two verdicts that are read from the bytes on disk, without asking the product."""

import re
import sqlite3
import zlib
from contextlib import closing

_MARK = re.compile(rb"kept\d{4}z")


def marks_in(*contents):
    return {mark.decode() for data in contents for mark in _MARK.findall(data)}


class Ledger:
    """What was written and what may be gone. Each line carries a mark that no other has."""

    def __init__(self):
        self.lines = {}  # mark -> who was told that it is saved
        self.dropped = set()  # marks that a person chose to drop, or a sync tool threw away
        self.secrets = {}  # an event's id -> the word that it holds, as only its echoes do
        self.purged = set()  # ids

    def lost_lines(self, folder):
        notes = (path for path in _files(folder) if ".md" in path.name)
        held = marks_in(*(path.read_bytes() for path in notes))
        for mark in sorted(self.lines.keys() - self.dropped - held):
            yield f"line gone: {mark} ({self.lines[mark]})"

    def leaks(self, *roots):
        still_said = {word for id, word in self.secrets.items() if id not in self.purged}
        words = {word.encode() for word in self.secrets.values() if word not in still_said}
        for root in roots if words else ():
            for path in _files(root):
                data = (path.read_bytes() + _unpacked_history(path)).lower()
                for word in sorted(word for word in words if word in data):
                    yield f"purged text left: {word.decode()} in {path.relative_to(root.parent)}"


def _files(root):
    return sorted(path for path in root.rglob("*") if path.is_file())


def _unpacked_history(path):
    if path.name != "history.sqlite":
        return b""
    with closing(sqlite3.connect(path)) as db:
        rows = db.execute("SELECT packed FROM contents").fetchall()
    return b"\n".join(zlib.decompress(packed) for (packed,) in rows)
