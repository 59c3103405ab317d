"""Queries code snapshots: the stored results of analysing a project's source code.

`pps learn` writes a snapshot, with the project's symbols, as a file of the device that ran it.
"""

from pps_sync.folder.layout import owner_of
from pps_sync.formats.kinds import KINDS
from pps_sync.formats.records import Record, project_key
from pps_sync.index.catalog import learned
from pps_sync.index.catalog.learned import IS_SYMBOL
from pps_sync.index.catalog.learned import Listed as Listed
from pps_sync.store.store import Store


def snapshots(store: Store) -> list[Listed]:
    """List every code snapshot (stored analysis of a project's code), oldest first."""
    return store.engine.read(lambda indices: learned.list_snapshots(indices.catalog))


def newest_snapshots(store: Store) -> dict[str, Listed]:
    """Map each project to its newest code snapshot (the stored analysis of its source code)."""
    return store.engine.read(lambda indices: learned.answering(indices.catalog))


def summary(store: Store, project: str) -> Record | None:
    """Return the newest stored analysis of a project's code, without its symbols."""
    listed = newest_snapshots(store).get(project)
    return store.events.get(listed.id) if listed else None


def with_symbol(store: Store, name: str) -> set[str]:
    """Return the paths of the code snapshots (stored analyses) with a symbol containing `name`."""
    sql = f"SELECT DISTINCT path FROM items WHERE {IS_SYMBOL} AND instr(lower(title), lower(?))"
    return {path for (path,) in store.engine.query(sql, [name])}


def project_names(store: Store) -> list[str]:
    """List the projects that have a stored analysis of their code, or any document."""
    sql = "SELECT path, project FROM items WHERE family = 'document' AND ns IS NULL AND kind = ?"
    kinds = (name for name, kind in KINDS.items() if kind.home == "projects")
    found = ((owner_of(path), now) for k in kinds for path, now in store.engine.query(sql, [k]))
    # Lessons are a kind of project document, but global lessons have no project, so skip them.
    names = (stored if project_key(stored) == now else now for stored, now in found if now)
    return sorted({*newest_snapshots(store), *names})
