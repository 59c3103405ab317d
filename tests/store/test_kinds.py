"""The contract that every kind of memory keeps, and what it takes to add one."""

import re
import shutil
from pathlib import Path

import pytest
from support import indexing_elsewhere, jsonl, write

import pps_sync
from pps_sync.engine.engine import Engine
from pps_sync.errors import FileChanged
from pps_sync.folder.layout import path_of
from pps_sync.formats.header_edit import new_note
from pps_sync.formats.kinds import KINDS, SNAPSHOT, SYMBOL, Kind

pytestmark = pytest.mark.usefixtures("fake_model")

DOCUMENTS = [name for name, kind in KINDS.items() if kind.home]
EVENTS = [name for name in KINDS if name not in (*DOCUMENTS, "fact", SNAPSHOT, SYMBOL)]
OWNER = "personal"


def path_for(kind):
    place = KINDS[kind].places[0]
    return path_of(kind, OWNER, place if place.endswith(".md") else "one.md")


def conflict_copy(folder, path, number=1):
    copy = path.replace(".md", f".sync-conflict-2026010{number}-120000-ABCDEFG.md")
    shutil.copy(folder / path, folder / copy)
    return copy


def hits(memory, word):
    return [(hit.kind, hit.path) for hit in memory.search(word, mode="keyword")]


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_a_document_is_found_counted_once_changed_and_deleted(kind, memory, folder):
    documents, path = memory._store.documents, path_for(kind)
    saved = documents.create([path], b"The heron stood still.\n")
    assert documents.all(kind, OWNER) == [saved]
    assert (documents.all(kind, "other"), hits(memory, "heron")) == ([], [(kind, path)])
    with pytest.raises(FileChanged):
        documents.create([path], b"Another.\n")

    copies = [conflict_copy(folder, path, number) for number in (1, 2)]
    for answering in (path, copies[0]):
        memory.index()
        assert [file.path for file in documents.all(kind, OWNER)] == [answering]
        assert [file.path for file in documents.newest(kind, OWNER, 5)] == [answering]
        assert memory._store.census.count([kind], OWNER)[kind] == 1
        assert memory.status().notes == (kind != "lesson")
        assert len(hits(memory, "heron")) == 1
        (folder / path).unlink(missing_ok=True)

    edited = documents.edit(documents.all(kind, OWNER)[0], lambda data: data + b"It flew.\n")
    assert (edited.path, hits(memory, "flew")) == (path, [(kind, path)])
    assert (folder / copies[0]).read_bytes() == b"The heron stood still.\n"
    documents.delete(documents.versions(kind, OWNER)[0])
    assert (documents.all(kind, OWNER), list(folder.rglob("*.md"))) == ([], [])
    assert memory.history.versions(path)[-1].text.endswith("It flew.\n")


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_a_change_sees_the_disk_while_another_process_indexes(kind, memory, folder):
    documents = memory._store.documents
    with indexing_elsewhere(memory, behind_by=400):
        write(folder, path_for(kind), "Typed in an editor.\n")
        with documents.changing(kind, OWNER):
            (file,) = documents.all(kind, OWNER)
            write(folder, file.path, "Typed again.\n")
            with pytest.raises(FileChanged):
                documents.edit(file, lambda data: b"Ours.\n")
    assert (folder / file.path).read_text() == "Typed again.\n"


@pytest.mark.parametrize("kind", EVENTS)
def test_an_event_is_found_once_and_outlives_its_file_in_a_conflict_copy(kind, memory, folder):
    event = memory.log.add("The heron stood still.", kind=kind)
    (log,) = folder.glob("memory/log/*")
    write(folder, "memory/log/2026-01-01 (conflicted copy).jsonl", jsonl(event))
    for _ in ("both", "only the copy"):
        memory.index()
        assert memory.log.show() == [event]
        assert [found for found, _ in hits(memory, "heron")] == [kind]
        assert memory._store.census.count([kind], OWNER)[kind] == 1
        log.unlink(missing_ok=True)


def test_every_way_of_asking_counts_copies_alike(memory, folder):
    turn = memory.turns.add("hello there")
    made = [
        memory.summaries.store("Greetings.", turn.id, turn.id),
        memory.anchors.save("Dawn", "A gull."),
        memory.inventory.add("hat", "clothes"),
        memory.crystals.add("So far, a greeting."),
        memory.entities.update("scene", "We are on the pier."),
        memory.projects.add_insight("note", "Gears slip.", project="orrery"),
        memory.projects.decide("unit", "Radians", project="orrery"),
    ]
    for one in made:
        conflict_copy(folder, one.path, 1), conflict_copy(folder, one.path, 2)
        (folder / one.path).unlink()
    memory.index()
    tables = ("summaries", "word_photos", "inventory", "ai_insights", "project_decisions")
    listed = [
        *(memory.sql(f"SELECT * FROM {table}") for table in tables),
        *(memory.summaries.recent(), memory.anchors.list(), memory.anchors.search("gull")),
        *(memory.inventory.items(), memory.crystals.list()),
        re.findall("on the pier", memory.recall().text),
    ]
    assert [len(found) for found in listed] == [1] * len(listed)
    assert memory.health()["crystallization"].details == {"crystal": 1, "summary": 1}
    assert memory.summaries.stats().summaries == 1


class Recipes:
    """A toy layer. Its format is `new_note` one way, and the title the other."""

    def __init__(self, store):
        self._documents = store.documents

    def add(self, dish, method, ns="personal"):
        with self._documents.changing("recipe", ns):
            path = path_of("recipe", ns, f"{dish.lower()}.md")
            return self._documents.create([path], new_note({"title": dish}, method))

    def dishes(self, ns="personal"):
        return [recipe.title for recipe in self._documents.all("recipe", ns)]


def test_a_new_kind_takes_a_format_a_layer_and_a_row(memory, folder, monkeypatch):
    monkeypatch.setitem(KINDS, "recipe", Kind("kitchen", "entities", ("recipes/",)))
    recipes = Recipes(memory._store)
    path = recipes.add("Chowder", "Simmer the clams.").path
    assert hits(memory, "clams") == [("recipe", "entities/personal/recipes/chowder.md")]
    conflict_copy(folder, path)
    for _ in ("both", "only the copy"):
        memory.index()
        assert recipes.dishes() == ["Chowder"]
        assert memory.health()["kitchen"].details == {"recipe": 1}
        assert [hit.text for hit in memory.search("clams", kind="recipe")] == ["Simmer the clams."]
        (folder / path).unlink(missing_ok=True)


def test_nothing_above_the_store_reaches_the_catalog():
    root = Path(pps_sync.__file__).parent
    at_or_below = ("store", "engine", "index", "folder", "home", "formats", "memory.py")
    reach = re.compile(
        r"store\.(engine|indexer)|(?<!index)\.catalog\.|\._engine\b|FROM (items|records)\b"
    )
    reaching = {
        file.relative_to(root).parts[0]
        for file in root.rglob("*.py")
        if reach.search(file.read_text("utf-8"))
    }
    assert "store" in reaching
    assert reaching <= set(at_or_below)


def test_a_new_method_of_the_engine_is_closed_to_agents(memory, monkeypatch):
    monkeypatch.setattr(Engine, "every_text", lambda self: ["private"], raising=False)
    assert memory._store.engine.every_text() == ["private"]
    for view in (memory.for_agent(), memory.within("tides")):
        assert not hasattr(view._store.engine, "every_text")
        assert not hasattr(view._store, "indexer")
