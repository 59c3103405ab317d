import json
import shutil

import pytest

from pps_sync import Memory
from pps_sync.errors import InvalidInput, NotFound

pytestmark = pytest.mark.usefixtures("fake_model")


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    top = tmp_path / "lantern"
    (top / ".git").mkdir(parents=True)
    (top / ".git/HEAD").write_text("ref: refs/heads/main\n")
    (top / "src").mkdir()
    monkeypatch.chdir(top / "src")


def standing(memory, project="lantern"):
    return [kept.text for kept in memory.remembered.list(project=project)]


def texts(memory, query):
    return {hit.text for hit in memory.search(query, mode="keyword")}


def test_it_belongs_to_the_working_directorys_project(memory, tmp_path, monkeypatch):
    assert memory.remember("Use tabs").project == "lantern"
    assert memory.remember("Be brief", everywhere=True).project is None
    assert memory.remember("Use spaces", project="Kite").project == "kite"
    assert memory.remember("Use tabs", project=".").id == memory.remember("Use tabs").id
    monkeypatch.chdir(tmp_path)
    assert memory.remember("Say why").project is None
    assert standing(memory) == ["Say why", "Be brief", "Use tabs"]
    assert standing(memory, None) == ["Say why", "Be brief"]


def test_a_correction_hides_what_it_replaces_until_that_is_undone(memory):
    old = memory.remember("The port is 8080", everywhere=True)
    new = memory.remember("The port is 9090", replaces=old.id)
    assert memory.remembered.list() == [new]
    assert (new.project, new.replaced.text) == (None, old.text)
    assert texts(memory, "port") == {new.text}
    assert memory.remember(new.text, replaces=old.id).id == new.id
    memory.forget(new.id)
    assert standing(memory) == []
    memory.unforget(old.id)
    assert standing(memory) == [old.text]


def test_a_corrected_fact_or_triplet_leaves_facts_and_the_graph(memory, folder):
    (folder / "memory/facts/personal").mkdir(parents=True, exist_ok=True)
    fact = {"type": "tool", "subject": "Lantern", "value": "uses Redis"}
    (folder / "memory/facts/personal/facts.json").write_text(json.dumps([fact]))
    memory.index()
    (stored,) = memory.facts.list()
    memory.remember("Lantern uses SQLite", replaces=stored["record"])
    assert memory.facts.list() == []
    assert "Redis" not in str(memory.texture.search("Lantern"))
    assert texts(memory, "Lantern") == {"Lantern uses SQLite"}


@pytest.mark.parametrize("purge", [False, True])
def test_forgotten_text_is_not_quoted_beside_its_correction(memory, folder, purge):
    old = memory.remember("The gate code is heron-41")
    memory.remember("The gate has no code now", replaces=old.id)
    memory.forget(old.id, purge=purge)
    (kept,) = memory.remembered.list(project="lantern")
    assert kept.replaced is None
    assert any(b"heron-41" in f.read_bytes() for f in folder.rglob("*.*")) != purge


def test_two_devices_correct_one_thing(memory, folder, tmp_path):
    old = memory.remember("Deploy on Monday")
    there = shutil.copytree(folder, tmp_path / "there")
    with Memory(there, home=tmp_path / "other") as other:
        theirs = other.remember("Deploy on Friday", replaces=old.id)
    ours = memory.remember("Deploy on Tuesday", replaces=old.id)
    for file in there.rglob(f"*{other.device}*"):
        shutil.copy(file, folder / file.relative_to(there))
    memory.index()
    both = memory.remembered.list(project="lantern")
    assert [(k.id, k.rivals) for k in both] == [(ours.id, [theirs.id]), (theirs.id, [ours.id])]
    memory.remember("Deploy on Friday", replaces=old.id)
    assert standing(memory) == ["Deploy on Friday"]


def test_bad_input_stores_nothing(memory):
    elsewhere = memory.remember("Use tabs", ns="work")
    with pytest.raises(InvalidInput, match="blank"):
        memory.remember(" ")
    with pytest.raises(InvalidInput, match="not both"):
        memory.remember("a", project="kite", everywhere=True)
    for id in ("nothing", elsewhere.id):
        with pytest.raises(NotFound):
            memory.remember("a", replaces=id)
    assert standing(memory) == []
    assert list(memory.folder.rglob("*.md")) == [memory.folder / elsewhere.path]
