"""Keeps each record's `project` current, as sessions are given projects and projects renamed."""

import json
import sqlite3
from collections.abc import Collection, Iterable

from pps_sync.folder.layout import device_of
from pps_sync.formats.kinds import PROJECT_IDENTITY, PROJECT_RENAME, SESSION_PROJECT
from pps_sync.formats.projects.registry import Registry, Split
from pps_sync.formats.records import Record, project_key
from pps_sync.index.catalog.rows import SELECTED, key_of, to_record

IS_ABOUT_NAMES = f"kind IN ('{PROJECT_IDENTITY}', '{PROJECT_RENAME}') AND +family = 'event'"

_WITH_PATHS = "records JOIN (SELECT id AS file, path, original AS copy_of FROM files) USING (file)"
_LISTED = "(SELECT value FROM json_each(?))"

_STATED = """
    SELECT ns, json_extract(fields, '$.sessionId'), json_extract(fields, '$.project')
    FROM records WHERE kind = ? AND live AND json_valid(fields) ORDER BY t, id
"""
_ASSIGN = """
    UPDATE records SET stored_project = ?1, project = ?1
    WHERE thread = ?2 AND stored_project IS NOT ?1
    AND json_valid(fields) AND json_type(fields, '$.project') IS NULL RETURNING row
"""


def registry_of(events: Iterable[Record]) -> Registry:
    """Build the registry of project names from the events that `IS_ABOUT_NAMES` selects."""
    listed = list(events)
    devices = {path: device_of(path) for path in {event.path for event in listed}}
    return Registry((event, devices[event.path]) for event in listed)


def assign(db: sqlite3.Connection, after: int) -> set[int]:
    """Update the records' `project` column, given the rows added since `after`. Return the rows
    that changed.
    """
    placed = _assign_by_session(db, after)
    return placed | _assign_current_names(db, after, placed)


def _assign_current_names(db: sqlite3.Connection, after: int, changed: Collection[int]) -> set[int]:
    """Set the `project` column to the current name of the project that each row was stored under.

    Only rows numbered above `after`, rows in `changed`, and rows of a newly renamed project are
    checked. Return the rows that were updated.
    """
    saved = db.execute("SELECT value FROM meta WHERE name = 'project_names'").fetchone()
    version, renamed, splits = json.loads(saved[0] if saved else "[[0, null], {}, []]")
    stale: set[str] = set()
    events = f"{_WITH_PATHS} WHERE live AND {IS_ABOUT_NAMES}"
    if (now := list(db.execute(f"SELECT count(*), sum(row) FROM {events}").fetchone())) != version:
        registry = registry_of(map(to_record, db.execute(f"SELECT {SELECTED} FROM {events}")))
        before = _destinations(renamed, splits)
        renamed, splits = registry.renamed(), registry.splits
        # If a name now maps to other projects, its rows need updating. They are filed under that
        # name, or under a project that it used to map to.
        for name, *_ in before ^ _destinations(renamed, splits):
            stale |= {name, *(project for stored, project, *_ in before if stored == name)}
        state = json.dumps([now, renamed, splits])
        db.execute("INSERT OR REPLACE INTO meta VALUES ('project_names', ?)", [state])
    clashes = [Split(*split) for split in splits]
    moved = json.dumps([*renamed, *(split.name for split in clashes)])
    select = f"SELECT row, stored_project, project, t, path FROM {_WITH_PATHS} WHERE"
    rows = db.execute(f"{select} project IN {_LISTED}", [json.dumps([*stale])]).fetchall()
    if renamed or clashes:
        select += f" stored_project IN {_LISTED} AND"
        rows += db.execute(f"{select} row > ?", [moved, after])
        rows += db.execute(f"{select} row IN {_LISTED}", [moved, json.dumps([*changed])])
    updates = {}
    for row, name, project, t, path in rows:
        for split in clashes:
            if name == split.name and (t or 0) < split.until and device_of(path) == split.device:
                name = split.project
        if (name := renamed.get(name, name)) != project:
            updates[row] = name
    db.executemany("UPDATE records SET project = ?2 WHERE row = ?1", updates.items())
    return set(updates)


def _destinations(renamed: dict[str, str], splits: Iterable[Split]) -> set[tuple[str, str, str]]:
    """Return (stored name, current project, condition) for every project rename, and for every name
    that two devices gave to unrelated projects.
    """
    return {(name, now, "") for name, now in renamed.items()} | {
        (name, renamed.get(project, project), f"{device} {until}")
        for name, device, project, until in splits
    }


def _assign_by_session(db: sqlite3.Connection, after: int) -> set[int]:
    """For turns that name no project, fill in the project that an event records for their session.
    Return the changed rows.
    """
    now = {
        str(key_of(f"{ns}\0{session}")): project_key(project.strip()) or None
        for ns, session, project in db.execute(_STATED, [SESSION_PROJECT])
        if isinstance(project, str)
    }
    saved = db.execute("SELECT value FROM meta WHERE name = 'session_projects'").fetchone()
    before = json.loads(saved[0]) if saved else {}
    threads = {thread for thread in now | before if now.get(thread) != before.get(thread)}
    if threads:
        db.execute("INSERT OR REPLACE INTO meta VALUES ('session_projects', ?)", [json.dumps(now)])
    if now:
        added = db.execute("SELECT DISTINCT +thread FROM records WHERE row > ?", [after])
        threads |= {str(thread) for (thread,) in added} & now.keys()
    return {
        row for thread in threads for (row,) in db.execute(_ASSIGN, [now.get(thread), int(thread)])
    }
