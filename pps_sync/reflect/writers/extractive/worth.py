"""Scores how informative a sentence is, from its words alone."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from pps_sync.formats.query_dates import tells_when
from pps_sync.reflect.writers.extractive.memos import memoised
from pps_sync.reflect.writers.extractive.sentences import Sentence
from pps_sync.reflect.writers.extractive.words import EMPTY, FUNCTION_WORDS, PAST, SMALL_TALK, VAGUE

_WORD = re.compile(r"[\u2e80-\u9fff]{1,2}|\w{2,}")
_NAME = re.compile(r"(?<=[a-z] )[\"“]?([A-Z]\w+)")
_CODE = re.compile(r"[{}=<>|\\_/;]|\(\)")
_SINCE_WE_MET = re.compile(r"\bsince (?:we|our)\b", re.IGNORECASE)
_OWN = re.compile(r"\b(?:i|my)\b|[`\d]", re.IGNORECASE)
_CUES = [
    (re.compile(pattern, re.IGNORECASE), factor)
    for pattern, factor in (
        (r"\b(?:i|my|we|our)\b", 1.4),
        (r"\b(?:we can|we should|let's keep|can be|can really)\b", 0.7),
        (rf"(?:\b(?:i|we|my \w+)(?:'ve| have)?|^just) (?:\w+ly |just |also |even )?{PAST}\b", 1.4),
        (r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|first)\b", 1.25),
        (r"\b(?:because|caused?|fixed|fails?|instead|turns out)\b|`", 1.4),
        (r"\b(?:i'm off to|gotta (?:go|run)|talk (?:to you )?(?:soon|later))\b", 0.4),
        (r"\byou(?:rs?|rself)?\b", 0.45),
        (
            r"^(?:let me|i'll (?:now|check|look|start)|now (?:let|i'll)|here(?:'s| is| are))\b|:$",
            0.5,
        ),
    )
]


@memoised
def content_words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text[:400].lower())) - FUNCTION_WORDS - SMALL_TALK


def worth_of(sentences: Sequence[Sentence]) -> list[float]:
    """Score sentences: near 0 for small talk, about 1 if ordinary, 3 or more for dated news."""
    speakers = {sentence.speaker for sentence in sentences}
    empty = EMPTY | {speaker.lower() for speaker in speakers}
    words = [content_words(sentence.text) - empty for sentence in sentences]
    counts = Counter(word for some in words for word in some)
    return [
        _substance(some, counts) * _manner(sentence, speakers)
        for sentence, some in zip(sentences, words, strict=True)
    ]


def _substance(words: frozenset[str], counts: Counter[str]) -> float:
    rare = sum(counts[word] ** -0.25 for word in sorted(words))
    return math.sqrt(min(rare, 7) / 4) * min(1, len(words) / 3)


def _manner(sentence: Sentence, speakers: set[str]) -> float:
    factor, names = _wording(sentence.plain[:400])
    if any(not any(speaker.startswith(name) for speaker in speakers) for name in names):
        factor *= 1.4
    return factor * 0.3 if sentence.is_question else factor


@memoised
def _wording(text: str) -> tuple[float, list[str]]:
    """Return the factor by which a sentence's wording scales its score, and the names in it."""
    factor = math.prod(weight for pattern, weight in _CUES if pattern.search(text))
    words = _WORD.findall(text.lower())
    if tells_when(_SINCE_WE_MET.sub("", text)):
        factor *= 1.5
    # Encouraging words that are about nobody in particular are a platitude.
    if not _OWN.search(text):
        factor *= 0.75 ** sum(map(VAGUE.__contains__, words))
    if len(_CODE.findall(text)) > 3 + len(text) / 25:
        factor *= 0.2
    return factor * 0.85 ** sum(map(SMALL_TALK.__contains__, words)), _NAME.findall(text)
