"""Defines the catalog's tables.

Raise VERSION when they change, or when files are read differently: the indices are then rebuilt.
"""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

from pps_sync.errors import IndexDamaged, InvalidInput, PpsError
from pps_sync.home.files import sqlite_uri

VERSION = 22

# The values of the column `flag`: a note that mentions "private", whose header must then be parsed,
# and any other record whose fields say that it failed.
PRIVATE_FLAG, FAILED_FLAG = 1, 2
MAY_BE_PRIVATE, HAS_FAILED = f"flag = {PRIVATE_FLAG}", f"flag = {FAILED_FLAG}"

_TABLES = f"""
PRAGMA page_size = 8192;
PRAGMA journal_mode = WAL;
CREATE TABLE meta (name TEXT PRIMARY KEY, value);
CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL UNIQUE,
    original TEXT,                      -- set for a conflict copy
    signature TEXT,                     -- its metadata when read; NULL asks for another look
    digest TEXT,                        -- of its first `offset` bytes; NULL if never read
    offset INTEGER NOT NULL DEFAULT 0,
    lines INTEGER NOT NULL DEFAULT 0,   -- within `offset`
    trouble TEXT                        -- why it cannot be read now; its records stay
);
CREATE INDEX copies ON files (original) WHERE original IS NOT NULL;
CREATE TABLE problems (file INTEGER NOT NULL, line INTEGER, message TEXT NOT NULL, seal INTEGER);
CREATE INDEX problems_by_file ON problems (file);

-- Every occurrence of every record. Only `line`, `live` and its project change; no row is reused.
CREATE TABLE records (
    row INTEGER PRIMARY KEY AUTOINCREMENT,
    live INTEGER NOT NULL DEFAULT 1,    -- 0 for a duplicate, or for what was forgotten
    file INTEGER, line INTEGER, key INTEGER, family TEXT, kind TEXT, ns TEXT, t INTEGER,
    checksum INTEGER, vector_key INTEGER, thread INTEGER, target INTEGER, anonymous INTEGER,
    pieces INTEGER,                     -- how many vectors it has, from `vector_key` up
    flag INTEGER,
    stored_project TEXT,                -- the name that it was stored under, in lower case
    project TEXT,                       -- that project's current name
    id TEXT, title TEXT, fields TEXT, text TEXT
);
-- No index may call a function. One could fail, so SQLite would copy each page that an INSERT
-- changes, to be able to undo it.
CREATE INDEX records_by_key ON records (key);
CREATE INDEX records_by_file ON records (file, line);
CREATE INDEX records_by_kind ON records (kind, ns, t);
CREATE INDEX records_by_project ON records (project, t) WHERE project IS NOT NULL;
CREATE INDEX events_by_time ON records (t) WHERE family = 'event';
CREATE INDEX passages_by_time ON records (t) WHERE family = 'passage' AND vector_key IS NOT NULL;
CREATE INDEX transcripts_by_time ON records (t) WHERE family = 'transcript';
CREATE INDEX documents_by_kind ON records (kind, ns) WHERE family = 'document';
CREATE INDEX maybe_private ON records (family) WHERE {MAY_BE_PRIVATE};
CREATE INDEX turns_by_thread ON records (thread, t, line) WHERE thread IS NOT NULL;
CREATE INDEX failures_by_project ON records (project, t) WHERE {HAS_FAILED};
CREATE INDEX removals_by_target ON records (target) WHERE target IS NOT NULL;
CREATE INDEX anonymous_by_time ON records (t) WHERE anonymous;

-- Purged events that left their log before this device had taken their traces, until it has.
CREATE TABLE departed (id TEXT PRIMARY KEY, kind TEXT, ns TEXT, t INTEGER, text TEXT, fields TEXT);

-- See tallies.py.
CREATE TABLE tallies (family TEXT PRIMARY KEY, count INTEGER, high INTEGER, low INTEGER);

-- Old rows that were deleted or whose `live` changed, for the indices that follow the catalog.
CREATE TABLE changes (seq INTEGER PRIMARY KEY AUTOINCREMENT, row INTEGER NOT NULL);
"""

# The errors that count as damage, and so cause a rebuild: SQLite's error codes, and its messages
# for a file that was emptied or has garbled values.
_DAMAGE_CODES = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_CANTOPEN", "SQLITE_IOERR_SHORT_READ")
_DAMAGE_MESSAGES = re.compile(
    "no such (table|column|index)|has no column|malformed|unsupported file format|Could not decode"
)
_DISK_CODES = ("SQLITE_FULL", "SQLITE_READONLY", "SQLITE_BUSY", "SQLITE_IOERR", "SQLITE_PERM")


def create(path: Path) -> None:
    try:
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(_TABLES)
    except sqlite3.Error as error:
        raise OSError(str(error)) from error


def scratch() -> sqlite3.Connection:
    """Create an empty catalog in memory."""
    connection = sqlite3.connect(":memory:")
    connection.executescript(_TABLES)
    return connection


def connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{sqlite_uri(path)}?mode=rw",
        uri=True,
        timeout=30,
        isolation_level=None,
        check_same_thread=False,
    )
    try:
        connection.executescript(
            "PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON;"
            "PRAGMA journal_size_limit = 8000000"
        )
    except BaseException:
        connection.close()
        raise
    return connection


def explain(error: Exception, path: Path) -> PpsError:
    """Translate an SQLite error into ours: a damaged index, an unwritable disk or a bad
    argument.
    """
    code = getattr(error, "sqlite_errorname", "")
    is_garbled = isinstance(error, UnicodeDecodeError) or _DAMAGE_MESSAGES.search(str(error))
    if is_garbled or code.startswith(_DAMAGE_CODES):
        return IndexDamaged(f"the catalog: {error}")
    if code.startswith(_DISK_CODES):
        return PpsError(f"{path}: {error}; free some space there, or check who may write to it")
    return InvalidInput(f"the index cannot take an argument ({error}); check their types")
