"""What many tests share: the real command, files, waiting, and stand-ins for time and the model."""

import json
import os
import re
import subprocess
import sys
import time
import zlib
from contextlib import contextmanager
from pathlib import Path

import numpy as np

SAMPLE = Path(__file__).parent.parent / "fixtures" / "sample"
PPS = [sys.executable, "-m", "pps_sync"]


def pps_env(folder, home, env=None):
    """The environment of one device. None, here or as a value in `env`, leaves a variable unset."""
    merged = {**os.environ, "PPS_DIR": folder, "PPS_HOME": home, **(env or {})}
    return {name: str(value) for name, value in merged.items() if value is not None}


def run_pps(*args, folder, home, check=True, input=None, env=None):
    """Run the real command. Output is text, or bytes when `input` is bytes."""
    done = subprocess.run(
        [*PPS, *map(str, args)],
        env=pps_env(folder, home, env),
        input="" if input is None else input,
        capture_output=True,
        encoding=None if isinstance(input, bytes) else "utf-8",
        timeout=300,
    )
    assert "Traceback (most recent call last)" not in str(done.stderr), done.stderr
    if check:
        assert done.returncode == 0, f"pps {args} exited with {done.returncode}: {done.stderr}"
    return done


def pps_json(*args, **options):
    return json.loads(run_pps(*args, "--json", **options).stdout)


def write(folder, rel, text):
    """Write text as UTF-8 with its line ends as given, or bytes, making folders on the way."""
    path = Path(folder) / rel
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def jsonl(*events):
    return "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events)


def tree(folder):
    """The bytes of every file, by relative path."""
    files = (path for path in sorted(Path(folder).rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def eventually(condition, timeout=30):
    """Return the first true result of `condition`. The timeout only ends a failing test."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still {result!r} after {timeout} s"
        time.sleep(0.02)
    return result


_HOLDER = """import filelock, sys
with filelock.FileLock(sys.argv[1]):
    print(flush=True)
    sys.stdin.read()"""


@contextmanager
def indexing_elsewhere(memory, behind_by=0, lock="index"):
    """Another process holds a lock of the indices, with so many notes still ahead of it."""
    command = [sys.executable, "-c", _HOLDER, memory._store.state.directory / f"{lock}.lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        for number in range(behind_by):
            write(memory.folder, f"Daily/{number}.md", f"filler {number}")
            memory._engine.request_scan()
        yield


class FakeClock:
    """Epoch milliseconds that move only when told to. It starts at noon UTC on 2026-03-10."""

    def __init__(self, now=1_773_144_000_000):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, ms=0, *, seconds=0, days=0):
        self.now += int(ms + 1000 * seconds + 86_400_000 * days)


class FakeEmbedder:
    """Hashes words, so texts that share words are near. `embedded` lists the texts it was sent."""

    is_multilingual = False

    def __init__(self, name="fake", dimensions=64, most_words=200):
        self.name, self.dimensions, self.most_words = name, dimensions, most_words
        self.embedded = []

    def fingerprint(self, *, download):
        return f"{self.name}-{self.dimensions}"

    def fits(self, *, download):
        return f"words-{self.most_words}", lambda text: len(text.split()) <= self.most_words

    def embed(self, texts):
        self.embedded += texts
        rows = [self.embed_query(text) for text in texts]
        return np.array(rows, np.float32).reshape(-1, self.dimensions)

    def embed_query(self, text):
        vector = np.full(self.dimensions, 0.01, np.float32)
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(f"{self.name} {word}".encode()) % self.dimensions] += 1
        return vector / np.linalg.norm(vector)

    def token_vectors(self, texts):
        def rows(words):
            vectors = [self.embed_query(word) for word in words]
            return np.array(vectors, np.float32).reshape(-1, self.dimensions)

        worded = (re.findall(r"\w+", text.lower())[: self.most_words] for text in texts)
        return [(words, rows(words)) for words in worded]
