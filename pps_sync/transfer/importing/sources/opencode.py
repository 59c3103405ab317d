"""OpenCode's database, or the folder that holds it."""

from pathlib import Path

from pps_sync.agents.clients import opencode
from pps_sync.errors import PpsError
from pps_sync.transfer.importing.entries import Context, Found
from pps_sync.transfer.importing.reading.database import is_database, open_copy, table_names
from pps_sync.transfer.importing.sources.transcripts import entries, recorder_for

NAME = opencode.CLIENT.name

_TABLES = {"session", "message", "part"}


def recognises(path: Path) -> bool:
    return bool(_databases(path))


def read(path: Path, context: Context) -> Found:
    recorder = recorder_for(context)
    for file in _databases(path):
        with open_copy(file, context.scratch) as database:
            if missing := _TABLES - set(database.tables):
                raise PpsError(f"{file} has no table {min(missing)}; give OpenCode's opencode.db")
            connection = database.connection
            parts = dict(connection.execute("SELECT session_id, count(*) FROM part GROUP BY 1"))
            sessions = opencode.sessions(connection)
            for done, session in enumerate(sessions, 1):
                transcript = opencode.read_session(connection, session)
                where = database.place("session", session)
                yield from entries(transcript, where, recorder, parts.get(session, 0))
                context.progress(done, len(sessions))


def _databases(path: Path) -> list[Path]:
    """A new one has its tables only in the WAL, and is known by its name."""
    files = sorted(path.glob("opencode*.db")) if path.is_dir() else [path]
    return [
        file
        for file in filter(is_database, files)
        if file.match("opencode*.db") or set(table_names(file)) >= _TABLES
    ]
