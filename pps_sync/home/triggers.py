"""Checks quickly whether an agent's tool call could trigger a lesson (a stored rule or warning that
is tied to a command or file).

The hook runs around every tool call, and nearly always has no lesson to show. Each conversation has
a small file that lists the triggering commands and files, so the hook can find that out without
opening any index. To keep that fast, this module has very few imports.
"""

from __future__ import annotations

import json
import os
import re
from fnmatch import fnmatchcase
from zlib import crc32

TYPE_CHECKING = False  # as `typing` is slow to import
if TYPE_CHECKING:
    from typing import Any

TRIGGERS = "triggers"  # a directory at the top of pps-sync's local directory (the home)

# How many bytes at the end of Codex's transcript (rollout file) are searched for a command's exit
# code. The line that has the code also holds up to 1 MiB of the command's output, so this leaves
# room for several such lines.
_ROLLOUT_TAIL = 4 << 20
_SHELLS = ("Bash", "PowerShell", "run_shell_command", "Shell", "bash", "shell")
_WORD = re.compile(r"[^\s;|&()`'\",]+")


def table_path(home: str, session: str, agent: str) -> str:
    """Return the path of the file that lists the commands and files which trigger a lesson in one
    conversation, or in one of its sub-agents.
    """
    name = f"{session}.{agent}".encode(errors="replace")
    plain = re.sub(rb"[^\w.-]", b"", name)[:80].decode()
    return os.path.join(os.path.expanduser(home), TRIGGERS, f"{crc32(name):08x}-{plain}.json")


def is_surely_silent(home: str, call: bytes) -> bool:
    """Return whether the hook certainly has no lesson to show for this tool call, given as JSON.

    That is so if the tool has not failed, and its command or file is not in the conversation's
    table of triggers. Any doubt gives False.
    """
    try:
        fields = json.loads(call.decode().lstrip("\ufeff"))
        # Of the agent clients, only Codex sends PostToolUse to this hook. Lessons about the command
        # were already shown before it ran, so there is more to show only if the command failed.
        if fields["hook_event_name"] == "PostToolUse":
            return codex_exit_code(fields["transcript_path"], fields["tool_use_id"]) == 0
        if _may_have_failed(fields):
            return False
        session = fields.get("conversation_id") or fields["session_id"]
        with open(table_path(home, session, fields.get("agent_id") or ""), "rb") as file:
            commands, files = json.load(file)
        given = fields["tool_input"]
        if fields["tool_name"] in _SHELLS:
            return not any(names_command(one, given["command"]) for one in commands)
        if fields["tool_name"] == "apply_patch":
            headers = (line for line in given["command"].splitlines() if line.startswith("*** "))
            paths = [header.partition(":")[2].strip() for header in headers]
        else:
            paths = [given.get("file_path") or given.get("filePath") or given["path"]]
        return not any(names_file(one, path) for one in files for path in paths)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return False  # let the full hook handle it


def _may_have_failed(fields: dict[str, Any]) -> bool:
    match fields["hook_event_name"]:
        case "PreToolUse":
            return False
        case "AfterTool":  # Gemini CLI
            return "Exit Code: " in str(fields["tool_response"]["llmContent"])
        case "postToolUse":  # Cursor
            return bool(json.loads(fields["tool_output"]).get("exitCode"))
        case "action":  # our plugin for OpenCode
            return "error" in fields
    return True


def codex_exit_code(rollout: str | os.PathLike[str], call_id: str) -> int | None:
    """Look up a command's exit code in Codex's transcript (rollout file), since Codex does not pass
    it to the hook. Return None if it is not found.
    """
    try:
        with open(rollout, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _ROLLOUT_TAIL))
            lines = file.read().split(b"\n")
        for line in reversed(lines):
            if b'"exit_code"' in line and json.dumps(call_id).encode() in line:
                payload = json.loads(line)["payload"]
                return int(payload.get("item", payload)["exit_code"])
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    return None


def names_command(trigger: str, command: str) -> bool:
    """Return whether a shell command matches a lesson's trigger, such as `git push --force`.

    The trigger's words before its first option must occur consecutively. Its other words may follow
    in any order.
    """
    wanted = _WORD.findall(trigger)
    leading = next((at for at, word in enumerate(wanted) if at and word[0] == "-"), len(wanted))
    words = [word.removeprefix("./") for word in _WORD.findall(command)]
    wanted = [word.removeprefix("./") for word in wanted]
    return bool(wanted) and any(
        words[at : at + leading] == wanted[:leading] and set(wanted[leading:]) <= set(words[at:])
        for at, word in enumerate(words)
        if word == wanted[0]
    )


def names_file(trigger: str, path: str) -> bool:
    """Return whether a file matches a lesson's trigger, which is the end of a path, a directory
    above the file, or a glob.
    """
    path, trigger = "/" + path.replace("\\", "/"), trigger.removeprefix("./").strip("/")
    # escape brackets, which occur in route names such as [id].tsx
    pattern = trigger.replace("[", "[[]").replace("**/", "*")
    return fnmatchcase(path, f"*/{pattern}") or fnmatchcase(path, f"*/{pattern}/*")
