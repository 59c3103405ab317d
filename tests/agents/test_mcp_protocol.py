"""The server's own reading of MCP: both forms of the protocol, and lines that are neither."""

import asyncio
import json
import os
import subprocess
import sys
from importlib import metadata

import pytest
from mcp_support import ask, connect
from support import PPS, pps_env, run_pps

from pps_sync import Memory


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_the_sdks_client_is_served_in_either_form(folder, home, mode, version):
    async def scenario():
        async with connect(folder, home, "--tools", "core", mode=mode) as client:
            assert (client.protocol_version, client.server_info.name) == (version, "pps")
            assert "long-term memory" in client.instructions
            assert "remember" in [tool.name for tool in (await client.list_tools()).tools]
            assert (await ask(client, "remember", text="Oil the \u2028 winch ⚓"))["id"]

    Memory.init(folder, home=home)
    asyncio.run(scenario())


def test_the_versions_are_those_that_the_sdk_knows():
    from mcp_types import version

    from pps_sync.mcp import stdio

    assert stdio._HANDSHAKE_VERSIONS == version.HANDSHAKE_PROTOCOL_VERSIONS
    assert stdio._STATELESS_VERSIONS == version.MODERN_PROTOCOL_VERSIONS


def test_each_bad_line_gets_an_error_and_the_server_goes_on(folder, home):
    def request(id, method, params):
        return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).encode()

    future = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}}
    stateless = {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}
    capable = stateless | {"io.modelcontextprotocol/clientCapabilities": {}}
    lines = [
        b"not json \xff",
        b"",
        request([], "ping", {}),
        request(1, "initialize", {"protocolVersion": "2024-11-05"}) + b"\r",
        request(2, "resources/list", {}),
        request(3, "tools/call", {"name": 7}),
        request(4, "tools/list", "all"),
        request(5, "server/discover", future),
        request(7, "tools/list", {"_meta": stateless}),
        request(8, "ping", {"_meta": capable}),
        request(9, "ping", {}),
        request(10, "tools/call", {"name": "no_such_tool"}),
        b'{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": []}}',
        request(6, "tools/call", {"name": "get_scene"}),
        b'{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 6}}',
        request(
            "last", "tools/call", {"name": "store_message", "arguments": {"content": "\ud800"}}
        ),
    ]
    Memory.init(folder, home=home)
    done = subprocess.run(
        [*PPS, "mcp"], env=pps_env(folder, home), input=b"\n".join(lines), capture_output=True
    )
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    assert {
        (reply.get("id", "absent"), reply.get("error", {}).get("code")) for reply in replies
    } == {
        *[("absent", -32700), ("absent", -32600), (1, None), (2, -32601)],
        *[(3, -32602), (4, -32602), (5, -32022), ("last", None)],
        *[(7, -32602), (8, -32601), (9, None), (10, -32602)],
    }
    assert replies[2]["result"]["protocolVersion"] == "2024-11-05"
    assert replies[2]["result"]["serverInfo"]["version"] == metadata.version("pps-sync")
    assert not replies[-1]["result"]["isError"] and done.returncode == 0


def message(id, method, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def served(command, given, **how):
    done = subprocess.run(command, input=json.dumps(given).encode(), capture_output=True, **how)
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_a_batch_gets_one_answer_and_tools_say_that_they_stay_at_home(folder, home):
    Memory.init(folder, home=home)
    notice = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    batch = [message(1, "tools/list"), notice, message(2, "tools/call", name="get_scene"), 7]
    ((listed, called, refused),) = served([*PPS, "mcp"], batch, env=pps_env(folder, home))
    outward = [t["name"] for t in listed["result"]["tools"] if t["annotations"]["openWorldHint"]]
    assert outward == ["summarize_messages"]
    assert (called["id"], called["result"]["isError"]) == (2, False)
    assert refused["error"]["code"] == -32600


def test_a_long_call_reports_progress_until_it_is_answered():
    script = """
import threading
from pps_sync.mcp import stdio
stdio._PROGRESS_SECONDS, sent = 0.01, threading.Semaphore(0)
class Server(stdio.Server):
    def _send(self, message):
        super()._send(message)
        sent.release()
Server("", [{"name": "slow"}], lambda *_: ([str(sent.acquire() and sent.acquire())], False)).run()
"""
    call = message(1, "tools/call", name="slow", _meta={"progressToken": "t"})
    *notices, reply = served([sys.executable, "-c", script], call, timeout=60)
    first, second, *_ = (notice["params"] for notice in notices)
    assert (first["progressToken"], reply["id"]) == ("t", 1)
    assert first["progress"] < second["progress"]


@pytest.mark.skipif(sys.platform == "win32", reason="a process keeps its parent's id there")
def test_the_server_ends_with_its_client_though_another_process_holds_its_stdin(folder, home):
    Memory.init(folder, home=home)
    client = "import subprocess, sys, time; subprocess.Popen(sys.argv[1:]); time.sleep(99)"
    reading, writing = os.pipe()
    how = {"env": pps_env(folder, home), "stdin": reading, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", client, *PPS, "mcp"], **how) as process:
        try:
            os.write(writing, json.dumps(message(1, "ping")).encode() + b"\n")
            assert json.loads(process.stdout.readline())["id"] == 1
            process.kill()
            process.communicate(timeout=60)  # until the server has closed its stdout
        finally:
            os.close(writing)
            os.close(reading)


@pytest.mark.parametrize("is_open", [True, False])
def test_a_server_that_cursor_starts_at_home_saves_for_its_workspace(
    folder, home, tmp_path, is_open
):
    Memory.init(folder, home=home)
    subprocess.run(["git", "init", "-q", tmp_path / "tides"], check=True)
    workspace = str(tmp_path / "tides") if is_open else "${workspaceFolder}"
    call = message(1, "tools/call", name="remember", arguments={"text": "Moor at Wick."})
    env = pps_env(folder, home) | {"PPS_WORKSPACE": workspace}
    served([*PPS, "mcp"], call, env=env, cwd=tmp_path)
    (lesson,) = json.loads(run_pps("lessons", "--json", folder=folder, home=home).stdout)
    assert lesson["project"] == ("tides" if is_open else None)
