"""Imports a Pattern Persistence System (PPS) installation, in whole or in part."""

from collections.abc import Iterator
from pathlib import Path

from pps_sync.errors import PpsError
from pps_sync.transfer.importers.entries import Context, Found
from pps_sync.transfer.importers.pps import (
    crystals,
    edges,
    entity_files,
    inventory,
    other_tables,
)
from pps_sync.transfer.importers.pps.conversations import Conversations
from pps_sync.transfer.importers.pps.install import SHARED_PARTS, Owners, survey
from pps_sync.transfer.importers.reading.database import Database, is_database, open_copy

NAME = "pps"

_TABLES = (*Conversations.TABLES, *inventory.TABLES, *other_tables.TABLES)


def recognises(path: Path) -> bool:
    if path.is_dir():
        return any(survey(path))
    return path.suffix == ".db" or is_database(path) or edges.is_export(path)


def read(path: Path, context: Context) -> Found:
    install = survey(path)
    owners = Owners(install, context.chosen_ns)
    collector = inventory.InventoryCollector(context.store)
    for file in install.databases:
        with open_copy(file, context.scratch) as db:
            _check_shape(db)
            owners.learn(_entity_paths(db))
            ns = owners.of_file(file)
            tops = [top for top in install.tops if owners.of_file(top) == ns]
            due = crystals.unlogged_spans(tops, ns, context.store)
            yield from Conversations(db, ns, owners, context).read(due)
            yield from collector.take(db, ns, owners)
            yield from other_tables.read(db, ns, owners)
            yield from db.skip_other_tables(_TABLES, "PPS's own records and indices")
    for top in install.tops:
        parts = SHARED_PARTS if top in install.shared else (".",)
        yield from entity_files.read(top, parts, owners.of_file(top), context, collector)
    yield from collector.entries()
    for file in install.edge_exports:
        yield from edges.read(file, owners.of_file(file), context)


def _check_shape(db: Database) -> None:
    messages = db.columns("messages")
    if messages:
        is_pps = {"id", "content", "author_name", "created_at"} <= messages
    else:
        is_pps = {"name", "category"} <= db.columns("inventory") or "friction" in db.tables
    if db.tables and not is_pps:
        raise PpsError(
            f"{db.path} is an SQLite database, but not recognised as PPS's or In Memoria's "
            f"(its tables: {', '.join(db.tables)[:200]}); give one of theirs"
        )


def _entity_paths(db: Database) -> Iterator[str]:
    for table in ("inventory", "events"):
        if "entity_path" in db.columns(table):
            paths = db.connection.execute(f"SELECT DISTINCT entity_path FROM {table}")
            yield from (path for (path,) in paths if isinstance(path, str))
