from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp_support import call
from support import pps_json, tree, write

from pps_sync import Memory

pytestmark = pytest.mark.usefixtures("fake_model")


def test_two_offline_devices_create_equal_files(memory, folder, tmp_path):
    other = tmp_path / "other"
    Memory.init(other, home=tmp_path / "other-home")
    with Memory(other, home=tmp_path / "other-home") as second:
        paths = second.entities.create("wick")
    assert memory.entities.create("wick") == paths != []
    assert all((folder / p).read_bytes() == (other / p).read_bytes() for p in paths)


def test_creating_again_keeps_a_persons_edit(memory, folder):
    memory.entities.create("wick")
    write(folder, "entities/wick/identity.md", "I keep the lighthouse.\n")
    assert memory.entities.create("wick") == []
    assert call(memory, "get_identity", ns="wick")["identity"]["text"] == "I keep the lighthouse.\n"
    assert "identity" not in call(memory, "get_identity")


def test_a_namespace_with_only_events_is_listed(memory):
    memory.entities.create("wick")
    memory.log.add("stand-up at nine", ns="work")
    assert [(e.name, e.has_identity) for e in memory.entities.list()] == [
        ("wick", True),
        ("work", False),
    ]


def test_a_new_scene_keeps_the_header(memory, folder):
    path = "entities/personal/current_scene.md"
    write(folder, path, b"---\r\n# mine\r\nzip: 01234\r\n---\r\nThe quay.\r\n")
    call(memory, "set_scene", content="The attic.")
    assert (folder / path).read_bytes() == b"---\r\n# mine\r\nzip: 01234\r\n---\r\nThe attic.\r\n"
    assert "attic" in call(memory, "get_scene")["text"]


def test_parallel_journal_entries_all_stay_and_a_conflict_copy_adds_none(memory, folder):
    with ThreadPoolExecutor(20) as pool:
        saved = list(
            pool.map(lambda n: call(memory, "journal_add", content=f"tide {n}"), range(20))
        )
    path = saved[0]["path"]
    write(folder, path.replace(".md", " (conflicted copy).md"), (folder / path).read_bytes())
    write(folder, "entities/personal/journals/2020-01-02.md", "By hand.\n")
    memory.index(vectors=False)
    before = tree(folder)
    entries = call(memory, "journal_read", limit=50)["entries"]
    assert sorted(e["content"] for e in entries[:-1]) == sorted(f"tide {n}" for n in range(20))
    assert call(memory, "journal_read", until="2021")["entries"] == entries[-1:]
    assert tree(folder) == before


def test_entity_commands(folder, home):
    place = {"folder": folder, "home": home}
    assert len(pps_json("entity", "create", "wick", **place)["written"]) == 4
    assert pps_json("entity", "scene", "Fog.", "--ns", "wick", **place)["text"] == "Fog.\n"
    pps_json("entity", "journal", "- lit the lamp", "--ns", "wick", **place)
    assert pps_json("entity", "journal", "--ns", "wick", **place)[0]["text"] == "- lit the lamp"
