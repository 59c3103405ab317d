"""Installs the background indexer (`pps watch`) as a launchd agent on macOS."""

import os
import plistlib
import time
from pathlib import Path

from pps_sync.home.service.manager import NICENESS, RESTART_SECONDS, Launch, ask, tell

_STOP_SECONDS = 30


class Launchd:
    title, encoding = "launchd", "utf-8"

    def __init__(self, name: str) -> None:
        self.file = Path.home() / "Library/LaunchAgents" / f"{name}.plist"
        self._label = name
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{name}"

    def render(self, launch: Launch) -> str:
        agent = {
            "Label": self._label,
            "ProgramArguments": launch.command(),
            "EnvironmentVariables": launch.environment,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": RESTART_SECONDS,
            # Avoid "Background" and low-priority I/O: a starved `pps watch` process would hold the
            # index lock for long, and block other processes.
            "ProcessType": "Standard",
            "Nice": NICENESS,
            # Let macOS download an online-only file when `pps watch` opens it. Otherwise opening it
            # fails.
            "MaterializeDatalessFiles": True,
        }
        return plistlib.dumps(agent, sort_keys=False).decode()

    def probe(self) -> None:
        tell("launchctl", "print", self._domain)

    def is_registered(self) -> bool:
        return ask("launchctl", "print", self._target)

    def start(self) -> None:
        self.remove()
        tell("launchctl", "enable", self._target)
        tell("launchctl", "bootstrap", self._domain, str(self.file))

    def remove(self) -> None:
        # bootout may return, even with an error, before the job has finished stopping.
        ask("launchctl", "bootout", self._target)
        deadline = time.monotonic() + _STOP_SECONDS
        while self.is_registered():
            if time.monotonic() > deadline:
                tell("launchctl", "bootout", self._target)
                return
            time.sleep(0.2)
