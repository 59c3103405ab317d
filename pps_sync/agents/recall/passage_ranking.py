"""Ranks passages of the log by how likely each is to answer a question, allowing for its length.

The score is linear in named features. `python -m benchmarks.fit_passages` fits the weights.
"""

import math

from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.pasting import is_by_user
from pps_sync.index.ranking.best_pieces import Piece

WEIGHTS = {
    "search": 1.55,
    "cosine": -2.43,
    "coverage": 0.73,
    "size": 0.71,
    "by the user": 0.86,
    "by the user, who asks of self": 2.52,
    "is a question": -1.28,
    "action": 1.28,
    "action, asked of work": 1.16,
    "finding": 0.79,
    "finding, asked why": 1.37,
}

# A penalty on the logarithm of a passage's length, since a long one crowds others out.
_PER_SIZE = 0.5
_WITHIN = 3.5  # a passage is kept if its score is within this much of the best
_FINDING = LazyPattern(
    r"(?i)\b(?:because|caus(?:e[ds]?|ing)|(?:issue|problem|bug|reason) (?:is|was)|turns? out"
    r"|the fix|fixed|that's why|due to)\b"
)
_ASKS_WHY = LazyPattern(r"(?i)\b(?:why|caus\w+|reason|what (?:was|happen\w*)|turn\w* out)\b")
_ASKS_OF_SELF = LazyPattern(r"\b(?:I|me|[Mm]y)\b")
_ASKS_OF_WORK = LazyPattern(r"(?i)\b(?:commands?|flags?|ran|run|files?|errors?|where)\b")


def best_first(pieces: list[Piece], prompt: str) -> list[Piece]:
    """Sort passages by how well they answer the prompt, dropping passages that score far below the
    best."""

    def score(piece: Piece) -> float:
        fitted = sum(WEIGHTS[name] * value for name, value in features(piece, prompt).items())
        return fitted - _PER_SIZE * math.log(piece.end - piece.start + 50)

    ranked = sorted(((score(piece), piece) for piece in pieces), key=lambda pair: -pair[0])
    return [piece for its, piece in ranked if its >= ranked[0][0] - _WITHIN]


def features(piece: Piece, prompt: str) -> dict[str, float]:
    """Return the features by which a passage is rated as an answer to a prompt."""
    record, text = piece.record, piece.record.text[piece.start : piece.end]
    is_action, is_finding = record.kind == "action", bool(_FINDING.search(text))
    return {
        "search": piece.score,
        "cosine": piece.cosine or 0.0,
        "coverage": piece.coverage,
        "size": math.log(len(text) + 50),
        "by the user": is_by_user(record),
        "by the user, who asks of self": is_by_user(record) and bool(_ASKS_OF_SELF.search(prompt)),
        "is a question": text.rstrip().endswith(("?", "？")),
        "action": is_action,
        "action, asked of work": is_action and bool(_ASKS_OF_WORK.search(prompt)),
        "finding": is_finding,
        "finding, asked why": is_finding and bool(_ASKS_WHY.search(prompt)),
    }
