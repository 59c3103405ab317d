"""The kinds of work that can be handed over. The resident and a caller run the same function."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from pps_sync.memory import Memory

Request = dict[str, Any]


class Answer(NamedTuple):
    value: Any
    once_delivered: Callable[[], None] = lambda: None  # the caller waits for this
    afterwards: Callable[[], None] = lambda: None  # and not for this


class Refusal(Exception):
    """The caller would get another answer by itself."""


def answer(memory: "Memory", request: Request) -> Answer:
    if request["kind"] == "command":
        from pps_sync.cli.hosting import run_for_caller

        return run_for_caller(memory, request)
    if request["kind"] == "tool":
        from pps_sync.mcp.calls import call_tool

        return Answer(call_tool(memory.for_agent(), request))
    raise Refusal(f"it does not know the work {request['kind']!r}")
