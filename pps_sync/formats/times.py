"""Parses and formats times, typed or stored. Internally, a time is in epoch milliseconds."""

import math
import re
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from pps_sync.errors import InvalidInput

DAY_MS = 86_400_000
# Years 1 to 9999, less a margin so that every time zone has a date for them.
MIN_TIME = -62_135_596_800_000 + 3 * DAY_MS
MAX_TIME = 253_402_300_800_000 - 3 * DAY_MS

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_UNIT_MS = {"s": 1000, "m": 60_000, "h": 3_600_000, "d": DAY_MS, "w": 7 * DAY_MS}
_DAYS_BACK = {"today": 0, "yesterday": 1}
_AGE = r"(\d+(?:\.\d+)?) ?([smhdw])(?: ago)?"
_PERIOD = r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?"
_NUMBER = r"-?\d+(?:\.\d+)?"


class ZonedTime(NamedTuple):
    """Holds a time read from a clock in another time zone, such as a browser's, with that zone's
    offset.
    """

    t: int
    offset: int  # that time zone's offset from UTC, in milliseconds

    @property
    def shift(self) -> int:
        """Return how many milliseconds that time zone is ahead of this device's."""
        return self.t + self.offset - wall_clock(self.t)


def parse_time(
    value: str | int | float | datetime | date | ZonedTime, *, now_ms: int, end: bool = False
) -> int:
    """Read a time that a user gave. Without a zone it is local.

    A year, month or day means its first millisecond, or its last with `end`.
    """
    try:
        t = _parse(value, now_ms, end)
    except (ValueError, OverflowError, OSError):
        t = None
    if t is None or not MIN_TIME <= t <= MAX_TIME:
        raise InvalidInput(
            f"{value!r:.60} is not a time; use a form such as 2024, 2024-05, 2024-05-31, "
            "2024-05-31T14:00, 30m, 24h, 7d, 2w, today, yesterday or epoch milliseconds"
        )
    return t


def stored_time(value: object) -> int | None:
    """Convert a time stored in a file (a number or ISO 8601 text) to epoch milliseconds, or return
    None if it is not a valid time.

    A time with no zone is read as UTC, so that devices in different zones get the same result.
    """
    try:
        if isinstance(value, str):
            value = _stored_text(value.strip())
        if isinstance(value, bool) or not isinstance(value, int | float):
            return None
        return math.floor(value) if MIN_TIME <= value <= MAX_TIME else None
    except (ValueError, OverflowError):
        return None


def iso(t: int) -> str:
    """Format a time in UTC, as in 2024-05-31T14:00:00.000Z."""
    return _utc(t).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def local_day(t: int) -> str:
    """Return the date of `t` in this device's time zone, as in 2024-05-31."""
    try:
        return _utc(t).astimezone().date().isoformat()
    except (OSError, OverflowError, ValueError):  # Windows has no local time before 1970
        return _utc(t).date().isoformat()


def wall_clock(t: int) -> int:
    """Shift `t` by the local UTC offset, so that reading it as UTC gives the local clock time."""
    try:
        return t + (_utc(t).astimezone().utcoffset() or timedelta()) // _MILLISECOND
    except (OSError, OverflowError, ValueError):
        return t


def _utc(t: int) -> datetime:
    return _EPOCH + t * _MILLISECOND


def _milliseconds(moment: datetime) -> int:
    return (moment.astimezone(UTC) - _EPOCH) // _MILLISECOND


def _stored_text(text: str) -> float:
    if re.fullmatch(_NUMBER, text):
        return float(text)
    moment = datetime.fromisoformat(text.upper())
    return _milliseconds(moment if moment.tzinfo else moment.replace(tzinfo=UTC))


def _parse(value: object, now_ms: int, end: bool) -> int | None:
    if isinstance(value, ZonedTime):
        return value.t
    if isinstance(value, datetime):
        return _milliseconds(value)
    if isinstance(value, date):
        return _period(value.year, value.month, value.day, end)
    if not isinstance(value, str):
        return stored_time(value)
    text = value.strip().lower()
    if text == "now":
        return now_ms
    if text in _DAYS_BACK:
        day = date.fromisoformat(local_day(now_ms)) - timedelta(days=_DAYS_BACK[text])
        return _parse(day, now_ms, end)
    if age := re.fullmatch(_AGE, text):
        return now_ms - round(float(age[1]) * _UNIT_MS[age[2]])
    if period := re.fullmatch(_PERIOD, text) or re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text):
        month, day_of_month = (int(part) if part else None for part in period.groups()[1:])
        return _period(int(period[1]), month, day_of_month, end)
    if re.fullmatch(_NUMBER, text):
        # Reject small numbers other than 0. They are an age with its unit left out, or epoch
        # seconds, and as milliseconds they would give a date near 1970.
        return stored_time(text) if abs(float(text)) >= 1e11 or float(text) == 0 else None
    return _milliseconds(datetime.fromisoformat(text.upper()))


def _period(year: int, month: int | None, day: int | None, end: bool) -> int:
    first = date(year, 1 if month is None else month, 1 if day is None else day)
    if not end:
        return _midnight(first)
    if day is not None:
        following = first + timedelta(days=1)
    elif month is not None:
        following = date(year + month // 12, month % 12 + 1, 1)
    else:
        following = date(year + 1, 1, 1)
    return _midnight(following) - 1


def _midnight(day: date) -> int:
    return _milliseconds(datetime.combine(day, datetime.min.time()))
