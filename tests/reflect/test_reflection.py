"""The jobs, their triggers and their bounds, with a scripted writer that can be made to fail."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mcp_support import call
from support import FakeClock, eventually, pps_json, run_pps, tree, write

from pps_sync import Memory
from pps_sync.errors import WriterFailed, WriterUnavailable
from pps_sync.formats.times import local_day
from pps_sync.home import Home
from pps_sync.reflect.passes import reflect_if_due
from pps_sync.reflect.writers.base import Findings, FoundFact, FoundRelation


class Scripted:
    """Finds a preference in "likes X", and quotes the first and last turn."""

    name, destination, capacity = "scripted", "a script", 100_000

    def __init__(self):
        self.calls, self.failure, self.previous = 0, None, []

    def _call(self):
        self.calls += 1
        if self.failure:
            raise self.failure

    def distil(self, events, earlier=None):
        self._call()
        liked = [(e, e.text.partition("likes ")[2]) for e in events if "likes " in e.text]
        return Findings(
            [FoundFact("preference", "Ana", f"likes {what}", (e.id,)) for e, what in liked],
            [FoundRelation("Ana", "LIKES", what, e.text, (e.id,)) for e, what in liked],
        )

    def summarise(self, turns):
        self._call()
        return f"From {turns[0].text} to {turns[-1].text}."

    def crystallise(self, turns, previous):
        self.previous.append(previous)
        return {"Key Conversations": self.summarise(turns), "Decisions Made": ""}


@pytest.fixture
def writer(fake_model, monkeypatch):
    scripted = Scripted()

    def fresh(engine):
        scripted.calls = 0
        return scripted

    monkeypatch.setattr("pps_sync.reflect.passes.make_writer", fresh)
    return scripted


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def memory(writer, folder, home, clock):
    Memory.init(folder, home=home)
    with Memory(folder, home=home, clock=clock) as opened:
        yield opened


def talk(memory, turns, start=0):
    lines = [{"kind": "message", "text": f"turn {n}"} for n in range(start, start + turns)]
    memory._store.events.append(lines)


def jobs(done, outcome="done"):
    return [(work.job, work.events) for work in done.work if work.outcome == outcome]


def values(memory):
    memory.index()
    return sorted(fact["value"] for fact in memory.facts.list())


def test_facts_have_unseens_shape_and_a_second_pass_changes_no_byte(memory, folder, clock):
    first = memory.log.add("Ana likes  Oat\u00a0Milk")
    second = memory.log.add("Ana likes oat milk", kind="dictation")
    memory.reflect()
    path = folder / f"memory/facts/personal/{local_day(clock.now)}.{memory.device}.json"
    (fact,) = json.loads(path.read_bytes())
    assert list(fact)[:7] == ["id", "type", "subject", "value", "firstSeen", "lastSeen", "sources"]
    assert (fact["id"], fact["sources"]) == ("preference|ana|likes oat milk", 2)
    assert (fact["firstSeen"], fact["lastSeen"]) == (first["t"], second["t"])
    assert (fact["events"], fact["writer"]) == (sorted([first["id"], second["id"]]), "scripted")
    before = tree(folder)
    clock.advance(days=2)
    assert (memory.reflect().work, tree(folder)) == ([], before)
    triplets = [e for e in memory.log.show() if e["kind"] == "triplet"]
    assert [e["events"] for e in triplets] == [[first["id"]], [second["id"]]]


def test_missed_days_late_events_and_episodes_are_caught_up(memory, folder):
    memory.log.add("Ana likes kelp", t="2026-03-01T12:00")
    memory.reflect()
    memory.log.add("Ana likes rope", t="2026-03-01T09:00")
    memory.log.add("Ana likes gulls", t="2026-03-04T12:00", ns="work")
    memory.texture.add("Ana likes bees")
    assert jobs(memory.reflect()) == [("distil", 1)] * 3
    assert values(memory) == ["likes bees", "likes gulls", "likes kelp", "likes rope"]
    assert len(list(folder.glob("memory/facts/personal/2026-03-01.*.json"))) == 1
    assert [fact["value"] for fact in memory.facts.search("gulls", ns="work")] == ["likes gulls"]


def test_a_corrected_deleted_or_forgotten_fact_stays_so(memory, folder, clock):
    for what in ("kelp", "rope", "bees"):
        memory.log.add(f"Ana likes {what}")
    memory.reflect()
    (path,) = folder.glob("memory/facts/personal/*.json")
    kelp, _, bees = json.loads(path.read_bytes())
    path.write_text(json.dumps([kelp | {"value": "likes dulse"}, bees]))
    memory.index()
    memory.forget(memory.facts.search("bees")[0]["record"])
    for what in ("kelp", "rope", "bees", "tea"):
        memory.log.add(f"Ana likes {what}", t=clock.now - 1000)
    memory.reflect()
    assert values(memory) == ["likes dulse", "likes tea"]


def test_a_facts_file_that_cannot_be_parsed_is_left_alone(memory, folder, clock):
    name = f"memory/facts/personal/{local_day(clock.now)}.{memory.device}.json"
    broken = write(folder, name, '[{"subject": "Bram", "val')
    memory.log.add("Ana likes kelp")
    memory.reflect()
    assert (broken.read_text(), values(memory)) == ('[{"subject": "Bram", "val', ["likes kelp"])


def test_a_day_that_a_peer_holds_is_skipped_until_its_lock_is_stale(memory, folder, clock):
    memory.log.add("Ana likes kelp")
    lock = f"memory/facts/personal/{local_day(clock.now)}.lock"
    write(folder, lock, json.dumps({"device": "another-host", "t": clock.now}))
    assert jobs(memory.reflect(), "held") == [("distil", 1)]
    clock.advance(seconds=3601)
    assert jobs(memory.reflect()) == [("distil", 1)]
    assert not (folder / lock).exists()


def test_the_triggers_of_summaries_and_crystals(memory, writer, clock):
    def written():
        return [job for job in jobs(memory.reflect()) if job[0] != "distil"]

    talk(memory, 49)
    assert written() == []
    talk(memory, 1, 49)
    assert written() == [("summary", 50)]
    talk(memory, 1, 50)
    assert written() == [("crystal", 51)]
    clock.advance(days=2)
    assert written() == []  # never from no turns
    talk(memory, 2, 51)
    assert written() == [("crystal", 2)]
    talk(memory, 320, 53)
    assert written() == [("crystal", 300), *[("summary", 50)] * 6]
    first, second, _ = memory.crystals.recent()
    assert writer.previous[:2] == [None, first.content]
    for expected in ("# Crystal 2", "**Turns summarized**: 2", "**Timespan**", "on Crystal 1"):
        assert expected in second.content
    assert "Decisions Made" not in second.content
    assert second.writer == memory.summaries.recent()[0].writer == "scripted"


def test_a_crystal_waits_for_the_namespace_lock(memory):
    talk(memory, 60)
    memory.locks.acquire("personal", "deep work")
    assert jobs(memory.reflect(), "held") == [("crystal", 60), ("summary", 50)]
    memory.locks.release("personal")
    assert jobs(memory.reflect()) == [("crystal", 60), ("summary", 50)]


def test_years_of_history_cost_nothing_unasked_and_a_pass_is_bounded(memory, writer, folder, clock):
    for age in range(40, 100):
        memory.log.add("Ana likes kelp", t=clock.now - age * 86_400_000)
    done = memory.reflect()
    assert (done.calls, done.older) == (0, 60)
    before = tree(folder)
    planned = memory.reflect(since="2020", dry_run=True)
    assert (planned.destination, len(planned.work), planned.remaining) == (
        writer.destination,
        20,
        40,
    )
    assert (writer.calls, tree(folder)) == (0, before)
    done = memory.reflect(since="2020")
    assert (done.calls, done.remaining) == (20, 40)


@pytest.mark.parametrize(
    ("failure", "attempts"), [(WriterFailed("cut off"), 4), (WriterUnavailable("429"), 1)]
)
def test_a_failure_marks_nothing_and_shows_in_status(memory, writer, failure, attempts):
    talk(memory, 110)
    writer.failure = failure
    assert len(jobs(memory.reflect(), "failed")) == attempts
    state = memory.status().reflection
    assert state.backlog == {"crystal": 110, "summary": 110, "distil": 110}
    assert state.last_failure.message == str(failure)
    writer.failure = None
    memory.reflect()
    state = memory.status().reflection
    assert (state.backlog, state.last_failure) == ({"crystal": 0, "summary": 10, "distil": 0}, None)


def test_the_watcher_reflects_every_half_hour_and_backs_off(memory, writer, clock):
    memory.log.add("Ana likes kelp")
    writer.failure, tried = WriterUnavailable("down"), []
    for minute in range(0, 260, 10):
        writer.calls = 0
        reflect_if_due(memory._store, lambda: True)
        tried += [minute] * writer.calls
        clock.advance(seconds=600)
    assert tried == [30, 90, 210]
    writer.failure = None
    clock.advance(days=1)
    with memory.watch():
        eventually(memory.facts.list)


def test_a_pass_of_one_namespace_neither_delays_the_watcher_nor_hides_a_failure(
    memory, writer, clock
):
    memory.log.add("Ana likes kelp")
    writer.failure = WriterUnavailable("down")
    memory.reflect()
    writer.failure = None
    clock.advance(seconds=3600)
    memory.reflect(ns="work")
    assert memory.status().reflection.last_failure.message == "down"
    reflect_if_due(memory._store, lambda: True)
    assert values(memory) == ["likes kelp"]


def test_a_watcher_inside_the_writers_own_command_does_not_reflect(memory, clock, monkeypatch):
    memory.reflect()
    memory.log.add("Ana likes kelp")
    clock.advance(days=1)
    monkeypatch.setenv("PPS_INTERNAL", "1")
    reflect_if_due(memory._store, lambda: True)
    assert values(memory) == []


def test_only_the_device_that_created_the_folder_reflects_unasked(memory, folder, tmp_path):
    def is_on():
        with Memory(folder, home=tmp_path / "joiner") as joiner:
            return joiner.status().reflection.in_watcher

    Memory.init(folder, home=tmp_path / "joiner")
    assert (memory.status().reflection.in_watcher, is_on()) == (True, False)
    Home(tmp_path / "joiner").change_setting("reflect", "on")
    assert is_on()


def assert_sound(memory, turns):
    assert values(memory) == ["likes kelp"]
    assert memory.status().reflection.backlog["crystal"] == 0
    marks = [e for e in memory.log.show() if e["kind"] == "covered" and e["job"] == "crystal"]
    assert len({id for mark in marks for id in mark["ids"]}) == turns
    assert memory.crystals.chain_problems() == []
    assert len([e for e in memory.log.show() if e["kind"] == "triplet"]) == 1


def test_two_devices_reflecting_apart(memory, folder, tmp_path, clock):
    talk(memory, 60)
    memory.log.add("Ana likes kelp")
    other = shutil.copytree(folder, tmp_path / "other")
    with Memory(other, home=tmp_path / "other-home", clock=clock) as peer:
        peer.reflect()
        memory.reflect()
        for path in other.rglob(f"*{peer.device}*"):
            shutil.copy(path, folder / path.relative_to(other))
    talk(memory, 60, 60)
    memory.reflect()
    assert_sound(memory, 120)
    assert [(c.number, len(c.previous)) for c in memory.crystals.recent()] == [
        (1, 0),
        (1, 0),
        (2, 2),
    ]


KILLED_AT_A_WRITE = """
import os, sys
from test_reflection import FakeClock, Memory, Scripted
from pps_sync.reflect import passes

passes.make_writer = lambda engine: Scripted()
left, fsync = [int(sys.argv[3])], os.fsync

def dying(descriptor):
    left[0] -= 1
    os.kill(os.getpid(), 9) if not left[0] else fsync(descriptor)

with Memory(sys.argv[1], home=sys.argv[2], clock=FakeClock()) as memory:
    os.fsync = dying
    memory.reflect()
"""


@pytest.mark.parametrize("write_number", range(1, 24, 3))
def test_a_pass_killed_midway(memory, folder, home, clock, write_number):
    talk(memory, 60)
    memory.log.add("Ana likes kelp")
    script = [sys.executable, "-c", KILLED_AT_A_WRITE, folder, home, str(write_number)]
    paths = os.pathsep.join([str(Path(__file__).parent), str(Path(__file__).parents[1])])
    assert subprocess.run(script, env=os.environ | {"PYTHONPATH": paths}).returncode == -9
    memory.reflect()
    assert_sound(memory, 60)


def test_summarize_messages_uses_an_llm_only_if_one_is_configured(memory, folder, home, clock):
    talk(memory, 60)
    assert call(memory, "summarize_messages")["status"] == "needs_summary"
    Home(home).change_setting("writer", "command:scripted")
    with Memory(folder, home=home, clock=clock) as configured:
        answer = call(configured, "summarize_messages")
    assert (answer["summaries_created"], answer["remaining"]) == (1, 10)


def test_the_commands_with_nothing_configured(folder, home):
    device = {"folder": folder, "home": home}
    run_pps("log", "add", "I love oat milk.", "--author", "Ana", "--kind", "message", **device)
    assert "nothing is sent" in run_pps("reflect", "--dry-run", **device).stdout
    assert pps_json("facts", **device) == []
    assert pps_json("reflect", **device)["work"][0]["outcome"] == "done"
    assert "oat milk" in run_pps("facts", "milk", **device).stdout
