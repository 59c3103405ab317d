"""Reads another program's SQLite database through a temporary copy, so that the import changes
nothing in that program's directory.

Even to read a database, SQLite may create `-shm` and `-wal` files beside it. Its `immutable` mode
creates none, but misses the newest rows, which are only in the write-ahead log (WAL).
"""

import json
import shutil
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from pps_sync.errors import PpsError
from pps_sync.formats.json_lines import as_text, scrubbed
from pps_sync.formats.times import stored_time
from pps_sync.home.files import sqlite_uri
from pps_sync.transfer.importers.entries import Skip

_MAGIC = b"SQLite format 3\0"
_WAL_MAGIC = b"\x37\x7f\x06"
_WAL_HEADER = 32  # The header's size in bytes. Its content changes whenever the WAL is reset.
_COPY_TRIES = 5


def is_database(path: Path) -> bool:
    return _header(path).startswith(_MAGIC)


def _header(path: Path) -> bytes:
    """Return the first bytes of a database or its write-ahead log, or b"" if there is no such file.

    This does not use `files.head`, which would take a write-ahead log for UTF-16 text and convert
    the bytes.
    """
    if not path.is_file():
        return b""
    with path.open("rb") as stream:
        return stream.read(_WAL_HEADER)


def table_names(path: Path) -> list[str]:
    """List a database's tables without creating any file. This misses tables only in the WAL."""
    try:
        with closing(sqlite3.connect(f"{sqlite_uri(path)}?immutable=1", uri=True)) as connection:
            return [name for (name,) in connection.execute("SELECT name FROM sqlite_master")]
    except sqlite3.DatabaseError:  # `open_copy` reports the damage later
        return []


class Row(dict[str, Any]):
    """Reads a row's values leniently, since a column may be missing or hold any type."""

    def text(self, *columns: str) -> str:
        """Return as text the first of these columns that is not NULL, or "" if there is none."""
        value = next((self[name] for name in columns if self.get(name) is not None), "")
        return value.decode(errors="replace") if isinstance(value, bytes) else as_text(value)

    def number(self, column: str) -> float:
        with suppress(ValueError):
            if abs(number := float(self.text(column))) < 2**53:
                return number
        return 0

    def time(self, column: str) -> int | None:
        """Return a column as epoch milliseconds, or None if it holds no time.

        Text without a zone is read as UTC, and a small number as epoch seconds.
        """
        number = self.number(column)
        return stored_time(number * 1000 if 0 < number < 10**11 else self.text(column))

    def flag(self, column: str) -> bool:
        return self.text(column).lower() in ("1", "true")

    def mapping(self, column: str) -> dict[str, Any]:
        """Return a column's JSON object. Any other value is returned under the key
        `description`.
        """
        value = self._json(column)
        return value if isinstance(value, dict) else {"description": value} if value else {}

    def listed(self, column: str) -> list[Any]:
        value = self._json(column)
        return value if isinstance(value, list) else [value] if value else []

    def strings(self, column: str) -> list[str]:
        return [as_text(value) for value in self.listed(column) if value]

    def _json(self, column: str) -> Any:
        try:
            return scrubbed(json.loads(self.text(column), parse_constant=lambda _: None))
        except (ValueError, RecursionError):
            return self.text(column)


class Database:
    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path, self.connection = path, connection
        listed = connection.execute(
            "SELECT name, sql LIKE 'CREATE VIRTUAL%' FROM sqlite_master WHERE type = 'table'"
        ).fetchall()
        indices = [name for name, is_virtual in listed if is_virtual]
        own = ("sqlite_", *(f"{name}_" for name in indices))
        self.tables = [n for n, is_virtual in listed if not is_virtual and not n.startswith(own)]

    def columns(self, table: str) -> set[str]:
        return {row[1] for row in self.connection.execute(f"PRAGMA table_info({_quoted(table)})")}

    def count(self, table: str) -> int:
        if table not in self.tables:
            return 0
        return int(self.connection.execute(f"SELECT count(*) FROM {_quoted(table)}").fetchone()[0])

    def rows(self, table: str, order: str = "rowid") -> Iterator[Row]:
        """Yield a table's rows, or nothing if the table does not exist."""
        if table in self.tables:
            cursor = self.connection.execute(f"SELECT * FROM {_quoted(table)} ORDER BY {order}")
            names = [column[0] for column in cursor.description]
            yield from (Row(zip(names, values, strict=True)) for values in cursor)

    def place(self, table: str, id: object) -> str:
        return f"{self.path.name}: {table} {id}"

    def skip_other_tables(self, used: Collection[str], reason: str) -> Iterator[Skip]:
        for table in self.tables:
            if table not in used:
                yield Skip("other rows", reason, f"{self.path.name}: {table}", self.count(table))


@contextmanager
def open_copy(path: Path, scratch: Path) -> Iterator[Database]:
    """Open a consistent copy of a database, after checking it for damage."""
    copy = scratch / "source.db"
    if not is_database(path):
        cause = "is not an SQLite database" if path.stat().st_size else "is empty"
        raise PpsError(f"{path} {cause}; copy it again, or restore it from a backup")
    _copy(path.resolve(), copy)
    try:
        with closing(sqlite3.connect(copy)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise sqlite3.DatabaseError(verdict.splitlines()[-1])
            yield Database(path, connection)
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise
        raise PpsError(
            f"{path} is damaged or incomplete ({error}); copy it again, restore it from a backup, "
            "or rescue its rows with sqlite3's .recover"
        ) from error


def _copy(path: Path, copy: Path) -> None:
    """Copy a database with its WAL and journal, retrying until the copies are consistent.

    Appends to the WAL during the copy are harmless. If the database file changes or the WAL is
    reset, the copies may not match each other.
    """
    wal = Path(f"{path}-wal")

    def state() -> object:
        status = path.stat()
        return status.st_size, status.st_mtime_ns, _header(wal)

    if _header(wal).strip(b"\0")[:3] not in (b"", _WAL_MAGIC):
        raise PpsError(
            f"{wal} is damaged, and may hold the newest rows; copy it again, "
            "or move it away to do without them"
        )
    for _ in range(_COPY_TRIES):
        before = state()
        for ending in ("", "-wal", "-journal"):
            Path(f"{copy}{ending}").unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{path}{ending}", f"{copy}{ending}")
        if state() == before:
            return
    raise PpsError(f"{path} keeps changing; stop the program that writes to it, then try again")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
