"""Two verdicts that are read from the bytes on disk, without asking the product."""

import re
import sqlite3
import zlib
from contextlib import closing

_MARK = re.compile(rb"kept\d{4}z")
_SECRET = re.compile(rb"vault\d{4}q")
_SAID = re.compile(rb'"kind":"(?:message|action|remembered)".*\}')
_MACHINE_WRITTEN = re.compile(r"/(?:crystals|summaries)/")


def secrets_in(folder):
    """The secret words of what was said, done or remembered in a folder, but no quotation."""
    lessons = [path.read_bytes() for path in folder.glob("memory/lessons/the-gate*")]
    logs = [path.read_bytes() for path in folder.glob("memory/log/[0-9]*")]
    said = [line for log in logs for line in _SAID.findall(log)]
    return set(_SECRET.findall(b"\n".join(lessons + said)))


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

    def leaks(self, *roots, had=(), reported=()):
        """Find purged words in any file, with one exception.

        A past version of a note that status has `reported` may keep a word which the device never
        `had`.
        """
        still_said = {word for id, word in self.secrets.items() if id not in self.purged}
        words = {word.encode() for word in self.secrets.values() if word not in still_said}
        for root in roots if words else ():
            for path in _files(root):
                for word in sorted(_words_in(path, words, had, reported)):
                    yield f"purged text left: {word.decode()} in {path.relative_to(root.parent)}"


def _files(root):
    return sorted(path for path in root.rglob("*") if path.is_file())


def _words_in(file, words, had, reported):
    data = file.read_bytes().lower()
    found = {word for word in words if word in data}
    for path, is_past, content in _history_in(file):
        is_excused = is_past and path in reported and not _is_machine_written(path, content)
        found |= {w for w in words if w in content.lower() and (w in had or not is_excused)}
    return found


def _is_machine_written(path, content):
    """A learned lesson is a person's note once it has a person's line, which carries a mark."""
    is_as_learned = b"writer: scripted" in content and not marks_in(content)
    return is_as_learned or bool(_MACHINE_WRITTEN.search(path))


def _history_in(file):
    """Each content with its path, if a version still has it, and whether that has been replaced."""
    if file.name != "history.sqlite":
        return []
    sql = "SELECT path, replaced NOT NULL, packed FROM contents LEFT JOIN versions USING (digest)"
    with closing(sqlite3.connect(file)) as db:
        return [(path, is_past, zlib.decompress(data)) for path, is_past, data in db.execute(sql)]
