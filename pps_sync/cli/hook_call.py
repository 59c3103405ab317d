"""Runs one call of an agent client's hook.

The call goes to the resident (the long-running process with the model loaded) if there is one, and
else runs here. Hooks run at every prompt and around tool calls, so imports are put off until
needed.
"""

from __future__ import annotations

import json
import os
import sys

from pps_sync.errors import InvalidInput
from pps_sync.home.location import chosen_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pps_sync.agents.clients.records import Call
    from pps_sync.memory import Memory
    from pps_sync.resident.server import Request, Response

# The environment variables that say where an agent client's files are. Another process (the
# resident) may handle the hook only if it has the same values.
_PATH_VARIABLES = {
    "codex": ("CODEX_HOME",),
    "opencode": ("OPENCODE_DB", "XDG_DATA_HOME", "XDG_CONFIG_HOME"),
}
# The environment variables that describe this hook call. They are sent along with its JSON to the
# process that handles it.
_CALL_VARIABLES = (
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_STARTER_SAVES_NOTHING",
)
_TIMEOUT = 3.0  # seconds to wait for the resident process, before handling the hook here


def run_hook(
    client: str = "claude-code", ns: str = "personal", home: str = "", folder: str = ""
) -> int:
    """Answer the hook call on stdin, and return the exit status.

    The status is never 2, which would make the client block the prompt.
    """
    # pps-sync sets this variable when it runs an agent client itself, to have its LLM write lessons
    # or summaries. That is not the user's conversation, so store nothing and add no memories.
    if os.environ.get("PPS_INTERNAL") == "1":
        return 0
    home, folder = home or chosen_home(), folder or os.environ.get("PPS_DIR", "")
    given = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
    if b"tool_name" in given:
        from pps_sync.home.triggers import is_surely_silent

        if is_surely_silent(home, given):
            return 0
    from pps_sync.resident.client import ask

    arguments = {
        "client": client,
        "ns": ns,
        "input": given.decode("utf-8-sig", "replace"),
        "environment": {name: os.environ[name] for name in _CALL_VARIABLES if name in os.environ},
        "paths": _paths_of(client),
    }
    reply = ask(home, folder, "hook", arguments, timeout=_TIMEOUT)
    if reply is not None and not reply.warnings:
        _print(reply.result)
        return 0
    from pps_sync.cli.reporting import run_reporting, warn

    if reply is None:
        return min(run_reporting(lambda: _run_here(home, folder, arguments)), 1)
    for warning in reply.warnings:
        warn(warning)
    _print(reply.result)
    return 0


def serve_hook(memory: Memory, request: Request) -> Response:
    """Handle a hook call in the resident, to which the hook's own process has forwarded it."""
    from pps_sync.resident.client import Refused
    from pps_sync.resident.server import Response

    arguments = request.arguments
    if arguments["paths"] != _paths_of(arguments["client"]):
        raise Refused("it would look for the client's files in another place")
    if (call := _read_call(arguments, request.cwd)) is None:
        return Response("")
    hook = memory.hook(arguments["client"], call, arguments["ns"], deadline=request.deadline)
    return Response(hook.answer(), hook.note_delivered, lambda: hook.prepare(is_resident=True))


def _run_here(home: str, folder: str, arguments: dict[str, Any]) -> None:
    from pps_sync.home.home import Home
    from pps_sync.memory import Memory

    if (call := _read_call(arguments)) is None:
        return
    chosen = folder or Home(home).default_folder()
    with Memory(chosen, home=home, catch_up=False, for_agent=True) as memory:
        hook = memory.hook(arguments["client"], call, arguments["ns"])
        hook.limit_lock_waits()
        _print(hook.answer())
        hook.note_delivered()
        hook.prepare(is_resident=False)


def _read_call(arguments: dict[str, Any], cwd: str = "") -> Call | None:
    """Parse what the client sent. Relative paths in it start from the hook's directory `cwd`."""
    from pps_sync.agents.clients.known import hooked

    client = hooked(arguments["client"])
    try:
        # Strip byte order marks; Cursor may send two.
        fields = json.loads(arguments["input"].lstrip("\ufeff"))
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise InvalidInput(
            "stdin is not a hook's JSON object. An agent's client runs this; see `pps setup`"
        )
    call = client.read_call(fields | {"hook_environment": arguments["environment"]})
    return call._replace(transcript=cwd / call.transcript) if call and call.transcript else call


def _paths_of(client: str) -> list[str]:
    return [os.environ.get(name, "") for name in _PATH_VARIABLES.get(client, ())]


def _print(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.buffer.flush()
