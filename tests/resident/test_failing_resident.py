"""The resident is killed or stopped in the middle of each kind of request."""

import psutil
import pytest
from resident_support import QUESTION, RULE
from support import eventually, jsonl, write

FAULTS = ["kill", "stop"]
WRITES = {
    "store_message": {"content": "The lamp was trimmed."},
    "note_append": {"path": "knowledge/Tides.md", "content": "The lamp was trimmed."},
}


def let_go_on(device, resident, how):
    """A stopped resident continues, and finishes whatever it still means to do."""
    assert "fault" in resident.errors()
    if how == "stop":
        psutil.Process(resident.pid).resume()
        assert eventually(lambda: device.run("status").was_handed_over)


@pytest.mark.parametrize("how", FAULTS)
def test_a_reading_command_answers_by_itself(device, how):
    alone = device.run("search", "ferry", "--json").stdout
    resident = device.faulty_resident(how, "done")
    done = device.run("search", "ferry", "--json")
    assert (done.stdout, done.stderr, done.was_handed_over) == (alone, "", False)
    assert device.run("search", "ferry", "--json").stdout == alone  # past the card that is left
    let_go_on(device, resident, how)


@pytest.mark.parametrize("moment", ["begun", "writing", "done"])
@pytest.mark.parametrize("how", FAULTS)
def test_a_prompt_is_answered_and_stored_once(device, how, moment):
    resident = device.faulty_resident(how, moment)
    assert RULE in device.hook("UserPromptSubmit", prompt=QUESTION).stdout
    if (how, moment) == ("stop", "begun"):  # then the log goes on, and it would seem a repeat
        device.hook("Stop", last_assistant_message="At the north pier.")
    let_go_on(device, resident, how)
    assert device.lines_with(QUESTION) == 1
    assert device.run("told", "--json").stdout.count('"occasion"') == 1


@pytest.mark.parametrize("how", FAULTS)
def test_a_briefing_is_given_and_its_start_stored_once(device, how):
    device.run("remember", "Never run the pump dry.", "--everywhere")
    resident = device.faulty_resident(how, "done")
    assert "Never run the pump dry." in device.hook("SessionStart", source="startup").stdout
    let_go_on(device, resident, how)
    assert device.lines_with("session_start") == 1


@pytest.mark.parametrize("how", FAULTS)
def test_a_transcript_is_stored_once(device, how):
    turn = {"type": "user", "sessionId": "now", "message": {"role": "user", "content": QUESTION}}
    transcript = write(device.scratch, "now.jsonl", jsonl(turn))
    resident = device.faulty_resident(how, "done")
    device.hook("Stop", transcript_path=str(transcript), last_assistant_message="At the north one.")
    let_go_on(device, resident, how)
    assert (device.lines_with(QUESTION), device.lines_with("At the north one.")) == (1, 1)


@pytest.mark.parametrize("how", FAULTS)
def test_a_tool_that_reads_answers_the_same(device, how):
    resident, server = device.faulty_resident(how, "done"), device.server()
    during = server.call("search", query="ferry")
    let_go_on(device, resident, how)
    assert RULE in str(during)
    assert during == server.call("search", query="ferry")


@pytest.mark.parametrize("tool", WRITES)
@pytest.mark.parametrize(
    ("how", "moment"),
    [("kill", "writing"), ("kill", "done"), ("stop", "begun"), ("stop", "done")],
)
def test_a_tool_that_writes_succeeds_and_stores_once(device, how, moment, tool):
    resident, server = device.faulty_resident(how, moment), device.server()
    answer = server.call(tool, **WRITES[tool])
    let_go_on(device, resident, how)
    assert device.lines_with("The lamp was trimmed.") == 1
    if isinstance(answer.get("id"), int):  # a turn's number, so the call was made again
        found = server.call("raw_search", query="lamp")["results"]
        assert [turn["id"] for turn in found] == [answer["id"]]
    else:
        read = server.call("read", id=answer.get("id") or answer["path"])
        assert "The lamp was trimmed." in str(read)


def test_a_write_that_is_stopped_halfway_is_reported_and_finished_later(device):
    resident, server = device.faulty_resident("stop", "writing"), device.server()
    refusal = server.call("note_append", is_error=True, **WRITES["note_append"])
    assert "knowledge/Tides.md" in refusal and "before you repeat" in refusal
    assert RULE in str(server.call("search", query="ferry"))
    let_go_on(device, resident, "stop")
    assert eventually(lambda: device.lines_with("The lamp was trimmed.")) == 1
