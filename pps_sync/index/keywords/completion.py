"""Finishes the last word of a query that is still being typed, from the words that are indexed."""

import re

from pps_sync.index.keywords.analysis import content_terms, word_terms
from pps_sync.index.keywords.index import Keywords
from pps_sync.index.keywords.query import parse_query

_LAST_WORD = re.compile(r"[^\W_]{2,}\Z")
# Endings that turn an indexed stem back into a word. The stem itself cannot always go into the
# query, because stemming it again could shorten it further.
_ENDINGS = ("", "e", "s")
_LONGEST_ENDING = 4
_LEAST_STEM = 3
_MOST = 3


def completed(keywords: Keywords, query: str) -> str:
    """Return the query with its unfinished last word completed.

    It is unchanged if that word is known, is followed by a space or punctuation, or is in quotes.
    """
    last = _LAST_WORD.search(query)
    terms = content_terms(last[0]) if last and not query.count('"') % 2 else []
    if last is None or len(terms) != 1:
        return query
    if any(map(keywords.holds, parse_query(last[0], keywords).terms)):
        return query
    stems = keywords.terms_from(terms[0], _MOST) or _stem_before(keywords, terms[0])
    words = [word for stem in stems if (word := _word_with(stem))]
    return query[: last.start()] + " ".join(words) if words else query


def _stem_before(keywords: Keywords, typed: str) -> list[str]:
    """Find an indexed stem that the typed word has already run past, as "runni" has "run"."""
    lengths = range(len(typed) - 1, max(_LEAST_STEM, len(typed) - _LONGEST_ENDING) - 1, -1)
    return [typed[:length] for length in lengths if keywords.count(typed[:length], None)][:1]


def _word_with(stem: str) -> str | None:
    return next((stem + end for end in _ENDINGS if word_terms(stem + end) == [stem]), None)
