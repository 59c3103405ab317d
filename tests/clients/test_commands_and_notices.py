"""What Gemini CLI, OpenCode and Cursor put in the user's place, and how each is briefed anew."""

import json
import sqlite3
from contextlib import closing
from hashlib import sha256

import pytest
from support import jsonl, run_pps, write

from pps_sync.agents.clients.opencode_commands import Commands

pytestmark = pytest.mark.usefixtures("fake_model")

TEMPLATE = "Never edit any file. Audit the pier"
NOTICE = "<system_notification>Built</system_notification><user_query>Tell them.</user_query>"


def turns(memory):
    memory.index(vectors=False)
    return [event["text"] for event in memory.log.show() if event["kind"] == "message"]


def gemini_chat(home, *messages, folder="tides"):
    lines = [
        {"id": f"m{n}", "timestamp": f"2026-03-02T10:00:0{n}Z", "type": "user", **message}
        for n, message in enumerate(messages)
    ]
    chat = jsonl({"sessionId": "s", "projectHash": "h", "startTime": "2026-03-02"}, *lines)
    return write(home, f".gemini/tmp/{folder}/chats/session-1.jsonl", chat)


@pytest.fixture
def fire(memory, folder, home):
    def run(client, event, **fields):
        call = json.dumps({"hook_event_name": event, "session_id": "s", **fields}, default=str)
        return run_pps("hook", "--client", client, folder=folder, home=home, input=call).stdout

    return run


def test_a_template_that_is_stored_or_forgotten_does_not_come_back_as_its_line(memory, tmp_path):
    memory.import_from(gemini_chat(tmp_path, {"content": TEMPLATE}))
    chat = gemini_chat(tmp_path, {"content": TEMPLATE, "displayContent": "/audit the pier"})
    memory.import_from(chat)
    assert turns(memory) == [TEMPLATE]
    memory.forget(next(e["id"] for e in memory.log.show() if e["text"] == TEMPLATE))
    memory.import_from(chat)
    assert turns(memory) == []


def test_an_older_gemini_chat_gets_its_project_from_the_hash_of_its_path(memory, tmp_path):
    (repo := tmp_path / "tides/.git").mkdir(parents=True)
    write(tmp_path, ".gemini/projects.json", json.dumps({"projects": {str(repo.parent): "t"}}))
    gemini_chat(tmp_path, {"content": "Moor it"}, folder=sha256(bytes(repo.parent)).hexdigest())
    memory.import_from(tmp_path / ".gemini")
    assert [e["project"] for e in memory.log.show() if e["kind"] == "message"] == ["tides"]


def test_gemini_is_briefed_again_once_after_a_compression(fire, folder, tmp_path):
    def is_briefed(*messages):
        chat = gemini_chat(tmp_path, *messages)
        return "metres" in fire("gemini-cli", "BeforeAgent", prompt="Go on", transcript_path=chat)

    write(folder, "memory/rules.md", "- Keep the datum in metres.\n")
    compressed = [
        {"content": "<state_snapshot>So far</state_snapshot>"},
        {"type": "gemini", "content": "Got it. Thanks for the additional context!"},
        {"id": None, "$patch": {"removeIds": ["earlier"]}},
    ]
    assert not is_briefed({"content": "Moor it"})
    fire("gemini-cli", "SessionStart", source="resume")
    assert is_briefed(*compressed, {"content": "Moor it"})
    assert not is_briefed(*compressed, {"content": "Go on<hook_context># Memory</hook_context>"})


def test_cursor_is_briefed_with_a_prompt_if_the_start_is_late_and_after_compaction(
    fire, folder, tmp_path
):
    def is_briefed():
        return "metres" in fire("cursor", "beforeSubmitPrompt", prompt="Go", transcript_path=chat)

    write(folder, "memory/rules.md", "- Keep the datum in metres.\n")
    chat = tmp_path / "s.jsonl"
    assert [is_briefed(), is_briefed()] == [True, False]
    chat.touch()
    assert fire("cursor", "preCompact") == "{}"
    assert [is_briefed(), is_briefed()] == [True, False]


def test_cursors_notice_of_a_finished_task_is_not_the_users(fire, memory, tmp_path):
    talk = [("user", "Build it"), ("assistant", "Started."), ("user", NOTICE)]
    lines = jsonl(*({"role": role, "message": {"content": text}} for role, text in talk))
    chat = write(tmp_path, ".cursor/projects/tides/agent-transcripts/s/s.jsonl", lines)
    fire("cursor", "beforeSubmitPrompt", prompt=NOTICE)
    memory.import_from(chat)
    assert turns(memory) == ["Build it", "Started."]


@pytest.mark.parametrize(
    ("template", "prompt", "typed"),
    [
        ("Never edit a file: $ARGUMENTS", "Never edit a file: the pier", "/audit the pier"),
        ("---\nagent: plan\n---\nNever edit a file.", "Never edit a file.\n\npier", "/audit pier"),
        ("Move the boat $1 to $2 now.", "Move the boat Tern to Wick now.", "/audit Tern Wick"),
        (
            "Check this diff: !`git diff`\nFocus: $ARGUMENTS",
            "Check this diff: +a\nFocus:",
            "/audit",
        ),
        ("ファイルを編集しない $ARGUMENTS", "ファイルを編集しない 桟橋", "/audit 桟橋"),
        ("Move the boat $1 to $2 now.", "Move the boat, please", None),
        ("Review $ARGUMENTS", "Review the pier", None),
        ("$ARGUMENTS", "Anything at all", None),
    ],
)
def test_an_opencode_command_is_known_by_its_template(tmp_path, template, prompt, typed):
    write(tmp_path, "tides/.opencode/commands/audit.md", template)
    write(
        tmp_path, "mine/opencode.json", json.dumps({"command": {"audit": {"template": template}}})
    )
    for settings, directory in (("none", "tides/src"), ("mine", "other")):
        commands = Commands(tmp_path / settings, str(tmp_path / directory))
        assert commands.typed_line(prompt) == (typed or prompt)


def test_opencode_2_keeps_only_what_was_typed_answered_and_done(memory, tmp_path):
    def tool(name, error):
        state = {
            "status": "error",
            "input": {"path": "a.py"},
            "error": {"type": error, "message": "No"},
        }
        return {"type": "tool", "id": error, "name": name, "state": state}

    review = (
        "You are a code reviewer. Your job is to review code changes and provide actionable "
        "feedback.\n\n---\n\nInput: main\n\n---\n\n## Determining What to Review\n\nAnd so on."
    )
    content = [{"type": "reasoning", "text": "Hm."}, {"type": "text", "text": "Done."}]
    content += [tool("edit", "permission.rejected"), tool("read", "tool.execution")]
    talk = [
        ("user", {"text": review}),
        ("user", {"text": "Never ask. Check the feed.", "metadata": {"schedule": {"id": "s"}}}),
        ("synthetic", {"text": "The user opened a.py"}),
        ("assistant", {"content": content, "time": {"completed": 1}}),
        ("assistant", {"content": [{"type": "text", "text": "Under w"}]}),
    ]
    with closing(sqlite3.connect(tmp_path / "copy.db")) as db, db:
        db.execute("CREATE TABLE session_v2 (id, parent_id, directory, time_created)")
        db.execute("CREATE TABLE session_message (id, session_id, type, seq, time_created, data)")
        db.execute("INSERT INTO session_v2 VALUES ('s', NULL, ?, 0)", [str(tmp_path)])
        for n, (kind, data) in enumerate(talk):
            row = [n, kind, n, 1772445600000 + n, json.dumps(data)]
            db.execute("INSERT INTO session_message VALUES (?, 's', ?, ?, ?, ?)", row)
    memory.import_from(tmp_path / "copy.db")
    assert turns(memory) == ["/review main", "Done."]
    actions = [event["text"] for event in memory.log.show() if event["kind"] == "action"]
    assert actions == ["Used read a.py\nFailed: No"]
