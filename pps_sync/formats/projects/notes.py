"""Provides helpers shared by the Markdown formats of work sessions, decisions and insights."""

from typing import Any

from pps_sync.formats.front_matter import split_front_matter
from pps_sync.formats.links import scalars
from pps_sync.formats.records import Record
from pps_sync.formats.text import decode_text
from pps_sync.formats.times import iso


def project_of(record: Record) -> str:
    """Give the current name of the project in whose folder a document lies."""
    return record.project_now(record.original.split("/")[1])


def one_line(text: str) -> str:
    return " ".join(text.split())


def header_and_body(record: Record) -> tuple[dict[str, Any], str]:
    header_lines = record.fields.get("body_line", 1) - 1
    meta = {key.lower(): value for key, value in record.fields.get("meta", {}).items()}
    return meta, "\n".join(record.text.split("\n")[header_lines:])


def body_of(data: bytes) -> str:
    return split_front_matter(decode_text(data).text).body


def stem_of(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]


def header_text(value: object) -> str:
    return one_line(", ".join(scalars(value)))


def dated(key: str, t: int | None) -> dict[str, str]:
    return {} if t is None else {key: iso(t)}
