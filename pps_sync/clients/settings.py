"""Our entries in the JSON settings of MCP clients, and merging them with what is there."""

import json
import re
import shlex
from typing import Any

from pps_sync.errors import InvalidInput
from pps_sync.formats.text import decode_text

Json = dict[str, Any]

_HOOK_SECONDS = {"SessionStart": 60, "UserPromptSubmit": 30, "Stop": 60, "SessionEnd": 10}
_OUR_HOOK = re.compile(
    r"""(?:(?:^|[\s/\\'"])pps(?:\.exe)?['"]?|-m pps_sync)"""
    r"""(?: --dir[ =](?:'[^']*'|"[^"]*"|\S+))? hook(?:\s|$)"""
)


def tool_options(data: bytes | None, asked: str | None) -> list[str]:
    """The options that choose the server's tools: as asked, else as in the file, else core."""
    try:
        old = iter(json.loads(decode_text(data or b"").text)["mcpServers"]["pps"]["args"])
    except (ValueError, RecursionError, LookupError, TypeError):
        return ["--tools", asked or "core"]
    options: list[str] = ["--tools", asked] if asked else []
    kept = ("--without",) if asked else ("--tools", "--without")
    for word in map(str, old):
        if word.partition("=")[0] in kept:
            options += [word] if "=" in word else [word, str(next(old, ""))]
    return options


def server_settings(
    program: list[str], env: dict[str, str], ns: str, tools: list[str], *, typed: bool
) -> Json:
    server = {"command": program[0], "args": [*program[1:], "mcp", "--ns", ns, *tools], "env": env}
    return {"mcpServers": {"pps": ({"type": "stdio"} if typed else {}) | server}}


def hook_settings(program: list[str], env: dict[str, str], ns: str) -> Json:
    variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in env.items())
    command = f"{variables} {shlex.join([*program, 'hook', '--ns', ns])}"
    return {
        "hooks": {
            event: [{"hooks": [{"type": "command", "command": command, "timeout": seconds}]}]
            for event, seconds in _HOOK_SECONDS.items()
        }
    }


def merge_settings(data: bytes | None, ours: Json, *, path: str) -> bytes | None:
    """The file with our entries in it, or None if it has them already."""
    try:
        text = decode_text(data or b"").text.strip() or "{}"
        settings = _shaped(json.loads(text), dict, "the file")
        for name, server in ours.get("mcpServers", {}).items():
            servers = _shaped(settings.setdefault("mcpServers", {}), dict, "mcpServers")
            old = _shaped(servers.get(name, {}), dict, name)
            env = _shaped(old.get("env", {}), dict, "env") | server["env"]
            servers[name] = old | server | {"env": env}
        for event, (group,) in ours.get("hooks", {}).items():
            hooks = _shaped(settings.setdefault("hooks", {}), dict, "hooks")
            _merge_hook(_shaped(hooks.setdefault(event, []), list, event), group)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(
            f"{path} cannot be read as settings ({error}), so nothing was changed; "
            "correct it, or add by hand what this command shows without --write"
        ) from None
    if settings == json.loads(text):
        return None
    indent = re.search(r"\n([ \t]+)", text)
    merged = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    return merged.replace("\n", "\r\n" if b"\r\n" in (data or b"") else "\n").encode(
        errors="backslashreplace"  # half a surrogate pair goes back to being a JSON escape
    )


def _merge_hook(groups: list[Any], ours: Json) -> None:
    """An earlier entry of ours gets the new command, and keeps its place and its timeout."""
    earlier = [
        handler
        for group in groups
        for handler in _shaped(_shaped(group, dict, "a hook").get("hooks", []), list, "hooks")
        if isinstance(handler, dict) and _OUR_HOOK.search(str(handler.get("command")))
    ]
    for handler in earlier:
        handler["command"] = ours["hooks"][0]["command"]
    if not earlier:
        groups.append(ours)


def _shaped(value: Any, shape: type, name: str) -> Any:
    if not isinstance(value, shape):
        raise ValueError(f"{name} is not {'an object' if shape is dict else 'a list'}")
    return value
