"""Installs the background indexer (`pps watch`) as a systemd user unit on Linux."""

import os
import re
from pathlib import Path

from pps_sync.home.service.manager import NICENESS, RESTART_SECONDS, Launch, ask, tell

_SYSTEMCTL = ("systemctl", "--user")

# Avoid the idle I/O class: a starved `pps watch` process would hold the index lock, and block other
# processes.
_UNIT = """\
# Written by `pps service install`, which replaces any change. Use `systemctl --user edit`.
[Unit]
Description=pps-sync watcher
StartLimitIntervalSec=0

[Service]
ExecStart={command}
{environment}
Restart=on-failure
RestartSec={restart}
Nice={niceness}
IOSchedulingClass=best-effort
IOSchedulingPriority=7

[Install]
WantedBy=default.target
"""


class Systemd:
    title, encoding = "systemd", "utf-8"

    def __init__(self, name: str) -> None:
        settings = Path(os.environ.get("XDG_CONFIG_HOME", ""))
        if not settings.is_absolute():
            settings = Path.home() / ".config"
        self.file = settings / "systemd/user" / f"{name}.service"

    def render(self, launch: Launch) -> str:
        command = launch.command()
        # systemd has no way to escape a quote, backslash or `$` in the path of the program to run.
        # If Python's path has one, run it through the shell, with that path as an argument.
        if re.search(r"""["'\\$]""", launch.python):
            command = ["/bin/sh", "-c", 'exec "$0" "$@"', *command]
        variables = (_quoted(f"{name}={value}") for name, value in launch.environment.items())
        return _UNIT.format(
            command=" ".join(_quoted(word.replace("$", "$$")) for word in command),
            environment="\n".join(f"Environment={variable}" for variable in variables),
            restart=RESTART_SECONDS,
            niceness=NICENESS,
        )

    def probe(self) -> None:
        tell(*_SYSTEMCTL, "show", "--property=Version")

    def is_registered(self) -> bool:
        return ask(*_SYSTEMCTL, "is-enabled", self.file.name)

    def start(self) -> None:
        tell(*_SYSTEMCTL, "daemon-reload")
        tell(*_SYSTEMCTL, "enable", self.file.name)
        tell(*_SYSTEMCTL, "restart", self.file.name)

    def remove(self) -> None:
        tell(*_SYSTEMCTL, "disable", "--now", self.file.name)
        self.file.unlink(missing_ok=True)
        tell(*_SYSTEMCTL, "daemon-reload")


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w/.=:-]+", word, re.ASCII):
        return word
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'
