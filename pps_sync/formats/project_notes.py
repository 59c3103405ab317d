"""Work sessions, decisions and insights: one Markdown file each, which people may edit."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from pps_sync.formats.front_matter import split_front_matter
from pps_sync.formats.header_edit import edit_note, new_note
from pps_sync.formats.links import scalars
from pps_sync.formats.records import Record
from pps_sync.formats.text import decode_text
from pps_sync.formats.times import iso, stored_time

STATUSES = ("pending", "validated", "rejected")

_TASK = re.compile(r"(\s*(?:[-*+]|\d+[.)]) +\[)([ xX])(\] +(\S.*))")
_DEVICE = re.compile(r"(?<=.)\.[a-z0-9_-]+$")
_TITLE = re.compile(r"\s*# [^\n]*\n*")
_REASONING = re.compile(r"^## Reasoning[ \t]*$", re.MULTILINE | re.IGNORECASE)
_EARLIER = re.compile(r"^## Earlier values[ \t]*$", re.MULTILINE | re.IGNORECASE)
_HEADING = r"(?=\\*## (?:Reasoning|Earlier values)[ \t]*$)"
_QUOTED = r'("(?:[^"\\\n]|\\.)*+")'
_OLD_VALUE = re.compile(rf"^- (\S+): {_QUOTED}(?:, because {_QUOTED})?", re.MULTILINE)


class WorkSession(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    project: str
    feature: str = ""
    files: list[str] = []
    pending: list[str] = []
    completed: list[str] = []
    notes: str = ""
    started: int | None
    updated: int  # later than every update that its writer had seen, whatever its clock said
    ended: int | None = None
    path: str = ""


class EarlierValue(msgspec.Struct, frozen=True):
    value: str
    reasoning: str
    made: int | None


class Decision(msgspec.Struct, frozen=True, kw_only=True):
    project: str
    key: str
    value: str
    reasoning: str = ""
    made: int | None
    earlier: list[EarlierValue] = []  # newest first
    path: str = ""


class Insight(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    project: str
    type: str
    content: dict[str, Any]
    confidence: float
    agent: str
    impact: dict[str, Any] | None = None
    status: str = "pending"
    created: int | None
    promoted: str | None = None  # the note that validating made
    path: str = ""

    @property
    def text(self) -> str:
        return " ".join(" ".join(scalars(self.content)).split())


def project_of(path: str) -> str:
    return path.split("/")[1]


# Work sessions


def render_session(session: WorkSession) -> bytes:
    notes = f"\n{session.notes}\n" if session.notes else ""
    header = _session_header(session)
    given = {key: value for key, value in header.items() if value is not None}
    return new_note(given, _with_tasks("", session) + notes)


def edit_session(data: bytes, old: WorkSession, new: WorkSession) -> bytes:
    """`data` reads as `old`. Whatever else a person wrote in it stays."""
    before = _session_header(old)
    values = {key: value for key, value in _session_header(new).items() if value != before[key]}
    if (old.pending, old.completed) == (new.pending, new.completed):
        return edit_note(data, values)
    return edit_note(data, values, _with_tasks(_body_of(data), new))


def read_session(record: Record, original: str) -> WorkSession:
    """`original` is the record's path, or for a conflict copy the path that it is a copy of."""
    meta, body = _parts(record)
    lines = [(line, _TASK.fullmatch(line)) for line in body.split("\n")]
    tasks = [(one_line(task[4]), task[2] != " ") for _, task in lines if task]
    return WorkSession(
        id=_DEVICE.sub("", _stem(original)),
        project=project_of(original),
        feature=_text(meta.get("feature")),
        files=list(scalars(meta.get("files"))),
        pending=[text for text, is_done in tasks if not is_done],
        completed=[text for text, is_done in tasks if is_done],
        notes="\n".join(line for line, task in lines if not task).strip(),
        started=record.t,
        updated=stored_time(meta.get("updated")) or record.t or 0,
        ended=stored_time(meta.get("ended")),
        path=record.path,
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


# Decisions


def render_decision(decision: Decision) -> bytes:
    header = {"title": decision.key, **_dated("date", decision.made)}
    return new_note(header, _decision_body(decision, decision.earlier, ""))


def edit_decision(data: bytes, old: Decision, new: Decision) -> bytes:
    """`data` reads as `old`, whose value goes to the top of the earlier ones."""
    kept = _split(_EARLIER, _body_of(data))[1]
    replaced = [EarlierValue(old.value, old.reasoning, old.made)] if old.value else []
    header = {"title": old.key, **_dated("date", new.made)}
    return edit_note(data, header, _decision_body(new, replaced, kept))


def read_decision(record: Record) -> Decision:
    meta, body = _parts(record)
    key = _text(meta.get("title"))
    current, history = _split(_EARLIER, body if key else body[_title_length(body) :])
    value, reasoning = (
        re.sub(rf"(?im)^\\{_HEADING}", "", part) for part in _split(_REASONING, current)
    )
    return Decision(
        project=project_of(record.path),
        key=key or record.title,
        value=value,
        reasoning=reasoning,
        made=stored_time(meta.get("date")) or record.t,
        earlier=[
            EarlierValue(_unquoted(was), _unquoted(why), stored_time(when))
            for when, was, why in _OLD_VALUE.findall(history)
        ],
        path=record.path,
    )


def _decision_body(decision: Decision, earlier: Sequence[EarlierValue], kept: str) -> str:
    value, reasoning = (
        re.sub(rf"(?im)^{_HEADING}", r"\\", part) for part in (decision.value, decision.reasoning)
    )
    lines = [
        f"- {'undated' if old.made is None else iso(old.made)}: {_quoted(old.value)}"
        + (f", because {_quoted(old.reasoning)}" if old.reasoning else "")
        for old in earlier
    ]
    sections = {"Reasoning": reasoning, "Earlier values": "\n".join([*lines, kept]).strip()}
    rest = "".join(f"\n## {name}\n\n{text}\n" for name, text in sections.items() if text)
    return f"{value}\n{rest}"


# Insights


def render_insight(insight: Insight) -> bytes:
    header = {"type": insight.type, "status": insight.status, **_provenance(insight)}
    return new_note(header, _insight_body(insight.content))


def render_promotion(insight: Insight) -> bytes:
    """The same bytes on every device, so two that validate one insight do not conflict."""
    title = f"{insight.project}: {insight.type.replace('_', ' ')}"
    header = {"title": title, "insight": insight.id, **_provenance(insight)}
    return new_note(header, _insight_body(insight.content))


def read_insight(record: Record, original: str) -> Insight:
    meta, body = _parts(record)
    description, details = _split_details(body)
    status, impact = _text(meta.get("status")).lower(), meta.get("impact")
    confidence = 0.0
    with suppress(ValueError):
        confidence = min(1.0, max(0.0, float(_text(meta.get("confidence")))))
    return Insight(
        id=_stem(original),
        project=project_of(original),
        type=_text(meta.get("type")) or "note",
        content=({"description": description} if description else {}) | (details or {}),
        confidence=confidence,
        agent=_text(meta.get("agent")),
        impact=impact if isinstance(impact, dict) else {"description": impact} if impact else None,
        status=status if status in STATUSES else "pending",
        created=record.t,
        promoted=_text(meta.get("promoted")) or None,
        path=record.path,
    )


def _provenance(insight: Insight) -> dict[str, Any]:
    impact = {"impact": insight.impact} if insight.impact else {}
    source = {"confidence": insight.confidence, "agent": insight.agent}
    return source | impact | _dated("created", insight.created)


def _insight_body(content: dict[str, Any]) -> str:
    """The description as prose, and any other keys as a last block of JSON."""
    details = dict(content)
    prose = details.pop("description") if isinstance(details.get("description"), str) else ""
    if details or _split_details(prose)[1] is not None:
        prose += f"\n\n```json\n{json.dumps(details, ensure_ascii=False, indent=2)}\n```"
    return prose.strip() + "\n"


def _split_details(body: str) -> tuple[str, dict[str, Any] | None]:
    prose, fence, block = body.strip().rpartition("```json\n")
    if fence and block.endswith("```"):
        with suppress(msgspec.DecodeError, RecursionError):
            return prose.strip(), msgspec.json.decode(block[:-3], type=dict)
    return body.strip(), None


# Shared


def one_line(text: str) -> str:
    return " ".join(text.split())


def _parts(record: Record) -> tuple[dict[str, Any], str]:
    header_lines = record.fields.get("body_line", 1) - 1
    meta = {key.lower(): value for key, value in record.fields.get("meta", {}).items()}
    return meta, "\n".join(record.text.split("\n")[header_lines:])


def _body_of(data: bytes) -> str:
    return split_front_matter(decode_text(data).text).body


def _split(heading: re.Pattern[str], text: str) -> tuple[str, str]:
    before, *after = heading.split(text, maxsplit=1)
    return before.strip(), "".join(after).strip()


def _title_length(body: str) -> int:
    found = _TITLE.match(body)
    return found.end() if found else 0


def _stem(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]


def _text(value: object) -> str:
    return one_line(", ".join(scalars(value)))


def _dated(key: str, t: int | None) -> dict[str, str]:
    return {} if t is None else {key: iso(t)}


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _unquoted(text: str) -> str:
    try:
        return msgspec.json.decode(text, type=str)
    except msgspec.DecodeError:
        return text[1:-1]
