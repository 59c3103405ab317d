"""Picks the most informative sentences, favouring the main subject and avoiding repeats."""

import zlib
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from pps_sync.errors import ModelUnavailable
from pps_sync.index.embedders import Embedder
from pps_sync.reflect.writers.extractive.sentences import Sentence
from pps_sync.reflect.writers.extractive.worth import content_words

_MOST_CANDIDATES = 300  # the most sentences to consider, since each must be embedded
# A sentence whose informativeness score (see worth.py) is below this is left out of the summary,
# even if there is room.
_LEAST_WORTH = 0.9
# When every sentence scores low, the minimum score is instead this share of the best score.
_LEAST_SHARE = 0.5
_REPEATS = 0.85  # a sentence this similar (by cosine) to a chosen one counts as a repeat
_WORD_BUCKETS = 2048


def choose(
    worth: dict[Sentence, float],
    budget: int,
    cost: Callable[[Sentence, Sequence[Sentence]], int],
    embedder: Embedder | None,
) -> list[Sentence]:
    """Choose the sentences to quote in a summary of `budget` tokens, and return them in spoken
    order. `worth` scores how informative each is; repeats of a chosen sentence are skipped.

    `cost` gives the tokens that a sentence adds to those already chosen.
    """
    ranked = sorted(worth, key=lambda sentence: (-worth[sentence], sentence.place))
    distinct = list({sentence.text: sentence for sentence in reversed(ranked)}.values())
    distinct.sort(key=lambda sentence: (-worth[sentence], sentence.place))
    least = min(_LEAST_WORTH, _LEAST_SHARE * worth[ranked[0]]) if ranked else 0
    candidates = [s for s in distinct[:_MOST_CANDIDATES] if worth[s] >= least and worth[s] > 0]
    if not candidates:
        return []
    vectors = _vectors([s.text[:400] for s in candidates], embedder)
    likeness = vectors @ vectors.T
    centrality = likeness.mean(axis=1).clip(1e-6)
    merit = np.array([worth[s] / (cost(s, []) + 1) ** 0.25 for s in candidates]) * (
        1 + 0.5 * centrality / centrality.max()
    )
    turns = np.array([sentence.turn for sentence in candidates])
    overlap, is_open = np.zeros(len(candidates)), np.ones(len(candidates), bool)
    chosen: list[Sentence] = []
    while is_open.any():
        best = int(np.where(is_open, (merit * (1 - overlap**2)).round(2), -1).argmax())
        is_open[best] = False
        tokens = cost(candidates[best], chosen)
        if tokens <= budget or not chosen:
            chosen.append(candidates[best])
            budget -= tokens
            overlap = np.maximum(overlap, likeness[best])
            is_open &= overlap < _REPEATS
            taken = candidates[best].text
            is_open &= [taken not in s.text and s.text not in taken for s in candidates]
            # Lower the scores of the other sentences from the same message, so that one long
            # message cannot fill the summary.
            merit[turns == turns[best]] *= 0.8
    return sorted(chosen)


def _vectors(texts: list[str], embedder: Embedder | None) -> NDArray[np.float32]:
    if embedder is not None and len(texts) > 1:
        try:
            embedder.fingerprint(download=False)
            return embedder.embed(texts)
        except ModelUnavailable:
            pass  # fall back on shared words; `pps status` reports why the model is unavailable
    rows = np.zeros((len(texts), _WORD_BUCKETS), np.float32)
    for row, text in zip(rows, texts, strict=True):
        buckets = list({zlib.crc32(word.encode()) % _WORD_BUCKETS for word in content_words(text)})
        row[buckets] = max(len(buckets), 1) ** -0.5
    return rows
