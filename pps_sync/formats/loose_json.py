"""Reads fields from JSON that has no schema. A missing or mistyped field reads as empty."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from pps_sync.formats.json_lines import repaired_json

Json = dict[str, Any]


def decoded(value: object) -> Any:
    """Parse a string as JSON, or return None if it is invalid. Other values pass through."""
    try:
        return json.loads(value, strict=False) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None


def objects(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    """Yield the JSON object on each line, skipping lines that hold no complete object."""
    for line in lines:
        try:
            value = msgspec.json.decode(line)
        except (ValueError, msgspec.DecodeError, RecursionError):
            value = msgspec.json.decode(repaired_json(line) or b"null")
        if isinstance(value, dict):
            yield value


def at(holder: object, *keys: str) -> Any:
    for key in keys:
        holder = holder.get(key) if isinstance(holder, dict) else None
    return holder


def text_at(holder: object, *keys: str) -> str:
    return value if isinstance(value := at(holder, *keys), str) else ""


def list_at(holder: object, *keys: str) -> list[Any]:
    return value if isinstance(value := at(holder, *keys), list) else []


def object_at(holder: object, *keys: str) -> dict[str, Any]:
    return value if isinstance(value := at(holder, *keys), dict) else {}


def texts_at(holder: object, *keys: str) -> list[str]:
    """Return the texts of message content that is a string or a list of parts.

    Parts that are marked as the model's `thought` are left out.
    """
    parts = list_at(holder, *keys) or [at(holder, *keys)]
    return [text_at(part) or text_at(part, "text") for part in parts if not at(part, "thought")]
