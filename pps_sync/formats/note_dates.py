"""Where a note says when it was written."""

import re
from typing import Any

from pps_sync.errors import InvalidInput
from pps_sync.formats.links import scalars
from pps_sync.formats.placeholders import has_placeholder
from pps_sync.formats.times import DAY_MS, iso
from pps_sync.formats.typed_dates import Typed, read_date, read_name

_DATE_LINE = re.compile(r"^[-*_> ]{0,6}date[*_]{0,2}:[*_ \t]*(.+)", re.IGNORECASE | re.MULTILINE)
_DATE_LINES = 12
_HOUR = re.compile(r"\d\d?(?::\d\d| ?[ap]\.?m\b)", re.IGNORECASE)
_PLUGINS_KEYS = ("date created", "date_created", "created_at", "created-at", "creation date")


def date_of(meta: dict[str, Any], body: str, stem: str) -> tuple[Typed | None, str | None]:
    """The first date that can be read or, if there is none, what is wrong with the first given."""
    faults = []
    hour = next(filter(_HOUR.match, scalars(meta.get("time"))), None)
    readings = [(read_date, text) for text in _stated(meta, body)] + [(read_name, stem)]
    readings += [(read_date, text) for text in scalars([meta.get(key) for key in _PLUGINS_KEYS])]
    for read, text in readings:
        try:
            if not has_placeholder(text) and (typed := read(text)):
                lacks_hour = hour and read is read_date and typed.t % DAY_MS == 0
                return (lacks_hour and read_date(f"{iso(typed.t)[:10]} {hour}")) or typed, None
        except InvalidInput as error:
            faults.append(f"{error}, or the note has no date")
    return None, next(iter(faults), None)


def _stated(meta: dict[str, Any], body: str) -> list[str]:
    top = "\n".join(body[:2000].split("\n")[:_DATE_LINES])
    return [*scalars([meta.get("created"), meta.get("date")]), *_DATE_LINE.findall(top)]
