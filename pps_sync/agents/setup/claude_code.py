"""Gives the settings that connect Claude Code."""

from pathlib import Path

from pps_sync.agents.clients.claude_code import CLIENT, EDITORS, EVENTS, SHELLS, directory
from pps_sync.agents.clients.machine import Machine
from pps_sync.agents.setup.hook_entries import hook_entries
from pps_sync.agents.setup.launch import PREAPPROVED_TOOLS, Launch, is_present
from pps_sync.formats.loose_json import Json

__all__ = ["CLIENT", "NEEDS", "is_installed", "settings"]

NEEDS = "Restart Claude Code."

_MATCHERS = {"PreToolUse": "|".join([*SHELLS, *EDITORS]), "PostToolUseFailure": "|".join(SHELLS)}


def is_installed(machine: Machine) -> bool:
    return is_present(machine, "claude", directory(machine), _state_file(machine))


def settings(machine: Machine, launch: Launch) -> dict[Path, Json]:
    # On Windows the shell may be Git Bash or PowerShell, which quote differently. With `args`,
    # Claude Code runs the program without a shell.
    program, *args = launch.hook(None)
    run: Json = {"command": program, "args": args}
    hooks = hook_entries(
        EVENTS,
        run if launch.is_for_windows else {"command": launch.hook_line(None)},
        matchers=_MATCHERS,
        # If Claude Code exits before this hook ends, the SessionEnd hook stores the reply.
        in_background=["Stop"],
    )
    # Without `alwaysLoad`, the model has to search for a server's tools before it sees them.
    server = {"type": "stdio", **launch.server(), "alwaysLoad": True}
    allowed = [f"mcp__pps__{tool}" for tool in PREAPPROVED_TOOLS]
    return {
        _state_file(machine): {"mcpServers": {"pps": server}},
        directory(machine) / "settings.json": {**hooks, "permissions": {"allow": allowed}},
    }


def _state_file(machine: Machine) -> Path:
    return machine.place("CLAUDE_CONFIG_DIR", "") / ".claude.json"
