"""Finds a client's program, and builds the commands with which the client starts pps."""

import os
import re
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

from pps_sync.agents.clients.machine import Machine
from pps_sync.formats.loose_json import Json

# The tools that set-up lets a client call without approval.
PREAPPROVED_TOOLS = ("search", "read", "remember", "ambient_recall")


def is_present(machine: Machine, program: str, *paths: Path) -> bool:
    """Return whether a program is on the machine's PATH, or has left one of the given files."""
    on_path = shutil.which(program, path=machine.environment.get("PATH", ""))
    return bool(on_path) or any(map(os.path.exists, paths))


class Launch(NamedTuple):
    program: list[str]
    # The environment variables to start pps with, including PPS_DIR and PPS_HOME.
    env: dict[str, str]
    ns: str
    tools: list[str]  # the options that choose the MCP server's tools
    is_for_windows: bool = False

    def server(self) -> Json:
        program, *args = self.program
        args += ["mcp", "--ns", self.ns, *self.tools]
        return {"command": program, "args": args, "env": self.env}

    def hook(self, client: str | None) -> list[str]:
        """Return the hook's command line. It gives the memory folder and pps-sync's local directory
        (home) as options, so it needs no environment variables."""
        folder, home = self.env["PPS_DIR"], self.env["PPS_HOME"]
        return [*self.program, "--dir", folder, "hook", "--home", home, *self._options(client)]

    def hook_line(self, client: str | None) -> str:
        """Return the hook's command line for a POSIX shell, or on Windows for PowerShell."""
        if self.is_for_windows:
            return "& " + " ".join(map(_for_powershell, self.hook(client)))
        variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in self.env.items())
        return f"{variables} {shlex.join([*self.program, 'hook', *self._options(client)])}"

    def _options(self, client: str | None) -> list[str]:
        return [*(["--client", client] if client else []), "--ns", self.ns]


def _for_powershell(word: str) -> str:
    """Quote a word for PowerShell, which also treats typographic quotes as quotes."""
    if re.fullmatch(r"-*[a-z][a-z_-]*", word):
        return word
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
