"""Who is given a person's lesson, in which form, and how it is counted."""

import os

import pytest
from lesson_support import PROJECT, converse, learn, proposal, standing
from mcp_support import call
from support import pps_json, write

from pps_sync import Memory
from pps_sync.index.scope import Scope

RULES_FILE = f"projects/{PROJECT}/rules.md"
OWN_FILE = f"projects/{PROJECT}/lessons/lint.md"
OLD, NEW = "Lint before each commit.", "Lint only before a release."
SECRET = "Tr0ub4" + "dor-9x"


@pytest.fixture(params=[RULES_FILE, "memory/rules.md", OWN_FILE])
def shared(request, memory, folder):
    """A lesson that holds in every namespace."""
    write(folder, request.param, f"- {OLD}\n" if request.param.endswith("rules.md") else OLD)
    memory.index()
    return memory.lessons.list()[0]


def test_a_correction_replaces_a_shared_lesson_only_in_its_namespace(memory, folder, home, shared):
    memory.lessons.add(NEW, replaces=shared.id, ns="work")
    assert (standing(memory, ns="work"), standing(memory)) == ([NEW], [OLD])
    with Memory(folder, home=home, for_agent=True) as agents:
        assert standing(agents) == [OLD]
        call(agents, "remember", text="Never lint.", replaces=shared.id)
    assert (standing(memory, ns="work"), standing(memory)) == ([NEW], ["Never lint."])
    assert standing(memory, ns="garden") == [OLD]
    memory.forget(shared.id)
    assert standing(memory, ns="garden") == []


def test_a_second_correction_replaces_the_first_in_any_namespace(memory, shared):
    memory.lessons.add(NEW, replaces=shared.id, ns="work")
    memory.lessons.add("Never lint.", replaces=shared.id, ns="work")
    assert standing(memory, ns="work") == ["Never lint."]


def test_a_learned_lesson_replaces_a_bullet_only_in_its_namespace(memory, folder, llm):
    os.utime(write(folder, RULES_FILE, f"- {OLD}\n"), (1, 1))
    memory.index()
    converse(memory, "From now on lint only before a release")
    learn(memory, llm, proposal(NEW, "lint only before a release", replaces=[1]))
    assert (standing(memory), standing(memory, ns="work")) == ([NEW], [OLD])


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (RULES_FILE, f"- Moor first.\n- The staging password is {SECRET}\n- Lint.\n"),
        (
            RULES_FILE,
            f"# Staging password: {SECRET}\n\nStaging password: {SECRET}\n- Moor.\n",
        ),
        (OWN_FILE, f"---\nwhen: staging password={SECRET}\n---\nMoor staging.\n"),
        (OWN_FILE, f"{'Moor at the pier. ' * 90}The staging password is {SECRET}\n"),
    ],
)
def test_no_tool_shows_an_agent_a_secret_in_a_persons_lesson(memory, folder, home, path, text):
    write(folder, path, text)
    write(folder, "knowledge/staging.md", "Moor first, with the staging password.\n")
    memory.index()
    write(home, "settings.toml", "")
    with Memory(folder, home=home, for_agent=True) as agents:
        hits = [
            hit
            for query in ("staging password", "moor")
            for hit in call(agents, "search", query=query, everywhere=True)["results"]
        ]
        assert any(hit["source"].startswith(path) for hit in hits)
        read = [call(agents, "read", id=id) for id in (path, *(hit["id"] for hit in hits))]
        assert "[masked]" in read[0]["text"]
        others = agents.related("staging"), agents.show(path), agents.recall("staging password")
        for_hooks = agents._store.search.pieces("staging password", Scope(), 10)
        assert SECRET not in repr([hits, read, others, for_hooks])
    assert SECRET in memory.notes.read(path).text


def test_lessons_are_not_counted_as_notes(memory, folder, home):
    for path in (RULES_FILE, "memory/lessons/a.md", "knowledge/tides.md"):
        write(folder, path, f"- {OLD}\n")
    write(folder, "memory/rules.sync-conflict-20260301-101010-ABCDEFG.md", f"- {NEW}\n")
    memory.index()
    assert memory.status().notes == memory.browsing.contents.totals()["notes"] == 1
    assert pps_json("init", folder, folder=folder, home=home)["notes"] == 1
