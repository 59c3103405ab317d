"""Finds, adds and removes our entries in a client's settings file, leaving the rest unchanged."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from pps_sync.agents.clients.records import Client
from pps_sync.errors import InvalidInput
from pps_sync.formats import commented_json
from pps_sync.formats.loose_json import Json, at, decoded, list_at, object_at
from pps_sync.formats.text import decode_text

_SERVERS = ("mcpServers", "mcp_servers", "mcp")
_ALLOW_LISTS = {"permissions": "allow", "tools": "allowed"}  # Claude Code's, and Gemini CLI's
_OUR_TOOL = re.compile(r"mcp_(?:_pps_|pps)_")
_VARIABLES = ("env", "environment")
_OUR_HOOK = re.compile(
    r"""(?:(?:^|[\s/\\'"])pps(?:\.exe)?['"]?|-m pps_sync)"""
    r"""(?: --dir[ =](?:(?:'[^']*'|"[^"]*")+|\S+))? hook(?:\s|$)"""
)
_PLUGIN_MARK, _PLUGIN_SETTINGS = "// Written by `pps setup", "const pps = "


def parse(client: Client, data: bytes | None, path: Path) -> Json:
    """Parse a settings file. For our OpenCode plugin, return the settings embedded in it."""
    try:
        text = decode_text(data or b"").text
        if path.suffix == ".toml":
            import tomlkit

            return tomlkit.parse(text)
        if path.suffix == ".js" and text:
            if not text.startswith(_PLUGIN_MARK):
                raise ValueError("a plugin that pps did not write already has this name")
            return object_at(decoded(text.partition(_PLUGIN_SETTINGS)[2].split("\n")[0]))
        text = commented_json.plain(text) if client.reads_comments else text
        return dict(_shaped(json.loads(text if text.strip() else "{}"), dict, "the file"))
    except (ValueError, RecursionError, InvalidInput) as error:
        raise _unreadable(path, error) from None


def our_server(settings: Json) -> Json:
    return next(filter(None, (object_at(settings, name, "pps") for name in _SERVERS)), {})


def our_hooks(settings: Json) -> dict[str, Json]:
    """Return the pps-sync hook that is registered for each of the client's events, omitting events
    with no such hook."""
    return {
        event: hook for event in object_at(settings, "hooks") for _, hook in _ours(settings, event)
    }


def words_in(entry: Json) -> list[str]:
    """Return the command and arguments of a server's or a hook's entry, as one list."""
    command = list_at(entry, "command") or [entry.get("command", "")]
    return [str(word) for word in (*command, *list_at(entry, "args"))]


def variables_in(server: Json) -> dict[str, str]:
    return {str(n): str(v) for key in _VARIABLES for n, v in object_at(server, key).items()}


def with_ours(client: Client, data: bytes | None, ours: Json, path: Path) -> bytes | None:
    """Return the file's content with our entries added, or `data` if it has them already."""
    if path.suffix == ".js":
        parse(client, data, path)
        plugin = files(__package__).joinpath("opencode.js").read_text("utf-8")
        filled = f"{_PLUGIN_SETTINGS}{json.dumps(ours)}"
        return plugin.replace(f"{_PLUGIN_SETTINGS}{{}}", filled).encode()
    return _edited(client, data, path, lambda settings: _add(settings, ours))


def without_ours(client: Client, data: bytes | None, path: Path) -> bytes | None:
    """Return the file's content without our entries, or None if nothing else is in it."""
    if data is None or path.suffix == ".js":
        return None if decode_text(data or b"").text.startswith(_PLUGIN_MARK) else data
    left = _edited(client, data, path, _remove)
    is_empty = re.fullmatch(rb'\s*(\{\s*("version": 1\s*)?\}\s*)?', left or b"")
    return None if is_empty and left != data else left


def _edited(
    client: Client, data: bytes | None, path: Path, edit: Callable[[Json], None]
) -> bytes | None:
    settings = parse(client, data, path)
    try:
        edit(settings)
    except ValueError as error:
        raise _unreadable(path, error) from None
    if settings == parse(client, data, path):
        return data
    if path.suffix == ".toml":
        text = _as_toml(settings, path) + "\n"
    else:
        old = decode_text(data or b"").text.replace("\r\n", "\n")
        text = commented_json.rewritten(old if old.strip() else "{}\n", settings)
    text = text.replace("\n", "\r\n" if b"\r\n" in (data or b"") else "\n")
    # This writes a lone surrogate back as the JSON escape that it came from.
    return text.encode(errors="backslashreplace")


def _as_toml(settings: Json, path: Path) -> str:
    import tomllib

    import tomlkit

    text = tomlkit.dumps(settings)
    with suppress(ValueError):
        # Check the round trip: a table added among dotted keys would capture the keys after it.
        if tomllib.loads(text) == settings:
            return text.replace("\r\n", "\n").rstrip("\n")
    raise _unreadable(path, ValueError("give each of the mcp_servers a [table] of its own"))


def _add(settings: Json, ours: Json) -> None:
    for section, entries in ours.items():
        if section == "hooks":
            for event, (entry,) in entries.items():
                _add_hook(settings, event, entry)
        elif name := _ALLOW_LISTS.get(section):
            holder = _shaped(settings.setdefault(section, {}), dict, section)
            listed = _shaped(holder.setdefault(name, []), list, name)
            listed += [tool for tool in entries[name] if tool not in listed]
        elif section not in _SERVERS:
            settings.setdefault(section, entries)
        elif "pps" not in _shaped(settings.get(section, {}), dict, section):
            if section in settings:
                settings[section]["pps"] = entries["pps"]
            else:
                settings[section] = entries
        else:
            server = _shaped(settings[section]["pps"], dict, "pps")
            for key, value in entries["pps"].items():
                if key in _VARIABLES and key in server:
                    _shaped(server[key], dict, key).update(value)
                else:
                    server[key] = value


def _add_hook(settings: Json, event: str, entry: Json) -> None:
    """Add our hook for an event. An existing one gets the new command but keeps its other
    fields.
    """
    hooks = _shaped(settings.setdefault("hooks", {}), dict, "hooks")
    listed = _shaped(hooks.setdefault(event, []), list, event)
    (new,) = entry.get("hooks", [entry])
    earlier = [hook for _, hook in _ours(settings, event)]
    for hook in earlier:
        hook.pop("args", None)
        hook.update({key: new[key] for key in ("command", "args") if key in new})
    if not earlier:
        listed.append(entry)


def _remove(settings: Json) -> None:
    for section in _SERVERS:
        if "pps" in object_at(settings, section):
            del settings[section]["pps"]
            _drop_if_empty(settings, section)
    for section, name in _ALLOW_LISTS.items():
        listed = list_at(settings, section, name)
        if (others := [tool for tool in listed if not _OUR_TOOL.match(str(tool))]) != listed:
            listed[:] = others
            _drop_if_empty(settings[section], name)
            _drop_if_empty(settings, section)
    for event in our_hooks(settings):
        listed = settings["hooks"][event]
        for holder, hook in list(_ours(settings, event)):
            holder.remove(hook)
            listed[:] = [group for group in listed if holder or at(group, "hooks") is not holder]
        _drop_if_empty(settings["hooks"], event)
        _drop_if_empty(settings, "hooks")


def _ours(settings: Json, event: str) -> Iterator[tuple[list[Any], Json]]:
    """Yield (containing list, hook) for each of our hooks. All clients but Cursor nest them in
    groups.
    """
    listed = list_at(settings, "hooks", event)
    for holder in (listed, *(list_at(group, "hooks") for group in listed)):
        for hook in holder:
            words = words_in(hook) if isinstance(hook, dict) else []
            # A path in `args` is unquoted and may contain spaces, which the pattern would not
            # match.
            if "--dir" in words[:-1]:
                words[words.index("--dir") + 1] = "DIR"
            if _OUR_HOOK.search(" ".join(words)):
                yield holder, hook


def _drop_if_empty(holder: Json, key: str) -> None:
    if not holder.get(key):
        holder.pop(key, None)


def _shaped(value: Any, shape: type, name: str) -> Any:
    if not isinstance(value, shape):
        raise ValueError(f"{name} is not {'an object' if shape is dict else 'a list'}")
    return value


def _unreadable(path: Path, error: Exception) -> InvalidInput:
    cause = str(error)
    if isinstance(error, json.JSONDecodeError) and error.doc.startswith(("//", "/*"), error.pos):
        cause = f"line {error.lineno} has a comment, which this client does not allow"
    return InvalidInput(
        f"{path} cannot be read as settings ({cause}), so nothing was changed; "
        "correct it, or add by hand what `pps setup` shows with the client's name"
    )
