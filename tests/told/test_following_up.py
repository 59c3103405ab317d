"""What agents and people do with a told line: use its id, search further, and audit it."""

import json
import re

import pytest
from support import tree, write

from pps_sync.errors import InvalidInput

SAID = "the charts looked wrong again, depths go in metres on ours"
LESSON = "Give depths on charts in metres."
PORT = "The staging database listens on port 6543, behind the pooler."
ASKS_PORT = "Which port does the staging database listen on?"
REPORT = "The retries are in, but the test for the backoff is still failing."


def id_beside(words, told):
    line = next(line for line in told.splitlines() if words in line)
    return re.search(r"(\w+)\]", line)[1]


@pytest.fixture
def lesson(work):
    work.talk("Draw the north quay", "Drawn.", SAID, "I have changed them.")
    return work.learned(LESSON, from_=[work.id_of(SAID)], quote="depths go in metres")


@pytest.mark.parametrize("words", [LESSON, PORT, "Keep the changelog current."])
def test_a_short_id_serves_wherever_an_id_is_taken(work, lesson, words):
    def tell(session):
        return work.ask(ASKS_PORT, session=session) + "\n" + work.start(session=session)

    work.talk(PORT, "Noted.")
    work.rules("Keep the changelog current.")
    id = id_beside(words, tell("first"))
    read = work.tool("read", id=id)
    assert read["text"] == words and len(id) < len(read["id"])
    assert words in work.pps("show", id)
    work.tool("forget", id=id)
    assert words not in tell("hidden")
    work.tool("forget", id=id, undo=True)
    assert words in tell("restored")
    assert (
        work.tool("remember", text="Ask the harbour master.", replaces=id)["project"] == "lantern"
    )
    assert words not in (told := tell("corrected")) and "harbour master" in told


def test_read_gives_a_lessons_evidence_but_not_another_projects_words(work, lesson):
    assert [turn["text"] for turn in work.tool("read", id=lesson)["evidence"]] == [SAID]
    general = work.learned("Use metric units.", repo=None, from_=[work.id_of(SAID)])
    assert len(work.tool("read", id=general)["evidence"]) == 1
    assert work.tool("read", id=general, repo="buoy")["evidence"] == []


def test_read_gives_the_end_of_a_conversation_in_recent_work(work):
    work.talk("Add retries to the tide importer", "On it.", "And a test", REPORT, "bye", "Bye.")
    read = work.tool("read", id=id_beside("backoff", work.start()))
    turns = [turn["text"] for turn in (*read["before"], read, *read["after"])]
    assert turns[-4:] == ["And a test", REPORT, "bye", "Bye."]


def test_search_puts_first_the_lessons_that_match_and_no_others(work, lesson):
    for quay in ("north", "south", "east"):
        work.talk(f"chart depths units, {quay} quay", f"Which units for chart depths, {quay}?")
    work.talk(PORT, "Noted.")
    ids = [
        hit["id"]
        for offset in (0, 3)
        for hit in work.tool("search", query="chart depths units", limit=3, offset=offset)[
            "results"
        ]
    ]
    assert ids[0] == lesson and len(set(ids)) == 6
    assert work.tool("search", query="staging database port")["results"][0]["text"] == PORT
    assert work.tool("search", query="chart depths units", repo="buoy")["results"] == []
    wider = work.tool("search", query="chart depths units", repo="buoy", everywhere=True)["results"]
    assert (wider[0]["id"], wider[0]["from_another_project"]) == (lesson, True)


def test_search_leaves_out_a_lesson_whose_turn_was_forgotten(work, lesson):
    work.memory.forget(work.id_of(SAID))
    found = work.tool("search", query="depths in metres")["results"]
    assert lesson not in [hit["id"] for hit in found]


def test_search_lists_a_projects_latest_conversations(work):
    def listed(**how):
        found = work.tool("search", kind="conversation", **how)["results"]
        return [re.search(r"sign (\d)", row["title"])[1] for row in found]

    work.talk("Repaint sign 9", "Done.", repo="buoy")
    for number in range(3):
        work.talk(f"Repaint sign {number}", REPORT, branch="signs")
    assert listed() == ["2", "1", "0"]
    assert listed(limit=1, offset=1) == listed(since="2026-03-12", until="2026-03-12") == ["1"]
    assert listed(project="buoy") == ["9"]
    row = work.tool("search", kind="conversation", query="")["results"][0]
    assert row["branch"] == "signs" and work.tool("read", id=row["id"])["text"] in row["outcome"]
    with pytest.raises(InvalidInput, match="one project at a time"):
        listed(everywhere=True)


def test_told_has_each_line_exactly_as_it_was_told_with_the_turns_behind_it(work, lesson):
    work.talk(PORT, "Noted.")
    given = [work.ask(ASKS_PORT), work.start()]
    work.memory.remember("Give depths in fathoms.", project="lantern")
    told = json.loads(work.pps("told", "--session", "new", "--json"))
    assert [(one["occasion"], one["text"]) for one in told] == [
        ("prompt", given[0]),
        ("startup", given[1]),
    ]
    items = [item for one in told for item in one["items"]]
    assert [i["text"] for i in items] == re.findall(r"(?m)^- .*", "\n".join(given))
    for words, turn in [(PORT, PORT), (LESSON, SAID)]:
        assert next(i["from"] for i in items if words in i["text"]) == [work.id_of(turn)]
    assert items[0]["why"] in work.pps("told", "--why")
    assert work.memory.telling.told("other") == []


def test_told_lacks_what_was_forgotten_and_the_home_what_was_purged(work, home):
    work.talk(PORT, "Noted.")
    assert "6543" in work.ask(ASKS_PORT) and "6543" in work.start(session="briefed")
    work.memory.forget(id := work.id_of(PORT))
    assert "port 6543" not in work.pps("told")
    work.memory.forget(id, purge=True)
    assert [path for path, data in tree(home).items() if b"port 6543" in data] == []


def test_a_purge_leaves_no_told_line_or_trigger_with_its_text(work, folder, home):
    write(folder, "Ports.md", f"{ASKS_PORT} It listens on port 6543 of gannet-vault.")
    work.learned("Open the tunnel first.", kind="howto", commands=["ssh gannet-vault"])
    work.talk("We tunnel through gannet-vault", "Noted.")
    assert "gannet-vault" in work.ask(ASKS_PORT) + work.start()
    notes = [path for path, data in tree(folder).items() if b"gannet" in data and ".md" in path]
    work.memory.forget(text="gannet-vault", purge=True, notes=notes)
    assert [path for path, data in tree(home).items() if b"gannet-vault" in data] == []
