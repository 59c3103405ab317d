"""Builds the SQL tables of sessions, decisions and insights that In Memoria (a predecessor) had.

The column `project_path` holds a project's name.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from pps_sync.formats.projects.decisions import Decision
from pps_sync.formats.projects.insights import Insight
from pps_sync.formats.projects.sessions import WorkSession
from pps_sync.formats.records import Record
from pps_sync.layers.sql.table import Table, as_json, timestamp
from pps_sync.projects.decisions import current_decisions
from pps_sync.projects.insights import current_insights
from pps_sync.projects.sessions import latest_sessions
from pps_sync.store.store import Store

T = TypeVar("T")


def _table(
    name: str,
    columns: str,
    read: Callable[[Store, None], list[tuple[T, Record]]],
    row: Callable[[T, Record], Sequence[object]],
) -> Table:
    """Declare a table whose rows may each come from several files.

    `Table` expects one record for each row, so the row is built first and carried in a record.
    """

    def source(store: Store, _: str | None) -> list[Record]:
        oldest_first = reversed(read(store, None))
        return [replace(f, fields={"row": row(each, f)}) for each, f in oldest_first]

    return Table(name, columns, source, lambda record: record.fields["row"])


def _session(s: WorkSession, _: Record) -> Sequence[object]:
    times = map(timestamp, (s.started, s.ended))
    lists = map(as_json, (s.files, s.pending, s.completed))
    return s.id, s.project, *times, s.feature or None, *lists, s.notes or None, timestamp(s.updated)


def _decision(d: Decision, record: Record) -> Sequence[object]:
    return record.id, d.project, d.key, d.value, d.reasoning or None, timestamp(d.made)


def _insight(i: Insight, _: Record) -> Sequence[object]:
    content, impact, created = as_json(i.content), as_json(i.impact), timestamp(i.created)
    return i.id, i.type, content, i.confidence, i.agent, i.status, impact, created, i.project


WORK_TABLES = (
    _table(
        "work_sessions",
        "id TEXT, project_path TEXT, session_start TEXT, session_end TEXT, last_feature TEXT,"
        " current_files TEXT, pending_tasks TEXT, completed_tasks TEXT, session_notes TEXT,"
        " last_updated TEXT",
        latest_sessions,
        _session,
    ),
    _table(
        "project_decisions",
        "id TEXT, project_path TEXT, decision_key TEXT, decision_value TEXT, reasoning TEXT,"
        " made_at TEXT",
        current_decisions,
        _decision,
    ),
    _table(
        "ai_insights",
        "insight_id TEXT, insight_type TEXT, insight_content TEXT, confidence_score REAL,"
        " source_agent TEXT, validation_status TEXT, impact_prediction TEXT, created_at TEXT,"
        " project_path TEXT",
        current_insights,
        _insight,
    ),
)
