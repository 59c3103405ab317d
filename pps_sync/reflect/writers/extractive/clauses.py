"""Cuts a sentence into plain assertions, and says whether each assertion is clear without
context."""

import re

from pps_sync.reflect.writers.extractive.sentences import Sentence
from pps_sync.reflect.writers.extractive.words import COMMON_GROUND, EMPTY, NAME, PAST, UNSURE, WHEN

_MOST_CHARACTERS = 500
_MOST_WORDS = 18


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_QUOTING = r"""[:,] ["“']|["“](?:i|we|my)\b"""
_LAUGHING = r"\b(?:lol|lmao|ha(?:ha)+)\b|[😂🤣😜😉]"
_IN_FICTION = r"\bin (?:the|my|this|our) (?:game|story|novel|play|film|movie|scenario)\b"
_NOT_YET = r"\b(?:when|once|as soon as) (?:i|we) (?!was\b|were\b|" + PAST + r"\b)\w+.*,"
_DOUBTING = r"\b(?:not true|doubt|(?:don't|nobody|no one) (?:think|believe)s?|not sure)\b"
_UNSURE = _pattern(
    "|".join([rf"\b{UNSURE}\b", _DOUBTING, _QUOTING, _LAUGHING, _IN_FICTION, _NOT_YET])
)
_SUBJECT = r"(?:i|we|it|he|she|they|my|that's|there|you|let's|never|always|don't)\b"
_BREAK = _pattern(
    rf"\s*[;–—]\s*|\s?- |,? (?:and|but|so|plus) (?={_SUBJECT})|[,:] (?={_SUBJECT})"
    r"|,? (?:because|'?cause|cuz|which) "
)
_LEAD = _pattern(
    rf"(?:(?:and|but|so|also|plus|actually|honestly|personally|then|please|fyi|remember(?: that)?"
    rf"|in the end|okay|ok|um|uh|note to self|(?:just )?(?P<when>{WHEN}))[,:]?(?: |$))*"
)
# Matches where a phrase may end. A comma straight after "a safe" only separates two adjectives, so
# it does not count.
_JOINT = _pattern(
    rf"(?<!\ba )(?<!\ban )\b[\w'-]+(?P<joint>, | and (?=(?:even |then )?{PAST}\b)"
    r"| (?=(?:that|who|where|when|while|so|after|since) ))"
)
_NARROWS = _pattern(r" (?:that|who|where|when) ")
_ONE_OR_SOME = _pattern(r"\b(?:an?|some) ")
_DEFINITE = re.compile(r"\bthe ((?:(?!(?:and|at|for|in|of|on|to|with) )[a-z\d][\w'-]* ?)+)")
_QUALIFIES = _pattern(r"\b(?:not|never|except|only|until|but|than)\b|n't\b")
_AND_I = _pattern(rf"(?:^|(?<=[,:–—-] )|(?<=when ))(my \w+(?: \w+)?|{NAME}) and I ")
_TAIL = _pattern(
    r"(?:,? (?:too|as well|a lot|so much|very much|though|but|of course|to be honest|btw"
    r"|by the way))*[^\w)\"”`+#%]*$"
)
_POINTS_ELSEWHERE = _pattern(
    r"\b(?:it|its|this|that|these|those|them|they|their|he|him|his|she|her|you|your|yours|here"
    r"|yourself|itself|together|similar|somewhere"
    r"|i|me|myself|we|us|ourselves|there|one|ones|something|anything|things?|stuff|same|such|former|latter|above|below)\b"
)
_NO_THING = _pattern(r"(?:how|what|when|where|why|who|no|none|nothing|neither|both|either)\b")
_WHEN = _pattern(rf"\b{WHEN}\b")


def clauses_of(sentence: Sentence) -> list[tuple[str, str]]:
    """Split a sentence into clauses, each with the time phrase that opens it.

    A question, a supposition or hearsay gives no clauses.
    """
    text = sentence.plain
    if sentence.is_question or len(text) > _MOST_CHARACTERS or _UNSURE.search(text):
        return []
    text = _AND_I.sub(r"\1 & I ", text)  # so that "Ana and I" is not split into two clauses
    clauses, when = [], ""
    for lead in filter(None, map(_LEAD.match, _BREAK.split(text))):
        when = lead["when"] or when
        if clause := lead.string[lead.end() :]:
            clauses.append((clause, when))
            when = ""
    return clauses


def standing_alone(words: str) -> str | None:
    """Shorten the words that follow a verb to a phrase that is clear without context, for use in a
    fact. Returns the longest such leading phrase, or None if there is none.
    """
    ends = [len(words), *reversed([joint.start("joint") for joint in _JOINT.finditer(words)])]
    for end in ends:
        if _QUALIFIES.search(words[end:]):
            break
        if _NARROWS.match(words[end:]) and not _ONE_OR_SOME.search(words[:end]):
            # Cutting here would change the meaning: "games that need a plan" is not all games.
            break
        start = _TAIL.sub("", words[:end], count=1)
        if _stands_alone(start):
            return start
    return None


def _stands_alone(words: str) -> bool:
    timeless = _WHEN.sub("", words)
    parts = re.findall(r"\w+", timeless.lower())
    if not 0 < len(parts) <= _MOST_WORDS or _NO_THING.match(words):
        return False
    is_cut_off = parts[-1] in ("a", "an", "the", "and", "or", "of", "to", "my", "some") or (
        parts[-2:-1] == ["and"] and parts[-1] in EMPTY
    )
    has_content = not EMPTY.issuperset(parts) or re.search(r"\b[A-Z]\w", timeless)
    return bool(has_content) and not is_cut_off and not _POINTS_ELSEWHERE.search(timeless)


def is_specific(words: str) -> bool:
    """Return whether a phrase contains a name or at least two content words. An expression of time
    counts as one content word."""
    timeless = _WHEN.sub("", words)
    particulars = len(set(re.findall(r"\w{2,}", timeless.lower())) - EMPTY)
    return particulars + (timeless != words) >= 2 or bool(re.search(r"\b[A-Z]\w", timeless))


def has_unexplained_reference(words: str) -> bool:
    """Tell whether a phrase refers to something, like "the report", that it never explains."""
    described = (found.split() for found in _DEFINITE.findall(_WHEN.sub("", words)))
    return any(len(parts) < 3 and COMMON_GROUND.isdisjoint(parts) for parts in described)


def is_relative_to_now(words: str) -> bool:
    return _WHEN.search(words) is not None
