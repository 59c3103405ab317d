"""Parses a query, using the vocabulary of the index.

A few words are not enough to detect a language, so they are stemmed in each indexed language.
"""

import re
from itertools import islice
from typing import NamedTuple, Protocol

from pps_sync.index.keywords.analysis import (
    WORD,
    fold,
    function_terms,
    phrase_terms,
    word_terms,
)
from pps_sync.index.keywords.code_words import compounds, spell_symbols
from pps_sync.index.keywords.languages import (
    ENGLISH,
    is_mostly_latin,
    is_plain_english,
    language_of,
)
from pps_sync.index.keywords.stemming import COMPOUNDING, STEMMED, is_function_word, other_readings

MAX_QUERY_TERMS = 48  # a pasted page is searched by its first distinct words

_PHRASE = re.compile(r'"([^"]*)"|“([^”]*)”')
_HASH = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{5,64}|[0-9a-f]{7,64}")
_SHORT_HASH = range(7, 13)  # the lengths of an abbreviated commit hash
_MOST_HASHES = 8
_LEAST_NOUN = 4  # the fewest letters in one part of a compound noun
_LONGEST_NOUN = 40
_MOST_NOUNS = 3


class KeywordQuery(NamedTuple):
    terms: tuple[str, ...]  # any of these may match
    phrases: tuple[str, ...]  # each of these must match; they are kept as typed


class Vocabulary(Protocol):
    def languages(self) -> dict[str, int]: ...
    def holds(self, term: str, language: str | None = None) -> bool: ...
    def terms_from(self, prefix: str, limit: int) -> list[str]: ...


def parse_query(text: str, index: Vocabulary) -> KeywordQuery:
    """Parse a query. Any text is valid, and only paired quotes have a special meaning."""
    others = [code for code in index.languages() if code in STEMMED]
    language = query_language(text, index)
    asked = _without_function_words(text, language)
    stems = _stems(asked, others, index)
    stems = [term for term in stems if term not in function_terms()] or stems
    forms = (
        term for form in _other_forms(text, language, index) for term in _stems(form, others, index)
    )
    extra = [term for term in forms if term not in function_terms() and index.holds(term)]
    if language == ENGLISH and others and not is_plain_english(text):
        # Assume the commonest indexed language.
        language = max(index.languages().items(), key=lambda size: size[1])[0]
    if language in COMPOUNDING:
        extra += _compound_nouns(asked, language, index)
    terms = [whole for term in _first(stems) for whole in _hashes(term, index) or [term]]
    quoted = (straight or curly for straight, curly in _PHRASE.findall(text))
    return KeywordQuery(
        tuple(dict.fromkeys(terms + _first(extra))), tuple(filter(phrase_terms, quoted))
    )


def is_english(text: str, index: Vocabulary) -> bool:
    """Return whether a query is English, or cannot be told apart from English."""
    return is_mostly_latin(text) and query_language(text, index) == ENGLISH


def query_language(text: str, index: Vocabulary) -> str:
    """Guess a query's language from the indexed records.

    It is English, unless more of the query's words occur in the records of some other language.
    """
    sizes = index.languages()
    if sizes.keys() <= {ENGLISH}:
        return ENGLISH
    words = " ".join(_words(text)[:MAX_QUERY_TERMS])
    known = {
        code: sum(index.holds(term, code) for term in _first(word_terms(words, code)))
        for code in sizes
    }
    best = max(sizes, key=lambda code: (known[code], sizes[code], code))
    if known[best] <= known.get(ENGLISH, 0):
        return ENGLISH
    # An English word may happen to occur only in a note in another language. So the query's own
    # text must also point to that language.
    is_main = sizes[best] > sizes.get(ENGLISH, 0) and not is_plain_english(text)
    return best if is_main or language_of(text) != ENGLISH else ENGLISH


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(WORD, spell_symbols(text).lower())))


def _first(terms: list[str]) -> list[str]:
    return list(dict.fromkeys(terms))[:MAX_QUERY_TERMS]


def _without_function_words(text: str, language: str) -> str:
    if language == ENGLISH:
        return text
    words = _words(text)
    return " ".join([word for word in words if not is_function_word(word, language)] or words)


def _stems(text: str, others: list[str], index: Vocabulary) -> list[str]:
    """Return each word's stems in the languages whose records have them, and its English stem.

    The English stem is dropped if no record has it and another stem is found.
    """
    if not others:
        return word_terms(text)
    stems = []
    for word in _words(fold(text))[: 4 * MAX_QUERY_TERMS]:
        plain = word_terms(word)
        held = [t for code in others for t in word_terms(word, code) if index.holds(t, code)]
        is_replaced = held and len(plain) == 1 and not index.holds(plain[0])
        is_function = function_terms().issuperset(plain)
        stems += plain if is_function else held if is_replaced else plain + held
    return stems


def _other_forms(text: str, language: str, index: Vocabulary) -> list[str]:
    text = fold(text)
    forms = other_readings(text, language)
    for joined, inner in compounds(text)[:MAX_QUERY_TERMS]:
        forms += joined
        # If a two-part name is indexed whole, such as JavaScript, do not search for its parts.
        is_name = len(inner) == 2 and all(map(index.holds, word_terms("".join(inner))))
        forms += () if is_name else inner
    return forms


def _compound_nouns(text: str, language: str, index: Vocabulary) -> list[str]:
    """Return extra search terms for a language, such as German, that joins nouns into one word.

    For each query word that no record has, these are its longest beginning and longest ending that
    are indexed words, and a few indexed words that begin with it.
    """
    found: list[str] = []
    for word in _words(fold(text))[:MAX_QUERY_TERMS]:
        terms = word_terms(word, language)
        if len(terms) != 1 or not word.isalpha() or index.holds(terms[0]):
            continue
        cuts = range(_LEAST_NOUN, min(len(word), _LONGEST_NOUN) - _LEAST_NOUN + 1)
        for halves in ([word[:cut] for cut in reversed(cuts)], [word[cut:] for cut in cuts]):
            stems = (term for half in halves for term in word_terms(half, language))
            nouns = (
                t for t in stems if not (t in function_terms() or is_function_word(t, language))
            )
            found += islice((term for term in nouns if index.holds(term, language)), 1)
        if len(terms[0]) >= _LEAST_NOUN:
            longer = sorted(index.terms_from(terms[0], 1_000), key=lambda term: (len(term), term))
            found += islice((term for term in longer if index.holds(term, language)), _MOST_NOUNS)
    return found


def _hashes(term: str, index: Vocabulary) -> list[str]:
    """If a query term looks like a commit hash, return the indexed hashes that match it.

    A hash matches if either is a prefix of the other, so that short and full forms find each other.
    """
    if not _HASH.fullmatch(term):
        return []
    longer = sorted(index.terms_from(term, 1_000))
    shorter = [term[:length] for length in _SHORT_HASH if length < len(term)]
    found = (
        other
        for other in (*longer, *shorter)
        if other == term or (_HASH.fullmatch(other) and not max(term, other, key=len).isdigit())
    )
    return [other for other in found if index.holds(other)][:_MOST_HASHES]
