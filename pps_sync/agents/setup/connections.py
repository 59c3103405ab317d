"""Reads from a client's settings whether it is connected to us, to which folder, and how."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from pps_sync.agents.clients.known import DEFAULT
from pps_sync.agents.clients.machine import Machine
from pps_sync.agents.setup.connectable import connectable
from pps_sync.agents.setup.launch import Launch
from pps_sync.agents.setup.settings import (
    our_hooks,
    our_server,
    parse,
    variables_in,
    with_ours,
    words_in,
)
from pps_sync.errors import InvalidInput
from pps_sync.formats.loose_json import Json, at, object_at

_ANY_LAUNCH = Launch(["pps"], {"PPS_DIR": "", "PPS_HOME": ""}, "", [])


class Connection(NamedTuple):
    how: Literal["none", "part", "settings", "plugin"]
    program: str  # the program that starts the MCP server
    ns: str | None
    tools: list[str] | None  # the options that choose the server's tools; None without a server
    env: dict[str, str]
    has_plugin: bool  # whether the plugin is enabled, even if our settings are there too
    hooks_written: int  # the modification time of the file that lists our hooks, or 0


def settings_files(client: str, machine: Machine) -> list[Path]:
    return list(connectable(client).settings(machine, _ANY_LAUNCH))


def connection(client: str, machine: Machine) -> Connection:
    """Return how a client is connected. A settings file that cannot be read counts as empty."""
    server: Json = {}
    hooks: list[Json] = []
    is_whole, has_plugin, hooks_written = True, False, 0
    for path, ours in connectable(client).settings(machine, _ANY_LAUNCH).items():
        found: Json = {}
        with suppress(OSError, InvalidInput):
            found = parse(connectable(client).CLIENT, data := path.read_bytes(), path)
            # The plugin must be up to date, since an older one does not load in OpenCode 2.
            if found and path.suffix == ".js":
                is_whole &= with_ours(connectable(client).CLIENT, data, found, path) == data
            if our_hooks(found) or (found and path.suffix == ".js"):
                hooks_written = path.stat().st_mtime_ns // 1_000_000
        server = server or our_server(found)
        hooks += [found] if found and path.suffix == ".js" else our_hooks(found).values()
        is_whole &= bool(found) and (bool(our_server(found)) or not our_server(ours))
        is_whole &= our_hooks(found).keys() >= our_hooks(ours).keys()
        is_whole &= all(_client_of(hook) == client for hook in our_hooks(found).values())
        has_plugin |= _has_plugin(found)
    words = words_in(server)
    commands = " ".join(word for entry in (*hooks, server) for word in words_in(entry))
    ns = re.search(r"--ns[ =]['\"]?([^\s'\";]+)", commands)
    is_listed = bool(server or hooks)
    return Connection(
        "settings" if is_whole else "part" if is_listed else "plugin" if has_plugin else "none",
        words[0],
        ns[1] if ns else None,
        _tool_options(words) if server else None,
        variables_in(server),
        has_plugin,
        hooks_written,
    )


def _client_of(hook: Json) -> str:
    """Return the client that a hook's command names. This can differ from the client whose settings
    list the hook, since Codex can copy Claude Code's hooks.
    """
    named = re.search(r"--client[ =]['\"]?([\w-]+)", " ".join(words_in(hook)))
    return named[1] if named else DEFAULT


def _has_plugin(settings: Json) -> bool:
    listed = {**object_at(settings, "enabledPlugins"), **object_at(settings, "plugins")}
    ours = (entry for name, entry in listed.items() if name.startswith("pps@"))
    return any(entry is True or at(entry, "enabled") is True for entry in ours)


def _tool_options(command: list[str]) -> list[str]:
    options, words = [], iter(command)
    for word in words:
        name, is_joined, value = word.partition("=")
        if name in ("--tools", "--without"):
            options += [word] if is_joined else [name, next(words, value)]
    return options
