"""Reads and edits inventory items. Each is one Markdown file whose body describes the item."""

import re
import unicodedata
from contextlib import suppress
from typing import Any

import msgspec

from pps_sync.formats.header_edit import edit_note
from pps_sync.formats.links import scalars
from pps_sync.formats.records import Record
from pps_sync.formats.times import stored_time

SPACES = "spaces"
UNSORTED = "uncategorized"

_TITLE = re.compile(r"\s*# [^\n]*\n*")
_MIRROR_KEYS = {"first_seen", "first_recorded"}
_HASH = re.compile(r"--[0-9a-f]{10}$")


class Item(msgspec.Struct, frozen=True):
    path: str
    name: str
    category: str
    subcategory: str | None
    description: str
    attributes: dict[str, Any]
    t: int | None  # when it was first recorded
    emotional_quality: str | None = None


def name_key(name: str) -> str:
    """Normalise a name for comparison, ignoring case, spacing and Unicode normal form."""
    folded = unicodedata.normalize("NFD", name).casefold()
    return " ".join(unicodedata.normalize("NFC", folded).split())


def read_item(record: Record) -> Item:
    """Build an Item from the document record of an inventory file."""
    meta, body = _parts(record)
    folders = record.path.split("/")[3:-1]
    category = _text(meta.get("category")) or (_HASH.sub("", folders[0]) if folders else UNSORTED)
    attributes = meta.get("attributes")
    return Item(
        path=record.path,
        name=_text(meta.get("name")) or record.title,
        category=name_key(category),
        subcategory=_text(meta.get("subcategory")),
        description=body[len(_heading(meta, body)) :].strip("\n"),
        attributes=attributes if isinstance(attributes, dict) else {},
        t=stored_time(meta.get("first_seen")) or record.t,
        emotional_quality=_text(meta.get("emotional_quality")),
    )


def edit_item(
    data: bytes, record: Record, values: dict[str, Any], description: str | None
) -> bytes:
    """Return an item's file with new header values and description. `record` is `data` parsed."""
    item = read_item(record)
    values = {key: new for key, new in values.items() if (new or None) != getattr(item, key)}
    if description is None or description == item.description:
        return edit_note(data, values) if values else data
    meta, body = _parts(record)
    kept = _heading(meta, body) or body[: len(body) - len(body.lstrip("\n"))]
    if not kept.strip() and not _text(meta.get("name")):
        # The file has no header or heading that names the item. Write the name into the header, or
        # the new description could be mistaken for a title or a header.
        values = {"name": item.name} | values
    kept_lines = kept.count("\n") + (kept[-1:] not in ("", "\n"))
    return edit_note(data, values, f"{description}\n", kept_lines=kept_lines)


def _parts(record: Record) -> tuple[dict[str, Any], str]:
    *header, body = record.text.split("\n", record.fields.get("body_line", 1) - 1)
    # the file ends at the header's closing `---`
    if len(header) < record.fields.get("body_line", 1) - 1:
        body = ""
    meta = {key.lower(): value for key, value in record.fields.get("meta", {}).items()}
    is_mirror = bool(_MIRROR_KEYS & meta.keys())
    for line in header:
        key, _, value = line.partition(":")
        value = value.strip()
        # In item files exported by the Pattern Persistence System, the header is not real YAML: a
        # value is the whole rest of its line, including any `#` or `:`.
        if is_mirror and value and key in ("name", "category", "subcategory", "emotional_quality"):
            meta[key] = value.strip('"')
            with suppress(msgspec.DecodeError):
                meta[key] = msgspec.json.decode(value, type=str)
        elif key == "attributes":
            with suppress(msgspec.DecodeError, RecursionError):
                meta[key] = msgspec.json.decode(value, type=dict)
    return meta, body


def _heading(meta: dict[str, Any], body: str) -> str:
    """Return the body's opening `# Title` if the header has no name for the item, else ""."""
    found = None if _text(meta.get("name")) else _TITLE.match(body)
    return found[0] if found else ""


def _text(value: object) -> str | None:
    return ", ".join(scalars(value)).strip() or None
