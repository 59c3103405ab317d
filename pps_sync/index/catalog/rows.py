"""Converts records to catalog rows and back, and derives their keys and checksums."""

from typing import Any

import msgspec
from xxhash import xxh3_64_intdigest

from pps_sync.errors import IndexDamaged
from pps_sync.folder.layout import project_at
from pps_sync.formats.kinds import SYMBOL, kind_of
from pps_sync.formats.links import stated_project
from pps_sync.formats.pieces import count_pieces, pieces_of
from pps_sync.formats.records import ZONELESS, Record, project_key
from pps_sync.formats.times import iso, local_day
from pps_sync.index.catalog.schema import FAILED_FLAG, PRIVATE_FLAG

Row = tuple[Any, ...]

STORED = (
    "file, line, key, id, family, kind, ns, t, title, text, fields, checksum,"
    " vector_key, thread, target, pieces, flag, stored_project, project, anonymous"
)
SLOTS = ", ".join("?" * len(STORED.split(",")))
LINE, KEY, CHECKSUM = 1, 2, 11  # the positions of these columns in STORED
SELECTED = (
    "id, family, kind, ns, t, title, text, fields, checksum, line, anonymous, path, copy_of,"
    " project"
)

_DAY_MS = 86_400_000
# SQLite stores NaN as NULL, and Python binds a float far faster than it binds None.
_NULL = float("nan")
_decode = msgspec.json.Decoder().decode

encode_sorted = msgspec.json.Encoder(order="sorted").encode


def key_of(text: str) -> int:
    """Hash text to fit an SQLite integer, since integers index far faster than text."""
    return xxh3_64_intdigest(text.encode("utf-8", "replace")) >> 1


def problem_checksum(line: int | None, message: str) -> int:
    """Return the checksum that the catalog stores with a parse error (a problem)."""
    return key_of(f"{line}:{message}")


def embedded_text(record: Record) -> str:
    """Return the text that is embedded for a record. It never includes the file's name."""
    if record.family == "passage":
        return "\n\n".join([*record.fields.get("trail", ()), record.text])
    author = record.fields.get("author")
    return f"{author}: {record.text}" if isinstance(author, str) and author else record.text


def embedded_pieces(event: Record) -> list[str]:
    """Split an event's or fact's text into chunks (pieces), and return the text to embed for
    each.
    """
    opening = embedded_text(event).removesuffix(event.text)
    return [opening + piece for piece in pieces_of(event.text)]


def vector_key_of(record: Record) -> int | None:
    """Return the key under which a record's vector is cached, or None if it gets no vector.

    Whole documents, records without text and code symbols get none.
    """
    if record.family == "document" or not record.text or record.text.isspace():
        return None
    if record.family == "passage" and record.kind == SYMBOL:
        return None
    # The key is a hash of the text, adjusted so that different vectors never share one. A passage
    # is embedded differently from an event with the same text, so it needs another key. A long
    # event is split into chunks, and chunk n uses the event's key plus n, so that key must also
    # differ from the whole text's.
    is_long = record.family != "passage" and count_pieces(record.text) > 1
    key = key_of(embedded_text(record)) ^ (record.family == "passage")
    return key >> 1 if is_long else key


def thread_of(record: Record) -> int | None:
    """Return the key of a turn's conversation: its session, or else its channel and day."""
    if not kind_of(record.kind).is_turn or record.t is None:
        return None
    session = record.fields.get("sessionId")
    if session is None:
        session = f"{record.fields.get('channel')}\0{record.t // _DAY_MS}"
    return key_of(f"{record.ns}\0{session}")


def project_of(record: Record, original: str) -> str | None:
    """Return the name of a record's project, after any renames.

    `original` is the path of the record's file or, for a conflict copy, of the file that it is a
    copy of.
    """
    stored = _stored_project(record, original)
    return record.project_now(stored) if stored else record.project


def _stored_project(record: Record, original: str) -> str | None:
    """Return a record's project: the project whose directory contains the record's file, or else
    the project that the record's header or fields name."""
    if record.family in ("document", "passage") and (owner := project_at(original)):
        return owner
    if record.family == "document":
        return stated_project(record.fields.get("meta", {}))
    named = record.fields.get("project")
    return (named.strip() or None) if isinstance(named, str) else None


def is_dated_by_day(family: str, t: int) -> bool:
    """Return whether this is a note dated by day only, whose day is the same in every time zone."""
    return family in ("document", "passage") and t % _DAY_MS == 0


def is_on_the_wall_clock(record: Record) -> bool:
    """Return whether this is a note whose time has no zone. Such a time is stored as if it were
    UTC, but means local time.
    """
    is_note = record.family in ("document", "passage") and record.t is not None
    return is_note and ((record.t or 0) % _DAY_MS == 0 or ZONELESS in record.fields)


def day_of(record: Record) -> str:
    """Return the day of a dated record in this device's time zone."""
    t = record.t or 0
    return iso(t).partition("T")[0] if is_on_the_wall_clock(record) else local_day(t)


def to_row(file: int, original: str, r: Record) -> Row:
    """Return the values to bind for a record's STORED columns."""
    fields = encode_sorted(r.fields).decode()
    stored = _stored_project(r, original)
    project = _NULL if stored is None else project_key(stored)
    target = r.fields.get("target") if r.kind in ("forget", "restore") else None
    thread = thread_of(r)
    if r.family == "document":
        flag = PRIVATE_FLAG if "private" in r.text.lower() else 0
    else:
        flag = FAILED_FLAG if '"failed":true' in fields else 0
    return (
        file,
        r.line,
        key_of(r.id),
        r.id,
        r.family,
        r.kind,
        r.ns,
        r.t,
        r.title,
        r.text,
        fields,
        checksum(r.id, r.family, r.kind, r.ns, r.t, r.title, r.text, fields),
        vector_key_of(r),
        _NULL if thread is None else thread,
        key_of(target) if isinstance(target, str) else _NULL,
        1 if r.family == "passage" else count_pieces(r.text),
        flag,
        project,
        project,
        1 if r.anonymous else 0,
    )


def to_record(row: Row) -> Record:
    """Build a record from the SELECTED columns.

    It checks them too, since SQLite does not notice damage inside a value.
    """
    id, family, kind, ns, t, title, text, fields, stored, line, anonymous, *rest = row
    path, copy_of, project = rest
    if checksum(id, family, kind, ns, t, title, text, fields) != stored or path is None:
        raise IndexDamaged("a row of the catalog fails its checksum")
    where = line, anonymous == 1, path, copy_of
    return Record(id, family, kind, ns, t, title, text, _decode(fields), *where, project)


def checksum_of(record: Record) -> int:
    r, fields = record, encode_sorted(record.fields).decode()
    return checksum(r.id, r.family, r.kind, r.ns, r.t, r.title, r.text, fields)


def checksum(*content: object) -> int:
    return xxh3_64_intdigest(encode_sorted(content)) >> 1
