"""Reads and writes a decision's file, which holds its value, reasoning and earlier values."""

import json
import re
from collections.abc import Sequence

import msgspec

from pps_sync.formats.header_edit import edit_note, new_note
from pps_sync.formats.projects.notes import (
    body_of,
    dated,
    header_and_body,
    header_text,
    project_of,
)
from pps_sync.formats.records import Record
from pps_sync.formats.times import iso, stored_time

_TITLE = re.compile(r"\s*# [^\n]*\n*")
_REASONING = re.compile(r"^## Reasoning[ \t]*$", re.MULTILINE | re.IGNORECASE)
_EARLIER = re.compile(r"^## Earlier values[ \t]*$", re.MULTILINE | re.IGNORECASE)
_HEADING = r"(?=\\*## (?:Reasoning|Earlier values)[ \t]*$)"
_QUOTED = r'("(?>(?:[^"\\\n]|\\.)*)")'
_OLD_VALUE = re.compile(rf"^- (\S+): {_QUOTED}(?:, because {_QUOTED})?", re.MULTILINE)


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


def render_decision(decision: Decision) -> bytes:
    header = {"title": decision.key, **dated("date", decision.made)}
    return new_note(header, _decision_body(decision, decision.earlier, ""))


def edit_decision(data: bytes, olds: Sequence[Decision], new: Decision) -> bytes:
    """Return a decision's file with `new` as its current value. The decisions that it replaces
    (`olds`, newest first) are added to the file's "Earlier values" section.
    """
    kept = _split(_EARLIER, body_of(data))[1]
    replaced = [EarlierValue(old.value, old.reasoning, old.made) for old in olds if old.value]
    header = {"title": olds[0].key, **dated("date", new.made)}
    return edit_note(data, header, _decision_body(new, replaced, kept))


def read_decision(record: Record) -> Decision:
    meta, body = header_and_body(record)
    key = header_text(meta.get("title"))
    current, history = _split(_EARLIER, body if key else body[_title_length(body) :])
    value, reasoning = (
        re.sub(rf"(?im)^\\{_HEADING}", "", part) for part in _split(_REASONING, current)
    )
    return Decision(
        project=project_of(record),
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


def _split(heading: re.Pattern[str], text: str) -> tuple[str, str]:
    before, *after = heading.split(text, maxsplit=1)
    return before.strip(), "".join(after).strip()


def _title_length(body: str) -> int:
    found = _TITLE.match(body)
    return found.end() if found else 0


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _unquoted(text: str) -> str:
    try:
        return msgspec.json.decode(text, type=str)
    except msgspec.DecodeError:
        return text[1:-1]
