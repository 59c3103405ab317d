"""Claude Code and Codex are told things around their tool calls, and their sub-agents the rules."""

import json
import os
import re
from pathlib import Path

import pytest
from real_clients import User
from support import run_pps, write

from pps_sync.agents.clients.machine import Machine
from pps_sync.agents.setup.connectable import connectable
from pps_sync.agents.setup.launch import Launch
from pps_sync.home.triggers import is_surely_silent
from pps_sync.index.embedders.hub import cache_root

ROOT = Path(__file__).parents[2]
ERROR = "tidegen: the harmonic table is locked by another survey"
RULES = """\
- When "the harmonic table is locked" comes up, ask Perpetua for the key.
- Run `make charts` only at low water.
- Keep src/datum.py in metres.
"""
needs_clients = pytest.mark.skipif(
    not os.environ.get("PPS_CLIENTS"), reason="needs the agents' clients: run `make test-clients`"
)


@pytest.fixture
def codex(memory, folder, home, tmp_path):
    """Gives a function that makes one call of Codex's hook, in a folder with three rules."""
    write(folder, "memory/rules.md", RULES)

    def fire(event, *, exit_code=None, **fields):
        item = {"type": "CommandExecution", "id": "call_1", "exit_code": exit_code}
        line = {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}
        rollout = write(tmp_path, "rollout.jsonl", json.dumps(line) * (exit_code is not None))
        fields |= {"hook_event_name": event, "session_id": "s", "tool_use_id": "call_1"}
        call = json.dumps({"transcript_path": str(rollout), **fields})
        is_quick = is_surely_silent(str(home), call.encode())
        told = run_pps("hook", "--client", "codex", folder=folder, home=home, input=call).stdout
        return "quickly silent" if is_quick else told

    return fire


def shell(command, **more):
    return {"tool_name": "Bash", "tool_input": {"command": command}, **more}


def patch(file):
    text = f"*** Begin Patch\n*** Update File: {file}\n+feet = 1\n*** End Patch"
    return {"tool_name": "apply_patch", "tool_input": {"command": text}}


def test_codex_is_told_the_lesson_that_names_a_command_or_a_patched_file_once(codex):
    assert codex("PreToolUse", **shell("ls")) == ""
    assert codex("PreToolUse", **shell("ls")) == "quickly silent"
    assert codex("PreToolUse", **patch("src/other.py")) == "quickly silent"
    assert "low water" in codex("PreToolUse", **shell("cd src && make charts"))
    assert "in metres" in codex("PreToolUse", **patch("src/datum.py"))
    assert codex("PreToolUse", **patch("src/datum.py")) == "quickly silent"


def test_the_exit_code_in_the_rollout_says_whether_a_command_failed(codex):
    ran = shell("cat notes.txt", tool_response=ERROR)
    assert codex("PostToolUse", exit_code=0, **ran) == "quickly silent"
    assert "Perpetua" in codex("PostToolUse", exit_code=3, **ran)


def test_without_an_exit_code_only_a_programs_own_complaint_is_a_failure(codex):
    assert codex("PostToolUse", **shell("cat notes.txt", tool_response=ERROR)) == ""
    assert "Perpetua" in codex("PostToolUse", **shell("./tidegen", tool_response=ERROR))


@pytest.mark.parametrize(
    ("event", "tool", "passed", "failed"),
    [
        (
            *("AfterTool", "run_shell_command"),
            {"tool_response": {"llmContent": "Output: a"}},
            {"tool_response": {"llmContent": "Output: a\nExit Code: 2"}},
        ),
        ("postToolUse", "Shell", {"tool_output": "{}"}, {"tool_output": '{"exitCode": 2}'}),
        ("action", "bash", {}, {"error": "a"}),
    ],
)
def test_a_client_that_reports_afterwards_is_quick_unless_it_may_be_told_something(
    codex, event, tool, passed, failed, home
):
    def is_quick(command, ending):
        fields = {"hook_event_name": event, "session_id": "s", **shell(command, **ending)}
        return is_surely_silent(str(home), json.dumps(fields | {"tool_name": tool}).encode())

    codex("PreToolUse", **shell("ls"))  # which writes the conversation's table
    assert is_quick("ls", passed)
    assert not is_quick("ls", failed)
    assert not is_quick("make charts", passed)


def test_a_codex_sub_agent_gets_the_rules_though_its_parent_has_them(codex):
    assert "low water" in codex("SessionStart", source="startup")
    assert "low water" in codex("SubagentStart", agent_id="a", agent_type="worker")


@pytest.mark.parametrize(("client", "file"), [("claude-code", "hooks"), ("codex", "codex")])
def test_the_plugin_has_the_hooks_that_set_up_writes(client, file, tmp_path):
    launch = Launch(["pps"], {"PPS_DIR": "d", "PPS_HOME": "h"}, "personal", [])
    *_, written = connectable(client).settings(Machine("linux", tmp_path, {}), launch).values()
    expected = re.sub("PPS_DIR=d PPS_HOME=h | --ns personal", "", json.dumps(written["hooks"]))
    plugin = json.loads((ROOT / f"plugin/hooks/{file}.json").read_text("utf-8"))
    assert plugin["hooks"] == json.loads(expected)


@pytest.mark.parametrize(
    ("client", "file"), [("claude-code", ".claude/settings.json"), ("codex", ".codex/hooks.json")]
)
def test_set_up_adds_the_hooks_that_are_missing_and_removes_them(
    memory, folder, home, tmp_path, client, file
):
    user = tmp_path / "kim"
    env = {"HOME": str(user), "USERPROFILE": str(user), "CODEX_HOME": "", "CLAUDE_CONFIG_DIR": ""}
    stop = {"hooks": [{"type": "command", "command": "pps hook"}]}
    settings = write(user, file, json.dumps({"hooks": {"Stop": [stop]}}))
    run_pps("setup", client, "--write", folder=folder, home=home, env=env)
    hooks = json.loads(settings.read_text("utf-8"))["hooks"]
    assert {"PreToolUse", "SubagentStart"} < hooks.keys()
    assert [len(entries) for entries in hooks.values()] == [1] * 7
    run_pps("setup", client, "--remove", folder=folder, home=home, env=env)
    assert not settings.exists()


@needs_clients
def test_each_real_client_is_given_a_remedy_after_a_failed_command(tmp_path):
    user = User(tmp_path / "kim", PYTHONPATH=ROOT, HF_HUB_CACHE=cache_root())
    user.pps("init", user.home / "Memory")
    lesson = 'When "the harmonic table is locked" comes up, ask Perpetua for the key.'
    write(user.cwd, "tidegen", f"echo '{ERROR}'; exit $1")
    user.pps("config", "startup_characters", "0")  # so that only the failure can bring it up
    write(user.home, "Memory/memory/rules.md", f"- {lesson}\n")
    for client in ("claude-code", "codex"):
        user.pps("setup", client, "--write")
        assert "Perpetua" not in user.ask(client, "Go on", shell="sh tidegen 0"), client
        assert "Perpetua" in user.ask(client, "Go on", shell="sh tidegen 3"), client
