"""Tells which language a text is in, by the text alone, so that every device tells alike."""

import re
from functools import cache
from typing import Any

ENGLISH = "en"  # also stands for a text whose language cannot be told

_SAMPLE = 1_500  # characters
# Common in English, and words of no other language that is written in ASCII.
_ENGLISH_WORD = re.compile(
    r" (?:the|and|you|your|that|this|with|what|from|about|would|it's|I'm|it|they|how)[ ,.?!]"
    r"|(?:The|What|How|Why|When|Where|Which|This|That|You|Thanks)[ ,.?!']"
)
_NOT_LETTERS = re.compile("[\0-&(-@\\[-`{-\xbf\u2000-\u2bff\ud800-\udfff\U0001f000-\U0001ffff]+")
_LATIN = re.compile("[A-Za-z\u00c0-\u024f\u1e00-\u1eff]+")
_LETTERS_IN_IDEOGRAPH = 3
_IDEOGRAPH = re.compile("[\u3040-\ud7a3]")


def language_of(text: str) -> str:
    """An ISO 639 code such as "de". Plain English is told without loading the detector."""
    sample = text[:_SAMPLE]
    if _is_plain_english(sample):
        return ENGLISH
    found = _detector().detect_details(_NOT_LETTERS.sub(" ", sample))
    return str(found.language) if found.reliable else ENGLISH


def is_mostly_latin(text: str) -> bool:
    """Whether at least half of its letters are of the alphabet that English uses."""
    if text.isascii():
        return True
    letters = "".join(filter(str.isalpha, text))
    others = _LATIN.sub("", letters)
    weight = len(others) + (_LETTERS_IN_IDEOGRAPH - 1) * len(_IDEOGRAPH.findall(others))
    return len(letters) - len(others) >= weight


@cache
def _detector() -> Any:
    import eldc

    eldc.init()
    return eldc.instance()  # its settings are ours alone


def _is_plain_english(text: str) -> bool:
    first = _ENGLISH_WORD.search(text)
    if first is None or len(text) < 200:
        return first is not None and is_mostly_latin(text)
    # A longer text in another language may well quote an English title.
    return len(_ENGLISH_WORD.findall(text, first.start(), first.start() + 400)) > 2
