"""Finds the period that a search query names, such as "in May 2023" or "last week"."""

import calendar
import re
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from pps_sync.formats.lazy_pattern import LazyPattern

DAY_MS = 86_400_000

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# The month in which each season begins, in the northern hemisphere.
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_COUNTS = ("a", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}

_MONTH = "(?P<month>{})\\b\\.?".format("|".join([*_MONTHS, "sept", *(m[:3] for m in _MONTHS)]))
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
_WRITTEN = (
    rf"\b{_YEAR}-(?P<month>[01]\d)(?:-{_DAY})?",
    rf"\b{_DAY}\.(?P<month>[01]?\d)\.{_YEAR}",  # with slashes, the order would be ambiguous
    rf"\b{_DAY}(?: of)? {_MONTH}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH}(?:,| of)? ?{_YEAR}",
    rf"\b(?P<season>{'|'.join(_SEASONS)})(?: of)? {_YEAR}",
    # A month with no day or year counts only after a word such as "in", because "may" is also a
    # verb.
    rf"\b(?:in|during|of|since|last|this|early|late|mid)[ -]{_MONTH}",
    rf"\b(?:in|during|of|since|year) {_YEAR}",
)
_RELATIVE = (
    rf"\b(?:(?P<near>today|tonight|this morning|yesterday|last night)"
    rf"|(?P<which>last|this|past) (?P<period>week|month|year|{'|'.join(_WEEKDAYS)})"
    rf"|(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)}) (?P<unit>day|week|month|year)s? ago)\b"
)
_IN_OTHER_LANGUAGES = {
    "2 days ago": r"一昨日|おととい|前天|\bvorgestern\b",
    "yesterday": r"昨日|きのう|昨天|어제|\b(?:gestern|ayer|ontem|ieri|gisteren|вчера)\b|\bhier ?\?",
    "today": r"今日|今天|오늘|\b(?:heute|hoy|hoje|oggi|aujourd'hui|vandaag|сегодня)\b",
    "last week": r"先週|上周|지난 ?주|letzte woche|semana pas+ada|semaine dernière|прошлой неделе",
}
_HINT = LazyPattern(r"\d|day|night|last|this|past|ago|\b(?:in|during|of|since|early|late|mid)\b")

# Words that show that a text says when something happened, or that a query asks when.
_TELLS_TIME = LazyPattern(
    r"\b(?:yesterday|today|tomorrow|tonight|ago|recently|since|(?:19|20)\d\d|\w+day"
    r"|weeks?|weekends?|months?|years?|last (?:night|summer|winter|spring|autumn|fall)"
    rf"|{'|'.join(m for m in _MONTHS if m != 'may')})\b"
)
_ASKS_TIME = LazyPattern(r"^\W*when\b|\bhow long\b|\b(?:what|which) (?:day|date|week|month|year)\b")

# Words that say nothing about a query's topic. A query made only of these and a date, such as "what
# did we work on yesterday", asks for everything in that period.
_GENERAL = frozenset(
    """a about accomplish accomplished achieve achieved activity all an and any anything at been
    busy can chat chatted conversation conversations could daily day did discuss discussed do doing
    done during everything finish finished for from get give go going got had happen happened has
    have how i in is it journal learn learned list log me my note notes of on our over please recap
    remember remind review s said say show summarise summarize summary talk talked talking tell that
    the things to up us ve was we went were what with work worked working write wrote you""".split()  # noqa: SIM905
)


class Period(NamedTuple):
    """Holds a range of calendar days, to compare with local times from `times.wall_clock`."""

    start: int  # milliseconds from the start of 1970, in no time zone
    end: int  # not included
    is_yearly: bool = False  # no year was named, so the same days of any year match

    def days_from(self, t: int) -> float:
        """Return how many days `t` is after the period: negative if before it, and 0 if inside."""
        if self.is_yearly:
            year = 365.2425 * DAY_MS
            t -= round(round((t - (self.start + self.end) / 2) / year) * year)
        return (min(t - self.start, 0) + max(t - self.end, 0)) / DAY_MS


def asks_when(query: str) -> bool:
    return _ASKS_TIME.search(query.lower()) is not None


def tells_when(text: str) -> bool:
    return _TELLS_TIME.search(text[:2000].lower()) is not None


def in_english(query: str) -> str:
    """Put other languages' words for yesterday, today and last week into English."""
    for english, others in _IN_OTHER_LANGUAGES.items():
        query = re.sub(others, f" {english} ", query, flags=re.IGNORECASE)
    return query


def asks_only_for_period(query: str) -> bool:
    """Return whether a query asks for everything in a period and has no topic, as in "what did we
    do last week". A query that contains quotation marks always has a topic.
    """
    rest = query.lower()
    for pattern in (*_WRITTEN, _RELATIVE):
        rest = re.sub(pattern, " ", rest)
    return _GENERAL.issuperset(re.findall(r'\w+|["“”]', rest))


def named_period(query: str, now_ms: int) -> Period | None:
    text = query.lower()
    if not _HINT.search(text):
        return None
    today = datetime.fromtimestamp(now_ms / 1000, UTC).astimezone().date()
    for pattern in _WRITTEN:
        if found := re.search(pattern, text):
            try:
                return _written(found.groupdict(), today)
            except ValueError:  # an impossible date, such as 31 February
                continue
    found = re.search(_RELATIVE, text)
    return _relative(found.groupdict(), today) if found else None


def _written(parts: dict[str, str | None], today: date) -> Period:
    year, name, day = int(parts.get("year") or 0), parts.get("month"), parts.get("day")
    if season := parts.get("season"):
        first = date(year or today.year, _SEASONS[season], 1)
        return _period(first, first + timedelta(91))
    if name is None:
        return _period(date(year or today.year, 1, 1), date(year or today.year, 12, 31))
    month = int(name) if name.isdigit() else [m[:3] for m in _MONTHS].index(name[:3]) + 1
    first = date(year or today.year - (month > today.month), month, int(day or 1))
    last = first if day else first.replace(day=calendar.monthrange(first.year, month)[1])
    return _period(first, last)._replace(is_yearly=not year)


def _relative(parts: dict[str, str | None], today: date) -> Period:
    if near := parts["near"]:
        day = today - timedelta(near in ("yesterday", "last night"))
        return _period(day, day)
    if (count := parts["count"]) and (unit := parts["unit"]):
        number = int(count) if count.isdigit() else _COUNTS.index(count) + 1
        middle, slack = (
            today - timedelta(number * _UNIT_DAYS[unit]),
            timedelta(_UNIT_DAYS[unit] // 2),
        )
        return _period(middle - slack, middle + slack)
    period = parts["period"] or ""
    if period in _WEEKDAYS:
        day = today - timedelta((today.weekday() - _WEEKDAYS.index(period) - 1) % 7 + 1)
        return _period(day, day)
    if parts["which"] == "past":
        return _period(today - timedelta(_UNIT_DAYS[period]), today)
    last = today if parts["which"] == "this" else _start_of(period, today) - timedelta(1)
    return _period(_start_of(period, last), last)


def _start_of(period: str, day: date) -> date:
    if period == "week":
        return day - timedelta(day.weekday())
    return day.replace(day=1, month=1 if period == "year" else day.month)


def _period(first: date, last: date) -> Period:
    epoch = date(1970, 1, 1)
    return Period((first - epoch).days * DAY_MS, ((last - epoch).days + 1) * DAY_MS)
