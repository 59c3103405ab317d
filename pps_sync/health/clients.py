"""Checks whether each agent client on this device is connected, and when its hook last ran."""

import shutil
from collections.abc import Iterator
from typing import Literal

import msgspec

from pps_sync.agents.capture.hook_notes import HookNotes
from pps_sync.agents.clients.known import HOOKED, NAMES
from pps_sync.agents.clients.machine import Machine
from pps_sync.agents.setup.connectable import connectable
from pps_sync.agents.setup.connections import Connection, connection
from pps_sync.agents.setup.last_use import last_use, newest_tested_before
from pps_sync.health.checks import Finding
from pps_sync.home.home import real_path
from pps_sync.store.store import Store

# An agent client is "set up" when its settings name pps-sync, and "connected" once it has also run
# our hook with those settings.
State = Literal[
    "connected",
    "set up",
    "hook not running",
    "partly connected",
    "broken",
    "another folder",
    "not connected",
]

# A client may timestamp a prompt up to this long after the prompt's hook ran.
_HOOK_TO_PROMPT_MS = 60_000


class ClientStatus(msgspec.Struct, frozen=True):
    client: str
    state: State
    ns: str | None
    has_hooks: bool
    hook_last_ran: int | None  # when the client last ran its hook for this memory folder
    # The client's version when it was last used, if its files record that.
    version: str | None = None


def client_statuses(store: Store, machine: Machine) -> list[ClientStatus]:
    """List the status of each client that is installed, or whose hook has run."""
    return [status for status, _ in _examine(store, machine)]


def check_clients(store: Store) -> Iterator[Finding]:
    """Report the faults in the set-up of each client whose settings name a memory folder."""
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
        elif status.state == "hook not running":
            message = f"{title} has had a conversation in which its hook did not run"
            remedy = f"{client.NEEDS} Then {again} with --import, to store what was missed"
            yield Finding("clients", "warning", None, message, remedy)
        elif status.state == "set up" and status.has_hooks:
            since = "since its settings changed" if status.hook_last_ran else "yet"
            message = f"{title} is set up, but its hook has not run {since}"
            yield Finding("clients", "note", None, message, client.NEEDS)
        if status.version and (tested := newest_tested_before(status.client, status.version)):
            message = f"{title} {status.version} is newer than {tested}, which was tested"
            remedy = "if `pps log show` lacks a conversation, upgrade pps-sync"
            yield Finding("clients", "note", None, message, remedy)


def _examine(store: Store, machine: Machine) -> Iterator[tuple[ClientStatus, Connection]]:
    notes = HookNotes(store.state.hooks, store.clock)
    for name in NAMES:
        if (last_ran := notes.last_run(name)) or connectable(name).is_installed(machine):
            found, version = connection(name, machine), None
            if (state := _state(store, found)) == "set up":
                began, version = last_use(name, machine)
                state = _state_from_hook_runs(last_ran or 0, found.hooks_written, began)
            yield ClientStatus(name, state, found.ns, name in HOOKED, last_ran, version), found


def _state_from_hook_runs(hook_ran: int, hooks_written: int, conversation_began: int) -> State:
    """Tell whether an agent client that is configured for pps-sync really runs our hook, by
    comparing the hook's last run with the client's last conversation.

    Correct settings do not prove it. Codex, for example, skips a changed hook until the user has
    marked the hook as trusted.
    """
    since = max(hook_ran and hook_ran + _HOOK_TO_PROMPT_MS, hooks_written)
    if 0 < since < conversation_began:
        return "hook not running"
    return "connected" if hook_ran and hook_ran >= hooks_written else "set up"


def _state(store: Store, found: Connection) -> State:
    if found.how == "none":
        return "not connected"
    folder = found.env.get("PPS_DIR") or store.settings.folder
    if folder and real_path(folder) != store.folder.root:
        return "another folder"
    if found.program and not shutil.which(found.program):
        return "broken"
    return "partly connected" if found.how == "part" else "set up"
