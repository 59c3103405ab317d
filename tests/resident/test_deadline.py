"""A hook answers from what is indexed, and reads only what is new."""

import json

import pytest
from support import jsonl, write

from pps_sync.agents import hooks
from pps_sync.agents.clients import claude_code

pytestmark = pytest.mark.usefixtures("fake_model")


def fire(memory, event, **fields):
    call = claude_code.read_call({"hook_event_name": event, "session_id": "now", **fields})
    hook = memory.hook("claude-code", call, "personal")
    told = hook.answer()
    hook.note_delivered()
    hook.prepare(is_resident=False)
    return told


def turn(role, text, prompt="first"):
    message = {"role": role, "content": text}
    return {"type": role, "sessionId": "now", "promptId": prompt, "message": message}


@pytest.mark.parametrize("is_indexed", [True, False])
def test_a_hook_reads_new_rules_and_leaves_large_files_for_later(
    memory, folder, monkeypatch, is_indexed
):
    monkeypatch.setattr(hooks, "_INDEXED_WHILE_WAITING", 0)
    memory.index() if is_indexed else memory._engine.start_over()
    write(folder, "Almanac.md", "The kittiwakes return in March.")
    write(folder, "memory/rules.md", "- Never run the pump dry.\n")
    assert "Never run the pump dry." in fire(memory, "SessionStart", source="startup")
    assert memory.index(vectors=False).changed == 1
    assert memory.search("kittiwakes", mode="keyword")


def test_the_next_read_indexes_what_a_hook_has_left(memory, folder, monkeypatch):
    monkeypatch.setattr(hooks, "_INDEXED_WHILE_WAITING", 0)
    write(folder, "Almanac.md", "The kittiwakes return in March.")
    fire(memory, "UserPromptSubmit", prompt="Oil the winch, please.")
    assert memory.search("kittiwakes", mode="keyword")


def test_a_hook_sees_that_a_note_was_made_private(memory, folder, monkeypatch):
    monkeypatch.setattr(hooks, "_INDEXED_WHILE_WAITING", 0)
    note = write(folder, "Diary.md", "We decided to moor the ferry at the north pier.\n")
    memory.index()
    note.write_text(f"---\nprivate: true\n---\n{note.read_text()}")
    fire(memory, "SubagentStart", agent_id="helper")
    assert memory.index(vectors=False).changed == 0


def test_a_hook_sees_that_another_device_has_forgotten_a_lesson(memory, folder, monkeypatch):
    monkeypatch.setattr(hooks, "_INDEXED_WHILE_WAITING", 0)
    kept = memory.remember("Never run the pump dry.", everywhere=True)
    assert "pump dry" in fire(memory, "SubagentStart", agent_id="first")
    event = {"t": kept.t + 1, "kind": "forget", "ns": "personal", "id": "f1", "target": kept.id}
    write(folder, "memory/log/2026-03-10.personal.desk-1a2b3c.jsonl", jsonl(event | {"text": ""}))
    assert "pump dry" not in fire(memory, "SubagentStart", agent_id="second")


def test_the_cache_of_lessons_follows_each_change(memory, folder):
    def briefing():
        return fire(memory, "SessionStart", source="clear")

    kept = memory.remember("Never run the pump dry.", everywhere=True)
    assert "pump dry" in briefing()
    memory.forget(kept.id)
    assert "pump dry" not in briefing()
    memory.unforget(kept.id)
    assert "pump dry" in briefing()
    file = folder / kept.path
    file.write_text(file.read_text().replace("dry", "backwards"))
    assert "pump backwards" in briefing()
    write(folder, ".ppsprivate", "memory/lessons/\n")
    assert "pump" not in briefing()


def test_a_transcript_read_in_steps_equals_one_read_whole(tmp_path):
    lines = [jsonl(turn(role, f"{role} {n}")) for n in range(3) for role in ("user", "assistant")]
    whole, file = "".join(lines), tmp_path / "now.jsonl"
    grown = [whole[:end] for end in (0, len(lines[0]), len(lines[0]) + 20, len(whole) - 1)]
    for text in [*grown, whole, whole, whole.replace("2", "5"), lines[0]]:
        file.write_bytes(text.encode())
        expected = claude_code.read_transcript(text.encode().splitlines(), "now")
        assert claude_code.read_live(file, "now").records == expected.records


def test_only_the_new_lines_of_a_transcript_are_read(tmp_path, monkeypatch):
    file = write(tmp_path, "now.jsonl", jsonl(turn("user", "Oil the winch.")))
    claude_code.read_live(file, "now")
    read, decode = [], claude_code._decode
    monkeypatch.setattr(claude_code, "_decode", lambda line: read.append(line) or decode(line))
    with file.open("a") as stream:
        stream.write(jsonl(turn("assistant", "It is oiled.")))
    assert len(claude_code.read_live(file, "now").records) == 2
    assert [json.loads(line)["type"] for line in read] == ["assistant"]


def test_a_reply_hook_that_runs_after_the_next_prompt_doubles_nothing(memory, tmp_path):
    turns = [turn("user", "Oil the winch."), turn("assistant", "It is oiled.")]
    file = write(tmp_path, "now.jsonl", jsonl(*turns, turn("user", "Now the crane.", "second")))
    late = {"last_assistant_message": "It is oiled.", "prompt_id": "first"}
    fire(memory, "Stop", transcript_path=str(file), **late)
    assert [event["text"] for event in memory.log.show()].count("It is oiled.") == 1
