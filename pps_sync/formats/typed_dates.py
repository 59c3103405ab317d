"""Parses dates as people type them in notes. No locale is used, so that all devices agree."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import NamedTuple

from pps_sync.errors import InvalidInput
from pps_sync.formats.times import DAY_MS

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_NTH = r"\d\d?(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?)"
_DATE = re.compile(
    r"(?<![\d.])(?:(?P<ymd>\d{4}(?P<a>[-_/.]|\. )\d\d?(?P=a)\d\d?"
    r"|\d{4}[年년] ?\d\d?[月월] ?\d\d?[日일])"
    r"|(?P<dmy>\d\d?(?P<b>[-/.]|\. )\d\d?(?P=b)(?:\d{4}|\d\d))"
    rf"|(?P<written>\b(?:{_MONTH}[ -]{_NTH}|{_NTH}(?: of)?[ -]{_MONTH}),?[ -]\d{{4}}"
    rf"|\d{{4}}[ -]{_MONTH}[ -]{_NTH}))(?!\d)",
    re.IGNORECASE,
)
_CLOCK = (
    r"(?P<clock>\d\d?(?:[:.]\d\d(?::\d\d)?)? ?[ap]\.?m\b\.?|\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
    r"|\d\d?[.h]\d\d(?![.\d])|(?<=[_T ])\d\d-\d\d(?:-\d\d)?$)"
    r"(?: ?(?:(?:UTC|GMT)?(?P<offset>[-+]\d\d?(?::?\d\d)?)\b"
    r"|(?P<zone>(?-i:Z|[A-Z]{3,4}))\b))?"
)
_TIME_AFTER = re.compile(rf"[\]., ]*{_WEEKDAY}?[-–T_,@ ]*(?:at )?{_CLOCK}", re.IGNORECASE)
_TIME_BEFORE = re.compile(rf"{_CLOCK}[-–, ]*(?:on )?{_WEEKDAY}?[, ]*$", re.IGNORECASE)
# The ISO 8601 forms that are passed to `fromisoformat`. It accepts other forms too, but misreads
# them.
_ISO = re.compile(r"[\dW-]+(?:[T ](?:\d\d|\d{4}.*|\d\d[:Z+].*))?")
_HOURS = re.compile(
    r"(?<= )(?P<start>(\d\d?)(?::\d\d)?)(?:-| - | to )(\d\d?)(?::\d\d(?! ?[ap]\.?m\b)"
    r"|(?::\d\d)? ?(?P<half>[ap])\.?m\b\.?)",
    re.IGNORECASE,
)
_YEAR_LAST = re.compile(rf"({_MONTH} \d\d?) (\d\d:\d\d:\d\d(?: [A-Z]+)?) (\d{{4}})", re.IGNORECASE)
_NO_YEAR = re.compile(
    rf"{_WEEKDAY}?[, ]*(?:{_MONTH}[ -]{_NTH}|{_NTH}(?: of)?[ -]{_MONTH}|\d\d?/\d\d?|\d\d?\.\d\d?\.)"
    r"(?!\w)",
    re.IGNORECASE,
)
_ONLY_WEEKDAY = re.compile(rf"[-_,( ]*{_WEEKDAY}?[-_,) ]*", re.IGNORECASE)
_STAMP = re.compile(r"((?:19|20)\d{6})(\d{4}(?:\d\d)?)?(?![\da-z])", re.IGNORECASE)
_NUMBERS = re.compile(r"\d+")
_HOURS_EAST = {"Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_HOURS_EAST |= {"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_HOURS_EAST |= {"JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}  # CST and IST each name several zones
_REMEDY = "write it as YYYY-MM-DD"


class TypedDate(NamedTuple):
    t: int  # a time with no zone is read as UTC
    is_zoneless: bool = False  # it has an hour, and no zone


def read_date(text: str) -> TypedDate | None:
    """Parse the date in a value of a note's header, or return None if the value has no date.

    Raises InvalidInput for a date that is ambiguous, impossible or in an unknown form.
    """
    text = " ".join(unicodedata.normalize("NFKC", text[:100]).split()).strip("*_[]<> ")
    if re.fullmatch(r"1\d{9}(?:\d{3})?", text):
        return TypedDate(int(text.ljust(13, "0")))  # epoch seconds or milliseconds
    text = _HOURS.sub(_first_hour, text.replace("–", "-").replace("‐", "-"))
    text = _YEAR_LAST.sub(r"\1 \3 \2", text)  # as `date` and git write it
    with suppress(ValueError):
        if _ISO.fullmatch(text):
            return _typed(datetime.fromisoformat(text))
    if found := _DATE.search(text):
        day = _day(found)
        time = _TIME_AFTER.match(text, found.end()) or _TIME_BEFORE.match(text[: found.start()])
        return _typed(_at(day, time) if time else day)
    if stamp := _stamp(text):
        return stamp
    if (
        len(numbers := _NUMBERS.findall(text)) > 1
        and len(text) < 40
        and max(map(len, numbers)) == 4
    ):
        raise InvalidInput(f"the date {text!r} was not understood; {_REMEDY}")
    if _NO_YEAR.match(text):
        raise InvalidInput(f"the date {text!r} has no full year; {_REMEDY}")
    return None


def read_name(stem: str) -> TypedDate | None:
    """Parse the date in a file's name, or return None if it has none.

    Raises InvalidInput if the whole name is a date that is ambiguous or impossible.
    """
    is_whole = _is_only_a_date(stem)
    for found in _DATE.finditer(stem):
        # Inside a longer name, a date with a month's name, a short year or a form like 1.2.2024 is
        # more often a version number or the note's subject than the note's date.
        is_doubtful = found["written"] or not re.search(r"\d{4}", found[0])
        is_doubtful = is_doubtful or re.search(r"\.\d\b|\b\d\.", found[0])
        try:
            if is_whole or not is_doubtful:
                return _typed(_day(found))
        except InvalidInput:
            if is_whole and found["dmy"] and re.search(r"\d{4}", found[0]):
                raise
    return _stamp(stem)


def day_named(name: str) -> int | None:
    """Return the date if a name is only a date, as a daily note's is, or else None."""
    with suppress(InvalidInput):
        if _is_only_a_date(name) and (typed := read_name(name)):
            return typed.t
    return None


def _is_only_a_date(name: str) -> bool:
    found = _DATE.search(name)
    around = (name[: found.start()], name[found.end() :]) if found else ()
    return bool(found) and all(map(_ONLY_WEEKDAY.fullmatch, around))


def _first_hour(found: re.Match[str]) -> str:
    """Replace a matched range of hours, such as `14:00-15:00` or `9-10:30 pm`, with its start time.

    In `14:00-05:00` the second hour is earlier than the first, so it is a time zone offset and the
    match is returned unchanged.
    """
    first, last, half = int(found[2]), int(found[3]), (found["half"] or "").lower()
    if not half:
        return found["start"] if first <= last and ":" in found["start"] else found[0]
    is_morning = (half == "a") == (first % 12 <= last % 12)
    return found["start"] + ("" if first > 12 else " am" if is_morning else " pm")


def _day(found: re.Match[str]) -> datetime:
    numbers = _NUMBERS.findall(found[0])
    try:
        if found["written"]:
            from dateutil.parser import parse

            return parse(found[0].replace(".", " "))
        if found["ymd"]:
            return _midnight(*map(int, numbers))
        day, month, year = map(int, numbers)
        has_dots = "." in found["b"]  # countries that write dates with dots put the day first
        if len(numbers[2]) == 4 and (has_dots or day > 12 or month > 12 or day == month):
            return _midnight(year, day, month) if month > 12 else _midnight(year, month, day)
    except (ValueError, OverflowError):
        raise InvalidInput(f"there is no such date as {found[0]!r}; correct it") from None
    raise InvalidInput(f"the date {found[0]!r} can be read in more than one order; {_REMEDY}")


def _midnight(year: int, month: int, day: int) -> datetime:
    return datetime.combine(date(year, month, day), datetime.min.time())


def _at(day: datetime, time: re.Match[str]) -> datetime:
    from dateutil.parser import parse

    clock = re.sub(r"^(\d+)[.hH](?=\d)", r"\1:", time["clock"]).replace("-", ":")
    hours, offset = _HOURS_EAST.get(time["zone"]), time["offset"] or ""
    try:
        moment = parse(f"{clock} {offset if hours is None else f'{hours:+03}'}", default=day)
        return moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return day


def _stamp(text: str) -> TypedDate | None:
    """Parse a compact timestamp such as `20260304`, or a Zettelkasten's `202603042105`."""
    with suppress(ValueError):
        if found := _STAMP.match(text):
            return _typed(datetime.fromisoformat(f"{found[1]}T{found[2] or '00'}"))
    return None


def _typed(moment: datetime) -> TypedDate:
    t = round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
    if moment.utcoffset() and t % DAY_MS == 0:
        # Exactly midnight UTC is how a date with no hour is stored, and is shown as the same day in
        # every zone. This is a real time, so move it by 1 ms.
        t += 1
    return TypedDate(t, moment.tzinfo is None and t % DAY_MS != 0)
