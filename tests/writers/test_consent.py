"""Nothing is sent until the user agrees; then an open `pps mcp` is enough."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from support import PPS, eventually, pps_env, run_pps, write

from pps_sync.index.embedders.hub import cache_root

pty = pytest.importorskip("pty")

SAID = "Always run the tide tests before you commit."
LESSON = {"kind": "rule", "text": "Run the tide tests before each commit.", "quote": SAID}
REPLY = json.dumps({"title": "Tests", "outcome": "Agreed.", "lessons": [LESSON | {"lines": [1]}]})
QUESTION = "Learn from conversations?"


class Device:
    """It has a script for Claude Code, and one conversation that has ended."""

    def __init__(self, folder, home, user):
        self.user, self.calls = user, user / "calls"
        env = {"HOME": user, "PATH": user / "bin", "HF_HUB_CACHE": cache_root()}
        env |= dict.fromkeys(["CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME"])
        self.how = {"folder": folder, "home": home, "env": env}
        self.answer_with(result=REPLY)
        (user / "tides/.git").mkdir(parents=True)
        call = {"session_id": "first", "cwd": str(user / "tides"), "prompt": SAID}
        call["last_assistant_message"] = "I will."
        for event in ("UserPromptSubmit", "Stop", "SessionEnd"):
            self.pps("hook", input=json.dumps(call | {"hook_event_name": event}))

    def answer_with(self, **result):
        code = f"open({str(self.calls)!r}, 'a').write('.')\n"
        code += f"print({json.dumps({'type': 'result', **result})!r})"
        write(self.user, "bin/claude", f"#!{sys.executable}\n{code}").chmod(0o755)

    def pps(self, *args, **how):
        return run_pps(*args, **self.how, **how).stdout

    def json(self, *args):
        return json.loads(self.pps(*args, "--json"))

    def settings(self):
        values = self.json("config")
        return values["writer"], values["reflect"]

    def on_a_terminal(self, typed, *args):
        ours, theirs = pty.openpty()
        os.write(ours, typed.encode())
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        subprocess.run([*PPS, *args], check=True, env=pps_env(**self.how), timeout=120, **streams)
        shown = os.read(ours, 1 << 16).decode()
        os.close(ours), os.close(theirs)
        return shown

    @contextmanager
    def serving(self):
        how = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "env": pps_env(**self.how)}
        with subprocess.Popen([*PPS, "mcp"], **how):
            yield


@pytest.fixture
def device(memory, tmp_path):
    return Device(memory.folder, memory.home, tmp_path / "user")


def test_a_no_is_remembered_and_nothing_is_sent(device):
    assert "--learn" in device.pps("setup", "--write")
    shown = device.on_a_terminal("\nn\n", "setup", "--write")  # Enter alone is no answer
    for words in (QUESTION, "Claude Code is signed in", "plan", "50 calls a day", "1 conversation"):
        assert words in shown
    assert QUESTION not in device.on_a_terminal("y\n", "setup", "--write")
    device.pps("reflect")
    assert device.settings() == ("extractive", None)
    assert not device.calls.exists()


def test_after_a_yes_a_server_that_has_just_started_learns(device):
    device.pps("reflect")  # so the usual pause between passes has only begun
    assert QUESTION in device.on_a_terminal("y\ny\n", "setup")
    assert device.settings() == ("agent", True)
    assert not device.calls.exists()
    with device.serving():
        eventually(lambda: device.json("lessons", "--project", "tides"), timeout=50)
    assert device.calls.read_text() == "."


def test_a_sign_in_error_pauses_the_server_until_the_user_has_seen_to_it(device):
    device.answer_with(is_error=True, result="Not logged in")
    device.pps("setup", "--learn")
    with device.serving():
        eventually(lambda: "paused until" in device.pps("status"), timeout=50)
    assert "claude auth login" in device.pps("status")
    assert device.calls.read_text() == "."
    device.answer_with(result=REPLY)
    device.pps("reflect")
    assert "paused" not in device.pps("status")
    assert len(device.json("lessons", "--project", "tides")) == 1


def test_the_options_answer_without_a_terminal_and_connect_no_client(device):
    assert isinstance(device.json("setup", "--learn"), list)
    assert device.settings() == ("agent", True)
    assert not (device.user / ".claude.json").exists()
    device.pps("config", "writer", "command:llm --key tulip")
    assert "the command `llm" in device.pps("setup", "--learn")
    assert device.settings()[0] == "command:llm --key tulip"
    shown = device.pps("setup", "--no-learn")
    assert "command:llm" in shown
    assert "tulip" not in shown
    assert device.settings()[0] == "extractive"
