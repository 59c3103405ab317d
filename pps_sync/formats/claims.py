"""Reads and writes claims: the contents of lock files, which say which device holds a lock.

It also reads the lock files of two other programs that may share the folder: the Pattern
Persistence System (PPS), in text or JSON, and the Unseen app, which locks one day's log.
"""

import re
from datetime import datetime
from typing import Any

import msgspec

from pps_sync.errors import InvalidInput
from pps_sync.formats.text import decode_text
from pps_sync.formats.times import stored_time

_PPS_HEADING = re.compile(r"([\w.-]+)-working")
_PPS_FIELD = re.compile(r"^(started|context):[ \t]*(.*)$", re.IGNORECASE | re.MULTILINE)


class Claim(msgspec.Struct, frozen=True, omit_defaults=True):
    device: str
    t: int | None  # when the holder last renewed the lock
    since: int | None
    context: str
    id: str = ""  # stays the same when the holder renews the lock
    pid: int | None = None  # only set for a lock that is released when its process ends


def encode_claim(claim: Claim) -> bytes:
    return msgspec.json.encode(claim) + b"\n"


def encode_day_lock(host: str, t: int) -> bytes:
    return msgspec.json.encode({"device": host, "t": t})


def read_claim(data: bytes) -> Claim | None:
    """Parse a lock file in any supported form. Return None if the file does not describe a claim to
    the lock."""
    try:
        text = decode_text(data).text.strip()
        return _from_json(msgspec.json.decode(text)) if text.startswith("{") else _from_text(text)
    except (InvalidInput, msgspec.DecodeError, ValueError, RecursionError):
        return None


def is_fragment(data: bytes) -> bool:
    """Return whether the bytes look like an incomplete pps-sync lock file: empty, or JSON with no
    closing brace. Other unreadable content is taken for another program's file.
    """
    start = data.strip(b"\0 \r\n")
    return not start or (start.startswith(b"{") and not start.endswith(b"}"))


def _from_json(fields: dict[str, Any]) -> Claim | None:
    device = _text(fields.get("device")) or _text(fields.get("locked_by"))
    if not device:
        return None
    t = stored_time(fields.get("t", fields.get("locked_at")))
    since, pid = stored_time(fields.get("since")), fields.get("pid")
    return Claim(
        device=device,
        t=t,
        since=t if since is None else since,
        context=_text(fields.get("context")),
        id=_text(fields.get("id")),
        pid=pid if type(pid) is int and 0 < pid < 2**32 else None,
    )


def _from_text(text: str) -> Claim | None:
    heading = _PPS_HEADING.fullmatch(text.partition("\n")[0].strip())
    fields = {name.lower(): value.strip() for name, value in _PPS_FIELD.findall(text)}
    if not heading and "started" not in fields:
        return None
    try:  # the Pattern Persistence System writes local time with no zone
        t = stored_time(datetime.fromisoformat(fields.get("started", "")).timestamp() * 1000)
    except (ValueError, OverflowError, OSError):
        t = None
    return Claim(heading[1] if heading else "pps", t, t, fields.get("context", ""))


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""
