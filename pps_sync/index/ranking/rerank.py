"""Reranks by late interaction: each query token is matched with the most similar token in a search
result."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pps_sync.index.keywords.analysis import terms_of
from pps_sync.index.keywords.bm25 import padded
from pps_sync.index.ranking import weights
from pps_sync.index.ranking.pool import Candidate, Pool

if TYPE_CHECKING:
    from pps_sync.index.embedders.rows import TokenVectors

Tokenise = Callable[[Sequence[str]], "list[TokenVectors]"]

DEPTH = 30

# the weight of a query word that the keyword search gave none, such as a stop word
_COMMON_WORD = 0.3


def features(
    pool: Pool, best: list[Candidate], query: str, tokenise: Tokenise
) -> dict[Candidate, dict[str, float]]:
    """Score how well each candidate matches the query's tokens, alone and with its neighbours."""
    (tokens, asked), *read = tokenise([query, *map(pool.best_piece, best)])
    rarity = np.array([_rarity(word, pool) for word in _word_of_each(tokens)])
    rarity /= rarity.sum() or 1.0
    likeness = {
        candidate: np.einsum("ik,jk->ij", asked, vectors).max(axis=1, initial=0.0)
        for candidate, (_, vectors) in zip(best, read, strict=True)
    }
    found = {}
    for candidate, own in likeness.items():
        beside = [likeness[other] for other in pool.neighbours(candidate) if other in likeness]
        found[candidate] = {
            "reranker": float(rarity @ own),
            "reranker nearby": float(rarity @ np.max([own, *beside], axis=0)),
        }
    return found


def add_credit(found: dict[Candidate, dict[str, float]]) -> None:
    top = max((candidate.score for candidate in found), default=0.0)
    for candidate, values in found.items():
        for name, value in values.items():
            candidate.signals[name] = round(top * weights.TOKENS[name] * value, 4)


def _word_of_each(tokens: list[str]) -> list[str]:
    """Return the whole word that each token is part of.

    Tokenizers mark either a word's later tokens, with ##, or its first, with ▁ or Ġ.
    """
    marks_starts = any(token[:1] in "▁Ġ" for token in tokens)
    words: list[list[str]] = []
    for token in tokens:
        goes_on = token[:1].isalnum() if marks_starts else token.startswith("##")
        words.append(words[-1] if goes_on and words else [])
        words[-1].append(re.sub("^(##|[▁Ġ])", "", token))
    return ["".join(parts) for parts in words]


def _rarity(word: str, pool: Pool) -> float:
    terms = terms_of(word)
    return max((pool.weights.get(padded(term), _COMMON_WORD) for term in terms), default=0.0)
