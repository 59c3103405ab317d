"""A killed process or a damaged index file costs time, never an answer."""

import os
import shutil
import signal
import subprocess
import sys

import pytest
from answers import answers, fresh_answers
from support import SAMPLE, pps_env, write

from pps_sync import Memory
from pps_sync.index import generation
from pps_sync.index.catalog.reader import Catalog
from pps_sync.index.vectors import index as vectors

QUERIES = ["ferry storm", "oat milk"]

# Runs the real `pps index`, and dies just after the Nth call of one step.
DYING = """
import os, pkgutil, signal, sys
import support
from pps_sync.cli import main
from pps_sync.engine import embedding as model
from pps_sync.engine import reconcile

step, left = sys.argv[1], int(sys.argv[2])
owner, _, name = step.rpartition(".")
owner = pkgutil.resolve_name("pps_sync." + owner)
real = getattr(owner, name)

def dying(*args, **options):
    global left
    result, left = real(*args, **options), left - 1
    if not left:
        os.kill(os.getpid(), signal.SIGKILL)
    return result

setattr(owner, name, dying)
model.make_embedder = lambda *_: support.FakeEmbedder()
reconcile._FIRST_BATCH = reconcile._BATCH = reconcile._WORTH_A_WORKER = 20_000
if "KeywordWorker" not in step:
    sys.executable = None  # so that no second process indexes the keywords
sys.argv = ["pps", "index"]
main()
"""
WHILE_CREATING = [("index.catalog.schema.create", 1), ("index.keywords.index.Keywords.create", 1)]
WHILE_INDEXING = [
    ("index.catalog.writer.Batch.apply", 2),
    ("index.catalog.writer.Batch.finish", 2),
    ("index.keywords.index.Keywords._write", 1),
    ("index.keywords.index.Keywords.follow", 1),
    ("index.vectors.file.VectorFile.add", 1),
    ("index.vectors.filling.Embedding.embed_rows", 1),
]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize(
    ("step", "call", "was_indexed"),
    [(*point, False) for point in WHILE_CREATING + WHILE_INDEXING]
    + [(*point, True) for point in WHILE_INDEXING],
)
def test_kill_9_heals_on_the_next_command(fake_model, sample, home, step, call, was_indexed):
    if was_indexed:
        with Memory(sample, home=home) as memory:
            memory.index()
        (sample / "knowledge").rename(sample / "moved")
        (sample / "memory/log/2026-03-01.jsonl").unlink()
        write(sample, "Home.md", "The storm took the ferry's flag.")
    env = pps_env(sample, home, {"PYTHONPATH": SAMPLE.parents[1] / "tests"})
    child = subprocess.run([sys.executable, "-c", DYING, step, str(call)], env=env)
    assert child.returncode == -signal.SIGKILL
    with Memory(sample, home=home) as memory:
        assert answers(memory, QUERIES) == fresh_answers(sample, QUERIES)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_kill_9_beside_the_keyword_worker_heals(fake_model, sample, home):
    env = pps_env(sample, home, {"PYTHONPATH": SAMPLE.parents[1] / "tests"})
    command = [sys.executable, "-c", DYING, "engine.keyword_worker.KeywordWorker.notify", "3"]
    assert subprocess.run(command, env=env).returncode == -signal.SIGKILL
    with Memory(sample, home=home) as memory:
        memory.index()
        assert answers(memory, QUERIES) == fresh_answers(sample, QUERIES)


def overwritten(share, filler):
    def damage(path):
        data = path.read_bytes()
        at = int(max(len(data) - 32, 0) * share)
        path.write_bytes(data[:at] + filler * 32 + data[at + 32 :])

    return damage


DAMAGE = {
    "start overwritten": overwritten(0, b"\xff"),
    "middle overwritten": overwritten(0.5, b"x"),
    "end overwritten": overwritten(1, b"\0"),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "emptied": lambda path: path.write_bytes(b""),
    "deleted": lambda path: path.unlink(),
}


class Indexed:
    """A small folder with every kind of index file, and a way back to that state."""

    def __init__(self, folder, home):
        self.folder, self.home, self._saved = folder, home, home.with_name("saved")
        with Memory(folder, home=home) as memory:
            memory.index()
            write(folder, "Home.md", "The storm took the ferry's flag.")
            write(folder, "memory/log/2026-03-09.jsonl", "not JSON\n")
            memory.index()
            self.expected = answers(memory, QUERIES)
            self.state = memory._engine.folder.state.directory
        shutil.copytree(self.state, self._saved)
        self.files = [
            path
            for part in ("indices", "vectors")
            for path in sorted((self.state / part).rglob("*"))
            if path.is_file() and path.suffix != ".lock"
        ]

    def check_after(self, damage, path):
        damage(path)
        with Memory(self.folder, home=self.home) as memory:
            assert answers(memory, QUERIES) == self.expected, path.name
            assert memory.index().vectors_pending == 0, path.name
        shutil.rmtree(self.state)
        shutil.copytree(self._saved, self.state)


@pytest.fixture
def indexed(fake_model, sample, home, monkeypatch):
    for name in ("EXACT_UP_TO", "_OUTSIDE_GRAPH", "_SEARCHES_BEFORE_GRAPH"):
        monkeypatch.setattr(vectors, name, 0)
    monkeypatch.setattr("pps_sync.index.vectors.rows._SAVED_AFTER", 0)
    monkeypatch.setattr("pps_sync.index.vectors.file._SAVED_AFTER", 0)
    shutil.rmtree(sample / "entities")
    return Indexed(sample, home)


@pytest.mark.parametrize("damage", DAMAGE)
def test_each_damaged_index_file_heals(indexed, damage):
    one_of_each_kind = {
        path.suffix if len(path.name.partition(".")[0]) == 32 else path.name: path
        for path in indexed.files
    }
    of_vectors = "hnsw-graph-", "rows.", "records.", "records-keys.", "records-clusters."
    for expected in ("catalog.sqlite", "meta.json", ".idx", ".del", *of_vectors):
        assert any(kind.startswith(expected) for kind in one_of_each_kind), expected
    for path in one_of_each_kind.values():
        indexed.check_after(DAMAGE[damage], path)


@pytest.mark.parametrize(
    "stored", [b"knowledge/Ferry.md", b"oat milk", b"JSON", b"sqlite_sequence"]
)
def test_damage_inside_a_value_of_the_catalog_heals(indexed, stored):
    def damage(path):
        assert stored in path.read_bytes()
        path.write_bytes(path.read_bytes().replace(stored, stored[:-2] + b"zz"))

    indexed.check_after(damage, next(p for p in indexed.files if p.name == "catalog.sqlite"))


def test_a_small_catalog_is_checked_daily_and_after_an_outside_change(sample, home, monkeypatch):
    checks, today = [], [86_400.0]
    monkeypatch.setattr(Catalog, "verify", lambda catalog: checks.append(catalog.path))
    monkeypatch.setattr(generation, "_start_of_day", lambda: today[0])

    def checks_after_a_write():
        with Memory(sample, home=home) as memory:
            memory.log.add("The ferry is late.")
            memory.log.show()
        return len(checks)

    assert checks_after_a_write() == checks_after_a_write() == 1
    checks[0].write_bytes(checks[0].read_bytes())
    assert checks_after_a_write() == checks_after_a_write() == 2
    today[0] += 86_400
    assert checks_after_a_write() == checks_after_a_write() == 3


def test_indices_deleted_under_an_open_memory_come_back(fake_model, sample, home):
    with Memory(sample, home=home) as memory:
        before = answers(memory, QUERIES)
        for part in ("indices", "vectors"):
            shutil.rmtree(memory._engine.folder.state.directory / part)
        assert answers(memory, QUERIES) == before


def test_the_catalog_reaches_the_disk_before_the_keywords_do(fake_model, memory, monkeypatch):
    memory.index()
    meta = memory._engine.read(lambda indices: indices.directory) / "keywords" / "meta.json"
    flushed, before = [], meta.read_bytes()

    def flush(descriptor):
        flushed.append((b"ferry is late" in os.read(descriptor, 1 << 24), meta.read_bytes()))

    monkeypatch.setattr("pps_sync.index.catalog.reader.sync_file", flush)
    memory.log.add("The ferry is late.")
    memory.index()
    assert flushed == [(True, before)] and meta.read_bytes() != before


def test_a_catalog_that_was_put_back_to_an_earlier_state_heals(fake_model, sample, home):
    with Memory(sample, home=home) as memory:
        memory.index()
        catalog = memory._engine.read(lambda indices: indices.catalog.path)
    earlier = catalog.read_bytes()
    with Memory(sample, home=home) as memory:
        write(sample, "zebra.md", "A zebra crossed.\n")
        memory.index()
    catalog.write_bytes(earlier)
    (sample / "zebra.md").unlink()
    write(sample, "yak.md", "A yak waited.\n")
    with Memory(sample, home=home) as memory:
        assert [hit.path for hit in memory.search("yak", mode="keyword")] == ["yak.md"]
