"""Classifies what a sentence does: state a rule, ask about the past, give a task, and so on.

The classifier is a multinomial logistic regression over words and word pairs, or character pairs in
scripts without spaces. It needs no embedding model, and gives no strong label to text in a language
that it has not seen. `python -m benchmarks.fit_intents` fits intents.json to the examples in
benchmarks/intent_examples.txt.
"""

import math
import re
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import msgspec

from pps_sync.formats.lazy_pattern import LazyPattern

WEIGHTS = Path(__file__).with_name("intents.json")

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
_TOKEN = LazyPattern(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+(?:['./-][^\W{_UNSPACED}]+)*|[?？.!。,、:]")
_CODE = LazyPattern(r"[./_\d]")
_SENTENCE = LazyPattern(r"\S.*?(?:[.!?]+(?=\s|$)|[。！？]+|$)", re.MULTILINE)
_READ = 600  # how many characters of a text are classified


class Intents(NamedTuple):
    """Holds the probability of each intent: five for a user's text, then two for an agent's."""

    rule: float
    past: float  # asks what was said, decided or done before
    question: float  # asks about the project, and is clear without context
    task: float
    chat: float  # assent, thanks or steering that names no subject
    proposal: float
    report: float


BY_USER = Intents._fields.index("proposal")  # how many of the labels are for a user's words


def intents_of(text: str) -> Intents:
    """Classify a sentence or a short message."""
    weights, found = _weights(), features(text)
    rows = [(weights[name], value) for name, value in found.items() if name in weights]
    odds = [
        math.exp(sum(row[label] * value for row, value in rows))
        for label in range(len(Intents._fields))
    ]
    users, agents = odds[:BY_USER], odds[BY_USER:]
    return Intents(*(one / sum(group) for group in (users, agents) for one in group))


def features(text: str) -> dict[str, float]:
    """Return a text's features with their values, scaled so that a long text weighs no more."""
    words = _TOKEN.findall(text[:_READ].casefold().replace("’", "'").replace("？", "?"))
    words = ["<code>" if len(word) > 1 and _CODE.search(word) else word for word in words]
    edged = ["<start>", *words, "<end>"]
    names = {*words, *(f"{first} {second}" for first, second in pairwise(edged))}
    size = f"<{len(text[:_READ].encode(errors='replace')).bit_length()} bits of length>"
    return dict.fromkeys(sorted(names), 3 / math.sqrt(len(names) + 6)) | {"<bias>": 1, size: 1}


def sentences_of(text: str, start: int = 0, end: int | None = None) -> list[re.Match[str]]:
    """Find the sentences in a text, or in a span of it."""
    return list(_SENTENCE.finditer(text, start, len(text) if end is None else end))


@cache
def _weights() -> dict[str, list[float]]:
    return msgspec.json.decode(WEIGHTS.read_bytes(), type=dict[str, list[float]])
