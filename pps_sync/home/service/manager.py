"""Defines the interface to each system's service manager, and runs the manager's commands."""

import subprocess
from pathlib import Path
from typing import NamedTuple, Protocol

from pps_sync.errors import PpsError

RESTART_SECONDS = 30
NICENESS = 10
PYTHON_OPTIONS = ("-X", "utf8", "-P", "-m")

# How long to wait for systemctl, launchctl or schtasks. It is long because stopping the service
# waits for `pps watch` to finish the scan that it is running.
_TIMEOUT_SECONDS = 120


class Launch(NamedTuple):
    """Describes how to run `pps`: the interpreter, the arguments and the environment."""

    python: str
    arguments: list[str]
    environment: dict[str, str]

    def command(self) -> list[str]:
        return [self.python, *PYTHON_OPTIONS, "pps_sync", *self.arguments]


class Manager(Protocol):
    title: str
    encoding: str
    file: Path

    def render(self, launch: Launch) -> str: ...

    def probe(self) -> None:
        """Raise PpsError if the service manager cannot be reached."""

    def is_registered(self) -> bool: ...

    def start(self) -> None:
        """Register the service's definition file, and start or restart the background indexer (`pps
        watch`)."""

    def remove(self) -> None:
        """Stop the background indexer (`pps watch`), and unregister it from the system's service
        manager."""


def ask(*command: str) -> bool:
    return _run(command).returncode == 0


def tell(*command: str) -> None:
    done = _run(command)
    if done.returncode:
        said = " ".join((done.stderr or done.stdout).split()) or f"status {done.returncode}"
        raise PpsError(f"`{' '.join(command)}` failed: {said}")


def _run(command: tuple[str, ...]) -> "subprocess.CompletedProcess[str]":
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
        )
    except OSError as error:
        raise PpsError(f"{command[0]} cannot be run: {error.strerror}") from error
    except subprocess.TimeoutExpired:
        raise PpsError(f"`{' '.join(command)}` did not answer") from None
