"""Gives the settings that connect Gemini CLI."""

from pathlib import Path

from pps_sync.agents.clients.gemini_cli import CLIENT, EDITORS, EVENTS, SHELL, history
from pps_sync.agents.clients.machine import Machine
from pps_sync.agents.setup.hook_entries import SECONDS, hook_entries
from pps_sync.agents.setup.launch import PREAPPROVED_TOOLS, Launch, is_present
from pps_sync.formats.loose_json import Json

NEEDS = "Restart Gemini CLI, in a folder that it trusts."


def is_installed(machine: Machine) -> bool:
    return is_present(
        machine, "gemini", history(machine) / "settings.json", history(machine) / "tmp"
    )


def settings(machine: Machine, launch: Launch) -> dict[Path, Json]:
    # Any status above 1 blocks the prompt, even the shell's own for a program that is gone.
    ending = "; exit 0" if launch.is_for_windows else " || exit 1"
    milliseconds = {moment: 1000 * seconds for moment, seconds in SECONDS.items()}
    run = {"command": launch.hook_line(CLIENT.name) + ending}
    matchers = {"AfterTool": f"^({'|'.join([SHELL, *EDITORS])})$"}
    hooks = hook_entries(EVENTS, run, milliseconds, matchers)
    tools = {"allowed": [f"mcp_pps_{tool}" for tool in PREAPPROVED_TOOLS]}
    ours = {"mcpServers": {"pps": launch.server()}, "tools": tools, **hooks}
    return {history(machine) / "settings.json": ours}
