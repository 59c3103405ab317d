"""Applies a batch of updates to the catalog in one transaction. The caller holds the index lock."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

from pps_sync.formats.records import Record
from pps_sync.index.catalog import merging, project_names, schema, tallies
from pps_sync.index.catalog.rows import (
    CHECKSUM,
    KEY,
    LINE,
    SLOTS,
    STORED,
    Row,
    key_of,
    problem_checksum,
    to_row,
)
from pps_sync.index.catalog.updates import FileState, Update

# How many row changes the catalog remembers. A keyword or vector index that has fallen further
# behind than this is rebuilt.
_CHANGES_KEPT = 200_000
_COPIED_IN_MEMORY = 256 << 20  # bytes; a larger catalog is compacted through a temporary file

_SAVE_FILE = (
    f"INSERT INTO files ({', '.join(FileState._fields)})"
    f" VALUES ({', '.join('?' * len(FileState._fields))}) ON CONFLICT (path) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in FileState._fields[1:])
)
# INSERT statements for 48, 8, 2 and 1 rows. With OR FAIL, SQLite need not keep a journal to undo
# each single statement, which is quicker. Any error rolls back the whole transaction anyway.
_INSERTS = {
    size: f"INSERT OR FAIL INTO records ({STORED}) VALUES " + ", ".join([f"({SLOTS})"] * size)
    for size in (48, 8, 2, 1)
}
_EVENTS_WITH_CONTENT = (
    "SELECT id, kind, ns, t, text, fields, key FROM records"
    " WHERE row IN (SELECT value FROM json_each(?)) AND +family = 'event'"
    " AND (text != '' OR fields != '{}')"
)
_KEEP_IF_PURGED = (
    "INSERT OR IGNORE INTO departed SELECT ?, ?, ?, ?, ?, ? WHERE EXISTS"
    " (SELECT 1 FROM records WHERE target = ? AND json_extract(fields, '$.purge'))"
)


class Writer:
    """Writes to the catalog. It keeps its connection, since preparing the statements anew would
    take longer than a small transaction does.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._db: sqlite3.Connection | None = None

    @contextmanager
    def transaction(self) -> Iterator["Batch"]:
        try:
            db = self._db or self._connect()
            db.execute("BEGIN IMMEDIATE")
            batch = Batch(db)
            yield batch
            batch.finish()
            db.execute("COMMIT")
            db.execute("PRAGMA shrink_memory")
        except BaseException as error:
            self.close()  # which rolls back
            if isinstance(error, sqlite3.DatabaseError | UnicodeDecodeError):
                raise schema.explain(error, self._path) from error
            raise

    def _connect(self) -> sqlite3.Connection:
        db = self._db = schema.connect(self._path)
        db.execute("PRAGMA cache_size = -100000")
        tallies.install_triggers(db)
        return db

    def close(self) -> None:
        db, self._db = self._db, None
        if db is not None:
            db.close()


def compact(path: Path) -> bool:
    """Vacuum the catalog and empty its write-ahead log, so that no deleted text stays on disk.

    Return False if a reader kept the log from being emptied.

    SQLite zeroes deleted rows, but not the copy that it leaves behind when it moves a row.
    """
    try:
        with closing(schema.connect(path)) as db:
            place = "MEMORY" if path.stat().st_size <= _COPIED_IN_MEMORY else "FILE"
            db.executescript(f"PRAGMA temp_store = {place}; PRAGMA cache_size = -8000; VACUUM")
            return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    except sqlite3.DatabaseError as error:
        raise schema.explain(error, path) from error


class Batch:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        reached = db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'records'").fetchone()
        self._last_old_row: int = reached[0] if reached else 0
        self._unsettled: set[int] = set()
        self._changed: set[int] = set()
        self._departed: list[Row] = []
        tallies.follow_old_rows(db, self._last_old_row)

    def set_meta(self, name: str, value: str | int) -> None:
        self._db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", [name, value])

    def state_of(self, path: str) -> FileState:
        sql = f"SELECT {', '.join(FileState._fields)} FROM files WHERE path = ?"
        return FileState(*(self._db.execute(sql, [path]).fetchone() or [path]))

    def distrust_notes(self) -> None:
        """Mark every note as changed so that it is parsed again, as is needed when the embedding
        model's token limit has changed.
        """
        self._db.execute(
            "UPDATE files SET signature = NULL, digest = ''"
            " WHERE id IN (SELECT file FROM records WHERE family = 'document')"
        )

    def blank(self, ids: Collection[str]) -> None:
        """Erase the text and fields of these events and facts, even if their file cannot be
        read.
        """
        self._db.executemany("DELETE FROM departed WHERE id = ?", [(id,) for id in ids])
        found = self._db.execute(
            "SELECT row, file, line, id, family, kind, ns, t FROM records"
            " WHERE key IN (SELECT value FROM json_each(?))"
            " AND +family NOT IN ('document', 'passage') AND (text != '' OR fields != '{}')",
            [str([key_of(id) for id in ids])],
        ).fetchall()
        self._delete([row for row, *_ in found])
        self._insert(
            [
                to_row(file, "", Record(id, family, kind, ns, t, "", "", {}, line))
                for _, file, line, id, family, kind, ns, t in found
            ]
        )

    def apply(self, update: Update) -> bool:
        """Store one file's update. Return True if a record was added or removed."""
        db = self._db
        known = db.execute("SELECT id FROM files WHERE path = ?", [update.state.path]).fetchone()
        saved = db.execute(_SAVE_FILE, update.state)
        file: int = known[0] if known else saved.lastrowid or 0
        differs = False
        if (parsed := update.parsed) is not None:
            original = update.state.original or update.state.path
            new = [to_row(file, original, record) for record in parsed.records]
            if known:
                new, differs = self._remove_outdated(file, update, new)
            self._insert(new)
            differs |= bool(new)
            for p in parsed.problems:
                row = file, p.line, p.message, problem_checksum(p.line, p.message)
                db.execute("INSERT INTO problems VALUES (?, ?, ?, ?)", row)
        if update.gone:
            db.execute("DELETE FROM files WHERE id = ?", [file])
        return differs

    def _remove_outdated(self, file: int, update: Update, new: list[Row]) -> tuple[list[Row], bool]:
        """Delete the file's problems and rows that the update replaces.

        Return those of the `new` rows that are not stored yet, and whether any row was deleted.
        """
        db, from_line = self._db, update.from_line
        old: dict[int, list[Row]] = defaultdict(list)
        for checksum, *rest in db.execute(
            "SELECT checksum, row, line, anonymous FROM records"
            " WHERE file = ? AND line >= ? ORDER BY line DESC",
            [file, from_line],
        ):
            old[checksum].append(tuple(rest))
        if old:
            new = [row for row in new if not self._keep(row, old)]
            lost = [row for rows in old.values() for row, _, _ in rows]
            if lost and not update.gone:
                self._departed += db.execute(_EVENTS_WITH_CONTENT, [str(lost)])
            self._delete(lost)
        db.execute(
            "DELETE FROM problems WHERE file = ? AND coalesce(line, 1) >= ?", [file, from_line]
        )
        return new, any(old.values())

    def _insert(self, rows: list[Row]) -> None:
        """Insert rows, many to a statement: each statement opens every index, which is slow."""
        done = 0
        for size, sql in _INSERTS.items():
            while len(rows) - done >= size:
                self._db.execute(sql, list(chain.from_iterable(rows[done : done + size])))
                done += size

    def _keep(self, new: Row, old: dict[int, list[Row]]) -> bool:
        """Keep an existing row that equals `new` instead of inserting it, and return whether there
        was one. The other indices then need to process only the parts of an edited note that
        changed.
        """
        same = old.get(new[CHECKSUM])
        if not same or same[-1][2] != new[-1]:
            return False
        row, line, _ = same.pop()
        if line != new[LINE]:
            self._db.execute("UPDATE records SET line = ? WHERE row = ?", [new[LINE], row])
            self._unsettled.add(new[KEY])
        return True

    def _delete(self, rows: list[int]) -> None:
        if rows:
            self._unsettled |= merging.affected_by_deleting(self._db, rows)
            self._changed.update(rows)
            self._db.executemany("DELETE FROM records WHERE row = ?", [(row,) for row in rows])

    def finish(self) -> None:
        db = self._db
        db.executemany(_KEEP_IF_PURGED, self._departed)
        self._unsettled |= merging.affected_by_new_rows(db, self._last_old_row)
        self._changed |= merging.settle(db, self._unsettled)
        self._changed |= project_names.assign(db, self._last_old_row)
        tallies.add_new_rows(db, self._last_old_row)
        changed = [(row,) for row in sorted(self._changed) if row <= self._last_old_row]
        if changed:
            db.executemany("INSERT INTO changes (row) VALUES (?)", changed)
            db.execute("DELETE FROM changes WHERE seq <= last_insert_rowid() - ?", [_CHANGES_KEPT])
