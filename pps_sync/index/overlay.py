"""The view `items`, and a private layer over it for changes that are not committed yet.

Readers never wait for the process that is indexing, yet must see their own writes. So they
read the changed files themselves, into temporary tables that only their connection sees.
"""

import sqlite3

from pps_sync.index.rows import CHECKSUM, SLOTS, STORED, TARGET, to_row
from pps_sync.index.updates import Update

_COLUMNS = f"row, {STORED}, path"
_COMMITTED = (
    f"SELECT {_COLUMNS} FROM main.records"
    " LEFT JOIN (SELECT id AS file, path FROM main.files) USING (file) WHERE live"
)
_WITH_UNCOMMITTED = f"""
{_COMMITTED} AND row NOT IN outdated AND key NOT IN removed
UNION ALL
SELECT {_COLUMNS} FROM uncommitted AS new WHERE key NOT IN removed AND NOT EXISTS (
    SELECT 1 FROM main.records AS old WHERE old.key = new.key AND old.row NOT IN outdated
)
"""


def install(db: sqlite3.Connection, updates: list[Update]) -> None:
    db.executescript(
        "DROP VIEW IF EXISTS temp.items; DROP TABLE IF EXISTS temp.uncommitted;"
        "DROP TABLE IF EXISTS temp.outdated; DROP TABLE IF EXISTS temp.removed"
    )
    if updates:
        _fill(db, updates)
    db.execute(f"CREATE TEMP VIEW items AS {_WITH_UNCOMMITTED if updates else _COMMITTED}")


def _fill(db: sqlite3.Connection, updates: list[Update]) -> None:
    db.executescript(
        f"CREATE TEMP TABLE uncommitted AS {_COMMITTED} LIMIT 0;"
        "CREATE UNIQUE INDEX temp.uncommitted_by_key ON uncommitted (key);"
        "CREATE TEMP TABLE outdated (row INTEGER PRIMARY KEY);"
        "CREATE TEMP TABLE removed (key INTEGER PRIMARY KEY)"
    )
    number = 0
    for update in updates:
        if update.parsed is None:
            continue
        rows = [to_row(0, record) for record in update.parsed.records]
        kept = {row[CHECKSUM] for row in rows}
        old = db.execute(
            "SELECT row, checksum FROM records"
            " WHERE file = (SELECT id FROM files WHERE path = ?) AND line >= ?",
            [update.state.path, update.from_line],
        ).fetchall()
        outdated = [(row,) for row, checksum in old if checksum not in kept]
        db.executemany("INSERT OR IGNORE INTO outdated VALUES (?)", outdated)
        for row in rows:
            number -= 1  # negative, so that no committed row has the same number
            db.execute(
                f"INSERT OR IGNORE INTO uncommitted VALUES (?, {SLOTS}, ?)",
                [number, *row, update.state.path],
            )
            if row[TARGET] is not None:
                db.execute("INSERT OR IGNORE INTO removed VALUES (?)", [row[TARGET]])
