"""Holds the code shared by clients whose hooks are commands with JSON on stdin and stdout."""

import json
import os
from bisect import bisect_left
from collections.abc import Callable, Mapping
from pathlib import Path

from pps_sync.agents.clients.records import Call, Moment
from pps_sync.formats.loose_json import Json, text_at

_CUT = "\n[Cut short. The ambient_recall tool gives the rest.]"


def read_call(
    fields: Json, events: Mapping[str, Moment], reply: str = "", prompt_id: str = ""
) -> Call | None:
    """Read the fields that hook calls have in common. Return None for an event not in `events`.

    `reply` and `prompt_id` are this client's names for those fields. A value that is not text
    counts as missing.
    """
    event, path = text_at(fields, "hook_event_name"), text_at(fields, "transcript_path")
    if (moment := events.get(event)) is None:
        return None
    transcript = Path(os.path.expanduser(path)) if path and "\0" not in path else None
    return Call(
        moment,
        event,
        session=text_at(fields, "session_id") or (transcript or Path("unknown")).stem,
        cwd=text_at(fields, "cwd"),
        transcript=transcript,
        text=text_at(fields, "prompt" if moment == "prompt" else reply),
        prompt_id=text_at(fields, prompt_id) or None,
        cause=text_at(fields, "source" if moment == "start" else "reason"),
        agent=text_at(fields, "agent_id"),
    )


def answer(call: Call, context: str, *, as_ascii: bool = False) -> str:
    fields = {"hookEventName": call.event, "additionalContext": context}
    return json.dumps({"hookSpecificOutput": fields}, ensure_ascii=as_ascii) if context else ""


def cut(context: str, fits: Callable[[str], bool]) -> str:
    """Return as much of `context` as `fits` accepts, with a note if it was cut short."""
    if fits(context):
        return context
    too_long = bisect_left(range(len(context)), True, key=lambda n: not fits(context[:n] + _CUT))
    return context[: too_long - 1] + _CUT


def utf16_units(text: str) -> int:
    """Return a text's length as JavaScript counts it."""
    return len(text.encode("utf-16-le", "replace")) // 2
