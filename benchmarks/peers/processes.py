"""Running a contender: its commands, its MCP server or its library, and what memory they hold."""

import json
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

import psutil

from benchmarks.measuring import Run, run

_ANSWER_LIMIT_SECONDS = 120


@dataclass(frozen=True)
class Session:
    ask: Callable[..., tuple[float, str]]  # a query gives the seconds taken and the answer
    resident_mb: Callable[[], float]
    seconds_to_tool_list: float = 0
    call: Callable[..., tuple[float, str]] | None = None  # any tool, with its arguments


def _started_since(before: Sequence[psutil.Process]) -> list[psutil.Process]:
    return [child for child in psutil.Process().children(recursive=True) if child not in before]


def _resident_mb(before: Sequence[psutil.Process]) -> float:
    total = 0
    for process in _started_since(before):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 1e6


def run_with_children(command: Sequence[str], env: Mapping[str, str]) -> Run:
    """Like `run`, whose peak is that of one process; here all of them are added up."""
    before, finished, samples = _started_since([]), threading.Event(), [0.0]

    def sample() -> None:
        while not finished.wait(0.25):
            samples.append(_resident_mb(before))

    threading.Thread(target=sample, daemon=True).start()
    try:
        done = run(command, env)
    finally:
        finished.set()
    return replace(done, peak_mb=max(done.peak_mb, *samples))


@contextmanager
def mcp_session(command: Sequence[str], env: Mapping[str, str], tool: str) -> Iterator[Session]:
    from anyio.from_thread import start_blocking_portal
    from mcp import Client, StdioServerParameters, stdio_client

    server = StdioServerParameters(command=command[0], args=list(command[1:]), env=dict(env))
    before = _started_since([])
    with tempfile.TemporaryFile("w") as log, start_blocking_portal() as portal:
        started = time.perf_counter()
        opening = Client(stdio_client(server, log), read_timeout_seconds=_ANSWER_LIMIT_SECONDS)
        with portal.wrap_async_context_manager(opening) as client:
            portal.call(client.list_tools)
            listed = time.perf_counter() - started

            async def call(name: str, arguments: dict[str, object]) -> tuple[float, str]:
                asked = time.perf_counter()
                result = await client.call_tool(name, arguments)
                seconds = time.perf_counter() - asked
                if result.is_error:
                    raise RuntimeError(f"{name} failed: {result.content}")
                return seconds, "\n".join(getattr(part, "text", "") for part in result.content)

            def ask(query: str, options: Mapping[str, str] | None = None) -> tuple[float, str]:
                return portal.call(call, tool, {"query": query, **(options or {})})

            yield Session(ask, partial(_resident_mb, before), listed, partial(portal.call, call))


@contextmanager
def library_session(command: Sequence[str], env: Mapping[str, str]) -> Iterator[Session]:
    before, pipe = _started_since([]), subprocess.PIPE
    with subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, text=True) as process:

        def ask(query: str) -> tuple[float, str]:
            assert process.stdin is not None and process.stdout is not None
            print(query, file=process.stdin, flush=True)
            if not (line := process.stdout.readline()):
                raise RuntimeError(f"{command} ended without answering")
            seconds, text = json.loads(line)
            return seconds, text

        try:
            yield Session(ask, partial(_resident_mb, before))
        finally:
            process.terminate()
