"""Makes short excerpts of text, and marks the words that a query matched."""

import re
from functools import lru_cache

from pps_sync.index.keywords.analysis import WORD, content_terms, terms_of, word_terms
from pps_sync.index.keywords.languages import language_of
from pps_sync.web.markdown import Element, Node, words_of

# Alternating plain and marked strings, starting with a plain string. Offsets are not used because
# JavaScript counts characters differently.
Marked = list[str]

_WIDTH = 280
_LEAD = 60  # characters kept before the first match
_WORD = re.compile(rf"{WORD}(?:(?<=\b[A-Za-z])(?:\+\+|#))?")


def marked(text: str, spans: list[tuple[int, int]]) -> Marked:
    """Split a text at `spans`, which must be in order. Spans that touch are merged."""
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
    """Marks a query's words as the keyword index matches them: by stem, ignoring case and
    accents.
    """

    def __init__(self, query: str) -> None:
        self._query = query
        self._terms = set(content_terms(query))

    def _terms_in(self, language: str) -> set[str]:
        pairs = zip(word_terms(self._query), word_terms(self._query, language), strict=False)
        return self._terms | {stem for term, stem in pairs if term in self._terms}

    def excerpt(self, text: str) -> Marked:
        """Return the excerpt with the most distinct query words, and then the most matches."""
        text = " ".join(text.split())
        start, language = 0, language_of(text)
        if len(text) > _WIDTH and (spans := self._spans(text, language)[:200]):
            found = [(at, text[at:end].casefold()) for at, end in spans]

            def worth(opening: int) -> tuple[int, int]:
                words = [word for at, word in found if opening <= at < opening + _WIDTH - 20]
                return len(set(words)), len(words)

            start = max([0, *(max(0, at - _LEAD) for at, _ in found)], key=worth)
            start = start and (text.find(" ", start, start + _LEAD) + 1 or start)
        end = start + _WIDTH
        if end < len(text):
            end = max(text.rfind(" ", end - 20, end), 0) or end
        shown = "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
        return marked(shown, self._spans(shown, language))

    def mark(self, tree: list[Node], near: int | None = None) -> None:
        """Mark the query's matches in a rendered note's tree. With `near`, also flag the best
        match, for the page to scroll to.

        The best match is where most of the query's words are close together, and among such places
        the nearest to the offset `near`. If no word matches, the offset `near` itself is flagged.
        """
        root: Element = {"tag": "", "children": tree}
        language = language_of(words_of(tree)) if self._terms else ""
        found: list[tuple[int, Element]] = []
        offset = 0

        def split(node: Node) -> list[Node]:
            nonlocal offset
            if not isinstance(node, str):
                node["children"][:] = [new for old in node["children"] for new in split(old)]
                return [node]
            spans = self._spans(node, language) if self._terms else []
            if near and not self._terms and offset <= near < offset + len(node):
                spans = [(near - offset, near - offset)]
            pieces: list[Node] = []
            for at, piece in enumerate(marked(node, spans)):
                if at % 2:
                    found.append((offset, {"tag": "found", "children": [piece]}))
                pieces += [found[-1][1]] if at % 2 else [piece] * bool(piece)
                offset += len(piece)
            return pieces

        def worth(place: int) -> tuple[int, int]:
            start = found[place][0]
            close = (mark for at, mark in found[place : place + 20] if at < start + _WIDTH)
            words = {tuple(_terms_of(mark["children"][0], language)) for mark in close}
            return len(words), -abs(start - (near or 0))

        split(root)
        if near is not None and found:
            found[max(range(len(found)), key=worth)][1]["is_best"] = True
        elif near and self._terms:
            Marker("").mark(tree, near)

    def _spans(self, text: str, language: str) -> list[tuple[int, int]]:
        spans, wanted = [], self._terms_in(language)
        for word in _WORD.finditer(text) if self._terms else ():
            terms = _terms_of(word[0], language)
            for term in wanted.intersection(terms):
                # A run of Chinese or Japanese is many terms, and only the matched terms are marked.
                inside = list(re.finditer(re.escape(term), word[0])) if len(terms) > 1 else []
                at = word.start()
                spans += [(at + part.start(), at + part.end()) for part in inside] or [word.span()]
        return sorted(spans)


_terms_of = lru_cache(maxsize=4096)(terms_of)
