"""Reads and writes a work session's file: a header, a checklist and free-form notes."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from pps_sync.formats.header_edit import edit_note, new_note
from pps_sync.formats.links import scalars
from pps_sync.formats.merging.hunks import together
from pps_sync.formats.projects.notes import (
    body_of,
    header_and_body,
    header_text,
    one_line,
    project_of,
    stem_of,
)
from pps_sync.formats.records import Record
from pps_sync.formats.times import iso, stored_time

_TASK = re.compile(r"(\s*(?:[-*+]|\d+[.)]) +\[)([ xX])(\] +(\S.*))")
_DEVICE = re.compile(r"(?<=.)\.[a-z0-9_-]+$")


class WorkSession(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    project: str
    feature: str = ""
    files: list[str] = []
    pending: list[str] = []
    completed: list[str] = []
    notes: str = ""
    started: int | None
    # When the session was last updated. It is set later than every update that the writing device
    # had seen, so that updates keep their order even if that device's clock is behind.
    updated: int
    ended: int | None = None
    path: str = ""


def render_session(session: WorkSession) -> bytes:
    notes = f"\n{session.notes}\n" if session.notes else ""
    header = _session_header(session)
    given = {key: value for key, value in header.items() if value is not None}
    return new_note(given, _with_tasks("", session) + notes)


def edit_session(data: bytes, old: WorkSession, new: WorkSession, seen: dict[str, int]) -> bytes:
    """Edit a work session's file from `old` to `new`, keeping whatever else a person wrote in it.

    A session that is continued on several devices has several files. `seen` names the other files
    whose changes `new` already includes, each with its `updated` time, and is stored in the header.
    """
    before = _session_header(old)
    values = {key: value for key, value in _session_header(new).items() if value != before[key]}
    if seen:
        values["seen"] = {name: iso(t) for name, t in sorted(seen.items())}
    if old.notes != new.notes:
        return edit_note(data, values, _with_tasks(new.notes, new))
    if (old.pending, old.completed) == (new.pending, new.completed):
        return edit_note(data, values)
    return edit_note(data, values, _with_tasks(body_of(data), new))


def read_session(record: Record) -> WorkSession:
    meta, body = header_and_body(record)
    lines = [(line, _TASK.fullmatch(line)) for line in body.split("\n")]
    tasks = [(one_line(task[4]), task[2] != " ") for _, task in lines if task]
    return WorkSession(
        id=_DEVICE.sub("", stem_of(record.original)),
        project=project_of(record),
        feature=header_text(meta.get("feature")),
        files=list(scalars(meta.get("files"))),
        pending=[text for text, is_done in tasks if not is_done],
        completed=[text for text, is_done in tasks if is_done],
        notes="\n".join(line for line, task in lines if not task).strip(),
        started=record.t,
        updated=stored_time(meta.get("updated")) or record.t or 0,
        ended=stored_time(meta.get("ended")),
        path=record.path,
    )


def read_seen(record: Record) -> dict[str, int]:
    seen = header_and_body(record)[0].get("seen")
    times = seen.items() if isinstance(seen, dict) else ()
    return {name: t for name, value in times if (t := stored_time(value)) is not None}


def combined(sessions: Sequence[WorkSession]) -> WorkSession:
    """Merge concurrent versions of a session, which are given latest first.

    The result is the latest version, with the tasks, files and notes of the others added.
    """
    latest = sessions[0]
    if len(sessions) == 1:
        return latest
    completed = dict.fromkeys(task for each in sessions for task in each.completed)
    pending = dict.fromkeys(task for each in sessions for task in each.pending)
    return replace(
        latest,
        feature=next((each.feature for each in sessions if each.feature), ""),
        files=list(dict.fromkeys(file for each in sessions for file in each.files)),
        pending=[task for task in pending if task not in completed],
        completed=list(completed),
        notes="\n".join(together(each.notes.split("\n") for each in sessions if each.notes)),
    )


def _session_header(session: WorkSession) -> dict[str, Any]:
    times = {"created": session.started, "updated": session.updated, "ended": session.ended}
    written = {key: None if t is None else iso(t) for key, t in times.items()}
    return {"feature": session.feature, "files": session.files, **written}


def _with_tasks(body: str, session: WorkSession) -> str:
    marks = dict.fromkeys(map(one_line, session.completed), "x")
    marks |= dict.fromkeys(map(one_line, session.pending), " ")
    lines: list[str] = []
    end_of_list = None
    for line in body.removesuffix("\n").split("\n") if body else ():
        if task := _TASK.fullmatch(line):
            if mark := marks.pop(one_line(task[4]), None):
                lines.append(line if task[2].lower() == mark else task[1] + mark + task[3])
            end_of_list = len(lines)
        else:
            lines.append(line)
    at = len(lines) if end_of_list is None else end_of_list
    lines[at:at] = [f"- [{mark}] {text}" for text, mark in marks.items()]
    return "".join(f"{line}\n" for line in lines)
