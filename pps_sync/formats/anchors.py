"""Reads and writes word-photos (called anchors in the code): Markdown notes in which an AI persona
describes a significant moment that it wants to remember.

A word-photo has a YAML header, or plain `Location:` lines under a heading.
"""

import re
from pathlib import PurePosixPath

import msgspec

from pps_sync.formats.front_matter import render_front_matter
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.formats.times import iso

_LOCATION = re.compile(r"^[-*_> ]{0,6}location[*_]{0,2}:[*_ \t]*(.+)", re.IGNORECASE | re.MULTILINE)
_DAY_PREFIX = re.compile(r"^\d{4}-\d\d-\d\d_")
_TOP_LINES = 12


class Anchor(msgspec.Struct, frozen=True):
    path: str
    filename: str  # its path, relative to the word_photos/ folder
    title: str
    content: str  # all that follows the YAML header
    location: str
    t: int | None


def render_anchor(title: str, content: str, location: str, t: int) -> bytes:
    header = {"title": title, "created": iso(t), "location": location}
    return scrub(render_front_matter(header, f"\n{content}\n")).encode()


def read_anchor(document: Record) -> Anchor:
    meta = {key.lower(): value for key, value in document.fields["meta"].items()}
    lines = document.text.split("\n")[document.fields["body_line"] - 1 :]
    written = _LOCATION.search("\n".join(lines[:_TOP_LINES]))
    location = meta.get("location") or (written[1].strip() if written else "unknown")
    content = "\n".join(lines).removeprefix("\n").removesuffix("\n")
    filename = document.path.split("/", 4)[-1]
    title = _title(document, meta.get("title"))
    return Anchor(document.path, filename, title, content, str(location), document.t)


def _title(document: Record, given: object) -> str:
    if isinstance(given, str) and given.strip():
        return given  # `document.title` may be truncated, so prefer the header's full title
    if document.title != PurePosixPath(document.path).stem:
        return document.title
    # The note has no title in its header or heading, as in files from the Pattern Persistence
    # System. So make one from the file name: `2024-05-31_first_snow` gives "first snow".
    return " ".join(_DAY_PREFIX.sub("", document.title).replace("_", " ").split()) or document.title
