"""Calling tools: in this process for a layer's tests, or through a real client."""

import json
import sys
from contextlib import suppress

from support import pps_env

from pps_sync.mcp.server import load_tools
from pps_sync.mcp.tool import Context


def parsed(text):
    with suppress(ValueError):
        return json.loads(text)
    return text


def call(memory, tool, /, ns="personal", **arguments):
    """One tool's answer, with its arguments checked as the server checks them."""
    return parsed(load_tools()[tool].call(Context(memory, ns), arguments))


def connect(folder, home, *options, env=None, mode="auto"):
    """A real client of a real `pps mcp`, for `async with`."""
    from mcp import Client, StdioServerParameters

    arguments = ["-m", "pps_sync", "mcp", *options]
    environment = pps_env(folder, home, env)
    server = StdioServerParameters(command=sys.executable, args=arguments, env=environment)
    return Client(server, mode=mode)


async def ask(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, (tool, result.content[0].text)
    return parsed(result.content[0].text)
