"""Declares the SQL tables. To add a table, write a function for its row and list it in TABLES."""

from collections.abc import Sequence

from pps_sync.folder.layout import entity_path
from pps_sync.formats.anchors import read_anchor
from pps_sync.formats.events import turn_number
from pps_sync.formats.inventory import read_item
from pps_sync.formats.records import Record
from pps_sync.formats.summaries import document_number, read_summary
from pps_sync.layers.sql.project_tables import LEARNED_TABLES
from pps_sync.layers.sql.table import Table, as_json, documents, events, timestamp
from pps_sync.layers.sql.work_tables import WORK_TABLES
from pps_sync.layers.turns.turns import as_turn, label


def _message(record: Record) -> Sequence[object]:
    turn = as_turn(record)
    is_bot = turn.role in ("assistant", "system") or bool(record.fields.get("is_bot"))
    return (
        turn.id,
        timestamp(turn.t),
        turn.channel,
        label(record, "author_id"),
        turn.author,
        turn.text,
        turn.role == "assistant",
        is_bot,
        label(record, "discord_message_id"),
    )


def _event(record: Record) -> Sequence[object]:
    return (
        turn_number(record.t or 0, record.id),
        timestamp(record.t),
        label(record, "event_type"),
        entity_path(record.ns or ""),
        as_json(record.fields.get("details")),
    )


def _summary(record: Record) -> Sequence[object]:
    s = read_summary(record)
    channels = as_json(s.channels)
    return s.id, s.summary_type, s.text, s.start_id, s.end_id, channels, timestamp(s.created)


def _item(record: Record) -> Sequence[object]:
    item = read_item(record)
    return (
        document_number(record),
        item.category,
        item.subcategory,
        item.name,
        item.description,
        as_json(item.attributes),
        timestamp(item.t),
        entity_path(record.ns or ""),
    )


def _word_photo(record: Record) -> Sequence[object]:
    a = read_anchor(record)
    return document_number(record), a.filename, a.title, a.content, a.location, timestamp(a.t)


# Times and JSON are declared TEXT: SQLite would give any other name a numeric affinity, and then
# `created_at > '2026'` would compare text with a number.
TABLES = (
    Table(
        "messages",
        "id INTEGER, created_at TEXT, channel TEXT, author_id TEXT, author_name TEXT,"
        " content TEXT, is_lyra BOOLEAN, is_bot BOOLEAN, discord_message_id TEXT",
        events("message"),
        _message,
    ),
    Table(
        "events",
        "id INTEGER, created_at TEXT, event_type TEXT, entity_path TEXT, details TEXT",
        events("system"),
        _event,
    ),
    Table(
        "summaries",
        "id INTEGER, summary_type TEXT, summary_text TEXT, start_id INTEGER, end_id INTEGER,"
        " channels TEXT, created_at TEXT",
        documents("summary"),
        _summary,
    ),
    Table(
        "inventory",
        "id INTEGER, category TEXT, subcategory TEXT, name TEXT, description TEXT,"
        " attributes TEXT, created_at TEXT, entity_path TEXT",
        documents("inventory"),
        _item,
    ),
    Table(
        "word_photos",
        "id INTEGER, filename TEXT, title TEXT, content TEXT, location TEXT, created_at TEXT",
        documents("anchor"),
        _word_photo,
    ),
    *LEARNED_TABLES,
    *WORK_TABLES,
)
