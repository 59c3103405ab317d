"""Reads and writes summaries: Markdown with an optional header that names the conversation turns
that were summarised."""

from collections.abc import Sequence
from hashlib import sha256

import msgspec

from pps_sync.formats.front_matter import render_front_matter
from pps_sync.formats.links import scalars
from pps_sync.formats.records import Record
from pps_sync.formats.times import MAX_TIME, MIN_TIME, iso, stored_time


class Summary(msgspec.Struct, frozen=True):
    """Holds a summary. Times are epoch milliseconds, and fields missing from the file are None."""

    id: int
    ns: str | None
    path: str
    text: str
    created: int | None
    summary_type: str
    start_id: int | None
    end_id: int | None
    message_count: int | None
    span_start: int | None
    span_end: int | None
    channels: list[str]
    writer: str | None


def render_summary(
    text: str,
    *,
    created: int,
    summary_type: str = "work",
    start_id: int | None = None,
    end_id: int | None = None,
    message_count: int | None = None,
    span_start: int | None = None,
    span_end: int | None = None,
    channels: Sequence[str] = (),
    writer: str = "agent",
) -> str:
    header = {
        "created": iso(created),
        "type": summary_type,
        "start_id": start_id,
        "end_id": end_id,
        "message_count": message_count,
        "span_start": None if span_start is None else iso(span_start),
        "span_end": None if span_end is None else iso(span_end),
        "channels": list(channels),
        "writer": writer,
    }
    known = {key: value for key, value in header.items() if value is not None}
    return render_front_matter(known, f"{text.strip()}\n")


def read_summary(record: Record) -> Summary:
    """Read a `document` record of kind `summary`, whatever its header holds."""
    meta = {key.lower(): value for key, value in record.fields["meta"].items()}
    created = stored_time(record.t)
    return Summary(
        id=document_number(record),
        ns=record.ns,
        path=record.path,
        text=body_of(record),
        created=created,
        summary_type=" ".join(scalars(meta.get("type"))) or "work",
        start_id=_integer(meta.get("start_id")),
        end_id=_integer(meta.get("end_id")),
        message_count=_integer(meta.get("message_count")),
        span_start=stored_time(meta.get("span_start")),
        span_end=stored_time(meta.get("span_end")),
        channels=list(scalars(meta.get("channels"))),
        writer=" ".join(scalars(meta.get("writer"))) or None,
    )


def body_of(document: Record) -> str:
    return document.text.split("\n", document.fields["body_line"] - 1)[-1].strip()


def document_number(document: Record) -> int:
    """Return an integer id for a note, which sorts by its date and is the same on every device."""
    digest = int(sha256(document.id.encode()).hexdigest()[:10], 16)
    if document.t is None or not MIN_TIME <= document.t <= MAX_TIME:
        return digest
    # Hand-typed dates have no seconds, so many notes may have exactly the same time. For such a
    # time, add seven digits of the hash and not three, to make equal ids unlikely.
    return document.t * 1000 + digest % (10**7 if document.t % 60_000 == 0 else 1000)


def _integer(value: object) -> int | None:
    text = str(value)
    return int(text) if len(text) < 19 and text.removeprefix("-").isdecimal() else None
