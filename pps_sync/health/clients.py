"""Whether each client on this device is connected to the folder, and when its hook last ran."""

import shutil
from collections.abc import Iterator
from typing import Literal

import msgspec

from pps_sync.agents.capture.hook_notes import HookNotes
from pps_sync.agents.clients.connections import Connection, connection
from pps_sync.agents.clients.known import HOOKED, NAMES, connectable
from pps_sync.agents.clients.launch import Machine
from pps_sync.health.checks import Finding
from pps_sync.home.home import real_path
from pps_sync.store.store import Store

State = Literal["connected", "partly connected", "broken", "another folder", "not connected"]


class ClientStatus(msgspec.Struct, frozen=True):
    client: str
    state: State
    ns: str | None
    has_hooks: bool
    hook_last_ran: int | None  # for this folder


def client_statuses(store: Store, machine: Machine) -> list[ClientStatus]:
    """Of the clients that are installed, or whose hook has run."""
    return [status for status, _ in _examine(store, machine)]


def check_clients(store: Store) -> Iterator[Finding]:
    """Only of clients whose settings name this folder."""
    for status, found in _examine(store, Machine.this()):
        client = connectable(status.client)
        title, again = client.CLIENT.title, f"run `pps setup {status.client} --write`"
        if "PPS_DIR" not in found.env:
            continue
        if status.state == "broken":
            message = f"{title} is set to run {found.program}, which is gone"
            yield Finding("clients", "warning", None, message, again)
        elif found.has_plugin:
            message = f"{title} is connected twice, by its settings and by the plugin"
            remedy = f"run `pps setup {status.client} --remove`, or uninstall the plugin"
            yield Finding("clients", "warning", None, message, remedy)
        elif status.state == "partly connected":
            message = f"{title} lacks some of the settings that connect it"
            yield Finding("clients", "note", None, message, again)
        elif status.state == "connected" and status.has_hooks and _is_untried(status, found):
            since = "since its settings changed" if status.hook_last_ran else "yet"
            message = f"{title} is connected, but its hook has not run {since}"
            yield Finding("clients", "note", None, message, client.NEEDS)


def _is_untried(status: ClientStatus, found: Connection) -> bool:
    """A change counts too, since Codex stops running a changed hook until it is trusted again."""
    return not status.hook_last_ran or status.hook_last_ran < found.hooks_written


def _examine(store: Store, machine: Machine) -> Iterator[tuple[ClientStatus, Connection]]:
    notes = HookNotes(store.state.hooks, store.clock)
    for name in NAMES:
        if (last_ran := notes.last_run(name)) or connectable(name).is_installed(machine):
            found = connection(name, machine)
            yield (
                ClientStatus(name, _state(store, found), found.ns, name in HOOKED, last_ran),
                found,
            )


def _state(store: Store, found: Connection) -> State:
    if found.how == "none":
        return "not connected"
    folder = found.env.get("PPS_DIR") or store.settings.folder
    if folder and real_path(folder) != store.folder.root:
        return "another folder"
    if found.program and not shutil.which(found.program):
        return "broken"
    return "partly connected" if found.how == "part" else "connected"
