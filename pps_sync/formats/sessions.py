"""Parses the meeting transcripts that the Unseen app writes to sessions/."""

from pps_sync.formats.events import (
    DEFAULT_NAMESPACE,
    MAX_LABEL_LENGTH,
    derived_id,
    read_text,
    read_time,
)
from pps_sync.formats.json_lines import JS_WHITESPACE, Problems, as_text, read_objects
from pps_sync.formats.records import Parsed, Record


def parse_session(data: bytes, *, path: str, session: str) -> Parsed:
    """Parse a transcript's speech and answers. Lines of other types are kept if they have text."""
    problems = Problems(path)
    records = []
    for line, fields in read_objects(data, problems):
        line_type = as_text(fields.pop("type", None) or "final")[:MAX_LABEL_LENGTH]
        if line_type not in ("final", "answer") and "text" not in fields:
            continue
        t = read_time(fields.pop("t", None), line, problems)
        if t is None:
            continue
        text = read_text(fields.pop("text", None), line, problems)
        trimmed = text.strip(JS_WHITESPACE)
        if not trimmed:
            continue
        spoken = line_type == "final"  # Unseen also logs these, trimmed, as `meeting` events
        kind, text = ("meeting", trimmed) if spoken else (line_type, text)
        record = Record(
            id="s" + derived_id(DEFAULT_NAMESPACE, str(t), kind, text),
            family="transcript",
            kind=kind,
            ns=DEFAULT_NAMESPACE,
            t=t,
            title="",
            text=text,
            fields=fields | {"sessionId": session},
            line=line,
            anonymous=spoken,
        )
        records.append(record)
    return Parsed(records, problems.listed())
