"""Whether note search finds the right note, on model-labelled questions about the vault."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Final

import msgspec

from benchmarks.measuring import Figure
from pps_sync import Memory
from pps_sync.store.search import Mode

MODES: Final[tuple[Mode, ...]] = ("keyword", "vector", "hybrid")
TOP = 5
DEPTH = 10
SMALLEST_WIN = 1e-6  # a tie does not count as beating the other modes


class Question(msgspec.Struct, frozen=True):
    query: str
    style: str
    notes: frozenset[str]


class _QuestionFile(msgspec.Struct, frozen=True):
    questions: list[Question]


def load_questions() -> list[Question]:
    content = Path(__file__).with_name("vault_questions.json").read_bytes()
    return msgspec.json.decode(content, type=_QuestionFile).questions


def first_right_rank(memory: Memory, question: Question, mode: Mode) -> int | None:
    hits = memory.search(question.query, limit=DEPTH, mode=mode)
    return next((rank for rank, hit in enumerate(hits, 1) if hit.path in question.notes), None)


def share_in_top(ranks: Sequence[int | None]) -> float:
    return fmean(rank is not None and rank <= TOP for rank in ranks)


def mean_reciprocal_rank(ranks: Sequence[int | None]) -> float:
    return fmean(1 / rank if rank else 0 for rank in ranks)


def measure(memory: Memory) -> Iterator[Figure]:
    """Yields nothing on a folder other than the one that the questions are about."""
    questions = load_questions()
    if not all((memory.folder / note).is_file() for each in questions for note in each.notes):
        return
    ranks = {mode: [first_right_rank(memory, each, mode) for each in questions] for mode in MODES}
    metrics = {
        f"Right note in top {TOP}": share_in_top,
        f"Note MRR at {DEPTH}": mean_reciprocal_rank,
    }
    for name, metric in metrics.items():
        scores = {mode: metric(ranks[mode]) for mode in MODES}
        for mode, score in scores.items():
            yield Figure(f"{name}, {mode}", score)
        margin = scores["hybrid"] - max(scores["keyword"], scores["vector"])
        yield Figure(f"{name}, hybrid's margin", margin, at_least=SMALLEST_WIN)
