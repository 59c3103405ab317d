"""Handles the requests that other processes send to the resident: searches, hooks and MCP tools.

The resident is the one long-running process that watches the folder and keeps the model loaded.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pps_sync.cli.hook_call import serve_hook
from pps_sync.resident.client import Refused

if TYPE_CHECKING:
    from pps_sync.memory import Memory
    from pps_sync.resident.host import Handler, Host
    from pps_sync.resident.server import Request, Response


def _recall(memory: Memory, **arguments: Any) -> object:
    agents = memory.for_agent()
    return agents.recall(project=agents.capture.project("."), **arguments)


# The reads that the resident process can run, by name. Each takes the Memory and the arguments.
READS: dict[str, Callable[..., object]] = {
    "search": lambda memory, **given: memory.search(**given),
    "related": lambda memory, **given: memory.related(**given),
    "anchor search": lambda memory, **given: memory.anchors.search(**given),
    "texture search": lambda memory, **given: memory.texture.search(**given),
    "recall": _recall,
}


def _serve_read(memory: Memory, request: Request) -> Response:
    import msgspec

    from pps_sync.resident.server import Response

    memory.request_scan()  # the watcher may not have noticed a recent change yet
    found = READS[request.op](memory, **request.arguments)
    # The results may be incomplete, and the user would not see the resident process's warning of
    # that. Refuse, so that the calling command runs the read itself and shows the warning.
    if memory.is_partial or memory.is_away:
        raise Refused("it does not see the whole folder")
    return Response(msgspec.to_builtins(found))


def _serve_tool(memory: Memory, request: Request) -> Response:
    from pps_sync.mcp.calls import call_tool
    from pps_sync.resident.server import Response

    return Response(call_tool(memory.for_agent(), request.arguments))


def open_host(folder: Path, **options: Any) -> Host:
    """Make this process the folder's resident (its one watcher), or a client of the existing one.

    `options` are passed to `Host`.
    """
    from pps_sync.resident.host import Host

    return Host(folder, HANDLERS, "pps_sync.cli.worker", **options)


HANDLERS: dict[str, Handler] = {
    "hook": serve_hook,
    "tool": _serve_tool,
    **dict.fromkeys(READS, _serve_read),
}
