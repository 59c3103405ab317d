"""Fits the weights of pps_sync/agents/recall/passage_ranking.py to questions with known answers.

python -m benchmarks.fit_passages FOLDER HOME PROJECT probes.json

FOLDER holds the project's conversations, indexed. Each probe has a `prompt`, and a pattern `want`
that a passage with its answer matches.
"""

import json
import re
import sys
from pathlib import Path

import numpy as np

from pps_sync import Memory
from pps_sync.agents.recall.listener import Listener
from pps_sync.agents.recall.passage_ranking import features
from pps_sync.agents.recall.past import candidates

_PENALTY, _STEPS, _RATE, _FOLDS, _TOP = 0.01, 1_500, 0.2, 5, 5


def questions(memory, project, probes):
    """Give the names of the features, and for each answerable probe its pieces' rows and labels."""
    listener = Listener(memory._store, session="", project=project, ns="personal")
    names, found = [], []
    for probe in (probe for probe in probes if "want" in probe):
        pieces = candidates(listener, probe["prompt"])
        rows = [features(piece, probe["prompt"]) for piece in pieces]
        texts = (piece.record.text[piece.start : piece.end] for piece in pieces)
        right = np.array([bool(re.search(probe["want"], " ".join(t.split()), re.I)) for t in texts])
        if right.any():
            names = list(rows[0])
            found.append((np.array([list(row.values()) for row in rows], float), right))
    return names, found


def fit(cases):
    """Maximise the probability, under a softmax over each question's pieces, of the right ones."""
    weights = np.zeros(cases[0][0].shape[1])
    for _ in range(_STEPS):
        gradient = _PENALTY * weights
        for x, right in cases:
            odds = np.exp(x @ weights - (x @ weights).max())
            gradient += x.T @ (odds / odds.sum() - odds * right / odds[right].sum()) / len(cases)
        weights -= _RATE * gradient
    return weights


def main(folder, home, project, probes):
    with Memory(folder, home=home) as memory:
        names, cases = questions(memory, project, json.loads(Path(probes).read_bytes()))
    fitted = []
    for fold in range(_FOLDS):
        weights = fit([case for at, case in enumerate(cases) if at % _FOLDS != fold])
        fitted += [right[np.argsort(-x @ weights)[:_TOP]].any() for x, right in cases[fold::_FOLDS]]
    searched = [right[:_TOP].any() for _, right in cases]
    print(f"Of {len(cases)} questions with an answer among the candidates, it is in the top {_TOP}")
    print(f"for {sum(searched)} by search alone, and for {sum(fitted)} cross-validated.")
    print(json.dumps(dict(zip(names, fit(cases).round(2).tolist(), strict=True)), indent=4))


if __name__ == "__main__":
    main(*sys.argv[1:])
