"""Formats times with Moment.js tokens, in English, as Obsidian does to name daily notes."""

import re
from datetime import datetime, timedelta

from pps_sync.errors import InvalidInput

_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_TOKEN = re.compile(r"\[([^\]]*)\]|Do|([YMDdHhmsWwGgQAaLlEeXxZk])\2*")


def written(form: str, now: datetime) -> str:
    """Format `now` by a Moment.js format string. Raise InvalidInput for an unsupported token."""
    month, weekday = _MONTHS.split()[now.month - 1], _WEEKDAYS.split()[now.weekday()]
    # the last day of the week in Moment's English locale
    saturday = now + timedelta(days=(5 - now.weekday()) % 7)
    numbers = {"M": now.month, "D": now.day, "H": now.hour, "h": now.hour % 12 or 12}
    numbers |= {"m": now.minute, "s": now.second, "Q": (now.month + 2) // 3}
    numbers |= {"W": now.isocalendar().week, "w": (saturday.timetuple().tm_yday + 6) // 7}
    suffix = "th" if 3 < now.day < 21 else {1: "st", 2: "nd", 3: "rd"}.get(now.day % 10, "th")
    words: dict[str, object] = {"YYYY": now.year, "YY": f"{now:%y}", "Do": f"{now.day}{suffix}"}
    words |= {"MMMM": month, "MMM": month[:3], "dddd": weekday, "ddd": weekday[:3]}
    words |= {"GGGG": now.isocalendar().year, "gggg": saturday.year}
    words |= {"A": "AM" if now.hour < 12 else "PM", "a": "am" if now.hour < 12 else "pm"}
    words |= {key * width: f"{n:0{width}}" for key, n in numbers.items() for width in (1, 2)}

    def word(token: re.Match[str]) -> str:
        if token[1] is None and token[0] not in words:
            raise InvalidInput(f"{token[0]!r} in the date format {form!r} is not understood")
        return str(words.get(token[0], token[1]))

    return _TOKEN.sub(word, form)
