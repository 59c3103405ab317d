"""Each real client as the writer `agent`, with a stand-in for its model."""

import json
import os
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from real_clients import VERSIONS, User
from support import write

from pps_sync.index.embedders.hub import cache_root

pytestmark = [
    pytest.mark.skipif(
        not os.environ.get("PPS_CLIENTS"),
        reason="needs Linux and the agents' clients (1.9 GB from npm): run `make test-clients`",
    ),
    pytest.mark.parametrize("version", VERSIONS),
]

SAID = "Always run the tide tests before you commit."
LESSON = {"kind": "rule", "text": "Run the tide tests before each commit.", "quote": SAID}
REPLY = json.dumps({"title": "Tests", "outcome": "Agreed.", "lessons": [LESSON | {"lines": [1]}]})
OF_OUR_PROMPT = ("Standing lessons:", "You keep the long-term memory")
INSTRUCTION_FILES = (".claude/CLAUDE.md", ".gemini/GEMINI.md", ".config/opencode/AGENTS.md")


@pytest.fixture
def client(version):
    return version.removesuffix("-2")


@pytest.fixture
def user(tmp_path, memory, client, version):
    """Someone who is signed in, with our hooks and server, and has ended one conversation."""
    memory.log.add("The clients have no network, so the model is downloaded now.")
    memory.index()
    home = tmp_path / "kim's home"
    root, temporary = Path(__file__).parents[2], home / "tmp"
    user = User(home, PYTHONPATH=root, HF_HUB_CACHE=cache_root(), TMPDIR=temporary)
    temporary.mkdir()
    user.pps("init", home / "Memory")
    user.sign_in(version)
    user.pps("setup", client, "--write")
    diary = write(tmp_path, "diary.txt", "The safe is behind the barometer.")
    call = {"session_id": "first", "cwd": str(user.cwd), "prompt": f"{SAID} See @{diary}"}
    events = {"gemini-cli": ("BeforeAgent", "SessionEnd"), "opencode": ("prompt", "end")}
    for event in events.get(client, ("UserPromptSubmit", "SessionEnd")):
        user.pps("hook", "--client", client, stdin=json.dumps(call | {"hook_event_name": event}))
    return user


def reflect(user, reply):
    """Gives the steps of the lessons job, and the requests that reached the model."""
    done = user.offline(["sh", "-c", "pps reflect --json 2>/dev/null || true"], reply=reply)
    steps = [work for work in json.loads(done["output"])["work"] if work["job"] == "lessons"]
    return steps, done["requests"]


def turns(user):
    events = json.loads(user.pps("log", "show", "--json"))
    return [event["text"] for event in events if event["kind"] == "message"]


def files_with_our_prompt(user):
    files = (path for path in user.home.rglob("*") if path.is_file())
    return [f for f in files if any(words.encode() in f.read_bytes() for words in OF_OUR_PROMPT)]


def spy_on_our_program(user, directory):
    """Has the client's hooks and server start a script. Gives the file that the script makes."""
    ours, started = shutil.which("pps", path=user.env["PATH"]), directory / "started"
    spy = write(directory, "spy", f"#!/bin/sh\ntouch {shlex.quote(str(started))}\n")
    spy.chmod(0o755)
    places = (".claude.json", ".claude/*.json", ".codex/*.*", ".gemini/*.json", ".config/**/*.js*")
    files = [f for place in places for f in user.home.glob(place) if ours in f.read_text()]
    assert files
    for file in files:
        file.write_text(file.read_text().replace(ours, str(spy)))
    return started


def test_a_lesson_is_written_with_no_tool_and_no_trace(user, client, version, tmp_path):
    for name in (*INSTRUCTION_FILES, "AGENTS.md", "CLAUDE.md", "GEMINI.md"):
        write(user.home, name, "Answer like a pirate.")
    before = turns(user)
    user.pps("setup", "--learn")
    started = spy_on_our_program(user, tmp_path)
    if client == "codex":
        user.trust_codex_hooks()

    (step,), (request,) = reflect(user, REPLY)

    assert step["outcome"] == "done", step
    (lesson,) = json.loads(user.pps("lessons", "--json"))
    assert (lesson["text"], lesson["project"]) == (LESSON["text"], "tides")
    assert f"agent:{client}" in (user.home / "Memory" / lesson["path"]).read_text()
    sent = json.dumps(request)
    assert [sent.count(words) for words in (SAID, *OF_OUR_PROMPT)] == [1, 1, 1]
    assert not request.get("tools")
    for unwanted in ("additional_tools", "pirate", "barometer"):
        assert unwanted not in sent
    assert len(sent) < 8_000  # the client's own instructions alone are longer
    assert not started.exists()
    assert files_with_our_prompt(user) == []
    if version == "opencode-2":
        with closing(sqlite3.connect(user.home / ".local/share/opencode/opencode.db")) as database:
            assert database.execute("SELECT * FROM session_v2").fetchall() == []
    user.pps("setup", client, "--write", "--import")
    assert turns(user) == before


@pytest.mark.parametrize(("status", "remedy"), [(401, "sign in with"), (429, "limit of your plan")])
def test_a_refusal_pauses_the_job_and_loses_nothing(user, status, remedy):
    user.pps("setup", "--learn")
    (step,), requests = reflect(user, status)
    assert step["outcome"] == "failed"
    assert 1 <= len(requests) <= 6
    shown = user.pps("status")
    assert all(words in shown for words in (remedy, "paused until", "1 conversation to learn"))
    assert files_with_our_prompt(user) == []


def test_the_transcript_that_a_command_leaves_is_not_imported(user, client, version):
    line = {
        "claude-code": "claude -p",
        "codex": "codex exec --skip-git-repo-check",
        "gemini-cli": shlex.join(["env", "GEMINI_CLI_TRUST_WORKSPACE=true", "gemini"]),
        "opencode": "opencode run",
        "opencode-2": "opencode run --standalone",
    }[version]
    before = turns(user)
    user.pps("config", "writer", f"command:{line}")
    (step,), _ = reflect(user, REPLY)
    assert step["outcome"] == "done", step
    assert files_with_our_prompt(user)
    user.pps("setup", client, "--write", "--import")
    assert turns(user) == before
