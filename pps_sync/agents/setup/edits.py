"""Plans the changes that connect or disconnect a client, and makes them safely."""

import os
import sys
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

from pps_sync.agents.clients.known import HOOKED, NAMES, hooked
from pps_sync.agents.clients.machine import Machine
from pps_sync.agents.setup.connectable import connectable
from pps_sync.agents.setup.connections import connection, settings_files
from pps_sync.agents.setup.launch import Launch
from pps_sync.agents.setup.settings import with_ours, without_ours
from pps_sync.errors import FileChanged
from pps_sync.formats.events import DEFAULT_NAMESPACE
from pps_sync.formats.loose_json import Json
from pps_sync.home.files import sync_file, write_atomically

_PASSED_ON = ("PPS_MODEL", "HF_HOME", "HF_HUB_CACHE")

Change = Literal["none", "create", "update", "delete"]


class Edit(NamedTuple):
    path: Path
    old: bytes | None  # None where there is no file
    new: bytes | None

    @property
    def change(self) -> Change:
        if self.old == self.new:
            return "none"
        return "create" if self.old is None else "delete" if self.new is None else "update"


def installed(machine: Machine) -> list[str]:
    return [name for name in NAMES if connectable(name).is_installed(machine)]


def history(client: str, machine: Machine) -> Path | None:
    return hooked(client).history(machine) if client in HOOKED else None


def shared_namespace(clients: list[str], machine: Machine) -> str:
    """Return the namespace that all connected clients share, or the default if there is none."""
    found = (connection(client, machine) for client in clients)
    used = {one.ns or DEFAULT_NAMESPACE for one in found if one.how != "none"}
    return used.pop() if len(used) == 1 else DEFAULT_NAMESPACE


def launch_for(
    client: str,
    machine: Machine,
    *,
    folder: Path,
    home: Path,
    ns: str,
    tools: str | None,
    is_persona: bool = False,
) -> Launch:
    """Build a client's launch commands, keeping its current values for whatever is not given.

    Unless `tools` says otherwise, a newly connected client is offered only the core MCP tools. A
    client that is being connected to an AI persona's namespace is offered every tool.
    """
    earlier = connection(client, machine)
    # Clients start us with few of the user's variables, and often another PATH.
    env = {"PPS_DIR": str(folder), "PPS_HOME": str(home)}
    for name in _PASSED_ON:
        if value := machine.environment.get(name) or earlier.env.get(name):
            env[name] = value
    options = ["--tools", "core"] if earlier.tools is None else earlier.tools
    if is_persona and not tools and (earlier.tools is None or earlier.ns != ns):
        tools = "all"
    if tools:
        pairs = zip(["", *options], options, strict=False)
        options = ["--tools", tools, *(b for a, b in pairs if "--tools" not in (a, b[:7]))]
    return Launch(_this_program(), env, ns, options, machine.platform == "win32")


def connecting(client: str, entries: dict[Path, Json]) -> list[Edit]:
    """Plan the edits that connect a client. Raise InvalidInput if a file cannot be parsed."""
    edits = []
    for path, ours in entries.items():
        new = with_ours(connectable(client).CLIENT, old := _read(path), ours, path)
        edits.append(Edit(path, old, new))
    return edits


def disconnecting(client: str, machine: Machine) -> list[Edit]:
    edits = []
    for path in settings_files(client, machine):
        new = without_ours(connectable(client).CLIENT, old := _read(path), path)
        # A settings file with nothing left in it is normally deleted. If it is a symbolic link,
        # empty it instead, since the link's target is not ours to delete.
        if old and new is None and path.is_symlink():
            new = b"{}\n" if path.suffix == ".json" else b""
        edits.append(Edit(path, old, new))
    return edits


def apply(edit: Edit) -> str | None:
    """Make an edit, and return its backup's path. A new or deleted file gets no backup."""
    # Write to the target, so that a link into the user's dotfiles stays a link.
    path = Path(os.path.realpath(edit.path))

    def check() -> None:
        if _read(path) != edit.old:
            raise FileChanged(f"{edit.path} changed during set-up; close the client and try again")

    if edit.change == "none":
        return None
    check()
    if edit.new is None:
        path.unlink()
        return None
    path.parent.mkdir(parents=True, exist_ok=True)
    backup = None if edit.old is None else _back_up(edit.path, edit.old)
    write_atomically(path, edit.new, check=check)
    return backup


def _back_up(path: Path, data: bytes) -> str:
    names = (f"{path}.pps-backup-{number}" for number in count(1))
    name = next(name for name in names if not os.path.lexists(name))
    # Settings often hold API keys, so only the owner may read the backup.
    with open(name, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as backup:
        backup.write(data)
        backup.flush()
        sync_file(backup.fileno())
    return name


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _this_program() -> list[str]:
    name = "pps.exe" if sys.platform == "win32" else "pps"
    for script in (Path(sys.argv[0]), Path(sys.executable).with_name(name)):
        if script.name == name and script.is_file():
            return [os.path.abspath(script)]
    return [sys.executable, "-m", "pps_sync"]
