"""Who may see a lesson, and what forgetting, correcting and purging do to it."""

import json

import pytest
from lesson_support import ASKED, PROJECT, RULE, converse, found, learn, proposal, standing
from purging.purge_support import SECRET, deliver, holders
from support import run_pps, tree, write

from pps_sync.errors import InvalidInput, NotFound

SAID = f"Always unlock the gate with {SECRET} before a deploy"
GATE = proposal(f"Use {SECRET} for the gate.", f"unlock the gate with {SECRET}", when=SECRET)


def test_namespaces_keep_their_lessons_and_share_what_names_none(memory, folder, llm):
    write(folder, "memory/rules.md", "- Be brief.\n")
    memory.remember("Call Bo first.", project=PROJECT)
    converse(memory, ASKED, ns="work")
    learn(memory, llm, proposal())
    assert "Call Bo" not in llm.requests[0].material
    assert standing(memory, ns="work") == ["Be brief.", RULE]
    assert standing(memory) == ["Be brief.", "Call Bo first."]
    assert [hit.text for hit in memory.search("linter", ns="personal", mode="keyword")] == []


def test_another_projects_lessons_reach_neither_the_llm_nor_an_agent(lesson, memory, llm):
    converse(memory, "Does the kite need a linter?", session="s2", project="kite")
    learn(memory, llm)
    assert RULE not in llm.requests[-1].material
    assert standing(memory.within("kite")) == []
    assert RULE not in found(memory.within("kite"), "linter")


@pytest.mark.parametrize("by_list", [False, True])
def test_a_private_lesson_reaches_no_agent_and_is_not_learned_again(lesson, memory, llm, by_list):
    path = memory.folder / lesson.path
    if by_list:
        write(memory.folder, ".ppsprivate", lesson.path)
    else:
        path.write_text(path.read_text().replace("---\n", "---\nprivate: true\n", 1))
    converse(memory, ASKED, session="s2", hours_ago=1)
    learn(memory, llm, proposal())
    assert RULE not in llm.requests[-1].material
    assert (standing(memory), standing(memory.for_agent())) == ([RULE], [])
    memory.remember("Never lint.", replaces=lesson.id)
    assert [one.replaced for one in memory.for_agent().lessons.list()] == [[]]


def test_forgetting_a_lesson_and_undoing_it(link, lesson, memory, peer):
    memory.forget(lesson.id)
    assert link.agreed() == [] and RULE not in found(peer, "linter")
    peer.unforget(lesson.id)
    assert link.agreed() == [RULE]


def test_forgetting_a_bullet_leaves_the_file_and_the_other_bullets(memory, folder):
    path = write(folder, "memory/rules.md", "- Be brief.\n- Say why.\n")
    memory.index()
    first = memory.lessons.list()[0]
    with pytest.raises(InvalidInput, match=r"--in memory/rules\.md"):
        memory.forget(first.id, purge=True)
    memory.forget(first.id)
    assert (standing(memory), path.read_text()) == (["Say why."], "- Be brief.\n- Say why.\n")


@pytest.mark.parametrize("by", ["id", "session", "text"])
def test_forgetting_a_turn_hides_its_lesson_until_that_is_undone(lesson, memory, by):
    what = {by: {"id": lesson.from_[0], "session": "s1", "text": "Please always run"}[by]}
    memory.forget(**what)
    assert standing(memory) == found(memory, "linter") == found(memory, "trimmed") == []
    memory.unforget(**what)
    assert memory.lessons.list() == [lesson]
    assert memory.reflect().calls == 0


@pytest.mark.parametrize("of", ["turn", "lesson"])
def test_an_agent_cannot_read_the_file_of_what_was_forgotten(lesson, memory, of):
    agents = memory.within(PROJECT)
    assert RULE in agents.show(lesson.path).text
    memory.forget(lesson.from_[0] if of == "turn" else lesson.id)
    with pytest.raises(NotFound):
        agents.show(lesson.path)


def test_a_lesson_that_arrives_after_its_turn_was_forgotten_is_hidden(link, memory, peer, llm):
    (turn,) = converse(memory, ASKED)
    link.sync()
    learn(peer, llm, proposal())
    memory.forget(turn)
    assert link.agreed() == found(memory.within(PROJECT), "linter") == []


def test_a_correction_silences_the_turns_that_the_old_lesson_rested_on(lesson, memory):
    memory.remember("Never lint.", replaces=lesson.id)
    (removal,) = [event for event in memory.log.show() if event.get("target") == lesson.id]
    assert removal["silences"] == lesson.from_
    assert found(memory, "linter") == [ASKED]


@pytest.fixture
def gate(link, memory, llm):
    """A lesson that holds a secret in its statement, its quote and its header, on two devices."""
    converse(memory, SAID, "I will.")
    learn(memory, llm, GATE, outcome=f"The gate takes {SECRET}.")
    link.sync()
    return memory.lessons.list()[0]


def assert_gone(link, *devices):
    link.sync()
    assert link.agreed() == []
    assert holders(SECRET, *devices) == []
    assert [path for device in devices for path in tree(device.folder) if SECRET in path] == []


@pytest.mark.parametrize("by", ["id", "session", "text"])
@pytest.mark.parametrize("where", ["here", "there"])
def test_a_purge_of_a_turn_takes_its_lesson_on_every_device(gate, link, memory, peer, by, where):
    what = {by: {"id": gate.from_[0], "session": "s1", "text": SECRET}[by]}
    done = (memory if where == "here" else peer).forget(**what, purge=True)
    assert gate.id in done.ids and done.leftovers == []
    assert_gone(link, memory, peer)


@pytest.mark.parametrize("by", ["id", "text"])
def test_a_purge_of_a_lesson_takes_its_file_and_its_history(link, memory, peer, clock, by):
    kept = memory.remember(SAID, project=PROJECT)
    link.sync()
    clock.advance(days=1)
    path = memory.folder / kept.path
    path.write_text(path.read_text().replace("a deploy", "a release"))
    link.sync()
    peer.forget(**{by: kept.id if by == "id" else SECRET}, purge=True)
    assert_gone(link, memory, peer)


@pytest.mark.parametrize("fate", ["deleted", "replaced", "forgotten"])
def test_a_purge_reaches_a_lesson_that_is_no_longer_as_it_was(gate, link, memory, peer, fate):
    path = memory.folder / gate.path
    if fate == "deleted":
        path.unlink()
    elif fate == "forgotten":
        memory.forget(gate.id)
    else:
        memory.forget(memory.remember("The gate is open.", replaces=gate.id).id)
    link.sync()
    memory.forget(gate.from_[0], purge=True)
    assert_gone(link, memory, peer)


@pytest.mark.parametrize("suffix", [" 2", " (1)", "-DESKTOP-7Q", " (conflicted copy 2026-03-10)"])
def test_a_purge_of_a_lesson_takes_a_sync_tools_copy_too(link, memory, peer, suffix):
    path = memory.folder / (kept := memory.remember(SAID, project=PROJECT)).path
    path.with_stem(path.stem + suffix).write_bytes(path.read_bytes())
    link.sync()
    peer.forget(kept.id, purge=True)
    assert_gone(link, memory, peer)


def test_a_lesson_that_arrives_after_the_purge_is_purged(link, memory, peer, llm):
    (turn,) = converse(memory, SAID)
    link.sync()
    learn(peer, llm, GATE)
    memory.forget(turn, purge=True)
    link.sync()
    assert_gone(link, memory, peer)


def test_a_purge_takes_a_lesson_that_holds_the_words_but_quotes_another_turn(
    link, memory, peer, llm
):
    turn, *_ = converse(memory, SAID, "I will.", "And do that first of all")
    learn(memory, llm, proposal(GATE["text"], "do that first", lines=[3, 1]))
    link.sync()
    memory.forget(turn, purge=True)
    assert_gone(link, memory, peer)


@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_purge_only_cuts_from_a_lesson_that_a_person_edited(gate, link, memory, peer, is_renamed):
    path = memory.folder / gate.path
    path.write_text(path.read_text().replace("for the gate.", "for the gate, and shut it."))
    if is_renamed:
        path.rename(path.with_name("Gate.md"))
    link.sync()
    memory.forget(gate.from_[0], purge=True)
    link.sync()
    assert link.agreed() == ["Use [purged] for the gate, and shut it."]
    assert holders(SECRET, memory, peer) == []


def test_a_deleted_lesson_leaves_the_history_of_a_device_that_never_had_its_turn(memory, peer, llm):
    converse(memory, SAID, "I will.")
    learn(memory, llm, GATE)
    (gate,) = memory.lessons.list()
    write(peer.folder, gate.path, (memory.folder / gate.path).read_bytes())
    for device in (memory, peer):
        device.index()
        (device.folder / gate.path).unlink()
        device.index()
    memory.forget(gate.from_[0], purge=True)
    deliver(memory, peer)
    assert holders(SECRET, peer) == peer.status().problems == []


def test_a_purge_lists_a_file_whose_name_holds_the_words(memory):
    (turn,) = converse(memory, "Quentin owes the harbour master money again")
    kept = memory.remember("Quentin owes the harbour master money again, so ask", project=PROJECT)
    left = memory.forget(turn, purge=True).leftovers
    assert [(one.path, one.remedy) for one in left] == [(kept.path, "rename the file")]


def test_a_purge_reaches_the_account_of_what_was_told(memory, folder, home, llm, tmp_path):
    checkout = tmp_path / PROJECT
    write(checkout, ".git/HEAD", "ref: refs/heads/main\n")
    (turn,) = converse(memory, SAID)
    learn(memory, llm, GATE)
    call = {"hook_event_name": "SessionStart", "session_id": "new", "cwd": str(checkout)}
    told = run_pps("hook", folder=folder, home=home, input=json.dumps(call)).stdout
    assert SECRET in told
    memory.forget(turn, purge=True)
    assert holders(SECRET, memory) == []
