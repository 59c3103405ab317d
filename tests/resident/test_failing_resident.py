"""The resident is killed or stopped in the middle of each kind of request."""

import psutil
import pytest
from resident_support import QUESTION, RULE
from support import eventually, jsonl, write

from pps_sync.errors import LockHeld
from pps_sync.home.state import OsLock

FAULTS = ["kill", "stop"]


def let_go_on(device, resident, how):
    """A stopped resident continues, and finishes whatever it still means to do."""
    assert "fault" in resident.errors()
    if how == "stop":
        psutil.Process(resident.pid).resume()
        assert eventually(lambda: device.run("search", "ferry").was_handed_over)


def test_a_reading_command_answers_by_itself(device):
    alone = device.run("search", "ferry", "--json").stdout
    resident = device.faulty_resident("kill", "done")
    done = device.run("search", "ferry", "--json")
    assert (done.stdout, done.stderr, done.was_handed_over) == (alone, "", False)
    assert device.run("search", "ferry", "--json").stdout == alone  # past the address that is left
    let_go_on(device, resident, "kill")


@pytest.mark.parametrize("moment", ["begun", "writing", "done"])
@pytest.mark.parametrize("how", FAULTS)
def test_a_prompt_is_answered_and_stored_once(device, how, moment):
    resident = device.faulty_resident(how, moment)
    transcript = str(device.scratch / "now.jsonl")
    assert (
        RULE in device.hook("UserPromptSubmit", prompt=QUESTION, transcript_path=transcript).stdout
    )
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


def test_a_tool_that_reads_answers_the_same(device):
    resident, server = device.faulty_resident("kill", "done"), device.server()
    during = server.call("search", query="ferry")
    let_go_on(device, resident, "kill")
    assert RULE in str(during)
    assert during == server.call("search", query="ferry")


def test_callers_read_and_write_beside_a_stopped_resident(device):
    resident, server = device.watch(), device.server()
    psutil.Process(resident.pid).suspend()
    server.call("store_message", content="The lamp was trimmed.")
    assert "The lamp was trimmed." in str(server.call("search", query="lamp"))
    assert "north pier" in device.run("search", "ferry").stdout
    psutil.Process(resident.pid).resume()
    assert eventually(lambda: device.run("search", "ferry").was_handed_over)
    assert device.lines_with("The lamp was trimmed.") == 1


def test_a_write_never_goes_to_the_resident(device):
    resident, server = device.faulty_resident("kill", "begun"), device.server()
    server.call("note_append", path="knowledge/Tides.md", content="The lamp was trimmed.")
    assert (device.lines_with("The lamp was trimmed."), resident.poll()) == (1, None)


def test_a_lock_that_stays_held_gives_an_error_with_the_remedy(tmp_path):
    path = tmp_path / "log.lock"
    with OsLock(path), pytest.raises(LockHeld, match="resume it or end it"), OsLock(path, 0.05):
        pass
