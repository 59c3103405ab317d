"""Saving what another system recorded: its ids and times stay, and twice is as once."""

import pytest
from msgspec.structs import replace
from support import tree

from pps_sync.formats.projects.decisions import Decision
from pps_sync.formats.projects.insights import Insight
from pps_sync.formats.projects.sessions import WorkSession
from pps_sync.formats.projects.snapshot import Blueprint, Concept, Pattern, Snapshot
from pps_sync.projects.decisions import keep_decision
from pps_sync.projects.insights import Insights
from pps_sync.projects.sessions import Sessions
from pps_sync.projects.snapshots import Snapshots

pytestmark = pytest.mark.usefixtures("fake_model")

T, P = 1_700_000_000_000, {"project": "orrery"}
SESSION = WorkSession(id="V1St_x-8", pending=["Add Titan"], notes="Ask", started=T, updated=T, **P)
DECISION = Decision(key="unit", value="Degrees", made=T, **P)
INSIGHT = Insight(
    id="insight_17_abc",
    type="bug_pattern",
    content={"issue": "Drift"},
    confidence=0.5,
    agent="wick",
    status="validated",
    created=T,
    **P,
)
SNAPSHOT = Snapshot(
    device="",
    learned=T,
    files={"gears.py": ""},
    skipped={},
    blueprint=Blueprint({}, [], "", [], [], []),
    patterns=[Pattern("p1", "naming", {"case": "camelCase"}, 3, [], [], 0.5)],
    concepts=[Concept("concept_1", "Gear", "Gear", "class", "gears.py", 1, 2, 0.8, "")],
    **P,
)


def test_ids_and_times_are_kept_and_a_second_run_writes_nothing(memory, folder):
    def keep_all(engine):
        return [
            Snapshots(engine).keep(SNAPSHOT),
            Sessions(engine, "orrery").keep(SESSION),
            keep_decision(engine, DECISION),
            Insights(engine, "orrery").keep(INSIGHT),
            Insights(engine, "orrery").keep(replace(INSIGHT, id="../up", status="rejected")),
        ]

    assert all(keep_all(memory._engine))
    projects = memory.projects
    assert replace(projects.session(**P), path="") == SESSION
    assert [replace(each, path="") for each in projects.decisions(**P)] == [DECISION]
    [insight] = projects.insights(**P)
    assert replace(insight, path="", promoted=None) == INSIGHT
    assert "Drift" in (folder / insight.promoted).read_text()
    assert memory.sql("SELECT id FROM semantic_concepts") == [{"id": "concept_1"}]
    assert projects.advise("gears", **P).patterns[0].content["description"] == "p1"

    projects.update_session(done=["Titan"], **P)
    projects.decide("unit", "Radians", **P)
    projects.reject_insight(INSIGHT.id, **P)
    Snapshots(memory._engine).keep(replace(SNAPSHOT, learned=T + 1, concepts=[]))
    before = tree(folder)
    assert not any(keep_all(memory._engine))
    assert tree(folder) == before


@pytest.mark.parametrize("step", [1, -1])
def test_the_later_record_answers_in_either_order(memory, step):
    later = replace(SESSION, pending=[], completed=["Add Titan"], notes="Asked", updated=T + 1)
    for session in [SESSION, later][::step]:
        Sessions(memory._engine, "orrery").keep(session)
    for decision in [DECISION, replace(DECISION, value="Turns", made=T + 1)][::step]:
        keep_decision(memory._engine, decision)
    assert replace(memory.projects.session(**P), path="") == later
    [decision] = memory.projects.decisions(**P)
    assert (decision.value, [old.value for old in decision.earlier]) == ("Turns", ["Degrees"])
