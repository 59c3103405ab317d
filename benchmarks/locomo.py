"""Recall on LoCoMo (Maharana et al., ACL 2024), whose authors labelled each answer's evidence."""

import json
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.measuring import Figure
from pps_sync import Memory

TUNED_ON = ("26", "41", "43")  # the ranking's weights were chosen on these and no others
CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


class Question(NamedTuple):
    ns: str
    text: str
    category: int
    evidence: frozenset[str]  # turns, as "D3:14"


def load(memory: Memory, source: Path) -> tuple[list[Question], dict[str, str]]:
    """Log every turn; returns the questions, and the turn that each event's id stands for."""
    questions, turn_of = [], {}
    for file in sorted(source.glob("*.json")):
        data: dict[str, Any] = json.loads(file.read_bytes())
        ns, turns = f"c{file.stem}", set()
        for session in filter(re.compile(r"session_\d+").fullmatch, data):
            written = data[f"{session}_date_time"]
            when = datetime.strptime(written, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            for turn in data[session]:
                text = f"{turn['text']} {turn.get('blip_caption', '')}".strip()
                event = memory.log.add(
                    text, kind="message", ns=ns, author=turn["speaker"], session_id=session, t=when
                )
                turn_of[event["id"]] = turn["dia_id"]
                turns.add(turn["dia_id"])
        for qa in data["qa"]:
            # A few labels hold several turns, or name one that does not exist.
            evidence = frozenset(re.findall(r"D\d+:\d+", " ".join(qa["evidence"]))) & turns
            if qa["category"] in CATEGORIES and evidence:
                questions.append(Question(ns, qa["question"], qa["category"], evidence))
    return questions, turn_of


def _session(turn: str) -> str:
    return turn.partition(":")[0]


def _session_recall(question: Question, turns: list[str], depth: int) -> float:
    """The share of the evidence's sessions among the first distinct sessions of the hits."""
    wanted = set(map(_session, question.evidence))
    return len(wanted.intersection(list(dict.fromkeys(map(_session, turns)))[:depth])) / len(wanted)


def measure(source: Path, scratch: Path, rerank: bool) -> Iterator[Figure]:
    Memory.init(scratch / "locomo", home=scratch / "home")
    with Memory(scratch / "locomo", home=scratch / "home") as memory:
        questions, turn_of = load(memory, source)
        memory.index()
        yield Figure("Questions", len(questions))

        def top(question: Question, limit: int = 10, **options: Any) -> list[str]:
            hits = memory.search(question.text, limit, question.ns, **options)
            return [turn_of[hit.id] for hit in hits]

        def report(label: str, target: float | None, **options: Any) -> Iterator[Figure]:
            shares, seconds = defaultdict(list), []
            for question in questions:
                started = time.perf_counter()
                found = question.evidence.intersection(top(question, **options))
                seconds.append(time.perf_counter() - started)
                part = "tuned on" if question.ns[1:] in TUNED_ON else "held out"
                for group in ("", part, CATEGORIES[question.category]):
                    shares[group].append(len(found) / len(question.evidence))
            yield Figure(f"{label}: recall@10", statistics.mean(shares.pop("")), at_least=target)
            for group in sorted(shares) if target else ():
                yield Figure(
                    f"{label}: {group} ({len(shares[group])})", statistics.mean(shares[group])
                )
            yield Figure(f"{label}: median search", 1000 * statistics.median(seconds), "ms")

        yield from report("Keywords", None, mode="keyword")
        yield from report("Vectors", None, mode="vector")
        yield from report("Default", 0.82)
        deep = [(question, top(question, 50)) for question in questions]
        for depth in (5, 10):
            recall = statistics.mean(_session_recall(q, turns, depth) for q, turns in deep)
            yield Figure(f"Default: session recall@{depth}", recall)
        if rerank:
            yield from report("Reranked", 0.86, rerank=True)
