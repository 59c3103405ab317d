"""The lessons in force are cached, and the cache never gives a stale answer."""

import pytest
from lesson_support import PROJECT, converse
from support import indexing_elsewhere, jsonl, write

from pps_sync import Memory

RULES = f"projects/{PROJECT}/rules.md"
LOG = "memory/log/2026-01-05.personal.desk-0a0b0c.jsonl"
RULE = "Trim the wick before every voyage, and keep the spare in the chart room."


def event(id, kind, text="", **fields):
    return {"t": 1_767_600_000_000, "id": id, "kind": kind, "ns": "personal", "text": text} | fields


EVENTS = [
    event("kept", "remembered", "Oil the hinges.", project=PROJECT),
    event("replacing", "forget", target="late", by="kept"),
]


def arrives(*events):
    return lambda other: write(other.folder, LOG.replace("desk", "attic"), jsonl(*events))


CHANGES = {
    "remembered": lambda other: other.remember("Coil the rope.", project=PROJECT),
    "forgotten": lambda other: other.forget("kept"),
    "purged": lambda other: other.forget("kept", purge=True),
    "confirmed": arrives(event("seen", "confirmed", lesson="kept", sessionId="s9")),
    "edited": lambda other: write(other.folder, RULES, "- Coil the rope.\n"),
    "deleted": lambda other: (other.folder / RULES).unlink(),
    "marked private": lambda other: write(
        other.folder, RULES, f"---\nprivate: true\n---\n- {RULE}"
    ),
    "listed as private": lambda other: write(other.folder, ".ppsprivate", "rules.md\n"),
    "renamed": lambda other: other.projects.rename(PROJECT, "beacon"),
    "what it replaced arrives": arrives(event("late", "message", "Grease the hinges.")),
    "moved down its log": lambda other: write(other.folder, LOG, "\n" + jsonl(*EVENTS)),
}


@pytest.fixture
def agent(memory, folder):
    write(folder, RULES, f"- {RULE}\n")
    write(folder, LOG, jsonl(*EVENTS))
    memory.index()
    return memory.for_agent()


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_change_by_another_process_is_seen(agent, folder, home, change):
    before = agent.lessons.list()
    with Memory(folder, home=home) as other:
        change(other)
        other.index()
        assert before != agent.lessons.list() == other.for_agent().lessons.list()


def test_a_write_is_seen_while_another_process_indexes(agent, memory):
    agent.lessons.list()
    with indexing_elsewhere(memory):
        agent.forget("kept")
        assert [lesson.text for lesson in agent.lessons.list()] == [RULE]


def test_a_logged_turn_keeps_the_cache(agent, memory):
    before = agent.lessons.list()
    converse(memory, "Is the lamp lit?", "It is.")
    assert agent.lessons.list()[0] is before[0]


def test_a_lesson_whose_file_was_just_deleted_is_saved_again(memory, folder):
    first = memory.remember(RULE, project=PROJECT)
    assert memory.remember(RULE.upper(), project=PROJECT).id == first.id
    (folder / first.path).unlink()
    again = memory.remember(RULE, project=PROJECT)
    assert again.id != first.id and (folder / again.path).exists()


def test_a_lesson_that_arrives_after_its_source_was_forgotten_is_hidden(agent, memory, folder):
    (said,) = converse(memory, "The harbour master sleeps at the mill.")
    memory.forget(said)
    assert agent.search("mill", mode="keyword") == []
    path = f"projects/{PROJECT}/lessons/mill.0123456789.attic-0a0b0c.md"
    write(folder, path, f"---\nfrom: [{said}]\n---\nLook for the harbour master at the mill.\n")
    memory.index()
    assert [hit.path for hit in memory.search("mill", mode="keyword")] == [path]
    assert agent.search("mill", mode="keyword") == []
