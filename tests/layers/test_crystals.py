import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp_support import call
from support import pps_json, write

from pps_sync import Memory
from pps_sync.errors import InvalidInput, NotFound
from pps_sync.store.coverage import Coverage

pytestmark = pytest.mark.usefixtures("fake_model")

DIR = "entities/personal/crystals"
COPY = ".sync-conflict-20260310-120000-ABCDEFG.md"


def given(memory, files):
    for path, text in files.items():
        write(memory.folder, f"{DIR}/{path}", text)
    memory.index(vectors=False)


def contents(memory, count=4):
    return [crystal.content for crystal in memory.crystals.recent(count=count)]


def test_the_window_rolls_and_refills_after_a_deletion(memory, folder):
    for n in range(1, 7):
        call(memory, "crystallize", content=f"---\nday: {n}\n---\n")
    assert len(list((folder / DIR / "archived").iterdir())) == 2
    assert call(memory, "crystal_delete")["number"] == 6
    listed = call(memory, "crystal_list")
    assert [row["number"] for row in listed["current"]] == [2, 3, 4, 5]
    assert call(memory, "get_crystals", count=9)["crystals"][0]["content"] == "---\nday: 1\n---\n"
    assert call(memory, "get_crystals", ns="work")["crystals"] == []


def test_every_name_form_sorts_by_number(memory):
    names = [
        "archive/crystal_-1",
        "archived/crystal_0",
        "current/crystal_002",
        "current/crystal_10",
    ]
    given(memory, {f"{name}.md": name for name in names} | {"current/thaw.md": "free"})
    assert memory.crystals.add("next").previous == ["crystal_10.md", "thaw.md"]
    assert contents(memory, 9) == [*names, "free", "next"]


def test_a_half_arrived_move_counts_once_and_the_edit_wins(memory):
    given(memory, {"current/crystal_1.md": "one", "archived/crystal_1.md": "one"})
    given(memory, {"current/crystal_2.md": "edited", "archived/crystal_2.md": "stale"})
    given(memory, {f"current/crystal_3.a{COPY}": "orphan", "archived/crystal_3.a.md": "stale"})
    for text in "abcd":
        memory.crystals.add(text)
    assert contents(memory, 9) == ["one", "edited", "orphan", *"abcd"]


def test_a_conflict_copy_of_a_bare_name_is_a_crystal_too(memory):
    given(memory, {"current/crystal_5.md": "here", f"current/crystal_5{COPY}": "there"})
    assert sorted(contents(memory)) == ["here", "there"]
    assert len(memory.crystals.add("six").previous) == 2


def test_the_next_crystal_follows_both_offline_ones(memory, folder, tmp_path):
    memory.crystals.add("one")
    with Memory(shutil.copytree(folder, tmp_path / "far"), home=tmp_path / "far-home") as far:
        theirs = far.crystals.add("there")
    ours = memory.crystals.add("here")
    shutil.copy(far.folder / theirs.path, folder / theirs.path)
    assert set(memory.crystals.add("three").previous) == {ours.filename, theirs.filename}
    (folder / theirs.path).unlink()
    memory.index(vectors=False)
    assert theirs.filename in memory.crystals.chain_problems()[0].message
    assert memory.status().problems == memory.crystals.chain_problems()
    assert "the chain is broken" in memory.health()["crystallization"].message


def test_only_a_gap_after_the_start_is_a_break(memory, folder):
    paths = [memory.crystals.add(text).path for text in "abcd"]
    (folder / paths[0]).unlink()
    memory.index(vectors=False)
    assert memory.crystals.chain_problems() == []
    (folder / paths[2]).unlink()
    memory.index(vectors=False)
    assert [f.path for f in memory.doctor() if "lacks crystal 3" in f.message] == [paths[3]]


def test_deleting_a_renamed_crystal_makes_its_turns_due_again(memory, folder, monkeypatch):
    monkeypatch.setattr("pps_sync.layers.crystals._TURNS_AT_ONCE", 2)
    coverage = Coverage(memory._store, "personal", "crystal")
    for n in range(5):
        memory.log.add(f"turn {n}", kind="message")
    memory.crystals.add("none", turns=[])
    memory.crystals.add("first", turns=coverage.due(limit=1))
    path = folder / memory.crystals.add("rest").path
    assert coverage.count_due() == 0
    path.rename(path.with_name("thaw.md"))
    assert memory.crystals.delete_newest().content == "rest"
    assert coverage.count_due() == 4


def test_a_blocked_archive_fails_nothing(memory, folder):
    write(folder, f"{DIR}/archived", "a file, where a folder should be")
    for text in "abcde":
        memory.crystals.add(text)
    assert contents(memory) == [*"bcde"]


def test_an_evicted_crystal_keeps_its_number(memory):
    given(memory, {"current/.crystal_7.md.icloud": "placeholder"})
    assert memory.crystals.next_number() == 8


def test_parallel_saves_get_their_own_numbers(memory):
    with ThreadPoolExecutor(20) as pool:
        saved = list(pool.map(memory.crystals.add, map(str, range(20))))
    assert sorted(crystal.number for crystal in saved) == list(range(1, 21))
    assert len(memory.crystals.list()) == 20


def test_nothing_to_save_or_delete(memory):
    with pytest.raises(InvalidInput):
        memory.crystals.add(" \n")
    with pytest.raises(NotFound):
        memory.crystals.delete_newest()


def test_the_commands(folder, home):
    place = {"folder": folder, "home": home}
    saved = pps_json("crystal", "add", "-", input="# Thaw", **place)
    assert pps_json("crystal", "show", **place) == [saved]
