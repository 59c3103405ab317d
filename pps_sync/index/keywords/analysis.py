"""Turns text into keyword terms, the same way for what is stored and what is asked."""

import re
import threading
import unicodedata
from itertools import pairwise
from typing import NamedTuple

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

MAX_QUERY_TERMS = 48  # a pasted page is searched by its first distinct words

_MARKS = (
    "[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\u0eb1\u0eb4-\u0ebc"
    "\u0ec8-\u0ecd\u00ad\u200b\u200d\ufe00-\ufe0f\ud800-\udfff]"
)
# Scripts written without spaces (and Korean, whose particles join the word).
_UNSPACED = (
    "[\u0e01-\u0e30\u0e32-\u0e33\u0e40-\u0e46\u0e81-\u0eb3\u0ec0-\u0ec6\u3005\u3041-\u3096"
    "\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003134f]+"
)
_PHRASE = re.compile(r'"([^"]*)"|“([^”]*)”')

# Function words, as stems. They are indexed, for phrases, but carry no weight in a query.
_FUNCTION_WORDS = """a about after all also am an and any are as at be because been before being
but by can could did do does doing for from had has have having he her here hers him his how i if
in into is it its me my of on or our ours she should so some such than that the their theirs them
then there these they this those to us was we were what when where which while who whom whose why
will with would you your yours s t d ll m re ve"""

_local = threading.local()


class KeywordQuery(NamedTuple):
    terms: tuple[str, ...]  # any of these may match
    phrases: tuple[tuple[str, ...], ...]  # each of these must


def new_analyzer() -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.remove_long(200))
    builder = builder.filter(Filter.lowercase()).filter(Filter.ascii_fold())
    return builder.filter(Filter.stemmer("english")).build()


def prepare(text: str) -> str:
    """Fold accents and cut unspaced scripts into characters and pairs, ready for the analyzer."""
    return text if text.isascii() else re.sub(_UNSPACED, _characters_and_pairs, _fold(text))


def terms_of(text: str) -> list[str]:
    return _analyze(prepare(text))


def content_terms(text: str) -> list[str]:
    """The distinct terms that say what a text is about, in order."""
    words = _analyze(re.sub(_UNSPACED, _pairs, _fold(text)) if not text.isascii() else text)
    skipped = function_terms()
    return list(dict.fromkeys([word for word in words if word not in skipped] or words))


def function_terms() -> frozenset[str]:
    if not hasattr(_local, "function_terms"):
        _local.function_terms = frozenset(_analyze(_FUNCTION_WORDS))
    terms: frozenset[str] = _local.function_terms
    return terms


def parse_query(text: str) -> KeywordQuery:
    """Any text is a valid query: only paired quotes mean anything special."""
    quoted = (tuple(terms_of(straight or curly)) for straight, curly in _PHRASE.findall(text))
    return KeywordQuery(tuple(content_terms(text)[:MAX_QUERY_TERMS]), tuple(filter(None, quoted)))


def _analyze(prepared: str) -> list[str]:
    if not hasattr(_local, "analyzer"):  # one analyzer cannot serve two threads at once
        _local.analyzer = new_analyzer()
    terms: list[str] = _local.analyzer.analyze(prepared)
    return terms


def _fold(text: str) -> str:
    bare = re.sub(_MARKS, "", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).replace("ς", "σ")  # capitals have only one sigma


def _characters_and_pairs(run: re.Match[str]) -> str:
    # Interleaved, so that any part of a run is a contiguous phrase of its terms.
    text = run[0]
    return " " + "".join(f"{a} {a}{b} " for a, b in pairwise(text)) + text[-1] + " "


def _pairs(run: re.Match[str]) -> str:
    text = run[0]
    return " " + " ".join(text[i : i + 2] for i in range(max(1, len(text) - 1))) + " "
