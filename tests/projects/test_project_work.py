"""Sessions, decisions and insights, in projects that were never learned."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import FakeClock, tree, write

from pps_sync import Memory
from pps_sync.errors import InvalidInput, NotFound

pytestmark = pytest.mark.usefixtures("fake_model")
P = {"project": "orrery"}
AWKWARD = ["a: b", "CON", "../up", "🪐" * 150, "# x\n## Reasoning\n\\## Earlier values\n---", "007"]


def test_a_session_is_resumed_on_a_device_whose_clock_is_behind(folder, home, tmp_path):
    behind = FakeClock()
    behind.advance(days=-3)
    with (
        Memory(folder, home=home, clock=FakeClock()) as laptop,
        Memory(folder, home=tmp_path / "other", clock=behind) as desktop,
    ):
        begun = laptop.projects.start_session("Moons", tasks=["Add Titan", "Add Rhea"], **P)
        laptops_file = (folder / begun.path).read_bytes()
        desktop.index(vectors=False)
        desktop.projects.update_session(done=["titan"], files=["./a\\b.py"], **P)
        laptop.index(vectors=False)
        work = laptop.projects.session(**P)
        assert (work.id, work.feature, work.files) == (begun.id, "Moons", ["a/b.py"])
        assert (work.pending, work.completed) == (["Add Rhea"], ["Add Titan"])
        assert (folder / begun.path).read_bytes() == laptops_file

        desktop.projects.start_session("Rings", **P)
        laptop.projects.end_session(**P)
        assert laptop.projects.session(**P) is None
        rows = laptop.sql("SELECT last_feature FROM work_sessions WHERE session_end NOT NULL")
        assert sorted(row["last_feature"] for row in rows) == ["Moons", "Rings"]


def test_what_a_person_wrote_in_a_session_stays(memory, folder):
    text = "---\nfeature: Moons # for now\n---\nAsk Ana.\n\n* [ ] One\n* [X] Two\nBye\n"
    write(folder, "projects/orrery/sessions/moons.md", text.replace("\n", "\r\n"))
    memory.index(vectors=False)
    work = memory.projects.update_session(done=["One"], add=["Three"], **P)
    saved = (folder / work.path).read_bytes().decode()
    assert "feature: Moons # for now\r\n" in saved
    assert saved.endswith("Ask Ana.\r\n\r\n* [x] One\r\n* [X] Two\r\n- [ ] Three\r\nBye\r\n")
    assert [session.id for session in memory.projects.sessions(**P)] == ["moons"]


def test_parallel_updates_lose_no_task(memory):
    projects = memory.projects
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: projects.update_session(add=[f"task {n}"], **P), range(8)))
    assert [len(session.pending) for session in projects.sessions(**P)] == [8]


def test_mistakes_are_explained_and_write_nothing(memory, folder, tmp_path):
    projects = memory.projects
    projects.start_session("Moons", tasks=["Add Titan", "Add Rhea"], **P)
    before = tree(folder)
    for file in ("../x.py", str(tmp_path / "x.py"), "C:\\code\\x.py"):
        with pytest.raises(InvalidInput, match="repository's root"):
            projects.update_session(files=[file], **P)
    with pytest.raises(InvalidInput, match="several"):
        projects.update_session(done=["add"], **P)
    with pytest.raises(NotFound, match="Add Rhea"):
        projects.update_session(done=["Mimas"], **P)
    with pytest.raises(InvalidInput, match="0 to 1"):
        projects.add_insight("bug_pattern", "x", confidence=float("nan"), **P)
    with pytest.raises(NotFound, match="one of orrery"):
        projects.decide("k", "v", project="../elsewhere")
    with pytest.raises(NotFound, match="never learned"):
        projects.symbols(**P)
    assert tree(folder) == before


def test_any_decision_reads_back_with_its_earlier_values(memory):
    for text in AWKWARD:
        memory.projects.decide(text, text, reasoning=text, **P)
        second = memory.projects.decide(text.lower(), "second", **P)
        third = memory.projects.decide(text, text, reasoning=text, **P)
        assert (third.key, third.value, third.reasoning) == (" ".join(text.split()), text, text)
        assert [(e.value, e.reasoning) for e in third.earlier] == [("second", ""), (text, text)]
        assert third.path == second.path
        assert memory.projects.decide(text, text, **P) == third
    assert len(memory.sql("SELECT decision_key FROM project_decisions")) == len(AWKWARD)
    assert memory.status().problems == []


def test_of_two_decisions_made_apart_the_later_answers(memory, folder):
    dated = "---\ndate: 2026-03-0{}\n---\n# Unit\n\n{}\n"
    path = "projects/orrery/decisions/unit{}.md"
    write(folder, path.format(""), dated.format(1, "Degrees"))
    write(folder, path.format(".sync-conflict-20260303-101010-ABCDEFG"), dated.format(2, "Turns"))
    memory.index(vectors=False)
    assert [(d.key, d.value) for d in memory.projects.decisions(**P)] == [("Unit", "Turns")]
    settled = memory.projects.decide("unit", "Radians", **P)
    assert settled.path == path.format("")
    assert [old.value for old in settled.earlier] == ["Turns", "Degrees"]


def test_an_insight_is_promoted_once_and_a_rejected_one_is_left_out(memory, folder):
    projects = memory.projects
    content = {"description": "Ratios drift.\n\n```json\n{}\n```", "lines": [3, 4]}
    added = projects.add_insight("bug_pattern", content, confidence=0.8, impact={"a": 1}, **P)
    assert projects.advise("drifting ratio", **P).insights == [added]

    note = folder / projects.validate_insight(added.id[-8:], **P).promoted
    assert "Ratios drift." in note.read_text()
    projects.reject_insight(added.id, **P)
    assert not note.exists()
    assert projects.advise("drifting ratio", **P).insights == projects.insights(**P) == []

    projects.validate_insight(added.id, **P)
    note.rename(folder / "knowledge/moved.md")
    before = tree(folder)
    projects.validate_insight(added.id, **P)
    assert tree(folder) == before
    [row] = memory.sql("SELECT * FROM ai_insights")
    assert (row["validation_status"], json.loads(row["insight_content"])) == ("validated", content)


def test_rejecting_keeps_a_note_that_a_person_changed(memory, folder):
    added = memory.projects.add_insight("optimization", "Cache the ratios.", **P)
    note = write(folder, memory.projects.validate_insight(added.id, **P).promoted, "Mine now.")
    assert memory.projects.reject_insight(added.id, **P).status == "rejected"
    assert note.read_text() == "Mine now."


def test_the_sample_project_answers_the_same_after_losing_the_home(sample, home):
    def briefing():
        with Memory(sample, home=home) as memory:
            return memory.projects.briefing("shutterctl")

    first = briefing()
    assert "- [ ] Back off between retries" in first
    assert "config format: TOML" in first
    shutil.rmtree(home)
    assert briefing() == first


def test_a_rejected_insight_is_not_recalled(memory):
    insight = memory.projects.add_insight("bug_pattern", "Brass warps in fog", **P)
    assert "warps" in memory.recall("brass").text
    memory.projects.reject_insight(insight.id, **P)
    assert "warps" not in memory.recall("brass").text
    assert len(memory.projects.insights(status="rejected", **P)) == 1
