"""OpenCode: its settings, the calls of our plugin (opencode.js), and its database."""

import logging
import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import get_args

from pps_sync.agents.capture.actions import patched_files
from pps_sync.agents.clients import command_hooks
from pps_sync.agents.clients.launch import Json, Launch, Machine
from pps_sync.agents.clients.records import Action, Call, Client, Moment, Said, Transcript
from pps_sync.formats.events import derived_id
from pps_sync.formats.loose_json import at, object_at, objects, text_at
from pps_sync.formats.times import stored_time

CLIENT = Client("opencode", "OpenCode", "OpenCode", reads_comments=True)
NEEDS = "Restart OpenCode."

_EVENTS: dict[str, Moment] = {moment: moment for moment in get_args(Moment)}
_SHELLS, _EDITORS = ("bash", "shell"), ("write", "edit", "multiedit", "patch", "apply_patch")
_TOLD = re.compile(r"^<pps-memory>$.*", re.DOTALL | re.MULTILINE)  # what the plugin has added
_REFUSAL = re.compile(
    r"(?:Error: )?(?:The user (?:rejected|dismissed|has specified a rule)|Tool execution aborted)"
)

log = logging.getLogger("pps_sync")


def is_installed(machine: Machine) -> bool:
    return machine.has("opencode", _directory(machine), history(machine))


def history(machine: Machine) -> Path:
    """Each release channel but the usual ones has a database of its own."""
    data = machine.place("XDG_DATA_HOME", ".local/share") / "opencode"
    if chosen := machine.environment.get("OPENCODE_DB"):
        return data / chosen
    return max(data.glob("opencode*.db"), key=os.path.getmtime, default=data / "opencode.db")


def settings(machine: Machine, launch: Launch) -> dict[Path, Json]:
    server = launch.server()
    local = {"command": [server["command"], *server["args"]], "environment": launch.env}
    plugin = {"command": launch.hook(CLIENT.name), "env": launch.env}
    return {
        _directory(machine) / "opencode.json": {"mcp": {"pps": {"type": "local", **local}}},
        _directory(machine) / "plugins/pps.js": plugin | {"seconds": command_hooks.SECONDS},
    }


def _directory(machine: Machine) -> Path:
    return machine.place("XDG_CONFIG_HOME", ".config") / "opencode"


def read_call(fields: Json) -> Call | None:
    call = command_hooks.read_call(fields, _EVENTS, prompt_id="message_id")
    if call is None or call.moment != "action":
        return call and call._replace(transcript=history(Machine.this()))
    given = object_at(fields, "tool_input")
    if fields.get("tool_name") not in _SHELLS:
        return call._replace(files=_edited_files(given))
    error = text_at(fields, "error") if "error" in fields else None
    return call._replace(command=text_at(given, "command"), error=error)


def _edited_files(given: Json) -> tuple[str, ...]:
    path = text_at(given, "filePath") or text_at(given, "path")
    return tuple(filter(None, [path, *patched_files(text_at(given, "patchText"))]))


def answer(call: Call, context: str) -> str:
    return context


def read_prompt(prompt: str, session: str, prompt_id: str | None = None) -> Said:
    return Said(session, "user", prompt.strip(), None, prompt_id)


def read_live(file: Path, session: str) -> Transcript:
    try:
        with closing(sqlite3.connect(file, timeout=2)) as database:
            database.execute("PRAGMA query_only = ON")
            return read_session(database, session)
    except sqlite3.Error as error:
        log.warning("cannot read %s (%s), so replies are not captured", file, error)
        return Transcript(CLIENT, session)


def sessions(database: sqlite3.Connection) -> list[str]:
    """Oldest first, so that a fork follows its source. Those of sub-agents are left out."""
    sql = "SELECT id FROM session WHERE parent_id IS NULL ORDER BY time_created, id"
    return [str(id) for (id,) in database.execute(sql)]


def read_session(database: sqlite3.Connection, session: str) -> Transcript:
    sql = "SELECT directory FROM session WHERE id = ? AND parent_id IS NULL"
    if not (found := database.execute(sql, [session]).fetchone()):
        return Transcript(CLIENT, session)
    transcript, asked = Transcript(CLIENT, session, cwd=str(found[0])), None
    for id, t, message, parts in _messages(database, session):
        if message.get("role") == "user":
            text, asked = "\n".join(filter(None, map(_text, parts))).strip(), id
            # A fork's copies have new ids, and the same times.
            if not transcript.origins:
                transcript.origins = [derived_id(CLIENT.name, str(t), str(len(text.split())))]
                transcript.former_origins = [derived_id(CLIENT.name, str(t), text)]
            if text:
                transcript.records.append(Said(session, "user", text, t, id, cwd=transcript.cwd))
        elif not message.get("summary"):
            is_over = bool(at(message, "time", "completed"))
            transcript.in_repository |= len(text_at(message, "path", "root")) > 1
            for part in parts:
                when = stored_time(at(part, "time", "start")) or t
                if (text := _text(part).strip()) and (is_over or not _is_under_way(part)):
                    said = Said(session, "assistant", text, when, asked, cwd=transcript.cwd)
                    transcript.records.append(said)
                transcript.records += _actions(part, transcript, t)
    return transcript


def _messages(
    database: sqlite3.Connection, session: str
) -> Iterator[tuple[str, int | None, Json, list[Json]]]:
    parts: dict[str, list[Json]] = defaultdict(list)
    sql = "SELECT message_id, CAST(data AS BLOB) FROM part WHERE session_id = ? ORDER BY id"
    for id, data in database.execute(sql, [session]):
        parts[id] += objects([data or b""])
    sql = "SELECT id, time_created, CAST(data AS BLOB) FROM message WHERE session_id = ?"
    for id, t, data in database.execute(f"{sql} ORDER BY time_created, id", [session]):
        for message in objects([data or b""]):
            yield id, stored_time(t), message, parts[id]


def _text(part: Json) -> str:
    is_said = part.get("type") == "text" and not (part.get("synthetic") or part.get("ignored"))
    return text_at(part, "text") if is_said else ""


def _is_under_way(part: Json) -> bool:
    return bool(at(part, "time", "start")) and not at(part, "time", "end")


def _actions(part: Json, transcript: Transcript, t: int | None) -> Iterator[Action]:
    name, state = text_at(part, "tool"), object_at(part, "state")
    error = text_at(state, "error") if state.get("status") == "error" else None
    if state.get("status") not in ("completed", "error") or _REFUSAL.match(error or ""):
        return
    given, when = object_at(state, "input"), stored_time(at(state, "time", "start")) or t
    path = text_at(given, "filePath")
    action = Action(transcript.session, (), "other", "", error, when, transcript.cwd)
    if name in _SHELLS:
        output = _TOLD.sub("", text_at(state, "output"))
        failure = output if at(state, "metadata", "exit") else error
        action, subjects = action._replace(tool="command", error=failure), [given.get("command")]
    elif name in _EDITORS:
        subjects = [*_edited_files(given)]
        action = action._replace(tool="edit")
    else:
        subjects = [f"{name} {path}".strip()] * (error is not None)
    for subject in dict.fromkeys(filter(None, map(text_at, subjects))):
        yield action._replace(key=(str(t), text_at(part, "callID"), subject), subject=subject)
