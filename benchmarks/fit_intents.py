"""Fits the weights of pps_sync/agents/recall/intents.py to intent_examples.txt.

python -m benchmarks.fit_intents    # prints cross-validated figures, then writes intents.json
"""

import json
from collections import Counter
from pathlib import Path

import numpy as np

from pps_sync.agents.recall.intents import BY_USER, WEIGHTS, Intents, features

EXAMPLES = Path(__file__).with_name("intent_examples.txt")
LABELS = Intents._fields

_LEAST_EXAMPLES = 2  # in which a feature must occur
_PENALTY, _STEPS, _RATE, _MOMENTUM = 0.3, 150, 3.0, 0.95
_FOLDS = 5


def examples():
    """Yield each example's label, text and group. An indented one joins the group above it."""
    group = -1
    for line in EXAMPLES.read_text("utf-8").splitlines():
        label, _, text = line.lstrip().partition(": ")
        if label in LABELS:
            group += not line.startswith(" ")
            yield LABELS.index(label), text, group


def matrix(rows, names):
    column = {name: at for at, name in enumerate(names)}
    x = np.zeros((len(rows), len(names)), np.float32)
    for at, row in enumerate(rows):
        for name in row.keys() & column.keys():
            x[at, column[name]] = row[name]
    return x


def probabilities(x, weights, labels):
    """A user's words compete only with a user's, and an agent's with an agent's."""
    is_rival = (np.arange(len(LABELS)) < BY_USER) == (labels < BY_USER)[:, None]
    odds = np.exp(x @ weights) * is_rival
    return odds / odds.sum(axis=1, keepdims=True)


def fit(x, labels):
    """Minimise the cross-entropy with an L2 penalty, by gradient descent with momentum."""
    wanted = np.eye(len(LABELS), dtype=np.float32)[labels]
    weights = velocity = np.zeros((x.shape[1], len(LABELS)), np.float32)
    for _ in range(_STEPS):
        gradient = (x.T @ (probabilities(x, weights, labels) - wanted) + _PENALTY * weights) / len(
            x
        )
        velocity = _MOMENTUM * velocity - _RATE * gradient
        weights = weights + velocity
    return weights


def training_set():
    """Give the features' names, and each example's feature values, label and group."""
    labels, texts, groups = zip(*examples(), strict=True)
    labels, rows = np.array(labels), [features(text) for text in texts]
    counts = Counter(name for row in rows for name in row)
    names = sorted(name for name, count in counts.items() if count >= _LEAST_EXAMPLES)
    return names, matrix(rows, names), labels, np.array(groups)


def cross_validate():
    _, x, labels, groups = training_set()
    guesses = np.zeros(len(x), int)
    for fold in range(_FOLDS):
        held = groups % _FOLDS == fold
        weights = fit(x[~held], labels[~held])
        guesses[held] = probabilities(x[held], weights, labels[held]).argmax(axis=1)
    for at, label in enumerate(LABELS):
        right = ((guesses == at) & (labels == at)).sum()
        precision, recall = right / (guesses == at).sum(), right / (labels == at).sum()
        print(f"{label:<9} precision {precision:.2f}  recall {recall:.2f}")


def write_weights():
    names, x, labels, _ = training_set()
    lines = (
        f"{json.dumps(name, ensure_ascii=False)}:[{','.join(f'{w:.2f}' for w in row)}]"
        for name, row in zip(names, fit(x, labels), strict=True)
    )
    WEIGHTS.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


if __name__ == "__main__":
    cross_validate()
    write_weights()
