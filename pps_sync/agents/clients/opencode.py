"""Reads the database of OpenCode 1 and 2, and our plugin's calls."""

import heapq
import json
import logging
import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, get_args

from pps_sync.agents.clients import command_hooks
from pps_sync.agents.clients.machine import Machine
from pps_sync.agents.clients.opencode_commands import Commands
from pps_sync.agents.clients.records import (
    Action,
    Call,
    Client,
    Moment,
    Said,
    Transcript,
    patched_files,
    retyped,
)
from pps_sync.formats.events import derived_id
from pps_sync.formats.loose_json import Json, at, list_at, object_at, objects, text_at, texts_at
from pps_sync.formats.times import stored_time

CLIENT = Client("opencode", "OpenCode", "OpenCode", reads_comments=True)

# Version 2 of OpenCode keeps its database tables beside the tables of version 1, and copies version
# 1's conversations.
TABLES_1, TABLES_2 = {"session", "message", "part"}, {"session_v2", "session_message"}

_PROMPT_2 = "session.prompt"
_EVENTS: dict[str, Moment] = {moment: moment for moment in get_args(Moment)} | {_PROMPT_2: "prompt"}
_SHELLS, _EDITORS = ("bash", "shell"), ("write", "edit", "multiedit", "patch", "apply_patch")
# the text that our plugin appends to a tool's output
_TOLD = re.compile(r"^<pps-memory>$.*", re.DOTALL | re.MULTILINE)
_REFUSAL = re.compile(
    r"(?:Error: )?(?:The user (?:rejected|dismissed|has specified a rule)|Tool execution aborted)"
)

log = logging.getLogger("pps_sync")


def history(machine: Machine) -> Path:
    """Return OpenCode's database. If several release channels have one each, return the newest."""
    data = machine.place("XDG_DATA_HOME", ".local/share") / "opencode"
    if chosen := machine.environment.get("OPENCODE_DB"):
        return data / chosen
    return max(data.glob("opencode*.db"), key=os.path.getmtime, default=data / "opencode.db")


def directory(machine: Machine) -> Path:
    return machine.place("XDG_CONFIG_HOME", ".config") / "opencode"


def read_call(fields: Json) -> Call | None:
    call = command_hooks.read_call(fields, _EVENTS, prompt_id="message_id")
    if call and call.moment == "prompt":
        commands = Commands(directory(Machine.this()), call.cwd)
        typed = _typed(call.text, object_at(fields, "metadata"), commands)
        # If the prompt is a slash command, store it later from OpenCode's database. Recognising the
        # turn needs both the typed line and its expansion, and the call passes on only the typed
        # line.
        call = call._replace(text=typed, is_in_transcript_only=typed != call.text.strip())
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
    # For OpenCode 2, also return the line that the user typed, which our plugin saves with the
    # message. A slash command could not be recovered from its expansion once its template is
    # edited.
    if call.event == _PROMPT_2:
        return json.dumps({"context": context, "prompt": call.text})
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
    """List the sessions, oldest first so that a fork follows its source, without sub-agents'."""
    rows = _session_rows(database, "parent_id IS NULL")
    return [*dict.fromkeys(str(id) for _, id, _ in sorted(rows))]


def read_session(database: sqlite3.Connection, session: str) -> Transcript:
    if not (rows := _session_rows(database, "id = ? AND parent_id IS NULL", session)):
        return Transcript(CLIENT, session)
    transcript, asked = Transcript(CLIENT, session, cwd=str(rows[0][2])), None
    commands = Commands(directory(Machine.this()), transcript.cwd)
    messages = _messages(database, session)
    for id, t, message, parts in messages:
        if message.get("role") == "user":
            text, asked = "\n".join(filter(None, map(_text, parts))).strip(), id
            # Forks are recognised by a hash of how a conversation begins. OpenCode's forks copy
            # messages with new ids but the same times, so hash the time.
            if not transcript.origins:
                transcript.origins = [derived_id(CLIENT.name, str(t), str(len(text.split())))]
                transcript.former_origins = [derived_id(CLIENT.name, str(t), text)]
            if text:
                said = Said(session, "user", text, t, id, cwd=transcript.cwd)
                typed = _typed(text, object_at(next(filter(_text, parts)), "metadata"), commands)
                transcript.records.append(retyped(said, typed))
        elif message.get("role") == "assistant" and not message.get("summary"):
            is_over = bool(at(message, "time", "completed"))
            transcript.in_repository |= len(text_at(message, "path", "root")) > 1
            transcript.in_repository |= bool(at(message, "snapshot", "start"))
            for part in parts:
                when = stored_time(at(part, "time", "start")) or t
                if (text := _text(part).strip()) and (is_over or not _is_under_way(part)):
                    said = Said(session, "assistant", text, when, asked, cwd=transcript.cwd)
                    transcript.records.append(said)
                transcript.records += _actions(part, transcript, t)
    transcript.is_unknown = not transcript.records and not all(map(_is_known, messages))
    return transcript


def _typed(prompt: str, metadata: Json, commands: Commands) -> str:
    """Return the part of a prompt that the user typed, or "" if a schedule or a goal sent the
    prompt."""
    if metadata.get("schedule") or metadata.get("source") == "goal":
        return ""
    return text_at(metadata, "pps", "typed") or commands.typed_line(prompt.strip())


class _Message(NamedTuple):
    """Holds a message and its parts, in the form that OpenCode 1 uses."""

    id: str
    t: int | None
    fields: Json
    parts: list[Json]


def _is_known(message: _Message) -> bool:
    """Tell whether a message has a role that we know, and its text where we look for it."""
    texts = (part for part in message.parts if part.get("type", "text") == "text")
    role = message.fields.get("role")
    return role == "assistant" or (role == "user" and all("text" in part for part in texts))


def _tables(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master")}


def _session_rows(
    database: sqlite3.Connection, condition: str, *values: str
) -> list[tuple[int, str, str]]:
    sql = "SELECT coalesce(time_created, 0), id, directory FROM {} WHERE " + condition
    tables = sorted(_tables(database) & {"session", "session_v2"})
    return [row for table in tables for row in database.execute(sql.format(table), values)]


def _messages(database: sqlite3.Connection, session: str) -> list[_Message]:
    """Return a session's messages from the tables of both versions.

    Version 2's copy of a message lacks our metadata, so the original is preferred.
    """
    tables = _tables(database)
    old = list(_messages_1(database, session)) if tables >= TABLES_1 else []
    new = _messages_2(database, session) if tables >= TABLES_2 else ()
    copied = {message.id for message in old}
    added = (message for message in new if message.id not in copied)
    return list(heapq.merge(old, added, key=lambda message: message.t or 0))


def _messages_1(database: sqlite3.Connection, session: str) -> Iterator[_Message]:
    parts: dict[str, list[Json]] = defaultdict(list)
    sql = "SELECT message_id, CAST(data AS BLOB) FROM part WHERE session_id = ? ORDER BY id"
    for id, data in database.execute(sql, [session]):
        parts[id] += objects([data or b""])
    sql = "SELECT id, time_created, CAST(data AS BLOB) FROM message WHERE session_id = ?"
    for id, t, data in database.execute(f"{sql} ORDER BY time_created, id", [session]):
        for message in objects([data or b""]):
            yield _Message(id, stored_time(t), message, parts[id])


def _messages_2(database: sqlite3.Connection, session: str) -> Iterator[_Message]:
    """Yield version 2's user and assistant messages. Its notices, summaries and skills are
    skipped.
    """
    sql = """SELECT id, type, time_created, CAST(data AS BLOB) FROM session_message
        WHERE session_id = ? AND type IN ('user', 'assistant') ORDER BY seq"""
    for id, role, t, data in database.execute(sql, [session]):
        for message in objects([data or b""]):
            if role == "user":
                parts = [message | {"type": "text"}]
            elif at(message, "time", "completed"):
                parts = [_as_part_1(object_at(part)) for part in list_at(message, "content")]
            else:
                continue
            yield _Message(id, stored_time(t), message | {"role": role}, parts)


def _as_part_1(part: Json) -> Json:
    if part.get("type") != "tool":
        return part
    state = object_at(part, "state") | {
        "output": "".join(texts_at(part, "state", "content")[:1]),  # the rest are notices
        "error": text_at(part, "state", "error", "message"),
        "time": {"start": at(part, "time", "created")},
    }
    is_refused = text_at(part, "state", "error", "type").startswith(("permission", "aborted"))
    return (
        {} if is_refused else {"tool": part.get("name"), "callID": part.get("id"), "state": state}
    )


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
    path = text_at(given, "filePath") or text_at(given, "path")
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
