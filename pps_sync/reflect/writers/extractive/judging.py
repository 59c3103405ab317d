"""Scores sentences with the embedding model, each of them once for all three jobs."""

from collections.abc import Sequence
from functools import cache

from pps_sync.errors import ModelUnavailable
from pps_sync.layers.turns.speech import FACT, RULE, Speech
from pps_sync.reflect.writers.extractive.lasting import Judge
from pps_sync.store.store import Store


def judge_for(store: Store) -> Judge | None:
    """None unless the model is at hand. `pps status` names the model's problem."""
    try:
        if (embedder := store.model.embedder) is None:
            return None
        embedder.fingerprint(download=False)
    except ModelUnavailable:
        return None
    speech = cache(lambda: Speech(store))
    scores: dict[str, tuple[float, float]] = {}

    def judge(texts: Sequence[str]) -> list[tuple[float, float]]:
        new = [text for text in dict.fromkeys(texts) if text not in scores]
        if new and (vectors := store.meanings.of_texts([f"User: {t}" for t in new])) is not None:
            for text, row in zip(new, speech().of(new, list(vectors)), strict=True):
                scores[text] = float(row[RULE]), float(row[FACT])
        return [scores.get(text, (0.0, 0.0)) for text in texts]

    return judge
