"""Recall on three sets of conversations, each scored with weights fitted on the others."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import fitting, xquad
from benchmarks.measuring import Figure
from benchmarks.talk import SETS, Question, load
from pps_sync import Memory

TARGETS = {"locomo": (0.83, 0.86), "realtalk": (0.69, 0.71), "beam": (0.67, 0.69)}
_TIMED = 40  # questions of each set

# Run by each version's own code, so it uses only the public API.
_TIMING = """
import json, statistics, sys, time
from pps_sync import Memory
folder, home, rerank, questions = json.load(sys.stdin)
with Memory(folder, home=home) as memory:
    memory.index()
    for ns, query in questions:  # warm: the model is loaded, and these records have been read
        memory.search(query, 10, ns)
    memory.search(query, 10, ns, rerank=rerank)
    seconds = []
    for ns, query in questions:
        started = time.perf_counter()
        memory.search(query, 10, ns, rerank=rerank)
        seconds.append(time.perf_counter() - started)
print(statistics.median(seconds))
"""


def measure(source: Path, scratch: Path, release: Path | None) -> Iterator[Figure]:
    """`release` is a checkout of an earlier version, to compare speed with."""
    sets = {name: load(source, name, scratch) for name in SETS}
    examples = [example for pair in sets.values() for example in fitting.examples_of(*pair)]
    for name, (memory, questions) in sets.items():
        shares: dict[bool, list[float]] = {False: [], True: []}
        for ns in sorted({question.ns for question in questions}):
            with fitting.fit([e for e in examples if e.question.ns != ns]).in_use():
                for rerank, found in shares.items():
                    found += [_share(memory, q, rerank) for q in questions if q.ns == ns]
        for rerank, found in shares.items():
            label = f"{SETS[name]}{', reranked' * rerank}: recall@10"
            yield Figure(label, statistics.mean(found), at_least=TARGETS[name][rerank])
        memory.close()
    for name, (_, questions) in sets.items() if release else ():
        yield from _speed(name, questions, scratch, release)
    yield from xquad.measure(source, scratch)


def _share(memory: Memory, question: Question, rerank: bool) -> float:
    hits = memory.search(question.query, 10, question.ns, rerank=rerank)
    return len(question.evidence.intersection(hit.id for hit in hits)) / len(question.evidence)


def _speed(name: str, questions: list[Question], scratch: Path, release: Path) -> Iterator[Figure]:
    asked = [(q.ns, q.query) for q in questions[:: len(questions) // _TIMED]]

    def seconds(code: Path, home: str, rerank: bool) -> float:
        given = json.dumps([str(scratch / name), str(scratch / home), rerank, asked])
        env = os.environ | {"PYTHONPATH": str(code)}
        command = [sys.executable, "-P", "-c", _TIMING]
        return float(subprocess.check_output(command, input=given.encode(), env=env))

    for rerank, most in ((False, 1.5), (True, 1 / 3)):
        ours = seconds(Path(__file__).parent.parent, "home", rerank)
        label = f"{SETS[name]}{', reranked' * rerank}: warm search"
        yield Figure(label, 1000 * ours, "ms")
        ratio = ours / seconds(release, "release-home", rerank)
        yield Figure(f"{label} over the release's", ratio, at_most=most)
