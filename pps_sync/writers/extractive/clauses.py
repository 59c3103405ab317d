"""Cuts a sentence into plain assertions, and says whether their words can stand alone."""

import re

from pps_sync.writers.extractive.sentences import Sentence
from pps_sync.writers.extractive.words import FUNCTION_WORDS, NOT_NAMES, SMALL_TALK, UNSURE, WHEN

_MOST_CHARACTERS = 500
_MOST_WORDS = 18
_MOST_NAME_WORDS = 4


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_UNSURE = _pattern(rf"\b{UNSURE}\b|\b(?:not true|doubt|don't think|not sure)\b|[:,] [\"“]")
_SUBJECT = r"(?:i|we|it|he|she|they|my|that's|there|you|let's)\b"
_BREAK = _pattern(
    rf"\s*[;–—]\s*|\s?- |,? (?:and|but|so|plus) (?={_SUBJECT})|, (?={_SUBJECT})"
    r"|,? (?:because|'?cause|cuz|which) "
)
_LEAD = _pattern(
    rf"(?:(?:and|but|so|also|plus|actually|honestly|personally|then|please|fyi|remember(?: that)?"
    rf"|in the end|(?P<when>{WHEN}))[,:]? )*"
)
_AFTERTHOUGHT = _pattern(
    r", (?!(?:not|but|except|never|only)\b|(?:[\w'-]+ ?){1,2}(?:,|\band |\bor ))"
)
_TAIL = _pattern(r"(?:,? (?:too|as well|a lot|so much|very much|though|lol|haha))*[^\w)\"”`+#%]*$")
_POINTS_ELSEWHERE = _pattern(
    r"\b(?:it|its|this|that|these|those|them|they|their|he|him|his|she|her|you|your|yours|here"
    r"|there|one|ones|something|anything|things?|stuff|same|such|former|latter|above|below)\b"
)
_NO_THING = _pattern(r"(?:how|what|when|where|why|who|no|none|nothing|neither|both|either)\b")
_WHEN = _pattern(rf"\b{WHEN}\b")
_DETERMINERS = _pattern(
    r"^(?:(?:to|use|a|an|the|my|our|some|new|another|few|both|going|doing|playing|using) )+"
)
_AFTER_HEAD = _pattern(
    r"(?:\s+(?:with|for|to|in|on|at|from|over|as|by|about|instead|rather|but|when|while|where|so"
    r"|since|after|before|during|like|not|except|more|because|called|named|who)\b|\s*[(:]).*"
)


def clauses_of(sentence: Sentence) -> list[tuple[str, str]]:
    """Each clause, and the time that opens it. None of a question, a supposition or hearsay."""
    text = sentence.plain
    if sentence.is_question or len(text) > _MOST_CHARACTERS or _UNSURE.search(text):
        return []
    leads = [lead for clause in _BREAK.split(text) if (lead := _LEAD.match(clause))]
    return [(lead.string[lead.end() :], lead["when"] or "") for lead in leads]


def standing_alone(words: str) -> str | None:
    """What follows a verb, less afterthoughts; None if it needs the conversation to be understood."""
    words = _TAIL.sub("", _AFTERTHOUGHT.split(words)[0], count=1)
    timeless = _WHEN.sub("", words)
    if _POINTS_ELSEWHERE.search(timeless) or _NO_THING.match(words):
        return None
    parts = re.findall(r"\w+", timeless.lower())
    has_content = any(part not in FUNCTION_WORDS and part not in SMALL_TALK for part in parts)
    return (
        words
        if (has_content or re.search(r"\b[A-Z]\w", timeless)) and len(parts) <= _MOST_WORDS
        else None
    )


def is_relative_to_now(words: str) -> bool:
    return _WHEN.search(words) is not None


def short_names(words: str) -> list[str]:
    """The things that a phrase is about, named so that two mentions meet in the graph."""
    listed = _AFTER_HEAD.sub("", _DETERMINERS.sub("", _WHEN.split(words)[0]))
    names = (
        _DETERMINERS.sub("", name.strip(' ,"“”`*'))
        for name in re.split(r", (?:and |or )?| (?:and|or|&) ", listed)
    )
    return [
        name
        for name in names
        if 0 < len(name.split()) <= _MOST_NAME_WORDS and (name not in NOT_NAMES)
    ]
