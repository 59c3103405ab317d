"""Queries the snapshots, which hold what was learned from projects' code."""

from pps_sync.folder.layout import owner_of
from pps_sync.formats.kinds import KINDS
from pps_sync.formats.records import Record, project_key
from pps_sync.index.catalog import learned
from pps_sync.index.catalog.learned import IS_SYMBOL
from pps_sync.index.catalog.learned import Listed as Listed
from pps_sync.store.store import Store


def snapshots(store: Store) -> list[Listed]:
    """List every device's snapshot of every project, oldest first."""
    return store.engine.read(lambda indices: learned.list_snapshots(indices.catalog))


def answering(store: Store) -> dict[str, Listed]:
    """Map each project to its newest snapshot."""
    return store.engine.read(lambda indices: learned.answering(indices.catalog))


def summary(store: Store, project: str) -> Record | None:
    """Return the record that holds a project's newest snapshot, except for its symbols."""
    listed = answering(store).get(project)
    return store.events.get(listed.id) if listed else None


def with_symbol(store: Store, name: str) -> set[str]:
    """Return the paths of the snapshots that have a symbol whose name contains `name`."""
    sql = f"SELECT DISTINCT path FROM items WHERE {IS_SYMBOL} AND instr(lower(title), lower(?))"
    return {path for (path,) in store.engine.query(sql, [name])}


def project_names(store: Store) -> list[str]:
    """List the projects that have a snapshot or a document."""
    sql = "SELECT path, project FROM items WHERE family = 'document' AND ns IS NULL AND kind = ?"
    kinds = (name for name, kind in KINDS.items() if kind.home == "projects")
    found = ((owner_of(path), now) for k in kinds for path, now in store.engine.query(sql, [k]))
    # A lesson that holds everywhere is of such a kind too, but has no project.
    names = (stored if project_key(stored) == now else now for stored, now in found if now)
    return sorted({*answering(store), *names})
