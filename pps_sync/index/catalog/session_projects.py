"""Gives turns that name no project the one that a `session_project` event names for them."""

import json
import sqlite3

from pps_sync.formats.kinds import SESSION_PROJECT
from pps_sync.formats.records import project_key
from pps_sync.index.catalog.rows import key_of

_STATED = """
    SELECT ns, json_extract(fields, '$.sessionId'), json_extract(fields, '$.project')
    FROM records WHERE kind = ? AND live AND json_valid(fields) ORDER BY t, id
"""
_ASSIGN = """
    UPDATE records SET stored_project = ?1, project = ?1
    WHERE thread = ?2 AND stored_project IS NOT ?1
    AND json_valid(fields) AND json_type(fields, '$.project') IS NULL RETURNING row
"""


def assign(db: sqlite3.Connection, after: int) -> set[int]:
    """Bring `project` up to date, given the rows added since `after`. Gives the rows changed."""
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
