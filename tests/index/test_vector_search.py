import os
import random

import numpy as np
import pytest
from support import jsonl, write

from pps_sync import Memory
from pps_sync.index.scope import Scope
from pps_sync.index.vectors import filling as embedding
from pps_sync.index.vectors import hnsw
from pps_sync.index.vectors import index as vectors
from pps_sync.index.vectors.file import VectorFile

T = 1_772_355_600_000
LOG = "memory/log/2026-03-01.jsonl"


def log_of(folder, texts):
    write(folder, LOG, jsonl(*({"t": T + n, "text": text} for n, text in enumerate(texts))))


def test_rearranging_embeds_nothing(fake_model, memory, folder):
    write(folder, "a.md", "# Sea\n\nkelp grows\n\ntide turns\n\n## Sky\n\ngull cries")
    write(folder, "b.md", "rope frays")
    log_of(folder, ["bell rings"])
    assert memory.index().embedded == len(fake_model.embedded) == 7

    def move_between_notes():
        write(folder, "c.md", "# Sea\n\ntide turns\n\n## Sky\n\ngull cries")
        write(folder, "b.md", "rope frays\n\nkelp grows")

    for change in (
        lambda: (folder / "a.md").rename(folder / "c.md"),
        lambda: [os.utime(path) for path in folder.rglob("*")],
        lambda: write(folder, "c.md", "# Sea\n\ntide turns\n\n## Sky\n\ngull cries\n\nkelp grows"),
        move_between_notes,
        memory.rebuild,
    ):
        change()
        assert memory.index().vectors_pending == 0
        assert len(fake_model.embedded) == 7
    assert memory.search("kelp grows", mode="vector")[0].path == "b.md"
    assert memory.rebuild(reembed=True).embedded == 7


def test_notes_come_first_then_the_newest_and_an_interruption_keeps_them(fake_model, folder, home):
    write(folder, "z.md", "the note")
    log_of(folder, [f"event {n}" for n in range(100)])
    embed = fake_model.embed

    def interrupted(texts):
        if len(fake_model.embedded) > 5:
            raise KeyboardInterrupt
        return embed(texts)

    fake_model.embed = interrupted
    with Memory(folder, home=home) as memory, pytest.raises(KeyboardInterrupt):
        memory.index()
    note, *events = fake_model.embedded
    assert note == "the note"
    assert set(events) == {f"event {99 - n}" for n in range(len(events))}
    fake_model.embed = embed
    with Memory(folder, home=home) as memory:
        assert memory.index().embedded == 100 - len(events)


def test_only_the_newest_events_get_vectors_and_all_keep_keywords(fake_model, folder, home):
    from_settings = Memory(folder, home=home, catch_up=False)._engine.home
    from_settings.change_setting("vector_events", "5")
    write(folder, "a.md", "the note")
    with Memory(folder, home=home) as memory:
        for count in (300, 303, 20):
            log_of(folder, [f"event {n}" for n in range(count)])
            assert memory.index().vectors_pending == 0
            near = {hit.text for hit in memory.search("event", 50, mode="vector")}
            assert near == {"the note", *(f"event {n}" for n in range(count - 5, count))}
            assert memory.search("3")[0].text == "event 3"


def test_the_graph_finds_what_exact_search_finds(fake_model, memory, folder, monkeypatch):
    for name in ("EXACT_UP_TO", "_OUTSIDE_GRAPH"):
        monkeypatch.setattr(vectors, name, 200)
    walks, nearest = [], hnsw.Graph.nearest
    monkeypatch.setattr(hnsw.Graph, "nearest", lambda *args: walks.append(1) or nearest(*args))
    chance = random.Random(1)
    texts = [" ".join(f"w{chance.randrange(500)}" for _ in range(12)) for _ in range(2130)]
    for held in (texts[:2000], texts[100:2100]):  # the second leaves the graph partly outdated
        log_of(folder, held)
        memory.index()
        index = memory._engine.read(lambda i: memory._engine.model.for_search(i, may_work=False))
        shared = 0
        for query in map(fake_model.embed_query, texts[2100:]):
            exact = index.nearest(query, Scope(), 10, exact=True)
            shared += len(set(exact) & set(index.nearest(query, Scope(), 10)))
        assert shared / 300 >= 0.95
    assert len(walks) > 50


def test_endless_edits_do_not_grow_the_cache_for_ever(fake_model, memory, folder, monkeypatch):
    monkeypatch.setattr(embedding, "_UNUSED_KEPT", 3)
    sizes = []
    for number in range(24):
        write(folder, "a.md", f"draft {number}")
        memory.index()
        sizes.append(sum(path.stat().st_size for path in memory.home.rglob("*.vectors")))
    assert max(sizes[12:]) <= max(sizes[:12])
    assert memory.search("draft 23", mode="vector")[0].score == pytest.approx(1)


def test_a_torn_vector_is_missing_and_later_ones_are_sound(tmp_path):
    path, rows = tmp_path / "a.vectors", np.eye(3, dtype=np.float32)
    VectorFile(path).add(np.array([1, 2]), rows[:2])
    path.write_bytes(path.read_bytes()[:-9])
    file = VectorFile(path)
    file.add(np.array([3]), rows[2:])
    assert file.slots(np.array([2])) == [-1]
    first, torn, last = file.read(np.array([1, 2, 3]))
    assert np.isnan(torn).all() and np.array_equal([first, last], rows[[0, 2]])


def test_no_passage_exceeds_the_real_models_limit(folder, home):
    notes = {
        "prose": "The keeper trimmed the lamp. " * 200,
        "japanese": "東京で会議をした" * 150,
        "emoji": "🌊 👩‍👩‍👧 " * 400,
        "code": "```\n" + "x[i]+=f(y,z);" * 200 + "\n```",
        "heading": "# " + "long title " * 200 + "\n\n## Below\n\n" + "kelp " * 400,
    }
    for name, text in notes.items():
        write(folder, f"{name}.md", text)
    with Memory(folder, home=home) as memory:
        _, fits = memory._engine.model.length_check(download=True)
        memory.index(vectors=False)
        passages = memory._engine.select("family = 'passage' ORDER BY row")
    assert not any(map(fits, notes.values()))
    assert [p.path for p in passages if not fits(p.text)] == []
    assert [p.path for p in passages if not all(map(fits, embedding.paragraphs_of(p)))] == []
    emoji = " ".join(passage.text for passage in passages if passage.path == "emoji.md")
    assert emoji.split() == notes["emoji"].split()
