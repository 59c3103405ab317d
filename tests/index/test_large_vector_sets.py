"""Search by meaning where there are too many vectors to compare them all."""

import random
import tracemalloc

import numpy as np
import pytest
from support import eventually, jsonl, write

from pps_sync import Memory
from pps_sync.engine import embedding
from pps_sync.index.embedders import cores
from pps_sync.index.scope import Scope
from pps_sync.index.vectors import file as vector_file
from pps_sync.index.vectors import index as vector_index
from pps_sync.index.vectors import sketches
from pps_sync.index.vectors.file import VectorFile

T = 1_772_355_600_000
LOG = "memory/log/2026-03-01.jsonl"


@pytest.fixture
def large(monkeypatch):
    """Has a few hundred vectors treated as a million are."""
    for name, value in (("EXACT_UP_TO", 50), ("GRAPH_UP_TO", 50), ("_COMPARED", 20)):
        monkeypatch.setattr(vector_index, name, value)
    monkeypatch.setattr(vector_file, "_SAVED_AFTER", 50)
    monkeypatch.setattr(sketches, "_PROBED", 10)
    monkeypatch.setattr(sketches, "_SHORTLISTED", 3)


def talk(count):
    chance = random.Random(1)
    texts = (" ".join(f"w{chance.randrange(500)}" for _ in range(12)) for _ in range(count))
    return [
        {"t": T + n, "id": f"e{n}", "ns": ("personal", "work")[n % 2], "text": text}
        for n, text in enumerate(texts)
    ]


def index_of(memory):
    return memory._engine.read(lambda i: memory._engine.model.for_search(i, may_work=False))


def clustered(count, dimensions, shared):
    """Unit vectors about 40 topics. Some models give every vector a large `shared` part."""
    chance = np.random.default_rng(1)
    topics = chance.normal(size=(40, dimensions)) + shared * chance.normal(size=dimensions)
    rows = topics[chance.integers(40, size=count)] + chance.normal(size=(count, dimensions))
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


@pytest.mark.parametrize(("dimensions", "shared"), [(384, 0), (384, 4), (300, 1)])
def test_sketches_choose_the_nearest_in_little_memory(tmp_path, dimensions, shared):
    rows = clustered(20_020, dimensions, shared)
    held, queries = rows[:20_000], rows[20_000:]
    VectorFile(tmp_path / "a.vectors").add(np.arange(len(held)), held)
    tracemalloc.start()
    file = VectorFile(tmp_path / "a.vectors")
    file.refresh()
    sketched, allowed = sketches.Sketches(file), np.arange(len(held)) % 3 > 0
    chosen = [sketched.likely(query, allowed, 150) for query in queries]
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    nearest = np.argsort(np.where(allowed, queries @ held.T, -1))[:, -10:]
    assert np.mean([np.isin(*pair) for pair in zip(nearest, chosen, strict=True)]) >= 0.97
    assert all(len(slots) == 150 and allowed[slots].all() for slots in chosen)
    assert kept < held.nbytes / 10


def test_vectors_on_later_topics_get_clusters_of_their_own(large, tmp_path):
    early, later = clustered(600, 384, 0), -clustered(3_020, 384, 0)
    file = VectorFile(tmp_path / "a.vectors")
    file.add(np.arange(600), early)
    sketches.Sketches(file).follow()
    file.add(np.arange(600, 3_600), later[:3_000])
    sketches.Sketches(file).follow(may_cluster_anew=True)
    sketched, allowed = sketches.Sketches(file), np.ones(3_600, bool)
    chosen = [sketched.likely(query, allowed, 30) for query in later[3_000:]]
    nearest = 600 + np.argsort(later[3_000:] @ later[:3_000].T)[:, -5:]
    assert np.mean([np.isin(*pair) for pair in zip(nearest, chosen, strict=True)]) >= 0.97


def test_old_and_new_events_are_found_by_meaning_within_each_filter(
    large, fake_model, folder, home
):
    events = talk(900)
    for held in (events[:800], events[5:]):  # the second leaves what was saved a little behind
        write(folder, LOG, jsonl(*held))
        with Memory(folder, home=home) as memory:
            assert memory.index().vectors_pending == 0
        with Memory(folder, home=home) as memory:
            for event in (*held[::97], held[-1]):
                for options in ({"ns": None}, {"ns": event["ns"], "since": event["t"] - 9}):
                    hits = memory.search(event["text"], mode="vector", **options)
                    assert hits[0].id == event["id"]
            hits = memory.search(events[0]["text"], 60, "work", mode="vector")
            assert len(hits) == 60 and {hit.ns for hit in hits} == {"work"}


def test_the_pieces_of_one_long_event_do_not_crowd_out_the_others(
    large, fake_model, memory, folder
):
    long = "\n\n".join(f"kelp tide {'kelp tide ' * 38} p{n}" for n in range(120))
    write(folder, LOG, jsonl({"t": T, "text": long}, *talk(200)))
    memory.index()
    assert len(index_of(memory).nearest(fake_model.embed_query("kelp tide"), Scope(), 10)) == 10


def test_a_vector_that_is_damaged_after_it_was_checked_is_made_again(
    large, fake_model, folder, home
):
    write(folder, LOG, jsonl(*(events := talk(200))))
    with Memory(folder, home=home) as memory:
        memory.index()
    (path,) = home.rglob("records.vectors")
    data, vector = path.read_bytes(), fake_model.embed_query(events[150]["text"]).tobytes()
    assert vector in data
    path.write_bytes(data.replace(vector, vector[::-1]))
    with Memory(folder, home=home) as memory:
        memory.search(events[150]["text"], mode="vector")  # comes upon the damage
        assert memory.search(events[150]["text"], mode="vector")[0].id == "e150"


def test_a_purge_leaves_no_key_or_sketch_of_the_vector(large, fake_model, memory, folder):
    write(folder, LOG, jsonl(*talk(200)))
    secret = memory.remember("the safe opens with quokka").id
    memory.index()
    (key,) = memory._engine.query("SELECT vector_key FROM items WHERE id = ?", [secret])[0]

    def holders():
        files = memory._store.state.vectors.glob("*/records*")
        return [file for file in files if np.int64(key).tobytes() in file.read_bytes()]

    (sketched,) = memory.home.rglob("records-clusters.*")
    assert len(holders()) == 2
    memory.forget(secret, purge=True)
    assert holders() == [] and not sketched.exists()


def test_the_count_of_missing_vectors_follows_every_change(fake_model, folder, home):
    for count, is_embedded, pending in ((3, False, 3), (3, False, 3), (5, True, 5), (6, False, 1)):
        write(folder, LOG, jsonl(*talk(count)))
        with Memory(folder, home=home) as memory:
            assert memory.status().vectors_pending == pending
            memory.index(vectors=is_embedded)


def test_a_watcher_gives_way_only_during_a_long_backlog(fake_model, memory, folder, monkeypatch):
    monkeypatch.setattr(embedding, "SHORT_BACKLOG", 30)
    write(folder, LOG, jsonl(*talk(200)))
    embed, was_low = fake_model.embed, []
    fake_model.embed = lambda texts: was_low.append(cores._is_low.get()) or embed(texts)
    with memory.watch():
        eventually(lambda: len(fake_model.embedded) == 200)
        assert was_low[0]
        write(folder, "a.md", "kelp")
        eventually(lambda: "kelp" in fake_model.embedded)
    assert not was_low[-1]
