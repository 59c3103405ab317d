"""Times an MCP server's start, and its searches."""

import asyncio
import statistics
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from benchmarks.measuring import PPS, Figure


async def _session(
    command: Sequence[str], env: Mapping[str, str], calls: Sequence[tuple[str, dict[str, Any]]]
) -> tuple[float, list[float]]:
    from mcp import Client, StdioServerParameters

    server = StdioServerParameters(command=command[0], args=list(command[1:]), env=dict(env))
    started = time.perf_counter()
    async with Client(server) as client:
        await client.list_tools()
        listed, seconds = time.perf_counter() - started, []
        for name, arguments in calls:
            started = time.perf_counter()
            result = await client.call_tool(name, arguments)
            seconds.append(time.perf_counter() - started)
            if result.is_error:
                raise RuntimeError(f"{name} failed: {result.content}")
    return listed, seconds


def through_mcp(
    command: Sequence[str],
    env: Mapping[str, str],
    tool: str,
    queries: Sequence[str],
    starts: int = 5,
) -> tuple[float, float]:
    """Median seconds to the tool list, and of a warm search. No timed query was asked before."""
    listed = [asyncio.run(_session(command, env, []))[0] for _ in range(starts)]
    calls = [(tool, {"query": query}) for query in ["warming up"] * 5 + list(queries)]
    seconds = asyncio.run(_session(command, env, calls))[1][5:]
    return statistics.median(listed), statistics.median(seconds)


def measure(env: Mapping[str, str], queries: Sequence[str]) -> Iterator[Figure]:
    listed, warm = through_mcp([PPS, "mcp"], env, "search", queries)
    yield Figure("MCP start to tool list", listed, "s", at_most=1)
    yield Figure("Warm search through MCP", warm * 1000, "ms", at_most=15)
