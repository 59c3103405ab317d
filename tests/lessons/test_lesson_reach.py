"""Who is given a person's lesson, in which form, and how it is counted."""

import os

import pytest
from lesson_support import PROJECT, converse, learn, proposal, standing
from mcp_support import call
from support import pps_json, write

from pps_sync import Memory
from pps_sync.errors import InvalidInput, NotFound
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
        (RULES_FILE, f"- The staging password is {SECRET}\n- Moor staging with {SECRET}\n"),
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
        assert SECRET not in repr(agents.telling.standing(project=PROJECT))
    assert SECRET in memory.notes.read(path).text


def test_lessons_are_not_counted_as_notes(memory, folder, home):
    for path in (RULES_FILE, "memory/lessons/a.md", "knowledge/tides.md"):
        write(folder, path, f"- {OLD}\n")
    write(folder, "memory/rules.sync-conflict-20260301-101010-ABCDEFG.md", f"- {NEW}\n")
    memory.index()
    assert memory.status().notes == memory.browsing.contents.totals()["notes"] == 1
    assert pps_json("init", folder, folder=folder, home=home)["notes"] == 1


def shown_to_agents(agents, query):
    """Return all that an agent's search, its reading of each hit, and a hook's search give."""
    hits = call(agents, "search", query=query, everywhere=True)["results"]
    read = [call(agents, "read", id=hit["id"]) for hit in hits]
    return repr([hits, read, agents._store.search.pieces(query, Scope(), 10)])


@pytest.mark.parametrize("item", [f"- {OLD}", "- Lint before\n  each commit. <!-- why? -->"])
def test_a_forgotten_rule_is_not_found_in_the_text_around_it(memory, folder, home, item):
    write(folder, RULES_FILE, f"# Ours\n\nAgreed at the regatta.\n\n{item}\n- Moor first.\n")
    memory.index()
    memory.forget(next(one.id for one in memory.lessons.list() if one.text == OLD))
    assert "commit" not in repr(memory.search("lint commit regatta"))
    with Memory(folder, home=home, for_agent=True) as agents:
        shown = shown_to_agents(agents, "lint commit regatta moor")
    assert "regatta" in shown and "Moor first" in shown and "commit" not in shown


@pytest.mark.parametrize("path", [OWN_FILE, "memory/lessons/lint.0123456789.pc-3f9a.md"])
def test_an_agent_cannot_read_the_file_of_a_forgotten_lesson(memory, folder, home, path):
    write(folder, path, f"{OLD} <!-- Agreed at the regatta. -->\n")
    memory.index()
    with Memory(folder, home=home, for_agent=True) as agents:
        assert OLD in call(agents, "read", id=path)["text"]
        memory.forget(memory.lessons.list()[0].id)
        memory.index()
        assert "commit" not in shown_to_agents(agents, "lint commit regatta")
        with pytest.raises(NotFound):
            agents.notes.read(path)
    assert OLD in memory.notes.read(path).text


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (RULES_FILE, "- Moor first. <private>Walrus</private>\n"),
        (RULES_FILE, "- Moor first. <private>Walrus\n"),
        ("memory/rules.md", "- Moor first. <private>A\n\nWalrus\n\n# B\n\nWalrus</private>\n"),
        (OWN_FILE, "Moor first.\n\n<private>Walrus</private>\n"),
    ],
)
def test_no_agent_is_shown_a_private_span_in_a_lesson(memory, folder, home, path, text):
    write(folder, path, text)
    memory.index()
    with Memory(folder, home=home, for_agent=True) as agents:
        whole = call(agents, "read", id=path)["text"], agents.show(path).text
        for shown in (*whole, shown_to_agents(agents, "moor walrus")):
            assert "Moor first" in shown and "Walrus" not in shown
    assert memory.notes.read(path).text == text


def test_an_agent_reads_the_rules_for_everywhere_but_cannot_write_them(memory, folder, home):
    write(folder, "memory/rules.md", f"- {OLD}\n")
    write(folder, "memory/other.md", "Not a lesson.\n")
    memory.index()
    with Memory(folder, home=home, for_agent=True) as agents:
        assert call(agents, "read", id="memory/rules.md")["text"] == f"- {OLD}\n"
        for refused in (
            lambda: agents.notes.append("memory/rules.md", NEW),
            lambda: agents.notes.delete("memory/rules.md"),
            lambda: agents.notes.read("memory/other.md"),
        ):
            with pytest.raises(InvalidInput):
                refused()


def test_saving_a_lesson_that_reads_back_in_other_words_succeeds(memory):
    text = f"{'<' * 7} ours\n{OLD}\n{'=' * 7}\n{NEW}\n{'>' * 7} theirs"
    assert [memory.remember(text, everywhere=True).id] == [o.id for o in memory.lessons.list()]


def test_an_agent_saves_a_lesson_in_a_private_directory(memory, folder, home):
    write(folder, ".ppsprivate", "memory/lessons/\n")
    with Memory(folder, home=home, for_agent=True) as agents:
        assert call(agents, "remember", text=OLD, everywhere=True)["text"] == OLD
        assert standing(agents) == []
    assert standing(memory) == [OLD]


@pytest.mark.parametrize("opening", ["", "---\nweight: 3\n---\n# Rules\n\n"])
def test_an_agent_that_reads_a_list_of_rules_misses_the_forgotten_ones(memory, folder, opening):
    text = f"{opening}- Moor first.\n- Never sail\n  on a Friday.\n- {OLD}\n"
    write(folder, RULES_FILE, text)
    memory.index()
    memory.forget(next(one.id for one in memory.lessons.list() if "Friday" in one.text))
    assert memory.notes.read(RULES_FILE).text == text
    write(folder, RULES_FILE, text.replace("- Moor", "- Look out.\n- Moor"))
    shown = memory.for_agent().notes.read(RULES_FILE).text
    assert shown == f"{opening}- Look out.\n- Moor first.\n\n\n- {OLD}\n"
