"""Finds the open points for the "Continuity Seeds" section of a crystal (a rolling summary).

A seed is a plan or an unanswered question, either new or carried over from the last crystal.
"""

import re
from collections.abc import Sequence

from pps_sync.formats.times import local_day
from pps_sync.formats.tokens import count_tokens
from pps_sync.reflect.writers.extractive.sentences import Sentence
from pps_sync.reflect.writers.extractive.worth import content_words
from pps_sync.upkeep.purge.redaction import MARK

_MOST_CARRIED = 3
_MOST_TOKENS = 100
_MOST_AGE_MS = 30 * 86_400_000
_ONCE, _TWICE = " (carried over)", " (carried over twice)"

_PLAN = re.compile(
    r"\b(?:i|we)(?:'m|'re| am| are)(?: \w+ly| also| still)? "
    r"(?:planning|thinking (?:about|of) \w+ing|going to|gonna|hoping to|considering)\b"
    r"|\b(?:i|we) (?:plan|intend) to\b|(?:^|[,.] |but |and )(?:i|we) still (?:need|have) to\b"
    r"|\b(?:my|our|the) (?:goal|plan) is\b|(?:^|please )remind me|\bremind me to\b"
    r"|\b(?:tomorrow|next (?:week(?:end)?|month|year|steps?|\w+day)|upcoming|todo"
    r"|open question|still (?:needs?|fails?|open))\b",
    re.IGNORECASE,
)
_SECTION = re.compile(r"^#+ Continuity Seeds\s*\n(.*?)(?=^#|\Z)", re.MULTILINE | re.DOTALL)
_BULLET = re.compile(r"^[-*] +(\S.*(?:\n +\S.*)*)", re.MULTILINE)
_DAY = re.compile(r"\((\d{4}-\d\d-\d\d)\):")


def is_seed(sentence: Sentence, last_turn: int) -> bool:
    if sentence.is_question:
        return sentence.turn == last_turn and len(content_words(sentence.text)) >= 3
    return _PLAN.search(sentence.plain[:400]) is not None


def carried(previous: str, sentences: Sequence[Sentence], now: int, budget: int) -> list[str]:
    """List the plans and open questions (seeds) to copy from the previous rolling summary into the
    next one.

    A seed is left out if the new `sentences` mention it, if it has been copied twice already, or if
    it is over 30 days old.
    """
    section = _SECTION.search(previous)
    spoken = [content_words(sentence.text) for sentence in sentences]
    kept: list[str] = []
    for item in _BULLET.findall(section[1] if section else ""):
        seed = " ".join(item.split())
        if MARK in seed:
            continue
        day, words = _DAY.search(seed), content_words(seed.removesuffix(_ONCE).split("): ", 1)[-1])
        is_old = seed.endswith(_TWICE) or (day and day[1] < local_day(now - _MOST_AGE_MS))
        is_taken_up = any(2 * len(words & some) >= len(words) for some in spoken)
        line = f"- {seed.removesuffix(_ONCE)}{_TWICE if seed.endswith(_ONCE) else _ONCE}"
        if not is_old and not is_taken_up and count_tokens(line) <= min(budget, _MOST_TOKENS):
            kept.append(line)
            budget -= count_tokens(line)
    return kept[:_MOST_CARRIED]
