import json
import random

import pytest
from support import jsonl, run_pps, tree, write

from pps_sync import Memory
from pps_sync.agents.capture.turn_ids import Namer, turn_id
from pps_sync.agents.clients.claude_code import CLIENT, read_transcript

KEY = "ghp_" + "a1B2" * 9


def line(role, content, **fields):
    return {"type": role, "sessionId": "s", "message": {"content": content}, **fields}


def imported(*lines):
    data = jsonl(*lines).encode().splitlines()
    turns = Namer().name(read_transcript(data, "s").records)
    return [{"id": turn_id(CLIENT, "personal", "s", t.name), "text": t.masked} for t in turns]


def messages(memory):
    return [event for event in memory.log.show() if event["kind"] == "message"]


@pytest.fixture
def fire(memory, folder, home):
    def run(event, *args, env=None, **fields):
        call = json.dumps({"hook_event_name": event, "session_id": "s", **fields})
        return run_pps("hook", *args, folder=folder, home=home, input=call, env=env).stdout

    return run


@pytest.mark.parametrize("with_prompt_ids", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_hooks_and_import_agree_however_late_the_transcript(
    memory, tmp_path, seed, with_prompt_ids
):
    chance, lines, flushed = random.Random(seed), [], 0
    for number in range(8):
        prompt_id = f"p{number}" if with_prompt_ids else None
        for role, store in (("user", memory.capture.prompt), ("assistant", memory.capture.replies)):
            text = chance.choice(["yes", "yes", f"use {KEY}"])
            lines.append(line(role, text, promptId=prompt_id))
            for _ in range(chance.choice([1, 2])):
                flushed = chance.randint(flushed, len(lines))
                path = write(tmp_path, "s.jsonl", jsonl(*lines[:flushed]) + '{"type": "us')
                store(text, session="s", transcript=path, prompt_id=prompt_id)
    assert [e["id"] for e in messages(memory)] == [e["id"] for e in imported(*lines)]


def test_a_reply_cut_inside_an_emoji_is_captured(memory, tmp_path):
    cut = json.dumps(line("assistant", "The tide turns at six \ud83c"))
    path = write(tmp_path, "s.jsonl", f"{cut}\n")
    memory.capture.replies("", session="s", transcript=path)
    assert [e["text"] for e in messages(memory)] == ["The tide turns at six \ufffd"]


def test_only_what_was_said_is_read_from_a_transcript():
    events = imported(
        line("user", "<ide_opened_file>a.py</ide_opened_file> fix it", uuid="1"),
        line("user", "fix it", uuid="1"),
        line("user", "<command-name>/clear</command-name>\n<command-args></command-args>"),
        line("user", [{"type": "tool_result", "content": [{"type": "text", "text": "out"}]}]),
        line("user", "[Request interrupted by user]"),
        *(line("user", "x", **{f: True}) for f in ("isMeta", "isCompactSummary", "isSidechain")),
        line("assistant", "overloaded", isApiErrorMessage=True),
        line("assistant", [{"type": "thinking", "thinking": "hm"}]),
        line("assistant", [{"type": "text", "text": "Fixed."}]),
        line("attachment", "recalled"),
        [1],
    )
    assert [event["text"] for event in events] == ["fix it", "Fixed."]


@pytest.mark.parametrize("purge", [False, True])
def test_stop_catches_up_but_never_brings_back_what_was_forgotten(memory, tmp_path, purge):
    said = [line("user", "a secret"), line("assistant", "One."), line("assistant", "Two.")]
    path = write(tmp_path, "s.jsonl", jsonl(*said))
    (id,) = memory.capture.prompt("a secret", session="s")
    memory.forget(id, purge=purge)
    added = memory.capture.replies("One.\n\nTwo.", session="s", transcript=path)
    assert [event["text"] for event in added] == ["One.", "Two."]


def test_a_whole_session_through_the_command(fire, memory, folder, home):
    memory.log.add("The ferry to Wick sails on Fridays")
    write(folder, "entities/personal/identity.md", "I am Wick. " + '🦀 "x"\n' * 9000)
    start = fire("SessionStart", source="startup")
    assert "I am Wick" in start
    assert len(start.encode("utf-16-le")) <= 20_000
    output = json.loads(fire("UserPromptSubmit", prompt="When does the ferry sail?"))
    context = output["hookSpecificOutput"]["additionalContext"]
    assert "Fridays" in context
    assert "When does" not in context
    assert fire("Stop", last_assistant_message=f"On Fridays. {KEY} \ud83d") == ""
    assert fire("SessionEnd", reason="other") == fire("SessionEnd", reason="other") == ""
    memory.index(vectors=False)
    kinds = [event.get("event_type") or event.get("role") for event in memory.log.show()[1:]]
    assert kinds == ["session_start", "user", "assistant", "session_end"]
    assert KEY.encode() not in b"".join(tree(folder).values())


def test_masking_can_be_switched_off_without_changing_ids(fire, memory, folder, home):
    run_pps("config", "mask_credentials", "off", folder=folder, home=home)
    assert fire("UserPromptSubmit", prompt=KEY) == ""
    memory.index(vectors=False)
    (event,) = messages(memory)
    assert (event["text"], event["id"]) == (KEY, imported(line("user", KEY))[0]["id"])


def test_a_prompt_waits_while_the_folder_is_unmounted(fire, folder, home, tmp_path):
    folder.rename(tmp_path / "away")
    fire("UserPromptSubmit", prompt="keep this", env={"PPS_MODEL": f"st:{tmp_path}/none"})
    assert not folder.exists()
    (tmp_path / "away").rename(folder)
    with Memory(folder, home=home) as memory:
        assert [event["text"] for event in messages(memory)] == ["keep this"]


def test_unknown_events_and_our_own_llm_calls_are_ignored(fire, folder):
    before = tree(folder)
    assert fire("Later") == fire("UserPromptSubmit", prompt="hi", env={"PPS_INTERNAL": "1"}) == ""
    assert tree(folder) == before


@pytest.mark.parametrize(
    ("args", "stdin", "where"),
    [
        (["--nope"], "{}", "."),
        (["--ns", "../x"], '{"hook_event_name": "Stop"}', "."),
        ([], "[", "."),
        ([], '{"hook_event_name": "Stop"}', "missing"),
    ],
)
def test_a_failure_never_blocks_the_prompt(folder, home, args, stdin, where):
    done = run_pps("hook", *args, folder=folder / where, home=home, input=stdin, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "pps: error:" in done.stderr
