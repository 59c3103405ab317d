"""Decisions, work sessions and insights: what cannot be learned again from the code."""

import re

from pps_sync.errors import InvalidInput
from pps_sync.folder.names import slug
from pps_sync.formats.events import derived_id
from pps_sync.formats.inventory import name_key
from pps_sync.formats.projects.decisions import Decision, render_decision
from pps_sync.formats.projects.insights import STATUSES, Insight, render_insight
from pps_sync.formats.projects.notes import one_line
from pps_sync.formats.projects.sessions import WorkSession, render_session
from pps_sync.formats.times import iso
from pps_sync.transfer.importing.entries import NO_TEXT, Entry, File, Found, Skip
from pps_sync.transfer.importing.reading.database import Database, Row
from pps_sync.transfer.importing.sources.in_memoria.project import Project

TABLES = ("project_decisions", "work_sessions", "ai_insights")


def read(db: Database, project: Project) -> Found:
    for table, kind, order, render in (
        # Each checkout path has its own value for a key, and the latest takes the file.
        ("project_decisions", "decisions", "made_at DESC, rowid", _decision),
        ("work_sessions", "work sessions", "rowid", _session),
        ("ai_insights", "insights", "rowid", _insight),
    ):
        for row in db.rows(table, order):
            where = db.place(table, row.text("decision_key", "insight_id", "id"))
            try:
                file = render(row, project)
            except InvalidInput:
                yield Skip(kind, "over the limits of a note", where)
                continue
            if file is None:
                yield Skip(kind, NO_TEXT, where)
            else:
                placed = file._replace(path=f"projects/{project.name}/{file.path}")
                yield Entry(kind, files=[placed], where=where)


def _decision(row: Row, project: Project) -> File | None:
    decision = Decision(
        project=project.name,
        key=one_line(row.text("decision_key")),
        value=row.text("decision_value").strip(),
        reasoning=row.text("reasoning").strip(),
        made=row.time("made_at"),
    )
    if not decision.key or not decision.value:
        return None
    return File(f"decisions/{slug(name_key(decision.key))}.md", render_decision(decision))


def _session(row: Row, project: Project) -> File:
    started, ended = row.time("session_start"), row.time("session_end")
    blockers = [f"Blocked by: {one_line(blocker)}" for blocker in row.strings("blockers")]
    session = WorkSession(
        id=f"{iso(started or 0)[:10]}_{derived_id('', row.text('id'))[:8]}",
        project=project.name,
        feature=one_line(row.text("last_feature")),
        files=[project.relative(file) for file in row.strings("current_files")],
        pending=row.strings("pending_tasks"),
        completed=row.strings("completed_tasks"),
        notes="\n\n".join(filter(None, [row.text("session_notes").strip(), *blockers])),
        started=started,
        updated=max(row.time("last_updated") or 0, ended or 0, started or 0),
        ended=ended,
    )
    return File(f"sessions/{session.id}.md", render_session(session))


def _insight(row: Row, project: Project) -> File | None:
    id, status = row.text("insight_id"), row.text("validation_status")
    insight = Insight(
        id=id if re.fullmatch(r"insight_[a-z0-9_]{1,80}", id) else slug(id),
        project=project.name,
        type=one_line(row.text("insight_type")),
        content=row.mapping("insight_content"),
        confidence=row.number("confidence_score"),
        agent=one_line(row.text("source_agent")),
        impact=row.mapping("impact_prediction") or None,
        status=status if status in STATUSES else "pending",
        created=row.time("created_at"),
    )
    return File(f"insights/{insight.id}.md", render_insight(insight)) if insight.content else None
