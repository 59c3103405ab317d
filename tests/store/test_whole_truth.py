"""While another process indexes, a write sees all that it decides from, and a read says so."""

import json
import threading

import anyio
import pytest
from mcp_support import connect
from support import indexing_elsewhere, run_pps, write

from pps_sync import Memory
from pps_sync.index.generation import current_name

pytestmark = pytest.mark.usefixtures("fake_model")


def rebuilding(memory):
    memory._engine.start_over()
    return indexing_elsewhere(memory, behind_by=400)


def test_numbers_names_and_replacements_come_from_the_files(memory, folder):
    for number in range(1, 7):
        memory.crystals.add(f"Crystal text {number}")
    memory.inventory.add("hat", "clothes", description="old")
    memory.projects.decide("unit", "Degrees", project="orrery")
    with rebuilding(memory):
        assert memory.crystals.delete_newest().content == "Crystal text 6"
        assert memory.crystals.add("The newest").number == 6
        memory.inventory.add("hat", "clothes", description="new")
        decision = memory.projects.decide("unit", "Radians", project="orrery")
    assert [earlier.value for earlier in decision.earlier] == ["Degrees"]
    assert [item.description for item in memory.inventory.items()] == ["new"]
    assert [crystal.number for crystal in memory.crystals.list()] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("purge", [False, True])
def test_capture_stores_nothing_again_and_revives_nothing(purge, memory, tmp_path):
    line = {"type": "user", "uuid": "u", "sessionId": "s", "timestamp": "2026-03-10T12:00:00Z"}
    said = json.dumps(line | {"message": {"content": "the vault opens with plum otter"}})
    transcript = write(tmp_path, "s.jsonl", said + "\n")
    captured = memory.capture.replies(session="s", transcript=transcript)
    (stored,) = [event for event in captured if event["kind"] == "message"]
    if purge:
        memory.forget(stored["id"], purge=True)
    with rebuilding(memory):
        assert memory.capture.replies(session="s", transcript=transcript) == []


def test_a_partial_read_says_so_until_the_index_is_whole(memory, folder, home):
    async def status_texts():
        async with connect(folder, home) as client:
            result = await client.call_tool("search", {"query": "filler"})
            return [part.text for part in result.content]

    with rebuilding(memory):
        assert (memory.status().partial, memory.is_partial) == (True, True)
        assert "still indexing" in run_pps("log", "show", folder=folder, home=home).stderr
        assert "partial" in anyio.run(status_texts)[-1]
    memory.index(vectors=False)
    assert (memory.status().notes, memory.is_partial) == (400, False)


def test_an_event_is_shown_once_when_another_process_commits_what_we_previewed(
    memory, folder, home, monkeypatch
):
    monkeypatch.setattr("pps_sync.engine.engine._PREVIEW_SECONDS", 3600)
    hidden = memory.log.add("back again")
    memory.forget(hidden["id"])
    memory.index()
    with indexing_elsewhere(memory):
        memory.unforget(hidden["id"])
        memory.log.add("fresh kelp")
        memory.notes.write("tide", "Low at noon.")
        before = memory.log.show(), memory.status().digest
    with Memory(folder, home=home):
        assert (memory.log.show(), memory.status().digest) == before


def test_a_bad_argument_leaves_the_index_alone(memory):
    memory.log.add("tea")
    memory.index()
    generation = current_name(memory._store.state.index)
    for ask in (
        lambda: memory.log.show(limit=2.5),
        lambda: memory.turns.latest(limit=2.5),
        lambda: memory.browsing.timeline(past=(1, object())),
        lambda: memory.search("tea", limit=2.5, mode="keyword"),
    ):
        with pytest.raises((ValueError, TypeError)):
            ask()
    assert current_name(memory._store.state.index) == generation


def test_close_waits_for_a_reader_and_ends_the_watcher(memory, caplog):
    memory.log.add("tea")
    memory.watch().ready.wait()
    reading, finish, answers = threading.Event(), threading.Event(), []

    def slowly(indices):
        reading.set()
        finish.wait(30)
        return indices.catalog.query("SELECT text FROM items")

    reader = threading.Thread(target=lambda: answers.append(memory._engine.read(slowly)))
    closer = threading.Thread(target=memory.close)
    reader.start(), reading.wait(30), closer.start(), closer.join(0.5)
    assert closer.is_alive()
    finish.set(), reader.join(), closer.join()
    assert (answers, caplog.text) == ([[("tea",)]], "")
    assert [t.name for t in threading.enumerate() if t.name.startswith("pps")] == []


def test_a_search_keeps_a_previewed_note_that_is_committed_midway(memory, folder, home):
    memory.index(vectors=False)
    catalog, other = memory._engine._indices.catalog, Memory(folder, home=home)
    with indexing_elsewhere(memory):
        write(folder, "ferry.md", "The ferry leaves at noon")
        memory._engine.request_scan()
        assert memory.search("ferry", mode="keyword")
    memory._engine._previewed_at = float("inf")  # so that it does not index the note itself
    unindexed = catalog.unindexed

    def then_commit(*arguments):
        rows = unindexed(*arguments)
        other.index(vectors=False)
        return rows

    catalog.unindexed = then_commit
    with other:
        assert memory.search("ferry", mode="keyword")
