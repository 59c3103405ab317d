"""Extracts short, plain names for the graph, so that two mentions of a thing share a node."""

import re

from pps_sync.reflect.writers.extractive.words import (
    EMPTY,
    FUNCTION_WORDS,
    MONTH,
    NOT_NAMES,
    PAST,
    WEEKDAY,
    WHEN,
)

_MOST_WORDS = 4

_CALENDAR = re.compile(rf"(?:{MONTH}|{WEEKDAY})s?|mon|tues?|wed|thurs?|fri|sat|sun", re.IGNORECASE)
_BEFORE_HEAD = re.compile(
    r"^(?:(?:(?:to )?(?:use|go with)|a|an|the|my|our|some|new|another|few|both|going(?: to| on)?"
    r"|doing|playing|using|taking|great|cool|awesome|amazing|nice) )+",
    re.IGNORECASE,
)
_AFTER_HEAD = re.compile(
    rf"(?:\s+(?:with|for|to|into|in|on|at|from|over|as|by|about|instead|rather|but|when|while|where"
    rf"|so|since|after|before|during|like|not|except|more|because|called|named|who|together|again"
    rf"|once|twice|every|and {PAST}|{WHEN})\b|\s*\(|, (?:not|but|especially)\b).*",
    re.IGNORECASE,
)


def is_name(words: str) -> bool:
    ends = words.split()[0], words.split()[-1]
    return not any(word.lower() in NOT_NAMES or _CALENDAR.fullmatch(word) for word in ends)


def short_names(phrase: str) -> list[str]:
    """List the things that a phrase names. An action or a description names none."""
    is_one = re.match(r"an? ", phrase)
    bare = _BEFORE_HEAD.sub("", phrase)
    listed = _AFTER_HEAD.sub("", bare)
    is_deed = re.match(r"to |\w+ing (?:\w+ )?(?:on|into|about) ", bare)
    if is_deed or (is_one and re.search(r",| and ", listed)):
        return []
    parts = re.split(r", (?:and |or )?| (?:and|or|&) ", listed)
    names = [_BEFORE_HEAD.sub("", part.strip(' ,"“”`*')) for part in parts]
    return names if all(map(_is_thing, names)) else names[:1] * _is_thing(names[0])


def _is_thing(name: str) -> bool:
    words = name.split()
    if not 0 < len(words) <= _MOST_WORDS or ":" in name:
        return False
    return (
        not words[-1].isdigit()
        and words[-1] not in EMPTY
        and FUNCTION_WORDS.isdisjoint(set(words) - {"of"})
    )
