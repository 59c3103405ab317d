"""Checks that an LLM's reply uses the words of the text that it was given.

That catches invention, but not misreading.
"""

import re
from collections.abc import Sequence

from pps_sync.index.keywords.analysis import function_terms, phrase_terms
from pps_sync.reflect.writers.prompts import Line

_STEM = 5  # words are compared by this many first letters, since the stemmer knows only English
# How many lines before a cited line also count as support for a statement, since "yes" or "she" may
# refer to the earlier lines.
_NEARBY = 2
# To count as based on its input, an LLM's summary must share this many words with the input. Fewer
# are required if the input is very short.
_LEAST_WORDS = 5
_ANSWERS = {"yes", "no"}  # ignored in a fact's value, since alone they state nothing
# Dates are not checked against the source, since the model is told to derive them from words like
# "yesterday".
_DATE = re.compile(
    r"\b\d{4}-\d\d(?:-\d\d)?\b|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b"
    r"|\b(?:\d\d?(?:st|nd|rd|th)? )?(?:january|february|march|april|may|june|july|august"
    r"|september|october|november|december)\b(?: \d\d?(?:st|nd|rd|th)?\b)?(?:,? \d{4}\b)?",
    re.IGNORECASE,
)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3})")
# Two digits or more, since a single digit may come from a word such as "two".
_FIGURE = re.compile(r"[1-9]\d+")


class Source:
    """Holds the words of the lines that an LLM was sent, including their dates and speakers, so
    that the LLM's reply can be checked for invented content.
    """

    def __init__(self, lines: Sequence[Line]) -> None:
        texts = [f"{line.label} {line.text}" for line in lines]
        self._whole = [_words(text) for text in texts]
        self._spoken = [_words(line.text) for line in lines]
        self._all = set[str]().union(*self._whole)
        self._figures = _figures(" ".join(texts))

    def supports_fact(
        self, subject: str, value: str, cited: Sequence[int], replaced: Sequence[str] = ()
    ) -> bool:
        """Tell whether a fact that the LLM extracted is supported by the lines that it was sent.

        Half of the subject's words must occur in some line, and half of the value's words in or
        just before the `cited` lines. Numbers of two or more digits must occur too. Words taken
        from the `replaced` facts need no support, unless the value has no other words.
        """
        claim, old = _DATE.sub(" ", value), _words(" ".join(replaced))
        said = (_words(claim) - _words(subject) or _words(value)) - _ANSWERS
        return (
            _share(_words(subject), self._all | old) >= 1 / 2
            and _share(said - old or said, _near(self._whole, cited)) >= 1 / 2
            and _figures(claim) <= self._figures
        )

    def supports_relation(self, subject: str, verb: str, target: str, cited: Sequence[int]) -> bool:
        """Tell whether a relation that the LLM extracted is supported by the lines that it cites.

        Its subject and target must both occur in or just before those lines. At least one of its
        words must be in what was said, and not only in a speaker's label.
        """
        ends, near = (_words(subject), _words(target)), _near(self._whole, cited)
        return (
            ends[0] != ends[1]
            and all(end <= self._all and end & near for end in ends)
            and bool(_words(f"{subject} {verb} {target}") & _near(self._spoken, cited))
        )

    def supports_prose(self, text: str) -> bool:
        """Tell whether a text takes enough of its words from the source.

        The test is lenient, since a summary also has words of its own.
        """
        words = _words(_DATE.sub(" ", text))
        least = min(_LEAST_WORDS, len(self._all) // 8)
        return _share(words, self._all) >= 1 / 3 and len(words & self._all) >= least

    def is_touched_on(self, text: str) -> bool:
        return not all(word.isdigit() for word in _words(text) & self._all)


def _near(by_line: Sequence[set[str]], cited: Sequence[int]) -> set[str]:
    runs = (by_line[max(0, n - _NEARBY) : n + 1] for n in cited)
    return {word for run in runs for words in run for word in words}


def _words(text: str) -> set[str]:
    terms = set(phrase_terms(_THOUSANDS.sub("", text)))
    return {term[:_STEM] for term in terms - function_terms() or terms}


def _figures(text: str) -> set[str]:
    return set(_FIGURE.findall(_THOUSANDS.sub("", text)))


def _share(words: set[str], known: set[str]) -> float:
    return len(words & known) / max(len(words), 1)
