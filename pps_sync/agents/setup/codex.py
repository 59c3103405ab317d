"""Gives the settings that connect Codex."""

from pathlib import Path

from pps_sync.agents.clients.codex import CLIENT, EVENTS, history
from pps_sync.agents.clients.machine import Machine
from pps_sync.agents.clients.records import Moment
from pps_sync.agents.setup.hook_entries import SECONDS, hook_entries
from pps_sync.agents.setup.launch import Launch, is_present
from pps_sync.formats.loose_json import Json

NEEDS = (
    'Start `codex` and choose "Trust all and continue". Until then it skips new or changed hooks, '
    "and `codex exec` does so silently."
)

_MATCHERS = {"PreToolUse": "Bash|apply_patch", "PostToolUse": "Bash"}

# The hooks' timeouts. That of the session-end hook is the most that Codex allows.
_SECONDS: dict[Moment, int] = {**SECONDS, "end": 3}


def is_installed(machine: Machine) -> bool:
    return is_present(machine, "codex", history(machine))


def settings(machine: Machine, launch: Launch) -> dict[Path, Json]:
    run = {"command": launch.hook_line(CLIENT.name)}
    return {
        history(machine) / "config.toml": {"mcp_servers": {"pps": launch.server()}},
        history(machine) / "hooks.json": hook_entries(EVENTS, run, _SECONDS, _MATCHERS),
    }
