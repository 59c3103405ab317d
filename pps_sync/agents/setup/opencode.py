"""Gives the settings that connect OpenCode 1 and 2."""

from pathlib import Path

from pps_sync.agents.clients.machine import Machine
from pps_sync.agents.clients.opencode import CLIENT, directory, history
from pps_sync.agents.setup.hook_entries import SECONDS
from pps_sync.agents.setup.launch import Launch, is_present
from pps_sync.formats.loose_json import Json

NEEDS = "Restart OpenCode."


def is_installed(machine: Machine) -> bool:
    return is_present(machine, "opencode", directory(machine), history(machine))


def settings(machine: Machine, launch: Launch) -> dict[Path, Json]:
    server = launch.server()
    local: Json = {"command": [server["command"], *server["args"]], "environment": launch.env}
    local["codemode"] = False  # otherwise OpenCode 2 offers the tools only to scripts
    plugin = {"command": launch.hook(CLIENT.name), "env": launch.env}
    return {
        directory(machine) / "opencode.json": {"mcp": {"pps": {"type": "local", **local}}},
        directory(machine) / "plugins/pps.js": plugin | {"seconds": SECONDS},
    }
