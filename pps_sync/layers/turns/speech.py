"""Tells a standing rule, a fact, a task and mere chat apart, by meaning and a few English cues.

It is a ridge regression from a text's vector and cues to its label, fitted to speech_examples.txt.
"""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np

from pps_sync.index.vectors.file import Vectors
from pps_sync.store.store import Store

LABELS = RULE, FACT, TASK, CHAT = range(4)

_NAMES = ("rule", "fact", "task", "chat")
_CUE_SIZE, _SHRINKAGE = 0.35, 1.0
_CUES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\b(always|n?ever|whenever|from now|going forward|future|by default|remember|in mind)\b",
        r"\b(every|each|any|all)(thing|where)?\b",
        r"\b(must|ha(s|ve) to|may not|can't|rule|policy|convention|forbidden)\b",
        r"\b(prefer\w*|rather|i (like|hate|want))\b",
        r"\b(in (this|our) (project|repo\w*|codebase|service|app|team)|we (do not|don't))\b",
        r"\b(we|our|us)\b",
        r"\b(decided|chosen?|agreed|settled|rejected|dropped|switched|moved|go with|because)\b",
        r"\b(yet|for now|today|just|again|until)\b",
        r"\?|\b(can|could|would) you\b|\b(why|how|what)\b",
        r"\b(this|that|these|those|it)\b",
        r"\b(is|are|belongs?|go(es)?|stays?|lives?)\b",
        r"\d",
        r"`|\w\(|\w[/_]\w|\w\.[a-z]{2,4}\b|(?-i:[a-z][A-Z])|\bline \d",
        r"\b(i think|i mean|maybe|probably|hmm|consider|could|should|let's|but)\b",
        r"\A(?s:.){300}",
        r"\A\W*(\w++\W*+){0,4}\Z",
    )
]


class Speech:
    def __init__(self, store: Store) -> None:
        labels, texts = zip(*_examples(), strict=True)
        # As a turn's vector is made. Without a model, the cues alone must do.
        vectors = store.meanings.of_constants([f"User: {text}" for text in texts])
        wanted = np.eye(len(LABELS), dtype=np.float32)[list(labels)]
        self._by_cues = _ridge(_cues(texts), wanted)
        self._by_both = (
            None if vectors is None else _ridge(np.hstack([vectors, _cues(texts)]), wanted)
        )

    def of(self, texts: Sequence[str], vectors: Sequence[Vectors | None]) -> Vectors:
        """For each text a score for each label: about 1 if it is that, and 0 if it is not."""
        cues = _cues(texts)
        scores = np.einsum("ij,jk->ik", cues, self._by_cues)
        known = [at for at, vector in enumerate(vectors) if vector is not None]
        if known and self._by_both is not None:
            rows = np.hstack([np.array([vectors[at] for at in known]), cues[known]])
            scores[known] = np.einsum("ij,jk->ik", rows, self._by_both)
        return scores  # type: ignore[no-any-return]


@cache
def _examples() -> list[tuple[int, str]]:
    lines = files(__package__).joinpath("speech_examples.txt").read_text("utf-8").splitlines()
    pairs = (line.partition(": ") for line in lines)
    return [(_NAMES.index(name), text) for name, _, text in pairs if name in _NAMES]


def _cues(texts: Sequence[str]) -> Vectors:
    found = [[True, *(cue.search(text) is not None for cue in _CUES)] for text in texts]
    return _CUE_SIZE * np.array(found, np.float32).reshape(len(texts), len(_CUES) + 1)


def _ridge(x: Vectors, y: Vectors) -> Vectors:
    return x.T @ np.linalg.solve(x @ x.T + _SHRINKAGE * np.eye(len(x)), y)
