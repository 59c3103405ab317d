"""Where agents' clients keep their settings, and changing those files safely."""

import os
import sys
from collections.abc import Mapping
from itertools import count
from pathlib import Path

import msgspec

from pps_sync.clients.settings import (
    Json,
    hook_settings,
    merge_settings,
    server_settings,
    tool_options,
)
from pps_sync.errors import FileChanged
from pps_sync.home.files import sync_file, write_atomically


class ClientFile(msgspec.Struct, frozen=True):
    path: str
    settings: Json  # our entries only
    written: bool = False
    backup: str | None = None


def client_files(
    client: str, *, folder: Path, home: Path, ns: str, tools: str | None = None
) -> list[ClientFile]:
    # Clients start us with few of the user's variables, and often another PATH.
    env = {"PPS_DIR": str(folder), "PPS_HOME": str(home)}
    for name in ("PPS_MODEL", "HF_HOME", "HF_HUB_CACHE"):
        if value := os.environ.get(name):
            env[name] = value
    program = _this_program()
    paths = settings_paths(client, sys.platform, Path.home(), os.environ)
    options = tool_options(_read(paths[0]), tools)
    server = server_settings(program, env, ns, options, typed=client != "claude-desktop")
    entries = [server, hook_settings(program, env, ns)]
    return [ClientFile(str(path), ours) for path, ours in zip(paths, entries, strict=False)]


def settings_paths(
    client: str, platform: str, user_home: Path, environment: Mapping[str, str]
) -> list[Path]:
    """The file that lists MCP servers, then the one for hooks if we have any for this client."""
    if client == "cursor":
        return [user_home / ".cursor/mcp.json"]
    if client == "claude-code":
        if moved := environment.get("CLAUDE_CONFIG_DIR"):
            return [Path(moved, ".claude.json"), Path(moved, "settings.json")]
        return [user_home / ".claude.json", user_home / ".claude/settings.json"]
    if platform == "darwin":
        base = user_home / "Library/Application Support"
    elif platform == "win32":
        base = Path(environment.get("APPDATA") or user_home / "AppData/Roaming")
    else:
        base = Path(environment.get("XDG_CONFIG_HOME") or user_home / ".config")
    return [base / "Claude/claude_desktop_config.json"]


def install(files: list[ClientFile]) -> list[ClientFile]:
    """Merge our entries in. If one of the files cannot be understood, none is changed."""
    read = [(file, _read(Path(file.path))) for file in files]
    merged = [(f, old, merge_settings(old, f.settings, path=f.path)) for f, old in read]
    return [file if new is None else _replace(file, old, new) for file, old, new in merged]


def _replace(file: ClientFile, old: bytes | None, new: bytes) -> ClientFile:
    path = Path(os.path.realpath(file.path))  # a link into someone's dotfiles stays a link

    def check() -> None:
        if _read(path) != old:
            raise FileChanged(f"{file.path} changed meanwhile; close the client and try again")

    path.parent.mkdir(parents=True, exist_ok=True)
    backup = None if old is None else _back_up(file.path, old)
    write_atomically(path, new, check=check)
    return ClientFile(file.path, file.settings, True, backup)


def _back_up(path: str, data: bytes) -> str:
    names = (f"{path}.pps-backup-{number}" for number in count(1))
    name = next(name for name in names if not os.path.lexists(name))
    # Settings often hold keys, so the copy is for its owner alone.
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
