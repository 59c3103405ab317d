"""Gives the interface of the clients' set-up modules, which are imported on demand."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from pps_sync.agents.clients.known import NAMES, client_module

if TYPE_CHECKING:
    from pps_sync.agents.clients.machine import Machine
    from pps_sync.agents.clients.records import Client
    from pps_sync.agents.setup.launch import Launch
    from pps_sync.formats.loose_json import Json


class Connectable(Protocol):
    CLIENT: Client
    NEEDS: str  # tells the user what is left to do once set-up has written the settings

    def is_installed(self, machine: Machine) -> bool: ...

    def settings(self, machine: Machine, launch: Launch) -> dict[Path, Json]:
        """Return our entries, by the settings file that they belong in. The server's file is
        first.
        """


def connectable(name: str) -> Connectable:
    return cast(Connectable, client_module("pps_sync.agents.setup", name, NAMES))
