"""What the real clients cannot be made to write here: older files, rare lines, and Cursor's."""

import json
import re
import sqlite3
import subprocess
from contextlib import closing

import pytest
from support import jsonl, run_pps, write

from pps_sync.home.settings import save_setting
from pps_sync.home.state import SETTINGS
from pps_sync.memory import Memory

pytestmark = pytest.mark.usefixtures("fake_model")

PATCH = "*** Begin Patch\n*** Update File: src/a.py\n+secret line\n*** End Patch"


@pytest.fixture
def repo(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path / "my.tides"], check=True)
    return tmp_path / "my.tides"


def texts(memory):
    return [e["text"] for e in memory.log.show() if e["kind"] in ("message", "action")]


def imported(memory, path, source):
    assert memory.import_from(path).source == source
    assert memory.import_from(path).written == 0
    return texts(memory)


def timed(lines):
    return [{"timestamp": f"2026-03-02T10:00:{n:02}Z", **line} for n, line in enumerate(lines)]


def meta(id, cwd, **more):
    return {"type": "session_meta", "payload": {"id": id, "cwd": str(cwd), **more}}


def event(type, **payload):
    return {"type": "event_msg", "payload": {"type": type, **payload}}


def item(type, **fields):
    return event("item_completed", item={"type": type, **fields})


def said(type, text):
    return item(type, content=[{"text": text}])


def older_call(id, output, type="function_call", **call):
    payloads = [{"type": type, **call}, {"type": f"{type}_output", "output": output}]
    return [{"type": "response_item", "payload": {"call_id": id, **p}} for p in payloads]


def rollout(tmp_path, name, *lines):
    return write(tmp_path, f".codex/sessions/2026/03/02/rollout-{name}.jsonl", jsonl(*timed(lines)))


def test_codex_items(memory, tmp_path, repo):
    rollout(
        tmp_path,
        "1",
        meta("s", repo),
        said(
            "UserMessage", "# Context from my IDE setup:\na.py\n## My request for Codex:\nMoor it"
        ),
        item("CommandExecution", id="a", command=["rm", "-r", "."], status="declined"),
        item("FileChange", id="b", changes={f"{repo}/src/a.py": {"content": "secret"}}),
        item("McpToolCall", server="maps", tool="find", status="failed", error={"message": "Down"}),
        *(said("UserMessage", "Use Oracle"), said("AgentMessage", "Done.")),
        event("thread_rolled_back", num_turns=1),
        *(said("UserMessage", "Use SQLite"), event("user_message", message="Use SQLite")),
    )
    rollout(tmp_path, "2", meta("t", repo, thread_source="subagent"), said("UserMessage", "Task"))
    write(tmp_path, ".codex/AGENTS.md", "Be brief")
    assert imported(memory, tmp_path / ".codex", "codex") == [
        *("Moor it", "Edited src/a.py", "Used maps find\nFailed: Down", "Use SQLite")
    ]


def test_older_codex_files_and_their_forks_which_copy(memory, tmp_path, repo):
    failed = json.dumps({"output": "No rule", "metadata": {"exit_code": 2}})
    first = [
        meta("s", repo),
        event("user_message", message="Build it"),
        *older_call("a", failed, name="shell", arguments='{"command": ["bash", "-lc", "make"]}'),
        *older_call(
            "b", "Exit code: 0\nOutput:\nok", name="exec_command", arguments='{"cmd": "ls"}'
        ),
        *older_call("c", "Success.", "custom_tool_call", name="apply_patch", input=PATCH),
        *older_call("d", "exec command rejected by user", name="shell", arguments='{"cmd": "rm"}'),
        event("agent_message", message="Built."),
    ]
    rollout(tmp_path, "1", *first)
    rollout(tmp_path, "2", meta("f", repo), *first, event("user_message", message="Again"))
    assert imported(memory, tmp_path / ".codex/sessions", "codex") == [
        *("Build it", "Ran: make\nFailed: No rule", "Ran: ls", "Edited src/a.py", "Built.", "Again")
    ]


def chat(tmp_path, repo, name, text):
    write(tmp_path, ".gemini/tmp/tides/.project_root", str(repo))
    return write(tmp_path, f".gemini/tmp/tides/chats/session-{name}", text)


def messages(*pairs):
    return timed({"id": f"m{n}", "type": t, "content": c} for n, (t, c) in enumerate(pairs))


HEADER = {"sessionId": "s", "projectHash": "0"}


def test_gemini_keeps_what_was_typed_and_what_its_history_dropped(memory, tmp_path, repo):
    attached = ["Read @a.py", "\n--- Content from referenced files ---", "secret"]
    lines = messages(
        ("user", [{"text": "<hook_context>Earlier</hook_context>\n\nMoor it"}]),
        ("gemini", [{"text": "Hm", "thought": True}, {"text": "Moored."}]),
        *(("info", "Update available"), ("user", "Please continue.")),
        ("user", [{"text": text} for text in attached]),
        *(("user", "Use Oracle"), ("gemini", "Done.")),
    )
    lines[1]["toolCalls"] = [
        {"id": "a", "name": "replace", "args": {"file_path": "src/a.py"}, "status": "success"},
        {"id": "b", "name": "run_shell_command", "args": {"command": "rm"}, "status": "cancelled"},
    ]
    changes = [{"$patch": {"removeIds": ["m0"]}}, {"$rewindTo": "m5"}]
    chat(tmp_path, repo, "1.jsonl", jsonl(HEADER, *lines, *changes) + '{"id": "to')
    chat(tmp_path, repo, "2.jsonl", jsonl(HEADER | {"kind": "subagent"}, *messages(("user", "x"))))
    assert imported(memory, tmp_path / ".gemini", "gemini-cli") == [
        *("Moor it", "Moored.", "Edited src/a.py", "Read @a.py")
    ]
    assert {e["project"] for e in memory.log.show()} == {memory.capture.project(repo)}


def test_an_older_gemini_chat_adds_nothing_to_its_replies_stored_as_one(memory, tmp_path, repo):
    memory.capture.replies("Looking.\nFound it.", session="s", client="gemini-cli")
    talk = messages(("user", "Find it"), ("gemini", "Looking."), ("gemini", "Found it."))
    path = chat(tmp_path, repo, "1.json", json.dumps(HEADER | {"messages": talk}, indent=2))
    assert imported(memory, path, "gemini-cli") == ["Find it", "Looking.\nFound it."]


def opencode_database(tmp_path, repo, talk):
    with closing(sqlite3.connect(tmp_path / "copy.db")) as db, db:
        db.execute("CREATE TABLE session (id, parent_id, directory, time_created)")
        db.execute("CREATE TABLE message (id, session_id, time_created, data)")
        db.execute("CREATE TABLE part (id, message_id, session_id, data)")
        for ids in (("s", None), ("sub", "s")):
            db.execute("INSERT INTO session VALUES (?, ?, ?, 0)", [*ids, str(repo)])
        for n, (session, message, parts) in enumerate(talk):
            row = [n, session, 1772445600000 + n, json.dumps(message)]
            db.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
            rows = [(id, n, session, json.dumps(part)) for id, part in enumerate(parts)]
            db.executemany("INSERT INTO part VALUES (?, ?, ?, ?)", rows)
    return tmp_path / "copy.db"


def test_opencode_leaves_out_its_own_text_and_a_reply_under_way(memory, tmp_path, repo):
    def text(words, **more):
        return {"type": "text", "text": words, **more}

    def tool(name, given, **state):
        return {
            "tool": name,
            "callID": name,
            "state": {"status": "completed", "input": given, **state},
        }

    refused = tool("bash", {"command": "rm"}, status="error", error="The user rejected permission")
    talk = [
        ("s", {"role": "user"}, [text("Moor it"), text("From memory", synthetic=True)]),
        ("s", {"role": "assistant"}, [tool("apply_patch", {"patchText": PATCH}), refused]),
        ("s", {"role": "assistant", "summary": True}, [text("So far")]),
        ("s", {"role": "assistant"}, [text("Moo", time={"start": 1})]),
        ("sub", {"role": "user"}, [text("Task")]),
    ]
    assert imported(memory, opencode_database(tmp_path, repo, talk), "opencode") == [
        "Moor it",
        "Edited src/a.py",
    ]


@pytest.mark.parametrize(
    ("message", "part", "status"),
    [
        ({"speaker": "user"}, {"type": "text", "text": "Moor it"}, 1),
        ({"role": "user"}, {"type": "text", "value": "Moor it"}, 1),
        ({"role": "user"}, {"type": "file", "url": "chart.png"}, 0),
    ],
)
def test_opencodes_messages_in_an_unknown_form_fail_the_import(
    memory, folder, home, tmp_path, repo, message, part, status
):
    database = opencode_database(tmp_path, repo, [("s", message, [part])])
    assert run_pps("import", database, folder=folder, home=home, check=False).returncode == status


@pytest.fixture
def cursor_transcript(tmp_path, repo):
    def line(role, text, *tools):
        calls = [{"type": "tool_use", "name": name, "input": given} for name, given in tools]
        return {"role": role, "message": {"content": [{"type": "text", "text": text}, *calls]}}

    when = "<timestamp>Monday, Mar 2, 2026, 1:11 PM (UTC+3)</timestamp>"
    tools = ("Shell", {"command": "make"}), ("StrReplace", {"path": str(repo / "src/a.py")})
    lines = jsonl(
        line("user", f"{when}\n<user_query>\nMoor it\n</user_query>"),
        line("assistant", "[REDACTED]", *tools, ("Read", {"path": "b.py"})),
        line("assistant", "Moored.\n\n[REDACTED]"),
        {"type": "turn_ended", "status": "success"},
    )
    name = re.sub(r"[^A-Za-z0-9]+", "-", str(repo)).strip("-")
    place = tmp_path / ".cursor/projects" / name / "agent-transcripts/c"
    write(place, "subagents/x.jsonl", jsonl(line("user", "Task")))
    return write(place, "c.jsonl", lines)


GEMINI_CHAT = ".gemini/tmp/tides/chats/session-1.jsonl"
CURSOR_CHAT = ".cursor/projects/tides/agent-transcripts/c/c.jsonl"
CONTEXT = {"$set": {"messages": messages(("user", "<session_context>Today</session_context>"))}}


@pytest.mark.parametrize(
    ("path", "lines", "status"),
    [
        (GEMINI_CHAT, [HEADER, CONTEXT, {"role": "user", "parts": ["Moor it"]}], 1),
        (GEMINI_CHAT, [HEADER, {"id": "a", "type": "human", "content": "Moor it"}], 1),
        (GEMINI_CHAT, [HEADER, {"id": "a", "type": "user", "body": "Moor it"}], 1),
        (GEMINI_CHAT, [HEADER | {"history": messages(("user", "Moor it"))}], 1),
        (GEMINI_CHAT, [HEADER | {"messages": [{"type": "user", "content": "Moor it"}]}], 1),
        (GEMINI_CHAT, [HEADER | {"directories": ["a"]}, CONTEXT, {"$set": {"summary": ""}}], 0),
        (GEMINI_CHAT, [HEADER, *messages(("info", "Update available"), ("gemini", ""))], 0),
        (CURSOR_CHAT, [{"role": "user", "message": {"parts": ["Moor it"]}}], 1),
        (CURSOR_CHAT, [{"role": "user", "message": {"content": [{"value": "Moor it"}]}}], 1),
        (CURSOR_CHAT, [{"role": "user", "message": {"content": "<rules>Be brief</rules>"}}], 0),
    ],
)
def test_a_chat_in_an_unknown_format_fails_the_import_and_an_empty_one_does_not(
    memory, folder, home, tmp_path, path, lines, status
):
    write(tmp_path, path, jsonl(*lines))
    top = tmp_path / path.partition("/")[0]
    assert run_pps("import", top, folder=folder, home=home, check=False).returncode == status


def test_cursor_gets_its_time_from_the_prompt_and_its_project_from_the_folders_name(
    memory, tmp_path, repo, cursor_transcript
):
    found = imported(memory, tmp_path / ".cursor", "cursor")
    assert found == ["Moor it", "Ran: make", "Edited src/a.py", "Moored."]
    first = memory.log.show()[0]
    assert (first["t"], first["project"]) == (1772446260000, memory.capture.project(repo))


def test_cursors_hooks_and_an_import_agree(memory, repo, cursor_transcript):
    where = {"session": "c", "client": "cursor", "cwd": repo, "prompt_id": "g"}
    memory.capture.prompt("Moor it", **where)
    memory.capture.replies("Moored.", **where)
    memory.capture.replies(transcript=cursor_transcript, **where)
    assert memory.import_from(cursor_transcript).written == 0
    assert texts(memory) == ["Moor it", "Moored.", "Ran: make", "Edited src/a.py"]


def test_an_excluded_project_stays_out_of_every_import(
    folder, home, tmp_path, repo, cursor_transcript
):
    Memory.init(folder, home=home)
    save_setting(home / SETTINGS, "capture_exclude", str(repo))
    codex = rollout(tmp_path, "1", meta("s", repo), said("UserMessage", "Moor it"))
    gemini = chat(tmp_path, repo, "1.jsonl", jsonl(HEADER, *messages(("user", "Moor it"))))
    with Memory(folder, home=home) as memory:
        for path in (codex, gemini, cursor_transcript):
            report = memory.import_from(path)
            assert report.written == 0
            assert "capture_exclude" in str(report.kinds)
