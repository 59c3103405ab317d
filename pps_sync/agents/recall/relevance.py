"""Scores how much each lesson bears on a prompt, by meaning and by the rare words in common."""

import math
from collections.abc import Sequence
from functools import lru_cache

from pps_sync.layers.lessons.lesson import Lesson
from pps_sync.layers.lessons.likeness import rarities, words_of
from pps_sync.store.store import Store

_WORDS_WEIGHT = 0.5  # the weight of shared words, where the cosine has weight 1
_WORDS_ALONE = 1.3  # the weight of shared words when no cosine is available
_RUNNERS_UP, _TAKEN_OFF, _UNRELATED = slice(4, 12), 0.5, 0.2
# Sharing this many very rare words with a prompt counts as a full match in amount; see
# `shared_words`.
_ENOUGH = 3.0


def relevance(store: Store, lessons: Sequence[Lesson], prompt: str) -> list[float]:
    """Score each lesson: about 0.1 if it is unrelated, and 0.8 if it is the very subject.

    In a project with many lessons on one theme, a dozen are somewhat like any prompt. So half the
    mean score of the lessons ranked 5th to 12th is subtracted from every score, and only a lesson
    that stands out scores high.
    """
    shares = shared_words(lessons, prompt)
    cosines = store.meanings.likeness(prompt, [(lesson.id, lesson.text) for lesson in lessons])
    if cosines is None:
        scores = [_WORDS_ALONE * share for share in shares]
    else:
        scores = [cosine + _WORDS_WEIGHT * its for cosine, its in zip(cosines, shares, strict=True)]
    runners_up = [*sorted(scores, reverse=True), *[_UNRELATED] * _RUNNERS_UP.stop][_RUNNERS_UP]
    return [score - _TAKEN_OFF * sum(runners_up) / len(runners_up) for score in scores]


def shared_words(lessons: Sequence[Lesson], prompt: str) -> list[float]:
    """Score each lesson from 0 to 1 by the words that it has in common with a prompt."""
    asked = words_of(prompt)
    words, rarity = _vocabulary(tuple(f"{lesson.text} {lesson.when}" for lesson in lessons))
    rarest = math.log(1 + max(len(words), 20))
    whole = math.fsum(rarity.get(word, rarest) for word in asked)

    def share(common: set[str]) -> float:
        """Give the geometric mean of the common words' summed rarity, scaled and capped at 1, and
        of that sum's fraction of the prompt's total rarity."""
        shared = math.fsum(map(rarity.__getitem__, common))
        return math.sqrt(min(shared / rarest / _ENOUGH, 1) * shared / (whole + rarest))

    return [share(common) if (common := asked & own) else 0.0 for own in words]


@lru_cache(maxsize=4)
def _vocabulary(texts: tuple[str, ...]) -> tuple[list[frozenset[str]], dict[str, float]]:
    """Give the words of each text, and how rare each word is among them."""
    words = [frozenset(words_of(text)) for text in texts]
    # With only a few lessons, every word would seem common. So count each word's rarity as if there
    # were at least 20 texts, by adding empty texts.
    return words, rarities([*words, *[frozenset[str]()] * max(20 - len(words), 0)])
