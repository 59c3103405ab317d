"""Defines the view `items`, with a private overlay for changes that are not committed yet.

Readers never wait for the process that is indexing, yet must see their own writes. So they
read the changed files themselves, into temporary tables that only their connection sees.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing

from pps_sync.index.catalog import merging, schema
from pps_sync.index.catalog.rows import CHECKSUM, SLOTS, STORED, Row, to_row
from pps_sync.index.catalog.updates import Update

_FILES = "(SELECT id AS file, path, original AS copy_of FROM main.files)"
_RECORDS = f"main.records LEFT JOIN {_FILES} USING (file)"
_COMMITTED = f"SELECT row, {STORED}, path, copy_of FROM {_RECORDS} WHERE live"
# The committed rows together with this process's uncommitted rows. Another process may commit the
# same record at any moment, and the committed row then replaces the uncommitted row.
_WITH_UNCOMMITTED = f"""
    {_COMMITTED} AND row NOT IN outdated UNION ALL SELECT * FROM uncommitted WHERE NOT EXISTS (
        SELECT 1 FROM main.records AS later WHERE later.key = uncommitted.key AND (
            later.row > (SELECT row FROM reached) OR (later.live AND later.row NOT IN outdated)))
"""
_LISTED = "(SELECT value FROM json_each(?1))"

_ECHOES = """
    SELECT key FROM records INDEXED BY events_by_time
    WHERE family = 'event' AND t BETWEEN ?1 AND ?2 AND text = ?3
    UNION SELECT key FROM records INDEXED BY anonymous_by_time
    WHERE anonymous AND t BETWEEN ?1 AND ?2 AND text = ?3
"""


def install(db: sqlite3.Connection, updates: list[Update], *, hiding: bool = False) -> None:
    """Create the view `items`, with `updates` overlaid on the committed rows.

    With `hiding`, `items` omits the files passed to `hide`, and the view `every_item` has them all.
    """
    db.executescript(
        "DROP VIEW IF EXISTS temp.every_item;"
        "DROP VIEW IF EXISTS temp.items; DROP TABLE IF EXISTS temp.uncommitted;"
        "DROP TABLE IF EXISTS temp.outdated; DROP TABLE IF EXISTS temp.reached"
    )
    if updates:
        db.executescript(
            f"CREATE TEMP TABLE uncommitted AS {_COMMITTED} LIMIT 0;"
            "CREATE INDEX temp.uncommitted_by_key ON uncommitted (key);"
            "CREATE TEMP TABLE outdated (row INTEGER PRIMARY KEY)"
        )
        db.execute("SAVEPOINT overlay")  # one state of the catalog throughout
        try:
            db.execute("CREATE TEMP TABLE reached AS SELECT max(row) AS row FROM main.records")
            with closing(schema.scratch()) as scratch:
                _DryRun(db, scratch).run(updates)
        finally:
            if db.in_transaction:
                db.execute("RELEASE overlay")
    everything = _WITH_UNCOMMITTED if updates else _COMMITTED
    if not hiding:
        db.execute(f"CREATE TEMP VIEW items AS {everything}")
        return
    shown = "file NOT IN hidden_files"
    if updates:  # uncommitted rows have no file id yet, so match them by path
        shown += " AND path NOT IN hidden_paths"
    db.executescript(
        "CREATE TEMP TABLE IF NOT EXISTS hidden_paths (path TEXT PRIMARY KEY);"
        "CREATE TEMP TABLE IF NOT EXISTS hidden_files (file INTEGER PRIMARY KEY);"
        f"CREATE TEMP VIEW every_item AS {everything};"
        f"CREATE TEMP VIEW items AS SELECT * FROM every_item WHERE {shown}"
    )


def hide(db: sqlite3.Connection, paths: Iterable[str]) -> None:
    db.execute("DELETE FROM hidden_paths")
    db.execute("DELETE FROM hidden_files")
    db.executemany("INSERT INTO hidden_paths VALUES (?)", [(path,) for path in paths])
    db.execute("INSERT INTO hidden_files SELECT id FROM main.files WHERE path IN hidden_paths")


class _DryRun:
    """Works out the effect of committing index updates, by applying them to a copy of the rows that
    they can affect."""

    def __init__(self, db: sqlite3.Connection, scratch: sqlite3.Connection) -> None:
        self._db, self._scratch = db, scratch
        self._deleted: set[int] = set()
        self._was_live: set[int] = set()
        self._last_new = 0

    def run(self, updates: list[Update]) -> None:
        for update in updates:
            self._take(update)
        keys = self._copy_related()
        self._scratch.execute(
            f"DELETE FROM records WHERE row IN {_LISTED}", [str(list(self._deleted))]
        )
        merging.settle(self._scratch, keys)
        live = self._scratch.execute(_COMMITTED).fetchall()
        outdated = self._was_live - {row[0] for row in live}
        self._db.executemany("INSERT INTO outdated VALUES (?)", [(row,) for row in outdated])
        new = [row[2:] for row in live if row[0] not in self._was_live]
        # Row numbers are negative, so that none clashes with a committed row.
        self._db.executemany(
            f"INSERT INTO uncommitted VALUES (?, {SLOTS}, ?, ?)",
            [(-number, 0, *row) for number, row in enumerate(new, 1)],
        )

    def _take(self, update: Update) -> None:
        if update.parsed is None:
            return
        path = update.state.path
        old: dict[int, list[int]] = defaultdict(list)
        for checksum, row in self._db.execute(
            "SELECT checksum, row FROM records"
            " WHERE file = (SELECT id FROM files WHERE path = ?) AND line >= ?",
            [path, update.from_line],
        ):
            old[checksum].append(row)
        file = self._file(path, update.state.original)
        for record in update.parsed.records:
            new = to_row(file, update.state.original or path, record)
            if old[new[CHECKSUM]]:
                old[new[CHECKSUM]].pop()  # reuse the committed row and its vector
            else:
                self._last_new -= 1
                self._insert(self._last_new, new)
        deleted = [row for rows in old.values() for row in rows]
        self._deleted.update(deleted)
        self._copy(f"row IN {_LISTED}", deleted)

    def _copy_related(self) -> set[int]:
        """Copy into the dry run the catalog rows that its rows depend on: duplicates, `forget` and
        `restore` events, and their targets. Repeat until none is missing.
        """
        keys: set[int] = set()
        visited: set[int] = set()
        sql = "SELECT row, key, target, family, kind, t, text FROM records"
        while unvisited := [row for row in self._scratch.execute(sql) if row[0] not in visited]:
            related = set()
            for row, key, target, family, kind, t, text in unvisited:
                visited.add(row)
                related |= {key, target or key}
                if family in ("event", "transcript"):
                    slack = merging.ECHO_MS * (kind == "meeting")
                    echoes = self._db.execute(_ECHOES, [t - slack, t + slack, text])
                    related.update(key for (key,) in echoes)
            self._copy(f"key IN {_LISTED}", list(related - keys))
            self._copy(f"target IN {_LISTED}", list(related - keys))
            keys |= related
        return keys

    def _copy(self, where: str, values: list[int]) -> None:
        for row, live, path, original, _, *rest in self._db.execute(
            f"SELECT row, live, path, original, {STORED} FROM records"
            f" JOIN (SELECT id AS file, path, original FROM files) USING (file) WHERE {where}",
            [str(values)],
        ):
            self._insert(row, (self._file(path, original), *rest))
            if live:
                self._was_live.add(row)

    def _insert(self, number: int, row: Row) -> None:
        sql = f"INSERT OR IGNORE INTO records (row, {STORED}) VALUES (?, {SLOTS})"
        self._scratch.execute(sql, [number, *row])

    def _file(self, path: str, original: str | None) -> int:
        scratch = self._scratch
        scratch.execute(
            "INSERT OR IGNORE INTO files (path, original) VALUES (?, ?)", [path, original]
        )
        return int(scratch.execute("SELECT id FROM files WHERE path = ?", [path]).fetchone()[0])
