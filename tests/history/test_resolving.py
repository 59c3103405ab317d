"""What resolving may delete, and how a person steers it."""

import os
import pty
import random
import subprocess
import sys

import pytest
from support import FakeClock, pps_json, run_pps, tree, write

from pps_sync import Memory
from pps_sync.errors import InvalidInput
from pps_sync.layers.notes import dropped

pytestmark = pytest.mark.usefixtures("fake_model")

NOTE = "It leaves at 07:40.\n\nBring your own bags.\n\nDogs ride free.\n\nBook three days ahead.\n"
COPY = "a.sync-conflict-20260310-120000-ABCDEFG.md"


@pytest.fixture
def memory(folder, home):
    with Memory(folder, home=home, clock=FakeClock()) as opened:
        yield opened


def save(memory, *steps):
    for files in steps:
        memory._engine.clock.advance(days=1)
        for path, text in files.items():
            write(memory.folder, path, text)
        memory.index(vectors=False)


def notes(folder):
    return {path: data.decode() for path, data in tree(folder).items() if ".md" in path}


@pytest.mark.parametrize("has_won", [True, False])
def test_a_value_changed_twice_overlaps_no_distant_edit(memory, folder, has_won):
    shared = NOTE.replace("07:40", "08:10")
    ours, theirs = shared.replace("08:10", "08:30"), shared.replace("three", "four")
    last = {COPY: theirs} if has_won else {"a.md": theirs, COPY: ours}
    save(memory, {"a.md": NOTE}, {"a.md": shared}, {"a.md": ours}, last)
    assert memory.conflicts.resolve("a.md").resolved
    assert notes(folder) == {"a.md": ours.replace("three", "four")}


def test_a_line_from_before_history_began_stays_and_is_reported(memory, folder):
    ours = NOTE.replace("07:40", "08:10")
    save(memory, {"a.md": NOTE}, {"a.md": ours}, {COPY: NOTE.replace("Dogs ride free.\n\n", "")})
    (result,) = memory.conflicts.resolve_all()
    assert notes(folder) == {"a.md": ours}
    assert any("Dogs ride free." in hunk.result for hunk in result.unsure)


def test_a_deletion_that_this_device_saw_is_kept(memory, folder):
    ours = NOTE.replace("Dogs ride free.\n\n", "")
    save(memory, {"a.md": NOTE}, {"a.md": ours}, {COPY: NOTE.replace("07:40", "08:10")})
    assert memory.conflicts.resolve("a.md").resolved
    assert notes(folder) == {"a.md": ours.replace("07:40", "08:10")}


def test_an_old_version_that_came_with_the_copy_is_no_deletion(memory, folder):
    added = NOTE.replace("Dogs", "Mind the gap.\nDogs")
    later = added.replace("three", "four")
    save(memory, {"a.md": NOTE}, {"a.md": added}, {"a.md": NOTE, COPY: later})
    memory.conflicts.resolve("a.md")
    assert any("Mind the gap." in text for text in notes(folder).values())


@pytest.mark.parametrize(
    "copy", [{COPY: NOTE}, {"a.md..path1": "Cats"}, {"a.conflict2.md": "Cats"}]
)
def test_a_kept_note_that_the_sync_tool_may_yet_remove_is_saved_again(memory, folder, copy):
    save(memory, {"a.md": NOTE}, copy)
    os.utime(folder / "a.md", (1, 1))
    assert memory.conflicts.resolve("a.md", keep=1).resolved
    assert notes(folder) == {"a.md": NOTE} and (folder / "a.md").stat().st_mtime > 1


@pytest.mark.parametrize("stale", [NOTE, NOTE + "Loser's.\n", None])
def test_a_copy_that_arrives_before_the_winner_waits_for_it(memory, folder, stale):
    save(memory, {"a.md": NOTE}, {"a.md": stale or NOTE})
    if stale is None:
        (folder / "a.md").unlink()
    save(memory, {COPY: NOTE + "Loser's.\n"})
    before = notes(folder)
    assert "on its way" in memory.conflicts.resolve_all()[0].reason
    assert notes(folder) == before
    save(memory, {"a.md": "Winner's.\n" + NOTE})
    assert memory.conflicts.resolve("a.md").resolved
    assert notes(folder) == {"a.md": f"Winner's.\n{NOTE}Loser's.\n"}


def test_all_merges_a_certain_copy_and_leaves_a_guessed_one(memory, folder):
    other = NOTE.replace("Dogs", "Cats")
    save(memory, {"a.md": NOTE}, {"a.md": "A\n" + NOTE, COPY: NOTE + "B\n", "a 2.md": other})
    assert [result.resolved for result in memory.conflicts.resolve_all()] == [True, False]
    assert notes(folder) == {"a.md": f"A\n{NOTE}B\n", "a 2.md": other}


@pytest.mark.parametrize("header", ["", "---\nid: 7 # mine\n---\n"])
def test_notes_told_apart_are_so_on_every_device(memory, folder, tmp_path, header):
    save(memory, dict.fromkeys(["a.md", "a 2.md", "a 3.md"], header + NOTE))
    assert memory.conflicts.separate("a 2.md") == ["a.md", "a 2.md"]
    assert [side.path for side in memory.conflicts.get("a.md").versions] == ["a.md", "a 3.md"]
    memory.conflicts.separate("a.md")
    assert all(text.endswith(NOTE) for text in notes(folder).values())
    assert notes(folder)["a.md"].startswith(header)
    with Memory(folder, home=tmp_path / "other") as other:
        assert other.conflicts.list() == memory.conflicts.list() == []
    save(memory, {COPY: NOTE})
    with pytest.raises(InvalidInput, match="has a real conflict"):
        memory.conflicts.separate("a.md")


def overlapping(folder):
    write(folder, "a.md", NOTE)
    write(folder, COPY, NOTE.replace("07:40", "09:00").replace("Dogs", "Cats"))
    return notes(folder)


def test_a_dry_run_writes_nothing_and_hunks_are_chosen_one_by_one(folder, home):
    at, before = {"folder": folder, "home": home}, overlapping(folder)
    command = "conflicts", "resolve", "a.md", "--hunk", "1=2"
    shown = pps_json(*command, "--dry-run", **at)
    assert [(h["line"], h["state"]) for h in shown["hunks"]] == [(1, "chosen"), (5, "open")]
    assert notes(folder) == before
    run_pps(*command, "--hunk", "2=1", **at)
    assert notes(folder) == {"a.md": NOTE.replace("07:40", "09:00")}


@pytest.mark.parametrize("choices", [{3: 1}, {0: 1}, {1: 3}, {1: "all"}])
def test_a_choice_that_does_not_exist_is_refused(memory, folder, choices):
    before = overlapping(folder)
    memory.index(vectors=False)
    with pytest.raises(InvalidInput, match="hunk"):
        memory.conflicts.resolve("a.md", choices=choices)
    assert notes(folder) == before


def test_a_terminal_shows_the_result_before_writing_it(folder, home):
    overlapping(folder)
    ours, theirs = pty.openpty()
    os.write(ours, b"hunks\n2\n1\nwrite\n")
    command = [sys.executable, "-m", "pps_sync", "conflicts", "resolve", "a.md"]
    env = os.environ | {"PPS_DIR": str(folder), "PPS_HOME": str(home)}
    subprocess.run(command, stdin=theirs, stdout=theirs, env=env, check=True, timeout=60)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours), os.close(theirs)
    assert shown.index("-It leaves at 07:40.") < shown.index("Resolved a.md.")
    assert notes(folder) == {"a.md": NOTE.replace("07:40", "09:00")}


def marked(ours, theirs):
    return f"<<<<<<< HEAD\n{ours}\n=======\n{theirs}\n>>>>>>> 4be1a0\n"


@pytest.mark.parametrize("is_one_hunk", [True, False])
def test_a_decision_between_gits_markers_has_its_later_value(memory, is_one_hunk):
    dates, values = ("date: 2026-03-01", "date: 2026-03-02"), ("Radians", "Turns")
    text = f"{marked(*dates)}---\n{marked(*values)}"
    if is_one_hunk:
        text = marked(*map("\n---\n".join, zip(dates, values, strict=True)))
    save(memory, {"projects/o/decisions/unit.md": f"---\ntitle: unit\n{text}"})
    assert [d.value for d in memory.projects.decisions(project="o")] == ["Turns"]
    settled = memory.projects.decide("unit", "Grads", project="o")
    assert [old.value for old in settled.earlier] == ["Turns", "Radians"]
    assert memory.conflicts.list() == []


def test_gits_markers_are_in_no_answer_and_such_a_file_takes_no_edit(memory, folder):
    work = "---\nfeature: Moons\n---\n" + marked("- [ ] Add Titan", "- [ ] Add Rhea")
    scene = marked("On the pier.", "In the shed.")
    save(memory, {"projects/o/sessions/s.md": work, "entities/personal/current_scene.md": scene})
    session, before = memory.projects.session(project="o"), tree(folder)
    assert (session.pending, session.notes) == (["Add Titan", "Add Rhea"], "")
    for answer in memory.search("pier shed", mode="keyword"), memory.recall():
        assert "In the shed." in str(answer) and "=======" not in str(answer)
    with pytest.raises(InvalidInput, match="conflicts resolve"):
        memory.projects.update_session(add=["More"], project="o")
    assert tree(folder) == before


def test_the_work_of_finding_dropped_text_grows_with_a_notes_length(monkeypatch):
    rng, compare, calls = random.Random(0), dropped._is_correction, []
    monkeypatch.setattr(dropped, "_is_correction", lambda *pair: calls.append(1) or compare(*pair))
    words = [f"w{n}" for n in range(60)]
    old, new = ([" ".join(rng.choices(words, k=9)) for _ in range(1000)] for _ in range(2))
    old[500], new[20] = "Trim the lamp wick dialy.", "Trim the lamp wick daily."
    texts = ["\n".join(old)], "\n".join(new)
    runs = list(dropped.find_dropped(*texts, dropped.Corpus([texts[1]], old)))
    assert runs == [(0, 0, 500), (0, 501, 1000)]
    assert len(calls) < 10 * len(old)


def test_gits_markers_are_no_dropped_text(memory):
    save(memory, {"a.md": marked("On the pier.", "In the shed.")}, {"a.md": "In the shed.\n"})
    assert [lost.text for lost in memory.history.dropped()] == ["On the pier."]
