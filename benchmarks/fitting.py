"""Fits the ranking's weights to the three sets of conversations together.

    python -m benchmarks.fitting DIR    # rewrites pps_sync/index/ranking/weights.py

A linear score is fitted so that, under a softmax over a question's candidates, its evidence is
likely. The first stage orders turns, and the second adds token matching to the best of them.
"""

import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.talk import SETS, Question, load
from pps_sync import Memory
from pps_sync.index.ranking import conversation, rerank, weights

_SHRINKAGE = 3e-4
_HEADER = '"""Holds the fitted ranking weights. `python -m benchmarks.fitting` writes this file."""'


class Example(NamedTuple):
    question: Question
    features: np.ndarray  # a row for each candidate
    credit: np.ndarray  # each one's share of the evidence
    tokens: np.ndarray  # what the reranker found, or NaN where it did not look


class Weights(NamedTuple):
    turns: dict[str, float]
    tokens: dict[str, float]

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with patch.multiple(weights, TURNS=self.turns, TOKENS=self.tokens):
            yield


def examples_of(memory: Memory, questions: Iterable[Question]) -> list[Example]:
    """What the ranking saw of each question's candidates."""
    examples = []
    with (
        patch.object(conversation, "score_turns", wraps=conversation.score_turns) as turns,
        patch.object(rerank, "add_credit", wraps=rerank.add_credit) as tokens,
    ):
        for question in questions:
            memory.search(question.query, 10, question.ns, rerank=True)
            (found,), (read,) = turns.call_args.args, tokens.call_args.args
            is_evidence = np.array([c.record.id in question.evidence for c in found])
            unread = dict.fromkeys(weights.TOKENS, np.nan)
            matched = np.array([[read.get(c, unread)[n] for n in weights.TOKENS] for c in found])
            features = np.array([[row[n] for n in weights.TURNS] for row in found.values()], float)
            examples.append(
                Example(question, features, is_evidence / len(question.evidence), matched)
            )
            turns.reset_mock(), tokens.reset_mock()
    return examples


def fit(examples: list[Example]) -> Weights:
    first = _softmax_regression(examples)
    second = []
    for example in examples:
        scores, is_read = example.features @ first, ~np.isnan(example.tokens[:, 0])
        features = np.column_stack([scores / scores.max(), example.tokens])[is_read]
        second.append(example._replace(features=features, credit=example.credit[is_read]))
    base, *added = _softmax_regression(second, _SHRINKAGE / 10)
    return Weights(
        {n: round(float(w), 2) for n, w in zip(weights.TURNS, first, strict=True)},
        {n: round(float(w / base), 2) for n, w in zip(weights.TOKENS, added, strict=True)},
    )


def _softmax_regression(examples: list[Example], shrinkage: float = _SHRINKAGE) -> np.ndarray:
    """Newton's method. A set counts by the square root of its size, so that none rules."""
    sizes = Counter(example.question.set for example in examples)
    shares = np.array([sizes[example.question.set] ** -0.5 for example in examples])
    counts = [len(example.credit) for example in examples]
    starts = np.cumsum([0, *counts[:-1]])
    x = np.concatenate([example.features for example in examples])
    y = np.concatenate([e.credit for e in examples]) * np.repeat(shares / shares.sum(), counts)
    mass = np.add.reduceat(y, starts)

    def likelihood(w: np.ndarray) -> tuple[np.ndarray, float]:
        scores = x @ w
        p = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), counts)) + 1e-300
        p /= np.repeat(np.add.reduceat(p, starts), counts)
        return p, y @ np.log(p) - shrinkage / 2 * w @ w

    w = np.zeros(x.shape[1])
    for _ in range(12):
        p, reached = likelihood(w)
        means = np.add.reduceat(x * p[:, None], starts)
        curvature = (x.T * (p * np.repeat(mass, counts))) @ x - (means.T * mass) @ means
        slope = y @ x - mass @ means - shrinkage * w
        step = np.linalg.solve(curvature + shrinkage * np.eye(len(w)), slope)
        while likelihood(w + step)[1] < reached - 1e-9:
            step /= 2
        w += step
    return w


def write(fitted: Weights) -> None:
    tables = (
        f"{name} = {{\n" + "".join(f'    "{k}": {v},\n' for k, v in table.items()) + "}\n"
        for name, table in (("TURNS", fitted.turns), ("TOKENS", fitted.tokens))
    )
    Path(weights.__file__).write_text(f"{_HEADER}\n\n{''.join(tables)}", encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        found = []
        for name in SETS:
            memory, questions = load(Path(sys.argv[1]), name, Path(scratch))
            with memory:
                found += examples_of(memory, questions)
        write(fit(found))
