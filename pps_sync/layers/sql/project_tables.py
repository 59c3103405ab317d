"""Builds the SQL tables about code that In Memoria (a predecessor of pps-sync) had.

The rows come from each project's newest code snapshot, the stored analysis of its source.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256

from pps_sync.errors import FolderUnavailable
from pps_sync.formats.projects.snapshot import Snapshot
from pps_sync.formats.records import Record
from pps_sync.layers.sql.table import Table, as_json, timestamp
from pps_sync.projects.snapshots import Snapshots
from pps_sync.store.store import Store

Rows = Iterable[Sequence[object]]

log = logging.getLogger("pps_sync")


def _table(
    name: str, columns: str, rows: Callable[[Snapshot], Rows], *, needs_concepts: bool = False
) -> Table:
    def source(store: Store, ns: str | None) -> Iterator[Record]:
        snapshots = Snapshots(store)
        for project, path in snapshots.paths().items():
            try:
                snapshot = (snapshots.current if needs_concepts else snapshots.summary)(project)
            except FolderUnavailable as error:
                log.warning("%s lacks the rows of %s: %s", name, project, error)
                continue
            for row in rows(snapshot) if snapshot else ():
                yield Record("", "passage", name, None, None, "", "", {"row": row}, path=path)

    return Table(name, columns, source, lambda record: record.fields["row"])


def _concepts(snapshot: Snapshot) -> Rows:
    for c in snapshot.concepts:
        times = [change.t for change in c.history] or [snapshot.learned]
        yield (
            c.id,
            c.name,
            c.type,
            c.confidence,
            as_json(c.relations),
            as_json({"changes": c.history}),
            c.file,
            as_json({"start": c.start, "end": c.end}),
            timestamp(times[0]),
            timestamp(times[-1]),
            snapshot.project,
        )


def _patterns(snapshot: Snapshot) -> Rows:
    for p in snapshot.patterns:
        yield (
            p.id,
            p.type,
            as_json(p.content),
            p.frequency,
            as_json(p.contexts),
            as_json(p.examples),
            p.confidence,
            timestamp(p.created or snapshot.learned),
            timestamp(p.last_seen or snapshot.learned),
            snapshot.project,
        )


def _features(snapshot: Snapshot) -> Rows:
    for f in snapshot.blueprint.features:
        yield *_keyed(snapshot, f.name), as_json(f.primary_files), as_json(f.related_files)


def _entry_points(snapshot: Snapshot) -> Rows:
    for entry in snapshot.blueprint.entry_points:
        yield *_keyed(snapshot, entry.type, entry.file), entry.framework


def _directories(snapshot: Snapshot) -> Rows:
    for directory in snapshot.blueprint.key_directories:
        yield *_keyed(snapshot, directory.path), directory.type, directory.file_count


def _keyed(snapshot: Snapshot, *key: str) -> tuple[str, ...]:
    """Return a row's first columns: an id that all devices agree on, the project and `key`."""
    named = snapshot.project, *key
    return sha256("\0".join(named).encode()).hexdigest()[:16], *named


LEARNED_TABLES = (
    _table(
        "semantic_concepts",
        "id TEXT, concept_name TEXT, concept_type TEXT, confidence_score REAL, relationships TEXT,"
        " evolution_history TEXT, file_path TEXT, line_range TEXT, created_at TEXT,"
        " updated_at TEXT, project_path TEXT",
        _concepts,
        needs_concepts=True,
    ),
    _table(
        "developer_patterns",
        "pattern_id TEXT, pattern_type TEXT, pattern_content TEXT, frequency INTEGER,"
        " contexts TEXT, examples TEXT, confidence REAL, created_at TEXT, last_seen TEXT,"
        " project_path TEXT",
        _patterns,
    ),
    _table(
        "feature_map",
        "id TEXT, project_path TEXT, feature_name TEXT, primary_files TEXT, related_files TEXT",
        _features,
    ),
    _table(
        "entry_points",
        "id TEXT, project_path TEXT, entry_type TEXT, file_path TEXT, framework TEXT",
        _entry_points,
    ),
    _table(
        "key_directories",
        "id TEXT, project_path TEXT, directory_path TEXT, directory_type TEXT, file_count INTEGER",
        _directories,
    ),
)
