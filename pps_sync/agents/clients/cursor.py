"""Reads Cursor's hook calls and transcripts.

The formats here follow published descriptions.
"""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

from pps_sync.agents.clients import command_hooks
from pps_sync.agents.clients.machine import Machine
from pps_sync.agents.clients.records import (
    Action,
    Call,
    Client,
    Moment,
    Said,
    Transcript,
    patched_files,
)
from pps_sync.formats.loose_json import Json, at, decoded, list_at, objects, text_at, texts_at

CLIENT = Client("cursor", "Cursor", "Cursor", joins_replies=True)

EVENTS: dict[str, Moment] = {
    "sessionStart": "start",
    "beforeSubmitPrompt": "prompt",
    "afterAgentResponse": "reply",
    "stop": "reply",
    "sessionEnd": "end",
    "preCompact": "start",  # Cursor sends no sessionStart after a compaction.
    "postToolUse": "action",  # the only tool hook that can give the model text
}
_MOST_UNITS = 10_000  # in UTF-16 code units

_QUERY = re.compile(r"<user_query>(.*)</user_query>", re.DOTALL)
_TIMESTAMP = re.compile(r"<timestamp>\w+, ([^<(]+) \(UTC(?:([+-])(\d+)(?::(\d\d))?)?\)</timestamp>")
_AFTER_A_TASK = "Briefly inform the user about the task result"
_HIDDEN_THOUGHT = "[REDACTED]"
EDITORS = ("Write", "StrReplace", "Edit", "MultiEdit", "Delete", "EditNotebook")


def history(machine: Machine) -> Path:
    return machine.home / ".cursor"


def read_call(fields: Json) -> Call | None:
    if (call := command_hooks.read_call(fields, EVENTS, "text", "generation_id")) is None:
        return None
    root = text_at(next(iter(list_at(fields, "workspace_roots")), None))
    call = call._replace(
        session=text_at(fields, "conversation_id") or call.session,
        cwd=re.sub(r"^/(?=[A-Za-z]:)", "", root) or call.cwd,
    )
    if call.event == "preCompact":
        return call._replace(cause="compact", takes_context=False)
    if call.moment == "prompt" and call.transcript and not call.transcript.exists():
        # Cursor does not wait for its sessionStart hook, so send the start-up briefing with the
        # first prompt instead.
        return call._replace(cause="startup")
    return _read_action(call, fields) if call.moment == "action" else call


def _read_action(call: Call, fields: Json) -> Call | None:
    tool, subjects = _used({"name": fields.get("tool_name"), "input": fields.get("tool_input")})
    if tool == "edit":
        return call._replace(files=tuple(subjects)) if subjects else None
    result = decoded(text_at(fields, "tool_output"))
    output = "\n".join(filter(None, (text_at(result, n) for n in ("output", "stdout", "stderr"))))
    return call._replace(command=subjects[0], error=output if at(result, "exitCode") else None)


def answer(call: Call, context: str) -> str:
    fields: Json = {"continue": True} if call.moment == "prompt" else {}
    if context:
        fields["additional_context"] = command_hooks.cut(
            context, lambda text: command_hooks.utf16_units(text) <= _MOST_UNITS
        )
    return json.dumps(fields)


def read_prompt(prompt: str, session: str, prompt_id: str | None = None) -> Said:
    return Said(session, "user", "" if _is_notice(prompt) else prompt.strip(), None, prompt_id)


def _is_notice(prompt: str) -> bool:
    """Tell whether Cursor wrote a prompt itself, because a background task has ended."""
    before, _, query = prompt.rpartition("<user_query>")
    return "<system_notification>" in before or query.lstrip().startswith(_AFTER_A_TASK)


def read_live(file: Path, session: str) -> Transcript:
    """Read a running conversation, leaving its records undated so that they get the current time.

    The transcript dates only prompts, and only to the minute.
    """
    with file.open("rb", buffering=1 << 20) as lines:
        records = [record._replace(t=None) for record in _records(objects(lines), session, 0)]
    return Transcript(CLIENT, session, records)


def read_saved(lines: Iterable[bytes], file: Path) -> Transcript:
    """Read a saved conversation. Records before any dated prompt get the file's modification
    time.
    """
    parsed = list(objects(lines))
    records = list(_records(parsed, file.stem, file.stat().st_mtime_ns // 1_000_000))
    names = (above.parent.name for above in file.parents if above.name == "agent-transcripts")
    name, root = next(names, ""), Path(file.anchor)
    inside = re.sub(r"^[A-Za-z]-", "", name) if root.drive else name
    cwd = _workspace(root, inside) or root / inside.replace("-", "/")
    is_unknown = bool(parsed) and not records and not any(map(_text, parsed))
    return Transcript(CLIENT, file.stem, records, str(cwd) if name else "", is_unknown=is_unknown)


def _text(line: Json) -> str:
    return "\n".join(texts_at(line, "message", "content")).strip()


def _records(lines: Iterable[Json], session: str, t: int) -> Iterator[Said | Action]:
    counts, is_dated = Counter[str](), False
    for line in lines:
        text, t = _text(line), t + 1
        if line.get("role") == "user":
            if stated := _time_in(text):
                t, is_dated = max(stated, t if is_dated else 0), True
            query = _QUERY.search(text)
            if typed := query[1].strip() if query else "" if text.startswith("<") else text:
                yield Said(session, "user", "" if _is_notice(text) else typed, t)
        elif line.get("role") == "assistant":
            if reply := text.removesuffix(_HIDDEN_THOUGHT).strip():
                yield Said(session, "assistant", reply, t)
            for block in list_at(line, "message", "content"):
                tool, subjects = _used(block)
                for subject in filter(None, subjects):
                    # Cursor records no id or result for a call, so number the repeats instead.
                    counts[subject] += 1
                    key = session, subject, str(counts[subject])
                    yield Action(session, key, tool, subject, t=t, has_call_id=False)


def _used(block: object) -> tuple[Literal["command", "edit"], list[str]]:
    name, given = text_at(block, "name"), at(block, "input")
    if name == "Shell":
        return "command", [text_at(given, "command")]
    if name == "ApplyPatch":
        return "edit", patched_files(text_at(given) or text_at(given, "patch"))
    return "edit", [text_at(given, "path") or text_at(given, "file_path")] * (name in EDITORS)


def _time_in(prompt: str) -> int | None:
    if found := _TIMESTAMP.search(prompt):
        zone = f"{found[2] or '+'}{found[3] or '':0>2}{found[4] or '00'}"
        with suppress(ValueError):
            moment = datetime.strptime(f"{found[1]} {zone}", "%b %d, %Y, %I:%M %p %z")
            return int(moment.timestamp() * 1000)
    return None


def _workspace(directory: Path, rest: str) -> Path | None:
    """Find the directory below `directory` whose path, with dashes for punctuation, is `rest`."""
    rest = _dashed(rest)
    if not rest:
        return directory
    with suppress(OSError):
        for name in sorted(os.listdir(directory)):
            start = _dashed(name)
            is_on_the_way = start and f"{rest}-".startswith(f"{start}-")
            if is_on_the_way and (found := _workspace(directory / name, rest[len(start) :])):
                return found
    return None


def _dashed(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")
