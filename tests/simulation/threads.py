"""One device on real threads and locks: a watcher, an indexer, upkeep and writers overlap.

The seed fixes what each thread does. The system decides their order, so a failure may not repeat.
"""

import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from random import Random

from pps_sync import Memory
from simulation.everything import REFUSALS, SECRETS, SETTINGS
from simulation.oracles import Ledger

WRITERS, STEPS = 3, 12


class ThreadedWorld:
    def __init__(self, seed, root, trace):
        self.seed, self.root, self.trace = seed, root, trace
        self.folder, self.home = root / "folder", root / "home"
        self.ledger, self.acknowledged, self.digest = Ledger(), {}, None
        self.fired = Counter()
        self._numbers, self._writers_done = count(), threading.Event()

    def run(self):
        Memory.init(self.folder, home=self.home)
        (self.home / "settings.toml").write_text(SETTINGS)
        with self._open() as shared, shared.watch(vectors=False), ThreadPoolExecutor(8) as pool:
            jobs = (lambda memory: memory.index(vectors=False), Memory.upkeep)
            chores = [pool.submit(self._repeat, job) for job in jobs]
            writers = [pool.submit(self._write, number, shared) for number in range(WRITERS)]
            try:
                for writer in writers:
                    writer.result()
            finally:
                self._writers_done.set()
            for chore in chores:
                chore.result()
        return self._judge()

    def end(self):
        """Every thread has closed what it opened."""

    def _open(self, home=None):
        return Memory(self.folder, home=home or self.home)

    def _repeat(self, job):
        with self._open() as memory:
            while not self._writers_done.wait(0.005):
                job(memory)

    def _write(self, writer, shared):
        """The first writer shares the watcher's `Memory`. The others are like other processes."""
        rng = Random(f"{self.seed} {writer}")
        with self._open() as own:
            for _ in range(STEPS):
                with suppress(*REFUSALS):
                    self._step(own if writer else shared, rng, f"writer {writer}")

    def _step(self, memory, rng, who):
        number = next(self._numbers)
        mark, word = f"kept{number:04}z", f"vault{number:04}q"
        documents = {
            "crystal": lambda: memory.crystals.add(f"The fence {mark} is done."),
            "anchor": lambda: memory.anchors.save("Dawn", mark),
            "inventory": lambda: memory.inventory.add(f"lamp {number}", "things", description=mark),
            "decision": lambda: memory.projects.decide("database", mark, project="p"),
            "line added": lambda: memory.notes.append("plan", mark),
        }
        what = rng.choice((*documents, "reflection", "purge", *["message"] * 5))
        self.trace(f"{who}: {what} {number}")
        if what in documents:
            documents[what]()
            self.ledger.lines[mark] = f"{what} by {who}"
        elif what == "reflection":
            memory.reflect()
        elif what == "message":
            event = memory.log.add(rng.choice(SECRETS).format(word), kind="message", role="user")
            self.acknowledged[event["id"]], self.ledger.secrets[event["id"]] = event, word
        elif ids := list(self.ledger.secrets):
            memory.forget(id := rng.choice(ids), purge=True)
            self.ledger.purged.add(id)

    def _judge(self):
        digests = []
        for home in (self.home, self.root / "new home"):
            with self._open(home) as memory:
                memory.upkeep()
                digests.append(memory.status().digest)
        self.digest = digests[-1]
        logs = (path.read_bytes() for path in self.folder.glob("memory/log/*.jsonl"))
        lines = Counter(json.loads(line)["id"] for log in logs for line in log.splitlines())
        kept = sorted(self.acknowledged.keys() - self.ledger.purged)
        return [
            *(f"{lines[id]} lines for {id}" for id in kept if lines[id] != 1),
            *([f"digests differ: {digests}"] if len(set(digests)) > 1 else []),
            *self.ledger.lost_lines(self.folder),
            *self.ledger.leaks(self.folder, self.home),
        ]
