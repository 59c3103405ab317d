"""Imports In Memoria's database of a codebase."""

from contextlib import suppress
from pathlib import Path

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.projects.snapshots import Snapshots
from pps_sync.transfer.importers.entries import Context, Found
from pps_sync.transfer.importers.in_memoria import learned, work
from pps_sync.transfer.importers.in_memoria.project import Project
from pps_sync.transfer.importers.reading.database import is_database, open_copy, table_names

NAME = "in-memoria"

_FILE = "in-memoria.db"


def recognises(path: Path) -> bool:
    if path.is_dir():
        return (path / _FILE).is_file()
    return path.name == _FILE or (is_database(path) and "semantic_concepts" in table_names(path))


def read(path: Path, context: Context) -> Found:
    if context.chosen_ns:
        raise InvalidInput("a project belongs to no namespace; leave --ns out")
    file, snapshots = path / _FILE if path.is_dir() else path, Snapshots(context.store)
    with open_copy(file, context.scratch) as db:
        project = Project(db)
        if project.repository:
            # Prefer the name under which `pps learn` knows it, which the user may have chosen.
            with suppress(NotFound):
                project.name = snapshots.find(project.repository)
        yield from learned.read(db, project, snapshots.paths().get(project.name))
        yield from work.read(db, project)
        yield from db.skip_other_tables((*learned.TABLES, *work.TABLES), "In Memoria's own records")
