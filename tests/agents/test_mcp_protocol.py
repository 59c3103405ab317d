"""The server's own reading of MCP: both forms of the protocol, and lines that are neither."""

import asyncio
import json
import subprocess

import pytest
from mcp_support import ask, connect
from support import PPS, pps_env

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
    lines = [
        b"not json \xff",
        b"",
        request([], "ping", {}),
        request(1, "initialize", {"protocolVersion": "2024-11-05"}) + b"\r",
        request(2, "resources/list", {}),
        request(3, "tools/call", {"name": 7}),
        request(4, "tools/list", "all"),
        request(5, "server/discover", future),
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
    assert {(reply["id"], reply.get("error", {}).get("code")) for reply in replies} == {
        *[(None, -32700), (None, -32600), (1, None), (2, -32601)],
        *[(3, -32602), (4, -32602), (5, -32022), ("last", None)],
    }
    assert replies[2]["result"]["protocolVersion"] == "2024-11-05"
    assert not replies[-1]["result"]["isError"] and done.returncode == 0
