"""Imports OpenCode's conversations from its database, or from the directory that holds it."""

from collections.abc import Iterable
from pathlib import Path

from pps_sync.agents.clients import opencode
from pps_sync.errors import PpsError
from pps_sync.transfer.importers.entries import Context, Found
from pps_sync.transfer.importers.reading.database import is_database, open_copy, table_names
from pps_sync.transfer.importers.transcripts import entries, recorder_for

NAME = opencode.CLIENT.name


def recognises(path: Path) -> bool:
    return bool(_databases(path))


def read(path: Path, context: Context) -> Found:
    recorder = recorder_for(context)
    for file in _databases(path):
        with open_copy(file, context.scratch) as database:
            if not (tables := _tables_of_turns(database.tables)):
                raise PpsError(
                    f"{file} has the tables of neither OpenCode 1 nor OpenCode 2; "
                    "if a later version wrote it, upgrade pps-sync"
                )
            connection, parts = database.connection, dict[str, int]()
            for table in tables:
                parts.update(
                    connection.execute(f"SELECT session_id, count(*) FROM {table} GROUP BY 1")
                )
            sessions = opencode.sessions(connection)
            for done, session in enumerate(sessions, 1):
                transcript = opencode.read_session(connection, session)
                where = database.place("session", session)
                yield from entries(transcript, where, recorder, parts.get(session, 0))
                context.progress(done, len(sessions))


def _tables_of_turns(tables: Iterable[str]) -> list[str]:
    """Return the table that holds the turns, for each OpenCode version that has used the
    database.
    """
    versions = {"part": opencode.TABLES_1, "session_message": opencode.TABLES_2}
    return [table for table, needed in versions.items() if needed.issubset(tables)]


def _databases(path: Path) -> list[Path]:
    """Return the OpenCode databases at `path`, which is a file or a directory.

    A new database may have its tables only in its write-ahead log, where `table_names` cannot see
    them. So a file named `opencode*.db` is accepted without checking its tables.
    """
    files = sorted(path.glob("opencode*.db")) if path.is_dir() else [path]
    return [
        file
        for file in filter(is_database, files)
        if file.match("opencode*.db") or _tables_of_turns(table_names(file))
    ]
