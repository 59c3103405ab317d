"""Supports Claude Desktop, which takes MCP servers and has no hooks."""

from pathlib import Path

from pps_sync.agents.clients.machine import Machine
from pps_sync.agents.clients.records import Client
from pps_sync.agents.setup.launch import Launch
from pps_sync.formats.loose_json import Json

CLIENT = Client("claude-desktop", "Claude", "Claude Desktop")
NEEDS = "Quit and restart Claude Desktop. It gets the tools only: it has no hooks."

_FILE = "claude_desktop_config.json"


def is_installed(machine: Machine) -> bool:
    return bool(_packaged(machine)) or _directory(machine).is_dir()


def settings(machine: Machine, launch: Launch) -> dict[Path, Json]:
    # Prefer settings files that exist. A new settings file in the Windows MSIX package would hide
    # the usual file, and with it the MCP servers listed there.
    files = [directory / _FILE for directory in (*_packaged(machine), _directory(machine))]
    chosen = [file for file in files if file.exists()] or files[:1]
    return {file: {"mcpServers": {"pps": launch.server()}} for file in chosen}


def _directory(machine: Machine) -> Path:
    if machine.platform == "darwin":
        return machine.home / "Library/Application Support/Claude"
    if machine.platform == "win32":
        return machine.place("APPDATA", "AppData/Roaming") / "Claude"
    return machine.place("XDG_CONFIG_HOME", ".config") / "Claude"


def _packaged(machine: Machine) -> list[Path]:
    """Return the directories that Windows substitutes for %APPDATA% in the MSIX build."""
    packages = machine.place("LOCALAPPDATA", "AppData/Local") / "Packages"
    found = sorted(packages.glob("Claude_*")) if machine.platform == "win32" else []
    return [package / "LocalCache/Roaming/Claude" for package in found]
