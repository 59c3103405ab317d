"""Imports decisions, work sessions and insights, which cannot be relearned from the code."""

import re
from collections import defaultdict

from pps_sync.errors import InvalidInput
from pps_sync.folder.layout import path_of
from pps_sync.folder.names import slug
from pps_sync.formats.events import derived_id
from pps_sync.formats.inventory import name_key
from pps_sync.formats.projects.decisions import Decision, EarlierValue, render_decision
from pps_sync.formats.projects.insights import STATUSES, Insight, render_insight
from pps_sync.formats.projects.notes import one_line
from pps_sync.formats.projects.sessions import WorkSession, render_session
from pps_sync.formats.times import iso
from pps_sync.transfer.importers.entries import NO_TEXT, Entry, File, Found, Skip
from pps_sync.transfer.importers.in_memoria.project import Project
from pps_sync.transfer.importers.reading.database import Database, Row

TABLES = ("project_decisions", "work_sessions", "ai_insights")


def read(db: Database, project: Project) -> Found:
    for table, kind, stored_as, render in (
        ("project_decisions", "decisions", "decision", _decision),
        ("work_sessions", "work sessions", "work", _session),
        ("ai_insights", "insights", "insight", _insight),
    ):
        notes: dict[tuple[str, object], list[Row]] = defaultdict(list)
        for number, row in enumerate(db.rows(table)):
            key = name_key(row.text("decision_key")) if row.text("decision_value").strip() else ""
            notes[project.name_at(row.text("project_path")), key or number].append(row)
        for (name, _), rows in notes.items():
            where = db.place(table, rows[0].text("decision_key", "insight_id", "id"))
            try:
                file = render(rows, project)
            except InvalidInput:
                yield Skip(kind, "over the limits of a note", where, len(rows))
                continue
            if file is None:
                yield Skip(kind, NO_TEXT, where)
            else:
                placed = file._replace(path=path_of(stored_as, name, file.path))
                yield Entry(kind, files=[placed], where=where, rows={kind: len(rows)})


def _decision(rows: list[Row], project: Project) -> File | None:
    """Render one decision from the rows that share its key.

    In Memoria keeps a value for each checkout. The latest becomes the current value, and the others
    its history.
    """
    rows = sorted(rows, key=lambda row: -(row.time("made_at") or 0))
    latest, *earlier = (
        EarlierValue(
            row.text("decision_value").strip(), row.text("reasoning").strip(), row.time("made_at")
        )
        for row in rows
    )
    decision = Decision(
        project=project.name,
        key=one_line(rows[0].text("decision_key")),
        value=latest.value,
        reasoning=latest.reasoning,
        made=latest.made,
        earlier=earlier,
    )
    if not decision.key or not decision.value:
        return None
    return File(f"{slug(name_key(decision.key))}.md", render_decision(decision))


def _session(rows: list[Row], project: Project) -> File:
    (row,) = rows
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
    return File(f"{session.id}.md", render_session(session))


def _insight(rows: list[Row], project: Project) -> File | None:
    (row,) = rows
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
    return File(f"{insight.id}.md", render_insight(insight)) if insight.content else None
