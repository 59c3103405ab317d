"""What learning costs: the calls for each conversation of a replay set, and their prompts' size.

A script stands in for the LLM. It writes five long lessons for each conversation and replaces
none, so the standing lessons soon take all the room that a prompt has for them.
"""

import gzip
import json
import re
import statistics
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.measuring import Figure
from pps_sync import Memory
from pps_sync.formats.tokens import count_tokens
from pps_sync.reflect.writers.backends.base import Prompt

_LESSONS, _CHARACTERS = 5, 180
_AGENTS_LINE = re.compile(r"^\[(\d+)\] Agent: (((?:[A-Za-z]+ ){3}[A-Za-z]+).*)", re.MULTILINE)


class Scripted:
    """Takes the start of an agent's replies for lessons, and notes the size of each prompt."""

    name = destination = "a script"
    usual_context_tokens = 128_000

    def __init__(self) -> None:
        self.sizes: list[int] = []

    def complete(self, prompt: Prompt, most_tokens: int) -> str:
        self.sizes.append(count_tokens(f"{prompt.instructions}\n\n{prompt.material}"))
        lessons = [
            {"kind": "fact", "text": text[:_CHARACTERS], "lines": [int(number)], "quote": quote}
            for number, text, quote in _AGENTS_LINE.findall(prompt.material)[:_LESSONS]
        ]
        return json.dumps({"title": "Work", "outcome": "It was done.", "lessons": lessons})


def measure(replay_set: Path, scratch: Path) -> Iterator[Figure]:
    """`replay_set` has transcripts.jsonl.gz: each line is the rows of a Claude Code transcript."""
    folder, home, transcripts = scratch / "folder", scratch / "home", scratch / "transcripts"
    transcripts.mkdir()
    with gzip.open(replay_set / "transcripts.jsonl.gz") as lines:
        for number, line in enumerate(lines):
            rows = "".join(f"{json.dumps(row)}\n" for row in json.loads(line))
            (transcripts / f"{number}.jsonl").write_text(rows)
    Memory.init(folder, home=home)
    (home / "settings.toml").write_text('writer = "agent"\n')
    llm = Scripted()
    with (
        patch("pps_sync.reflect.lessons.learner.lessons_backend", lambda *_: llm),
        Memory(folder, home=home) as memory,
    ):
        memory.import_from(transcripts)
        conversations = memory.status().reflection.conversations
        done = memory.reflect(calls=100_000)
        if done.remaining or any(work.outcome != "done" for work in done.work):
            raise RuntimeError(f"reflection did not finish: {done}")
        yield Figure("Conversations", conversations)
        yield Figure("Lessons that stand", len(memory.lessons.list()))
    yield Figure("Calls for each conversation", len(llm.sizes) / conversations)
    each = sum(llm.sizes) / conversations
    yield Figure("Prompt for each conversation, mean", each, "tokens", at_most=6_000)
    yield Figure("Prompt of one call, mean", statistics.mean(llm.sizes), "tokens")
    yield Figure("Prompt of one call, largest", max(llm.sizes), "tokens")
