"""Imports three more tables of the Pattern Persistence System: system events, the start and end of
terminal sessions, and the lessons in `friction`.
"""

from typing import Any

from pps_sync.folder.layout import entity_path
from pps_sync.folder.names import slug
from pps_sync.formats.events import derived_id
from pps_sync.formats.front_matter import render_front_matter
from pps_sync.transfer.importers.entries import NO_TEXT, NO_TIME, Entry, Event, File, Found, Skip
from pps_sync.transfer.importers.pps.install import Owners
from pps_sync.transfer.importers.reading.database import Database, Row

TABLES = ("events", "terminal_sessions", "friction")


def read(db: Database, ns: str, owners: Owners) -> Found:
    for row in db.rows("events"):
        where, t = db.place("events", row.get("id")), row.time("created_at")
        own_ns, type = owners.of_row(row.text("entity_path"), ns), row.text("event_type")
        if t is None:
            yield Skip("system events", NO_TIME, where)
        else:
            event = _system(own_ns, t, type, row.mapping("details"), row.text("id"))
            yield Entry("system events", [event], where=where)
    for row in db.rows("terminal_sessions"):
        yield _session(row, ns, db.place("terminal_sessions", row.get("id")))
    for row in db.rows("friction"):
        yield _lesson(row, ns, db.place("friction", row.get("id")))


def _system(ns: str, t: int, type: str, details: dict[str, Any], key: str) -> Event:
    id = derived_id(ns, "pps", "event", key, str(t), type)
    event = {"t": t, "kind": "system", "ns": ns, "text": "", "id": id}
    return event | {"event_type": type, "details": details}


def _session(row: Row, ns: str, where: str) -> Entry | Skip:
    session = row.text("session_id")
    details = row.mapping("metadata") | {k: row.text(k) for k in ("working_dir",) if row.get(k)}
    events = [
        _system(ns, t, type, details, session) | {"sessionId": session}
        for type, column in (("session_start", "started_at"), ("session_end", "ended_at"))
        if (t := row.time(column)) is not None
    ]
    return Entry("sessions", events, where=where) if events else Skip("sessions", NO_TIME, where)


def _lesson(row: Row, ns: str, where: str) -> Entry | Skip:
    parts = [(name, row.text(name).strip()) for name in ("problem", "lesson", "prevention")]
    body = "\n".join(f"**{name.title()}:** {text}\n" for name, text in parts if text)
    if not body:
        return Skip("lessons", NO_TEXT, where)
    tags = [tag.strip() for tag in row.text("tags").split(",") if tag.strip()]
    header = {"title": row.text("id"), "date": row.text("date"), "severity": row.text("severity")}
    given = {key: value for key, value in {**header, "tags": tags}.items() if value}
    path = entity_path(ns, f"lessons/{slug(row.text('id').lower().replace('-', ' '))}.md")
    return Entry(
        "lessons", files=[File(path, render_front_matter(given, body).encode())], where=where
    )
