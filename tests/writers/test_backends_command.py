import os
import shlex
import sys

import psutil
import pytest
from llm_server import GOOD
from support import PPS, eventually, pps_json, run_pps, write

from pps_sync.errors import WriterFailed, WriterUnavailable
from pps_sync.home.settings import Settings
from pps_sync.reflect.writers.base import Said
from pps_sync.reflect.writers.llm import llm_writer

TURNS = [Said("e1", 1_773_144_000_000, "Ana", "user", "I avoid peanuts, $(and) 茶.")]


@pytest.fixture
def script(tmp_path):
    def command(code, *arguments):
        path = tmp_path / "my model.py"
        path.write_text(f"import json, os, subprocess, sys, time\nGOOD = {GOOD!r}\n{code}")
        return "command:" + shlex.join([sys.executable, str(path), *arguments])

    return command


def writer_of(line, **values):
    return llm_writer(Settings(writer=line, **values), sleep=lambda seconds: None)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_prompt_and_the_arguments_arrive_as_they_are(script, tmp_path):
    code = """
open(sys.argv[2], "wb").write(sys.argv[1].encode() + sys.stdin.buffer.read())
print(GOOD)"""
    writer = writer_of(script(code, "$HOME;", str(tmp_path / "seen")))
    writer.summarise(TURNS)
    seen = (tmp_path / "seen").read_text("utf-8")
    assert seen.startswith("$HOME;")
    assert TURNS[0].text in seen
    assert "my model.py" in writer.destination
    assert "my model.py" not in writer.name


@pytest.mark.parametrize(
    ("code", "words", "calls"),
    [
        ("sys.exit('not logged in: ' + os.environ['SOME_API_KEY'])", "not logged in", 1),
        ("print('I would rather not.')", "not a JSON object", 3),
        ("print(GOOD[:60])", "cut off", 3),
        ("sys.exit('Prompt is too long')", "too long", 3),
        ("pass", "empty", 3),
        ("print('y' * 5_000_000, flush=True); time.sleep(60)", "kept on printing", 3),
    ],
)
def test_a_command_that_fails(code, words, calls, script, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "tulip-bulb")
    writer = writer_of(script(code))
    with pytest.raises(WriterFailed, match=words) as failure:
        writer.summarise(TURNS)
    assert (writer.calls, isinstance(failure.value, WriterUnavailable)) == (calls, calls == 1)
    assert "tulip" not in str(failure.value)


def test_a_program_that_is_not_installed(tmp_path):
    with pytest.raises(WriterUnavailable, match="cannot find"):
        writer_of(f"command:{shlex.quote(str(tmp_path / 'absent'))}").summarise(TURNS)


def test_a_time_out_ends_the_commands_children_too(tmp_path):
    pid = tmp_path / "pid"
    line = shlex.join(["sh", "-c", 'sleep 60 & echo $! > "$0"; wait', str(pid)])
    with pytest.raises(WriterUnavailable, match="writer_timeout_seconds"):
        writer_of(f"command:{line}", writer_timeout_seconds=1).summarise(TURNS)
    assert eventually(lambda: has_ended(int(pid.read_text())))


def test_the_directory_of_a_call_that_was_killed_is_deleted_later(script, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    names = ["pps-writer-call-abcd1234", "pps-writer-notes", "pps-writer-call-running_"]
    for name in names:
        write(tmp_path / name, "chat.jsonl", "I avoid peanuts.")
    for name in names[:2]:
        os.utime(tmp_path / name, (0, 0))
    writer_of(script("print(GOOD)")).summarise(TURNS)
    assert {path.name for path in tmp_path.glob("pps-writer-*")} == set(names[1:])


def test_a_server_that_the_command_leaves_running_holds_nothing_up(script):
    code = """
left = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
print(json.dumps({"summary": f"Ana avoids peanuts {left.pid}"}))"""
    pid = int(writer_of(script(code)).summarise(TURNS).split()[-1])
    assert not has_ended(pid)
    psutil.Process(pid).kill()


def test_an_agent_with_our_hook_and_mcp_server_neither_captures_nor_blocks(script, memory):
    code = f"""
call = {{"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": sys.stdin.read()}}
subprocess.run({[*PPS, "hook"]}, input=json.dumps(call).encode(), check=True)
server = subprocess.Popen({[*PPS, "mcp"]}, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
def ask(id, method, **params):
    message = {{"jsonrpc": "2.0", "method": method, "params": params}}
    message |= {{"id": id}} if id else {{}}
    server.stdin.write(json.dumps(message).encode() + b"\\n")
    server.stdin.flush()
    return json.loads(server.stdout.readline())["result"] if id else None
client = {{"name": "agent", "version": "1"}}
ask(1, "initialize", protocolVersion="2025-06-18", capabilities={{}}, clientInfo=client)
ask(None, "notifications/initialized")
assert "peanuts" in str(ask(2, "tools/call", name="ambient_recall", arguments={{"context": "Ana"}}))
server.stdin.close()
server.wait()
print(GOOD)"""
    device = {"folder": memory.folder, "home": memory.home}
    memory.log.add("Ana avoids peanuts.")
    memory.index()
    run_pps("config", "writer", script(code), **device)
    run_pps("config", "writer_timeout_seconds", "40", **device)
    done = pps_json("reflect", **device)
    assert ([work["outcome"] for work in done["work"]], done["calls"]) == (["done"], 1)
    assert not any("JSON object" in event["text"] for event in pps_json("log", "show", **device))
