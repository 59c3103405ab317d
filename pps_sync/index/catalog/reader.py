"""Reads the catalog: the merged records of the folder, as last committed by any process."""

import json
import re
import sqlite3
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from pps_sync.errors import IndexDamaged
from pps_sync.formats.facts import merge_facts
from pps_sync.formats.json_lines import MAX_PROBLEMS
from pps_sync.formats.records import Problem, Record
from pps_sync.home.files import sync_file
from pps_sync.index.catalog import schema, uncommitted
from pps_sync.index.catalog.merging import ECHO_MS
from pps_sync.index.catalog.rows import (
    SELECTED,
    Row,
    checksum_of,
    key_of,
    problem_checksum,
    thread_of,
    to_record,
)
from pps_sync.index.catalog.tallies import KEPT, Tally, counting
from pps_sync.index.catalog.updates import FileState, Update

_SHORT_ID = re.compile(r"[0-9a-z][0-9a-f]{5,9}")
_MORE_PROBLEMS = "more problems in this file; correct those listed to see them"
_EVERY_COPY = (
    "records LEFT JOIN (SELECT id AS file, path, original AS copy_of FROM files) USING (file)"
)
# Selects one file's rows. Rows that are not committed yet have file id 0, so they are matched by
# path.
_IN_FILE = "file IN (0, (SELECT id FROM files WHERE path = ?1)) AND path = ?1"


class Position(NamedTuple):
    """Marks a point in the catalog's sequence of changes. The keyword and vector indices each store
    the point up to which they are updated.
    """

    row: int = 0
    seq: int = 0

    def is_ahead_of(self, other: "Position") -> bool:
        return self.row > other.row or self.seq > other.seq


class Catalog:
    """Queries the catalog, mostly its view `items`, which has one row for each live record
    (duplicates merged, forgotten ones left out).

    Safe to share between threads.
    """

    def __init__(self, path: Path, *, hiding: bool = False) -> None:
        self.path, self._hiding = path, hiding
        self.hidden: frozenset[str] = frozenset()  # the paths that `items` leaves out
        self.overlay: list[Update] = []
        self._lock = threading.RLock()
        self._overlays = 0
        self._versions: dict[object, tuple[object, tuple[object, ...]]] = {}
        with self._guard():
            self._db = schema.connect(path)
            try:
                uncommitted.install(self._db, [], hiding=hiding)
            except BaseException:
                self._db.close()
                raise

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.Error, UnicodeDecodeError) as error:
                raise schema.explain(error, self.path) from error

    @contextmanager
    def consistent(self) -> Iterator[None]:
        """Make the queries inside see one state, whatever is committed meanwhile."""
        with self._guard():
            self._db.execute("SAVEPOINT consistent")
            try:
                yield
            finally:
                if self._db.in_transaction:
                    self._db.execute("RELEASE consistent")

    def query(self, sql: str, parameters: Sequence[Any] | dict[str, Any] = ()) -> list[Row]:
        with self._guard():
            return self._db.execute(sql, parameters).fetchall()

    def verify(self) -> None:
        verdict = self.query("PRAGMA main.integrity_check(1)")[0][0]
        if verdict != "ok":
            raise IndexDamaged(f"the catalog: {verdict}")
        with self.consistent():
            counted = self.query(counting("records WHERE live"))
            if set(counted) != set(self.query(KEPT)):
                raise IndexDamaged("the catalog's tallies differ from its records")

    def show_uncommitted(self, updates: list[Update]) -> None:
        """Make index updates visible to this process alone, when it cannot commit them because
        another process is indexing."""
        with self._guard():
            uncommitted.install(self._db, updates, hiding=self._hiding)
            self.overlay = updates
            self._overlays += 1

    # Records

    def select(self, where: str, parameters: Sequence[Any] = ()) -> list[Record]:
        """Return the live records that match the SQL `where`, which may include ORDER BY and
        LIMIT.
        """
        rows = self.query(f"SELECT {SELECTED} FROM items WHERE {where}", parameters)
        return [to_record(row) for row in rows]

    def numbered(self, where: str, parameters: Sequence[Any] = ()) -> dict[int, Record]:
        """Return the same records as `select`, keyed by row number."""
        rows = self.query(f"SELECT row, {SELECTED} FROM items WHERE {where}", parameters)
        return {row[0]: to_record(row[1:]) for row in rows}

    def fetch(self, rows: Iterable[int]) -> dict[int, Record]:
        return self.numbered("row IN (SELECT value FROM json_each(?))", [str(list(rows))])

    def hidden_rows(self) -> tuple[int, ...]:
        """Return the committed rows that the view `items` leaves out."""
        sql = "SELECT row FROM records WHERE file IN hidden_files"
        return tuple(row for (row,) in self.query(sql)) if self.hidden else ()

    def unindexed(self, position: Position, limit: int) -> list[int]:
        """Return the searchable rows that are missing from an index which is updated up to
        `position`.

        These are the newest `limit` rows added since then, and all rows that this process has not
        committed yet. A search scores them directly.
        """
        rows = "SELECT row FROM items WHERE vector_key IS NOT NULL AND"
        newest = self.query(f"{rows} row > ? ORDER BY row DESC LIMIT ?", [position.row, limit])
        return [row for (row,) in newest + self.query(f"{rows} row < 0")]

    def runs_around(self, turns: list[tuple[int, Record]], reach: int) -> list[list[int]]:
        """Return a list of row numbers for each (row, turn) pair, in the order of its conversation.

        The list has up to `reach` earlier turns, the turn itself, and up to `reach` later turns.
        """
        side = (
            "SELECT row FROM items WHERE thread = ? AND (t, line) {0} (?, ?)"
            " AND vector_key IS NOT NULL ORDER BY t {1}, line {1}, key {1} LIMIT ?"
        )
        before, after, runs = side.format("<", "DESC"), side.format(">", "ASC"), []
        with self.consistent():
            for row, turn in turns:
                place = [thread_of(turn), turn.t, turn.line, reach]
                earlier = self._db.execute(before, place).fetchall()
                found = [*reversed(earlier), (row,), *self._db.execute(after, place)]
                runs.append([number for (number,) in found])
        return runs

    def around(self, record: Record, count: int) -> tuple[list[Record], list[Record]]:
        """Return the passages or turns before and after a record, in its note or conversation."""
        if record.family == "passage":
            same = [r for r in self.in_file(record.path) if r.family == "passage"]
            at = next((i for i, other in enumerate(same) if other.id == record.id), 0)
            return same[max(0, at - count) : at], same[at + 1 : at + 1 + count]
        place = [thread_of(record), record.t, record.line, count]
        sql = "thread = ? AND (t, line) {0} (?, ?) ORDER BY t {1}, line {1} LIMIT ?"
        before = self.select(sql.format("<", "DESC"), place)
        return before[::-1], self.select(sql.format(">", "ASC"), place)

    def in_file(self, path: str) -> list[Record]:
        return self.select(f"{_IN_FILE} ORDER BY line, row", [path])

    def document(self, path: str) -> Record | None:
        """Return the note at a path, in whichever Unicode normal form its name is stored."""
        paths = dict.fromkeys([path, *(unicodedata.normalize(f, path) for f in ("NFC", "NFD"))])
        found = (self.select(f"{_IN_FILE} AND +family = 'document'", [path]) for path in paths)
        return next((records[0] for records in found if records), None)

    def get(self, id: str) -> Record | None:
        found = self.select("key = ? AND id = ?", [key_of(id), id])
        return found[0] if found else None

    def whole_id(self, start: str) -> str:
        """Return the full id that begins with `start`, or `start` itself if none or several do.

        Lessons and similar records are searched first, and all other records only if none of those
        matches.
        """
        is_held = "SELECT 1 FROM records WHERE key = ?1 OR target = ?1"
        if not _SHORT_ID.fullmatch(start) or self.query(is_held, [key_of(start)]):
            return start
        lessons = "kind IN ('lesson', 'remembered', 'decision', 'insight', 'outcome')"
        for among in (lessons, "1"):  # the second query scans every row
            sql = f"SELECT DISTINCT id FROM records WHERE {among} AND id GLOB ? LIMIT 2"
            if found := self.query(sql, [f"{start}*"]):
                return str(found[0][0]) if len(found) == 1 else start
        return start

    def copies(self, id: str) -> list[Record]:
        """Return every committed occurrence of an id, including duplicates and forgotten
        records."""
        return self.occurrences("key = ? AND id = ? ORDER BY path, line", [key_of(id), id])

    def occurrences(self, where: str, parameters: Sequence[Any] = ()) -> list[Record]:
        """Return the committed records that match the SQL `where`, whether live or not."""
        rows = self.query(f"SELECT {SELECTED} FROM {_EVERY_COPY} WHERE {where}", parameters)
        return [to_record(row) for row in rows]

    def echoes(self, record: Record) -> list[Record]:
        """Return the duplicates of a record that were written without an id, and so got another id.

        They have its kind, text and time. For example, a line spoken in a meeting is written both
        as an event and in the meeting's transcript.
        """
        slack = ECHO_MS if record.kind == "meeting" else 0
        t = record.t or 0
        found = self.occurrences(
            "anonymous AND t BETWEEN ? AND ? AND kind = ? AND text = ? AND id != ?",
            [t - slack, t + slack, record.kind, record.text, record.id],
        )
        return list({echo.id: echo for echo in found}.values())

    def merged_fact(self, fact: Record) -> Record:
        """Return a fact with the times and count of all its copies, from any device's file, merged
        in.
        """
        fields = merge_facts([fact.fields, *(copy.fields for copy in self.copies(fact.id))])
        return replace(fact, fields=fields)

    # Files

    def files(self, under: Iterable[str] | None = None) -> dict[str, FileState]:
        """Return the last known state of every file, or of the given paths and all below them."""
        sql = f"SELECT {', '.join(FileState._fields)} FROM files"
        if under is None:
            rows = self.query(sql)
        else:
            sql += " WHERE path = ?1 OR (path > ?1 || '/' AND path < ?1 || '0')"
            rows = [row for path in under for row in self.query(sql, [path])]
        return {state.path: state for state in map(FileState._make, rows)}

    def problems(self) -> list[Problem]:
        troubled = self.query("SELECT path, NULL, trouble FROM files WHERE trouble IS NOT NULL")
        problems = [Problem(*row) for row in troubled]
        listed: Counter[str] = Counter()
        for path, line, message, seal in self.query(
            "SELECT path, line, message, seal FROM problems JOIN files ON files.id = file"
            " ORDER BY problems.rowid"
        ):
            if seal != problem_checksum(line, message):
                raise IndexDamaged("a problem in the catalog fails its checksum")
            # Limit the number of parse errors (problems) listed for each file here, and not when
            # parsing. Each device parses a growing log in different increments, yet all must list
            # the same errors.
            listed[path] += line is not None
            if line is None or listed[path] <= MAX_PROBLEMS:
                problems.append(Problem(path, line, message))
            elif listed[path] == MAX_PROBLEMS + 1:
                problems.append(Problem(path, None, _MORE_PROBLEMS))
        return sorted(problems, key=lambda p: (p.path, p.line or 0, p.message))

    def meta(self, name: str) -> Any:
        rows = self.query("SELECT value FROM meta WHERE name = ?", [name])
        return rows[0][0] if rows else None

    def tallies(self) -> dict[str, Tally]:
        """Return the count and checksum sum of the records in `items`, by family (broad type of
        record)."""
        parts = [(1, KEPT)]
        if self.overlay:
            parts = [(1, counting("items"))]
        elif self.hidden:
            parts.append((-1, counting("records WHERE live AND file IN hidden_files")))
        found: dict[str, Tally] = {}
        with self.consistent():
            for sign, sql in parts:
                for family, count, high, low in self.query(sql):
                    records, checksums = found.get(family, Tally())
                    checksums += sign * ((high << 32) + low)
                    found[family] = Tally(records + sign * count, checksums)
        return found

    def digest(self) -> str:
        """Return a hash of the merged content, which does not depend on how logs are split up."""
        with self.consistent():
            whole = [tally for family, tally in self.tallies().items() if family != "passage"]
            count, total = sum(t.records for t in whole), sum(t.checksums for t in whole)
            repeated = "key IN (SELECT key FROM records WHERE kind = 'fact' AND NOT live)"
            for fact in self.select(f"{repeated} AND family = 'fact'"):
                total += checksum_of(self.merged_fact(fact)) - checksum_of(fact)
        return f"{key_of(f'{count}:{total}'):016x}"

    # Keeping other indices and caches up to date

    def position(self) -> Position:
        reached: dict[str, int] = dict(self.query("SELECT name, seq FROM sqlite_sequence"))
        return Position(reached.get("records", 0), reached.get("changes", 0))

    def make_durable(self) -> None:
        """Flush the commits so far to the disk, which SQLite does only at a checkpoint."""
        with suppress(FileNotFoundError), open(f"{self.path}-wal", "r+b") as journal:
            sync_file(journal.fileno())

    def version(self) -> tuple[object, ...]:
        """Return a cache key that changes whenever the view `items` may have changed."""
        return (self.path, self.query("PRAGMA data_version")[0][0], self._overlays)

    def version_of(self, where: str, parameters: Sequence[Any] = ()) -> tuple[object, ...]:
        """Return a cache key that changes when the records matching the SQL `where` change.

        The first call after each commit to the catalog scans those records.
        """
        key, version = (where, *parameters), self.version()
        if self._versions.get(key, (None,))[0] != version:
            sql = f"SELECT count(*), sum(row), sum(checksum >> 32) FROM items WHERE {where}"
            self._versions[key] = version, (self.path, *self.query(sql, parameters)[0])
        return self._versions[key][1]

    def version_of_kinds(self, kinds: Iterable[str]) -> tuple[object, ...]:
        """Return a cache key that changes when any record is changed or removed, or when one is
        added that has one of these kinds or is already forgotten. It reads only SQLite's indices.
        """
        (added,) = self.query(
            "SELECT (SELECT max(row) FROM records WHERE kind IN (SELECT value FROM json_each(?))),"
            " (SELECT max(row) FROM records WHERE key IN"
            " (SELECT target FROM records WHERE target NOT NULL)),"
            " (SELECT group_concat(id || original) FROM files WHERE original NOT NULL)",
            [json.dumps(list(kinds))],
        )
        return (self.version() if self.overlay else None, self.position().seq, *added)

    def changed_since(self, position: Position) -> list[int] | None:
        """Return the rows that existed at `position` and have been changed or deleted since.

        Return None if the catalog's change log does not reach back that far, or if `position` is
        ahead of the catalog. The caller must then rebuild its index.
        """
        now = self.position()
        if position.is_ahead_of(now):
            return None
        rows = self.query("SELECT row FROM changes WHERE seq > ?", [position.seq])
        if len(rows) != now.seq - position.seq:
            return None
        return sorted({row for (row,) in rows if row <= position.row})
