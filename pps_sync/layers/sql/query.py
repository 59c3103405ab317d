"""Runs a query on a private database that holds only the tables which the query names."""

import re
import sqlite3
from contextlib import closing
from typing import Any

from pps_sync.errors import InvalidInput, PpsError
from pps_sync.folder.names import check_namespace
from pps_sync.formats.text import scrub
from pps_sync.layers.sql.table import Table
from pps_sync.layers.sql.tables import TABLES
from pps_sync.store.store import Store

_READING = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)
_PRAGMAS = ("table_info", "table_xinfo", "table_list", "integrity_check", "quick_check")
_TABLE_FUNCTIONS = ("json_each('[]')", "json_tree('[]')", "pragma_table_info('messages')")
_REFUSALS = ("SQLITE_AUTH", "SQLITE_READONLY")
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")


def run_query(store: Store, query: str, ns: str | None) -> list[dict[str, Any]]:
    if ns is not None:
        check_namespace(ns)
    query = scrub(query)
    words = set(re.findall(r"\w+", query.lower()))
    if not words:
        raise InvalidInput("the query is blank; try SELECT * FROM messages LIMIT 10")
    # The query runs on a temporary database, which would always pass an integrity check. So run the
    # check on the real index instead.
    if words & {"integrity_check", "quick_check"}:
        store.census.verify()
    try:
        with closing(sqlite3.connect("")) as db:  # in memory until it is large; deleted on closing
            db.text_factory = lambda data: data.decode(errors="replace")
            for table in TABLES:
                db.execute(f"CREATE TABLE {table.name} ({table.columns}, ns TEXT, path TEXT)")
                if table.name in words:
                    _fill(db, table, store, ns)
            _make_read_only(db)
            cursor = db.execute(query)
            names = _distinct([column[0] for column in cursor.description or ()])
            return [dict(zip(names, map(_plain, row), strict=True)) for row in cursor]
    except sqlite3.Error as error:
        raise _explain(error) from None


def _fill(db: sqlite3.Connection, table: Table, store: Store, ns: str | None) -> None:
    slots = ", ".join("?" for _ in db.execute(f"PRAGMA table_info({table.name})"))
    rows = ((*table.row(record), record.ns, record.path) for record in table.source(store, ns))
    with db:
        db.executemany(f"INSERT INTO {table.name} VALUES ({slots})", rows)


def _make_read_only(db: sqlite3.Connection) -> None:
    # Call each table-valued function once before the authorizer is installed. SQLite reports such a
    # function's first use as a write, which the authorizer would deny.
    for function in _TABLE_FUNCTIONS:
        db.execute(f"SELECT * FROM {function}").fetchall()
    db.execute("PRAGMA query_only = ON")
    db.set_authorizer(_authorize)
    # Calling into Python now and then lets Ctrl-C stop a long query.
    db.set_progress_handler(lambda: 0, 10_000)


def _authorize(action: int, name: str | None, *_: str | None) -> int:
    is_harmless = action == sqlite3.SQLITE_PRAGMA and (name or "").lower() in _PRAGMAS
    return sqlite3.SQLITE_OK if action in _READING or is_harmless else sqlite3.SQLITE_DENY


def _explain(error: sqlite3.Error) -> BaseException:
    code = getattr(error, "sqlite_errorname", "")
    if code == "SQLITE_INTERRUPT":
        return KeyboardInterrupt()
    if code.startswith(_REFUSALS):
        return InvalidInput("SQL here can only read; to change the memory, edit its files")
    if code.startswith(_NO_ROOM):
        return PpsError(f"{error}; free some space in the temporary directory, or set TMPDIR")
    names = ", ".join(table.name for table in TABLES)
    return InvalidInput(
        f"{str(error).rstrip('.')}; the tables are {names}, "
        "and PRAGMA table_info(messages) lists a table's columns"
    )


def _distinct(names: list[str]) -> list[str]:
    """Number repeated column names, as a join may give, so that a row keeps every column."""
    unique: list[str] = []
    for name in names:
        candidate, number = name, 1
        while candidate in unique:
            number += 1
            candidate = f"{name}:{number}"
        unique.append(candidate)
    return unique


def _plain(value: object) -> object:
    return value.hex() if isinstance(value, bytes) else value
