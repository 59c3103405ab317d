"""The writer `agent`, with scripts for faults. tests/clients runs the real clients."""

import json
import sys

import pytest

from pps_sync.errors import WriterUnavailable
from pps_sync.home.settings import Settings
from pps_sync.reflect.writers.backends import agent
from pps_sync.reflect.writers.backends.agent import AgentClient, can_run
from pps_sync.reflect.writers.backends.base import Prompt, TooLong

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the scripts need a #! line")

PROMPT = Prompt("Answer in JSON.", "Install @tides/charts first.", {})


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.delenv("GEMINI_CLI_HOME", raising=False)
    monkeypatch.setattr(agent, "_SYSTEM_WIDE", ())

    def script(path, code):
        program = tmp_path / path
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_text(f"#!{sys.executable}\nimport json, os, sys, time\n{code}")
        program.chmod(0o755)
        return program

    return script


def printing(**event):
    return f"print({json.dumps(event)!r})"


def ask(client):
    return AgentClient(client, Settings()).complete(PROMPT, 1_000)


def test_a_client_is_found_and_started_with_a_services_short_path(install):
    assert not can_run("claude-code")
    node = install(".nvm/versions/node/v22.1.0/bin/node", printing(type="result", result="Aye."))
    install(".local/bin/claude", "").write_text(f"#!/usr/bin/env {node.name}\n")
    install("bin/cursor", "")
    assert [can_run(one) for one in ("claude-code", "codex", "cursor", "")] == [True] + [False] * 3
    assert ask("claude-code") == "Aye."


@pytest.mark.parametrize(
    ("complaint", "error", "remedy"),
    [
        ("You've hit your limit · resets 3pm", WriterUnavailable, "wait until"),
        ("Credit balance is too low", WriterUnavailable, "wait until"),
        ("Not logged in · Please run /login", WriterUnavailable, "claude auth login"),
        ("Invalid API key tulip-bulb-9", WriterUnavailable, "claude auth login"),
        ("Prompt is too long", TooLong, "too long"),
        ("The tide is out", WriterUnavailable, "works in a terminal"),
    ],
)
def test_an_error_with_the_exit_status_0(complaint, error, remedy, install, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "tulip-bulb-9")
    install("bin/claude", printing(type="result", is_error=True, result=complaint))
    with pytest.raises(error, match=remedy) as failure:
        ask("claude-code")
    assert "tulip" not in str(failure.value)


def test_a_reply_that_speaks_of_limits_is_a_reply(install):
    install("bin/claude", printing(type="result", result="A 429 means: log in again."))
    assert ask("claude-code") == "A 429 means: log in again."


@pytest.mark.parametrize("client", agent.CLIENTS)
def test_a_client_too_old_for_our_options(client, install):
    install(f"bin/{agent.CLIENTS[client].program}", "sys.exit('error: unknown option')")
    with pytest.raises(WriterUnavailable, match=r"unknown option.*up to date"):
        ask(client)


def test_gemini_is_asked_again_where_the_server_wants_a_tool_declared(install):
    code = """
settings = open(".gemini/settings.json").read()
if not json.loads(settings)["tools"]["core"]:
    sys.exit("tools[0].tool_type: must have one field")
assert '"mode": "NONE"' in settings
reply = json.dumps({"quote": sys.stdin.read()})
print(json.dumps({"type": "message", "role": "assistant", "content": reply}))
print(json.dumps({"type": "result", "status": "success"}))"""
    install("bin/gemini", code)
    assert json.loads(ask("gemini-cli")) == {"quote": PROMPT.material}
