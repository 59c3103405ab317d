"""Converts an event, fact or note to the entry that the web page shows in a list."""

import msgspec

from pps_sync.formats.records import ZONELESS, Record


class Entry(msgspec.Struct, frozen=True):
    """Holds one event, fact or note as the web page shows it in a list. For a note, `text` is the
    note's body, or the single line that was asked for.
    """

    id: str
    kind: str
    ns: str | None
    path: str
    line: int
    t: int | None
    title: str
    text: str
    # The note's time has no time zone; display it as UTC, so that it reads as written.
    zoneless: bool = False


def entry_of(record: Record, line: int | None = None) -> Entry:
    text, author = record.text, record.fields.get("author")
    if line is not None:
        text = "".join(text.split("\n", line)[line - 1 : line])
    elif record.family == "document":
        body = text.split("\n", record.fields.get("body_line", 1) - 1)[-1]
        text = body.lstrip().removeprefix(f"# {record.title}\n")
    elif record.kind == "system" and not text:
        text = str(record.fields.get("event_type", "")).replace("_", " ")
    title = record.title or (author if isinstance(author, str) else "")
    r = record
    return Entry(r.id, r.kind, r.ns, r.path, line or r.line, r.t, title, text, ZONELESS in r.fields)
