"""Short stretches of text, with the words that a query matched set apart."""

import re
from functools import lru_cache

from pps_sync.index.keywords.analysis import parse_query, terms_of

# Plain and marked stretches by turns, a plain one first. Offsets would differ in JavaScript.
Marked = list[str]

_WIDTH = 280
_LEAD = 60  # characters kept before the first match
_WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f])+")


def marked(text: str, spans: list[tuple[int, int]]) -> Marked:
    """`spans` are in order; those that touch become one."""
    pieces: Marked = []
    at = 0
    for start, end in spans:
        if pieces and start <= at:
            pieces[-1] += text[at:end]
        else:
            pieces += [text[at:start], text[start:end]]
        at = max(at, end)
    return [*pieces, text[at:]]


class Marker:
    """Matches as the keyword index does: by stem, whatever the case and accents."""

    def __init__(self, query: str) -> None:
        self._terms = set(parse_query(query).terms)

    def excerpt(self, text: str) -> Marked:
        """The stretch that holds most matches."""
        text = " ".join(text.split())
        start = 0
        if len(text) > _WIDTH and (found := [at for at, _ in self._spans(text)][:200]):
            openings = [0, *(max(0, at - _LEAD) for at in found)]
            start = max(openings, key=lambda o: sum(o <= at < o + _WIDTH - 20 for at in found))
            start = start and (text.find(" ", start, start + _LEAD) + 1 or start)
        end = start + _WIDTH
        if end < len(text):
            end = max(text.rfind(" ", end - 20, end), 0) or end
        shown = "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
        return marked(shown, self._spans(shown))

    def _spans(self, text: str) -> list[tuple[int, int]]:
        spans = []
        for word in _WORD.finditer(text) if self._terms else ():
            terms = _terms_of(word[0])
            for term in self._terms.intersection(terms):
                # A run of Chinese or Japanese is many terms, and only the matched ones are marked.
                inside = list(re.finditer(re.escape(term), word[0])) if len(terms) > 1 else []
                at = word.start()
                spans += [(at + part.start(), at + part.end()) for part in inside] or [word.span()]
        return sorted(spans)


_terms_of = lru_cache(maxsize=4096)(terms_of)
