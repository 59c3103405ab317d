"""Detects a text's language from the text alone, so that every device gets the same answer."""

import re
from functools import cache
from typing import Any

from pps_sync.formats.lazy_pattern import LazyPattern

ENGLISH = "en"  # also used for a text whose language cannot be detected

_SAMPLE = 1_500  # the language is detected from this many characters at the start of a text
# Common in English, and rare in other languages.
_ENGLISH_WORD = r" (?:the|and|you|your|that|this|with|what|from|about|would|it|I'm|they)[ ,.?!']"
_ONE_ENGLISH_WORD = LazyPattern(_ENGLISH_WORD)
_THREE_ENGLISH_WORDS = LazyPattern(
    rf"{_ENGLISH_WORD}(?:.{{0,150}}?{_ENGLISH_WORD}){{2}}", re.DOTALL
)
_ENGLISH_OPENING = LazyPattern(
    r"(?:The|What|How|Why|When|Where|Which|This|That|You|Thanks)[ ,.?!']"
)
# Up to this many characters, one common English word shows a text to be English. A longer text
# needs three, since one in another language may well quote an English title.
_SHORT = 200
_NOT_LETTERS = LazyPattern("[\0-&(-@\\[-`{-\xbf\u2000-\u2bff\ud800-\udfff\U0001f000-\U0001ffff]+")
_LATIN = LazyPattern("[\0-\u024f\u1e00-\u1eff]+")
_LETTERS_IN_IDEOGRAPH = 3
_IDEOGRAPH = LazyPattern("[\u3040-\ud7a3]")


def language_of(text: str) -> str:
    """Return a text's ISO 639 code, such as "de". Plain English does not load the detector."""
    sample = text[:_SAMPLE]
    if is_plain_english(sample):
        return ENGLISH
    found = _detector().detect_details(_NOT_LETTERS.sub(" ", sample))
    return str(found.language) if found.reliable else ENGLISH


def is_mostly_latin(text: str) -> bool:
    """Return whether at least half of a text's letters are in the Latin alphabet."""
    if text.isascii():
        return True
    others = "".join(filter(str.isalpha, _LATIN.sub("", text)))
    if not others:
        return True
    weight = len(others) + (_LETTERS_IN_IDEOGRAPH - 1) * len(_IDEOGRAPH.findall(others))
    return sum(map(str.isalpha, text)) - len(others) >= weight


@cache
def _detector() -> Any:
    import eldc

    eldc.init()
    # a private instance, so that other users of the library cannot change its settings
    return eldc.instance()


def is_plain_english(text: str) -> bool:
    """Return whether common English words show a text to be English."""
    if len(text) > _SHORT:
        return _THREE_ENGLISH_WORDS.search(text) is not None
    has_word = _ENGLISH_OPENING.match(text) or _ONE_ENGLISH_WORD.search(text)
    return has_word is not None and is_mostly_latin(text)
