"""Fields of JSON that has no schema: what is missing, or of another type, is empty."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from pps_sync.formats.json_lines import mended


def decoded(value: object) -> Any:
    """JSON that is kept within a string. None if it is cut short or not JSON."""
    try:
        return json.loads(value, strict=False) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None


def objects(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    """The JSON object of each line that holds a whole one."""
    for line in lines:
        try:
            value = msgspec.json.decode(line)
        except (ValueError, msgspec.DecodeError, RecursionError):
            value = msgspec.json.decode(mended(line) or b"null")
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
    """The texts of content that is a string, or a list of parts. Thoughts are left out."""
    parts = list_at(holder, *keys) or [at(holder, *keys)]
    return [text_at(part) or text_at(part, "text") for part in parts if not at(part, "thought")]
