import pytest
from support import pps_json, run_pps, tree, write

from pps_sync import Memory
from pps_sync.errors import FileChanged, InvalidInput, NotFound

pytestmark = pytest.mark.usefixtures("fake_model")

FERRY, LAMP, TIDE = "The ferry leaves at nine.", "Trim the lamp wick daily.", "High tide is late."
NOTE = f"{FERRY}\n\n{LAMP}\n\n{TIDE}\n"
LEFT, RIGHT = NOTE.replace("nine", "ten"), NOTE.replace("late", "early")
MERGED = LEFT.replace("late", "early")
COPY = "a.sync-conflict-20260310-120000-ABCDEFG.md"


def save(memory, files):
    for path, text in files.items():
        if text is None:
            (memory.folder / path).unlink()
        else:
            write(memory.folder, path, text)
    memory.index(vectors=False)


def notes(folder):
    return {path: data.decode() for path, data in tree(folder).items() if ".md" in path}


def test_restoring_keeps_an_edit_that_was_not_yet_indexed(memory, folder):
    save(memory, {"a.md": NOTE})
    write(folder, "a.md", LEFT)
    memory.history.restore(folder / "a.md", 1)
    assert [version.text for version in memory.history.versions("a.md")] == [NOTE, LEFT, NOTE]
    with pytest.raises(InvalidInput):
        memory.history.versions("../a.md")


@pytest.mark.parametrize(
    "change",
    [
        {"a.md": None, "renamed.md": NOTE},
        {"a.md": NOTE.replace(LAMP, ""), "b.md": LAMP},
        {"a.md": NOTE.replace("daily", "dialy")},
        {"a.md": NOTE.replace("daily.", "daily, at dusk.")},
        {"a.md": NOTE.replace("lamp wick", "brass lamp wick")},
        {"a.md": NOTE.replace("lamp wick", "lamp\nwick")},
    ],
)
def test_moved_and_corrected_text_is_not_dropped(memory, change):
    save(memory, {"a.md": NOTE})
    save(memory, change)
    assert memory.history.dropped() == []


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_paragraph_that_sync_erased_comes_back_in_its_place(memory, folder, newline):
    save(memory, {"a.md": NOTE.replace("\n", newline)})
    save(memory, {"a.md": NOTE.replace(f"{LAMP}\n\n", "").replace("\n", newline)})
    (lost,) = memory.history.dropped()
    assert lost.text == LAMP
    memory.history.restore_dropped(lost.id)
    assert notes(folder) == {"a.md": NOTE.replace("\n", newline)}
    assert memory.history.dropped() == []


def test_two_devices_settle_on_the_same_bytes_whichever_side_won(tmp_path):
    for name, mine, winner, loser in ("x", LEFT, LEFT, RIGHT), ("y", RIGHT, RIGHT, LEFT):
        Memory.init(tmp_path / name, home=tmp_path / f"{name}-home")
        with Memory(tmp_path / name, home=tmp_path / f"{name}-home") as memory:
            for files in {"a.md": NOTE}, {"a.md": mine}, {"a.md": winner, COPY: loser}:
                save(memory, files)
            assert [result.resolved for result in memory.conflicts.resolve_all()] == [True]
            assert {LEFT, RIGHT} <= {version.text for version in memory.history.versions("a.md")}
            assert memory.conflicts.list() == []
        assert notes(tmp_path / name) == {"a.md": MERGED}


def test_rclone_renamed_both_sides(memory, folder):
    save(memory, {"a.md": NOTE})
    save(memory, {"a.md": None, "a.md.conflict1": LEFT, "a.md.conflict2": RIGHT})
    assert memory.conflicts.resolve("a.md").resolved
    assert notes(folder) == {"a.md": MERGED}


def test_a_copy_edited_meanwhile_is_left_alone(memory, folder):
    save(memory, {"a.md": LEFT, COPY: RIGHT})
    write(folder, COPY, RIGHT + "More.\n")
    with pytest.raises(FileChanged):
        memory.conflicts.resolve("a.md", keep=1)
    assert notes(folder) == {"a.md": LEFT, COPY: RIGHT + "More.\n"}


def test_gits_markers_need_a_choice(memory, folder):
    save(memory, {"a.md": "Top\n<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> other\nEnd\n"})
    assert not memory.conflicts.resolve("a.md").resolved
    memory.conflicts.resolve("a.md", keep=2)
    assert notes(folder) == {"a.md": "Top\ntheirs\nEnd\n"}


def test_another_namespaces_notes_are_hidden(memory):
    save(memory, {"entities/wick/a.md": NOTE})
    save(memory, {"entities/wick/a.md": FERRY, f"entities/wick/{COPY}": TIDE})
    assert memory.conflicts.list(ns="wick") and memory.history.dropped(ns="wick")
    assert memory.conflicts.list(ns="work") == memory.history.dropped(ns="work") == []
    with pytest.raises(NotFound):
        memory.history.versions("entities/wick/a.md", ns="work")


def test_commands_from_a_conflict_with_no_base_to_a_deleted_note(folder, home):
    at = {"folder": folder, "home": home}
    for path, text in {"a.md": LEFT, COPY: RIGHT, "b.md": "Other"}.items():
        write(folder, path, text)
    assert [side["text"] for side in pps_json("conflicts", **at)[0]["versions"]] == [LEFT, RIGHT]
    assert "+High tide is early." in run_pps("conflicts", "diff", "a.md", **at).stdout
    assert pps_json("conflicts", "resolve", "--all", **at)[0]["resolved"] is False
    run_pps("conflicts", "resolve", "a.md", "--keep-both", **at)
    both = notes(folder)["a.md"]
    assert set(both.split("\n")) == set((LEFT + RIGHT).split("\n"))
    (folder / "a.md").unlink()
    gone = {note["path"]: note["number"] for note in pps_json("history", "--deleted", **at)}
    run_pps("history", "a.md", "--restore", gone["a.md"], **at)
    assert notes(folder) == {"a.md": both, "b.md": "Other"}


@pytest.mark.parametrize("name", ["a", "a.md", "knowledge/a", "knowledge/a.md"])
def test_a_note_goes_by_its_name(memory, name):
    save(memory, {"knowledge/a.md": LEFT, f"knowledge/{COPY}": RIGHT})
    assert memory.conflicts.get(name).path == "knowledge/a.md"
    assert [version.text for version in memory.history.versions(name)] == [LEFT]


def test_a_name_never_reaches_past_the_note_that_has_it_as_its_path(memory):
    save(memory, {"a.md": NOTE, "knowledge/a.md": LEFT, f"knowledge/{COPY}": RIGHT})
    assert [version.text for version in memory.history.versions("a.md")] == [NOTE]
    with pytest.raises(NotFound):
        memory.conflicts.resolve("a.md", keep=2)


def test_text_dropped_with_a_conflict_copy_goes_back_into_the_note(memory, folder):
    save(memory, {"a.md": NOTE, COPY: NOTE + "\nOil the winch.\n"})
    save(memory, {COPY: None})
    (lost,) = memory.history.dropped()
    assert memory.history.restore_dropped(lost.id).path == "a.md"
    assert list(notes(folder)) == ["a.md"]
    assert notes(folder)["a.md"].split() == [*NOTE.split(), "Oil", "the", "winch."]
