"""Gives the settings that connect Cursor."""

from pathlib import Path

from pps_sync.agents.clients.cursor import CLIENT, EDITORS, EVENTS, history
from pps_sync.agents.clients.machine import Machine
from pps_sync.agents.setup.hook_entries import SECONDS
from pps_sync.agents.setup.launch import Launch, is_present
from pps_sync.formats.loose_json import Json

NEEDS = "Restart Cursor."


def is_installed(machine: Machine) -> bool:
    return is_present(machine, "cursor-agent", history(machine))


def settings(machine: Machine, launch: Launch) -> dict[Path, Json]:
    command, seconds = launch.hook_line(CLIENT.name), SECONDS
    hooks = {name: [{"command": command, "timeout": seconds[at]}] for name, at in EVENTS.items()}
    hooks["postToolUse"][0]["matcher"] = f"^({'|'.join(['Shell', *EDITORS])})$"
    # Cursor starts a global server in the home directory, so have it pass the workspace's path.
    env = launch.env | {"PPS_WORKSPACE": "${workspaceFolder}"}
    server = {"type": "stdio", **launch.server(), "env": env}
    return {
        history(machine) / "mcp.json": {"mcpServers": {"pps": server}},
        history(machine) / "hooks.json": {"version": 1, "hooks": hooks},
    }
