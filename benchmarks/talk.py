"""Conversations with labelled evidence, one namespace a line: `{ns, events, questions}`."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pps_sync import Memory

SETS = {"locomo": "LoCoMo", "realtalk": "REALTALK", "beam": "BEAM"}


class Question(NamedTuple):
    set: str
    ns: str
    query: str
    evidence: frozenset[str]  # ids of events


def lines_of(file: Path) -> Iterator[dict]:
    with gzip.open(file, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def load(source: Path, name: str, scratch: Path) -> tuple[Memory, list[Question]]:
    """A memory that holds one set, indexed. What `scratch` holds from an earlier run is reused."""
    folder, home, questions = scratch / name, scratch / "home", []
    Memory.init(folder, home=home)
    for line in lines_of(source / f"{name}.jsonl.gz"):
        ns = line["ns"]
        log = folder / "memory" / "log" / f"2020-01-01.{ns}.bench.jsonl"
        if not log.exists():
            log.parent.mkdir(parents=True, exist_ok=True)
            events = (event | {"kind": "message", "ns": ns} for event in line["events"])
            log.write_text("".join(f"{json.dumps(event)}\n" for event in events), encoding="utf-8")
        questions += [
            Question(name, ns, each["query"], frozenset(each["evidence"]))
            for each in line["questions"]
        ]
    memory = Memory(folder, home=home)
    memory.index()
    return memory, questions
