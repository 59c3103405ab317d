"""Stores the versions of notes that this device has seen. Unlike an index, it cannot be rebuilt."""

import hashlib
import logging
import os
import sqlite3
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pps_sync.errors import PpsError
from pps_sync.formats.text import scrub
from pps_sync.home.state import OsLock

T = TypeVar("T")

# the database's schema version; a release that changes the tables must convert older databases
FORMAT = 1

_TABLES = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS contents (digest BLOB PRIMARY KEY, packed BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS versions (
    path TEXT NOT NULL,
    number INTEGER NOT NULL,
    digest BLOB NOT NULL,               -- SHA-256 of the file; `packed` is the file through zlib
    size INTEGER NOT NULL,              -- packed
    seen INTEGER NOT NULL,
    replaced INTEGER,                   -- NULL while it is the note's current version
    deleted INTEGER NOT NULL DEFAULT 0, -- 1 if it ended because the file went
    PRIMARY KEY (path, number)
);
CREATE INDEX IF NOT EXISTS versions_by_digest ON versions (digest);
CREATE INDEX IF NOT EXISTS past_versions ON versions (replaced, size) WHERE replaced IS NOT NULL;
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")
_DAY = 86_400_000
# A deletion and a creation of the same content count as a rename if they are this close in time. A
# sync tool may deliver the two separately.
_RENAMING_MS = 60_000

log = logging.getLogger("pps_sync")


class Stored(NamedTuple):
    path: str
    number: int
    seen: int
    replaced: int | None
    deleted: bool
    data: bytes


class VersionStore:
    """Keeps versions of notes in SQLite, and is safe across threads and processes.

    `days` and `megabytes` limit how many past versions are kept.
    """

    def __init__(self, path: Path, *, days: int, megabytes: int) -> None:
        self.path, self._days, self._bytes = path, days, megabytes << 20
        self._complaint = ""

    def keep(self, changes: Sequence[tuple[str, bytes | None]], now: int) -> None:
        """Record each file's current bytes, or None for a deletion. Raise PpsError on failure."""

        def add(db: sqlite3.Connection) -> None:
            db.execute("BEGIN IMMEDIATE")
            for path, data in changes:
                _add(db, scrub(path), data, now)
            self._prune(db, now)
            db.execute("COMMIT")

        self._use(add)

    def remember(self, changes: Sequence[tuple[str, bytes | None]], now: int) -> None:
        """Record versions as `keep` does, but only warn on failure.

        Use this when nothing is about to be overwritten.
        """
        try:
            self.keep(changes, now)
        except PpsError as error:
            if str(error) != self._complaint:
                log.warning("%s", error)
            self._complaint = str(error)

    def rewrite(self, changes: Mapping[tuple[str, bytes], bytes]) -> None:
        """Replace the content of past versions, keyed by (path, old bytes), and erase the old
        bytes.
        """

        def change(db: sqlite3.Connection) -> None:
            db.execute("BEGIN IMMEDIATE")
            for (path, old), new in changes.items():
                before, after = (hashlib.sha256(data).digest() for data in (old, new))
                packed = zlib.compress(new, 1)
                db.execute("INSERT OR REPLACE INTO contents VALUES (?, ?)", [after, packed])
                sql = "UPDATE versions SET digest = ?, size = ? WHERE path = ? AND digest = ?"
                sql += " AND replaced NOT NULL"
                db.execute(sql, [after, len(packed), scrub(path), before])
            _destroy_unused(db)

        if changes:
            self._use(change)

    def discard(self, versions: Sequence[Stored]) -> None:
        """Delete these versions, and erase their bytes from the database file."""

        def delete(db: sqlite3.Connection) -> None:
            db.execute("BEGIN IMMEDIATE")
            sql = "DELETE FROM versions WHERE path = ? AND number = ?"
            db.executemany(sql, [(version.path, version.number) for version in versions])
            _destroy_unused(db)

        if versions:
            self._use(delete)

    def paths(self) -> list[str]:
        sql = "SELECT DISTINCT path FROM versions ORDER BY path"
        return self._use(lambda db: [p for (p,) in db.execute(sql)]) if self.path.exists() else []

    def of(self, path: str) -> list[Stored]:
        """Return a file's versions, oldest first."""
        return self._select("path = ?", [scrub(path)])

    def renames(self) -> dict[str, str]:
        """Guess which notes were renamed, and map each old path to its new one. A note counts as
        renamed if another path gained exactly its content within a minute of its deletion.
        """
        sql = (
            "SELECT old.path, new.path FROM versions AS old JOIN versions AS new USING (digest)"
            " WHERE old.deleted AND old.replaced NOT NULL"
            " AND old.number = (SELECT max(number) FROM versions WHERE path = old.path)"
            " AND new.path != old.path AND new.seen > old.seen AND abs(new.seen - old.replaced) < ?"
            # the closest match comes last, and so wins in the dict
            " ORDER BY abs(new.seen - old.replaced) DESC, new.path DESC"
        )
        if not self.path.exists():
            return {}
        return self._use(lambda db: dict(db.execute(sql, [_RENAMING_MS])))

    def replaced_since(self, t: int) -> list[str]:
        """Return the paths that were edited or deleted at or after `t`."""
        sql = "SELECT DISTINCT path FROM versions WHERE replaced >= ? ORDER BY path"
        if not self.path.exists():
            return []
        return self._use(lambda db: [path for (path,) in db.execute(sql, [t])])

    def deleted(self) -> list[Stored]:
        """Return the last version of each deleted file."""
        newest = "SELECT max(number) FROM versions AS v WHERE v.path = versions.path"
        return self._select(f"deleted AND number = ({newest})", [])

    def deletions(self) -> str:
        """Return a string that changes whenever the history records another deleted note, so that a
        caller can tell when to read the deleted notes again.
        """
        sql = "SELECT count(*), total(seen) FROM versions WHERE replaced IS NOT NULL AND deleted"
        return str(self._use(lambda db: db.execute(sql).fetchone()) if self.path.exists() else ())

    def _select(self, where: str, parameters: Sequence[Any]) -> list[Stored]:
        def read(db: sqlite3.Connection) -> list[Stored]:
            db.execute("BEGIN")
            columns = "path, number, seen, replaced, deleted, digest"
            sql = f"SELECT {columns} FROM versions WHERE {where} ORDER BY path, number"
            found = []
            for path, number, seen, replaced, deleted, digest in db.execute(sql, parameters):
                if (data := _content(db, digest)) is None:
                    log.warning("version %s of %s is damaged in %s", number, path, self.path)
                else:
                    found.append(Stored(path, number, seen, replaced, bool(deleted), data))
            return found

        return self._use(read) if self.path.exists() else []

    def _prune(self, db: sqlite3.Connection, now: int) -> None:
        """Delete the past versions of notes that are too old, and then the oldest others until the
        size limit is met.

        A version is too old only if the clock says so and notes have also been changed on that many
        different days since it was replaced. So a clock that jumps far ahead, which adds just one
        such day, cannot empty the history.
        """
        _count_day(db, now)
        past = "FROM versions WHERE replaced IS NOT NULL"
        lately = "SELECT day FROM days ORDER BY position DESC LIMIT ?"
        aged = db.execute(
            f"SELECT rowid, digest {past} AND replaced < ? AND replaced / {_DAY} NOT IN ({lately})",
            [now - self._days * _DAY, self._days + 1],
        )
        _discard(db, aged.fetchall())
        excess = db.execute(f"SELECT total(size) {past}").fetchone()[0] - self._bytes
        if excess > 0:
            order = f"(SELECT position FROM days WHERE day = replaced / {_DAY}), replaced, rowid"
            oldest = db.execute(f"SELECT rowid, digest, size {past} ORDER BY {order}")
            for row, digest, size in oldest.fetchall():
                if excess > 0:
                    _discard(db, [(row, digest)])
                    excess -= size

    def _use(self, action: Callable[[sqlite3.Connection], T]) -> T:
        # Hold the lock, so that no process has the file open while another renames it as damaged.
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with _lock(self.path):
                try:
                    return self._connected(action)
                except sqlite3.DatabaseError as error:
                    if not getattr(error, "sqlite_errorname", _DAMAGE[0]).startswith(_DAMAGE):
                        raise
                    self._set_aside(error)
                    return self._connected(action)
        except (OSError, sqlite3.Error) as error:
            raise PpsError(
                f"cannot keep history in {self.path} ({error}); check its access and free space"
            ) from error

    def _connected(self, action: Callable[[sqlite3.Connection], T]) -> T:
        with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as db:
            db.executescript("PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY")
            found = db.execute("PRAGMA user_version").fetchone()[0]
            if found > FORMAT:
                raise PpsError(f"{self.path} has history format {found}; upgrade pps-sync")
            if found < FORMAT:
                db.executescript(_TABLES)
            return action(db)

    def _set_aside(self, error: Exception) -> None:
        aside = self.path.with_name(f"{self.path.name}.damaged-{os.urandom(4).hex()}")
        self.path.rename(aside)
        if (journal := Path(f"{self.path}-journal")).exists():
            journal.rename(f"{aside}-journal")
        log.warning("the history is damaged (%s); it is kept as %s and starts anew", error, aside)


def join_histories(earlier: Path, later: Path) -> None:
    """Merge the history at `earlier` into the one at `later`, leaving no file at `earlier`."""
    if not earlier.exists():
        return
    # The age and size limits are applied only by `keep`, which is not called here, so 0 is safe.
    old, new = (VersionStore(path, days=0, megabytes=0) for path in (earlier, later))

    def add_newer(db: sqlite3.Connection) -> None:
        db.execute("BEGIN IMMEDIATE")
        for version in newer:
            _add(db, version.path, version.data, version.seen)
            if version.deleted:
                _add(db, version.path, None, version.replaced or version.seen)
        # the days with changes will be counted again from the merged versions
        db.execute("DROP TABLE IF EXISTS days")
        db.execute("COMMIT")

    while True:
        before = _signature(later)
        newer = new._select("1", [])
        old._use(add_newer)
        with _lock(earlier), _lock(later):
            # Replace `later` with the merged history only if it has not changed since it was read.
            # If another process has added a version meanwhile, merge again.
            if _signature(later) == before:
                earlier.replace(later)
                return


def _signature(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None


def _lock(path: Path) -> AbstractContextManager[object]:
    return OsLock(path.with_name(f"{path.name}.lock"))


def _count_day(db: sqlite3.Connection, now: int) -> None:
    """Record today as the most recent day on which a note changed."""
    db.execute("CREATE TABLE IF NOT EXISTS days (position INTEGER PRIMARY KEY, day INTEGER UNIQUE)")
    # If the table of days on which notes changed is empty, fill it from the times at which the
    # stored versions were replaced.
    if db.execute("SELECT 1 FROM days").fetchone() is None:
        known = f"SELECT DISTINCT replaced / {_DAY} FROM versions WHERE replaced NOT NULL"
        db.execute(f"INSERT INTO days (day) {known} ORDER BY 1")
    db.execute(f"INSERT OR REPLACE INTO days (day) VALUES (? / {_DAY})", [now])


def _add(db: sqlite3.Connection, path: str, data: bytes | None, now: int) -> None:
    sql = (
        "SELECT number, digest, replaced FROM versions WHERE path = ? ORDER BY number DESC LIMIT 1"
    )
    number, previous, replaced = db.execute(sql, [path]).fetchone() or (0, None, now)
    digest = None if data is None else hashlib.sha256(data).digest()
    if replaced is None:
        if digest == previous:
            return
        sql = "UPDATE versions SET replaced = ?, deleted = ? WHERE path = ? AND number = ?"
        db.execute(sql, [now, data is None, path, number])
    if data is not None:
        packed = zlib.compress(data, 1)
        db.execute("INSERT OR REPLACE INTO contents VALUES (?, ?)", [digest, packed])
        sql = "INSERT INTO versions (path, number, digest, size, seen) VALUES (?, ?, ?, ?, ?)"
        db.execute(sql, [path, number + 1, digest, len(packed), now])


def _discard(db: sqlite3.Connection, rows: list[tuple[int, bytes]]) -> None:
    db.executemany("DELETE FROM versions WHERE rowid = ?", [(row,) for row, _ in rows])
    db.executemany(
        "DELETE FROM contents WHERE digest = :d"
        " AND NOT EXISTS (SELECT 1 FROM versions WHERE digest = :d)",
        [{"d": digest} for _, digest in rows],
    )


def _destroy_unused(db: sqlite3.Connection) -> None:
    """Delete contents that no version uses, commit, and vacuum so that their bytes are erased."""
    db.execute("DELETE FROM contents WHERE digest NOT IN (SELECT digest FROM versions)")
    db.execute("COMMIT")
    db.execute("VACUUM")


def _content(db: sqlite3.Connection, digest: bytes) -> bytes | None:
    found = db.execute("SELECT packed FROM contents WHERE digest = ?", [digest]).fetchone()
    try:
        return zlib.decompress(found[0]) if found else None
    except (zlib.error, TypeError):
        return None
