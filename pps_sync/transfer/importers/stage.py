"""Decides which of an import's items are not yet in the folder, and keeps them in a temporary
database until the whole source has been read. A damaged source then leaves the folder unchanged.
"""

import os
import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import msgspec

from pps_sync.errors import InvalidInput, PpsError
from pps_sync.folder.layout import classify
from pps_sync.formats.events import encode_event
from pps_sync.formats.facts import fact_record_id
from pps_sync.formats.json_lines import scrubbed
from pps_sync.formats.text import scrub
from pps_sync.formats.times import local_day
from pps_sync.store.facts_file import merge_into_own_file
from pps_sync.store.store import Store
from pps_sync.transfer.importers.entries import REPEATED, Entry, File, Found, Skip
from pps_sync.transfer.importers.masking import masked
from pps_sync.transfer.importers.report import Tally

ALREADY_THERE = "already in the folder"
DIFFERS = "the folder has another version, which was kept"

_TOO_LARGE = "over the limits of a log line"
_UNWRITABLE = "its place in the folder cannot be written"
_NAME_TAKEN = "another file of the source takes the same name"
_NO_REFUSAL = (None, ALREADY_THERE)
_BATCH_ENTRIES, _BATCH_BYTES = 2_000, 4 << 20
_LONGEST_NAME = 255
# Rows are only ever appended to `parts`, which keeps a large import quick.
_TABLES = """
    PRAGMA journal_mode = OFF; PRAGMA cache_size = -32000;
    CREATE TABLE parts (type TEXT, place TEXT, t INTEGER, data BLOB);
    CREATE INDEX in_order ON parts (type, t);
    CREATE TABLE seen (key TEXT PRIMARY KEY, part INTEGER) WITHOUT ROWID;
"""


class _Part(NamedTuple):
    key: str
    type: str  # file, fact or event
    place: str  # a file's path, or a record's namespace
    t: int
    data: bytes


class Stage:
    def __init__(self, store: Store) -> None:
        self._store = store
        # An empty name gives a temporary file that disappears even if the process is killed.
        self._db = sqlite3.connect("")
        self._db.executescript(_TABLES)
        self.tally = Tally()

    def close(self) -> None:
        self._db.close()

    def fill(self, found: Found) -> None:
        batch: list[tuple[Entry, list[_Part]]] = []
        size = 0
        for entry in found:
            if isinstance(entry, Skip):
                self.tally.skip(*entry)
                continue
            entry = masked(entry, self._store)
            try:
                parts = list(_parts_of(entry))
            except InvalidInput:
                self._count(entry, _TOO_LARGE)
                continue
            batch.append((entry, parts))
            size += sum(len(part.data) for part in parts)
            if len(batch) >= _BATCH_ENTRIES or size >= _BATCH_BYTES:
                self._admit(batch)
                batch, size = [], 0
        self._admit(batch)

    def _admit(self, batch: list[tuple[Entry, list[_Part]]]) -> None:
        ids = [part.key for _, parts in batch for part in parts if part.type != "file"]
        aliases = (id for entry, _ in batch for id in entry.aliases)
        held = self._store.events.ever_held({*ids, *aliases})
        removed = self._store.events.removed({id for entry, _ in batch for id in entry.elsewhere})
        for entry, parts in batch:
            files = {file.path: self._obstacle(file) for file in entry.files}
            if refusal := next((why for why in files.values() if why not in _NO_REFUSAL), None):
                self._count(entry, refusal)
                continue
            self.tally.namespaces.update(filter(None, map(_namespace_of, parts)))
            if not (held.isdisjoint(entry.aliases) and removed.isdisjoint(entry.elsewhere)):
                self._count(entry, ALREADY_THERE)
                continue
            if self._is_staged(entry.aliases):
                self._count(entry, REPEATED)
                continue
            new = [
                part
                for part in parts
                if not (files[part.place] if part.type == "file" else part.key in held)
            ]
            kept = [part for part in new if self._keep(part)]
            self._count(entry, None if kept else REPEATED if new else ALREADY_THERE)

    def _is_staged(self, ids: Sequence[str]) -> bool:
        among = f"SELECT 1 FROM seen WHERE key IN ({', '.join('?' * len(ids))})"
        return bool(ids and self._db.execute(among, ids).fetchone())

    def _obstacle(self, file: File) -> str | None:
        staged = "SELECT data FROM seen JOIN parts ON parts.rowid = part WHERE key = ?"
        if rival := self._db.execute(staged, [_file_key(file.path)]).fetchone():
            return None if rival[0] == file.data else _NAME_TAKEN
        folder = self._store.folder
        try:
            if max(len(name.encode()) for name in file.path.split("/")) > _LONGEST_NAME:
                return _UNWRITABLE
            there = folder.read(file.path)
            if not next(filter(os.path.lexists, folder.locate(file.path).parents)).is_dir():
                return _UNWRITABLE
        except (PpsError, UnicodeEncodeError):
            return _UNWRITABLE
        return None if there is None else ALREADY_THERE if there == file.data else DIFFERS

    def _keep(self, part: _Part) -> bool:
        claim = "INSERT OR IGNORE INTO seen SELECT ?, coalesce(max(rowid), 0) + 1 FROM parts"
        if is_first := bool(self._db.execute(claim, [part.key]).rowcount):
            self._db.execute("INSERT INTO parts VALUES (?, ?, ?, ?)", part[1:])
        return is_first

    def _count(self, entry: Entry, reason: str | None) -> None:
        where = "" if reason in (ALREADY_THERE, REPEATED) else entry.where
        for kind, rows in ({entry.kind: 1} if entry.rows is None else entry.rows).items():
            if reason is None:
                self.tally.write(kind, rows)
            else:
                self.tally.skip(kind, reason, where, rows)

    def write(self) -> Iterator[tuple[int, int]]:
        """Write what is staged to the folder, yielding (done, total) as progress.

        Files are written before the events that refer to them.
        """
        done, (total,) = 0, self._db.execute("SELECT count(*) FROM parts").fetchone()
        for path, _, data in self._staged("file"):
            self._store.files.write(path, data, expected=None)
            yield (done := done + 1), total
        for day, rows in groupby(self._staged("fact"), key=lambda row: local_day(row[1])):
            for ns, own in groupby(sorted(rows), key=lambda row: row[0]):
                facts = [msgspec.json.decode(data) for _, _, data in own]
                merge_into_own_file(self._store, ns, day, facts)
                yield (done := done + len(facts)), total
        for events in self._event_batches():
            # The log writer normally marks a write like this with random trailing whitespace (a
            # seal) that identifies the machine. Turn that off, so that importing a source always
            # gives the same bytes.
            self._store.events.append(events, verbatim=True, seal=False)
            yield (done := done + len(events)), total

    def _event_batches(self) -> Iterator[list[dict[str, Any]]]:
        """Yield the events in batches, in time order, so each day's log is appended to about
        once.
        """
        events, size = [], 0
        for _, _, line in self._staged("event"):
            events.append(msgspec.json.decode(line))
            if (size := size + len(line)) >= _BATCH_BYTES:
                yield events
                events, size = [], 0
        if events:
            yield events

    def _staged(self, type: str) -> Iterator[tuple[str, int, bytes]]:
        sql = "SELECT place, t, data FROM parts WHERE type = ? ORDER BY t, rowid"
        return self._db.execute(sql, [type])


def _parts_of(entry: Entry) -> Iterator[_Part]:
    for path, data in entry.files:
        yield _Part(_file_key(path), "file", path, 0, data)
    for ns, t, fact in entry.facts:
        data = msgspec.json.encode(scrubbed(fact))
        yield _Part(fact_record_id(ns, fact["id"]), "fact", ns, t, data)
    for event in entry.events:
        yield _Part(event["id"], "event", event["ns"], event["t"], encode_event(event))


def _file_key(path: str) -> str:
    """Return a key that is equal for paths which name the same file on macOS or Windows."""
    return "/" + unicodedata.normalize("NFD", scrub(path)).lower()


def _namespace_of(part: _Part) -> str | None:
    if part.type != "file":
        return part.place
    place = classify(part.place)
    return place.ns if place else None
