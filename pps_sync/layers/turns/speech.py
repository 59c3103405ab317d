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
        # As a turn's vector is made. Without a model, the cues alone must do.
        texts = [f"User: {text}" for _, text in _examples()]
        name = ascii((_examples(), [cue.pattern for cue in _CUES], _CUE_SIZE, _SHRINKAGE))
        self._weights = store.meanings.fitted(name, texts, _fit)

    def of(self, texts: Sequence[str], vectors: Sequence[Vectors | None]) -> Vectors:
        """For each text a score for each label: about 1 if it is that, and 0 if it is not."""
        cues, scores = _cues(texts), np.zeros((len(texts), len(LABELS)), np.float32)
        is_known = np.zeros(len(texts), bool)
        if self._weights is not None:
            is_known[[at for at, vector in enumerate(vectors) if vector is not None]] = True
            if known := [vector for vector in vectors if vector is not None]:
                rows = np.hstack([np.array(known), cues[is_known]])
                scores[is_known] = np.einsum("ij,jk->ik", rows, self._weights[len(_CUES) + 1 :])
        by_cues = _fit_cues() if self._weights is None else self._weights[: len(_CUES) + 1]
        scores[~is_known] = np.einsum("ij,jk->ik", cues[~is_known], by_cues)
        return scores


@cache
def _examples() -> list[tuple[int, str]]:
    lines = files(__package__).joinpath("speech_examples.txt").read_text("utf-8").splitlines()
    pairs = (line.partition(": ") for line in lines)
    return [(_NAMES.index(name), text) for name, _, text in pairs if name in _NAMES]


def _cues(texts: Sequence[str]) -> Vectors:
    found = [[True, *(cue.search(text) is not None for cue in _CUES)] for text in texts]
    return _CUE_SIZE * np.array(found, np.float32).reshape(len(texts), len(_CUES) + 1)


def _fit(vectors: Vectors) -> Vectors:
    """The weights for cues alone, and below them those for a vector and its cues."""
    cues = _cues([text for _, text in _examples()])
    return np.vstack([_ridge(cues), _ridge(np.hstack([vectors, cues]))])


@cache
def _fit_cues() -> Vectors:
    return _ridge(_cues([text for _, text in _examples()]))


def _ridge(x: Vectors) -> Vectors:
    wanted = np.eye(len(LABELS), dtype=np.float32)[[label for label, _ in _examples()]]
    return x.T @ np.linalg.solve(x @ x.T + _SHRINKAGE * np.eye(len(x)), wanted)
