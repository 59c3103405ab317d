"""Formats memories as the lines of text that hooks add to an agent's context.

Stored text never starts a line, so it cannot pass for one of our headings or instructions.
"""

import re

import msgspec

from pps_sync.formats.lessons import is_rules_file
from pps_sync.formats.records import Record
from pps_sync.formats.times import local_day, stored_time
from pps_sync.index.catalog.rows import day_of
from pps_sync.layers.lessons.lesson import Lesson

# how much of an id is shown; `read` and `remember` accept a prefix
_LESSON_DIGITS, _EVENT_DIGITS = 6, 8
# The most characters shown of a lesson, and of a source's name.
_LONGEST_LESSON, _LONGEST_LABEL = 600, 60
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)  # such as a template's guidance
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_HEXADECIMAL = re.compile(r"[0-9a-z][0-9a-f]{9,}")
_NO_BRACKETS = str.maketrans("[]", "()")


class Item(msgspec.Struct, frozen=True):
    """Holds one memory, such as a lesson, that a hook gave to an agent."""

    id: str
    section: str  # the heading above it in a briefing
    why: str  # why the hook gave the agent this item, as `pps told` shows it
    # The line exactly as the agent received it; None if it has since been forgotten.
    text: str | None = None
    # The ids of the events that are its evidence.
    from_: list[str] = msgspec.field(default=[], name="from")


def lesson_item(lesson: Lesson, why: str, section: str = "") -> Item:
    """Format a lesson's line. Anything but a saved rule is dated, since it may be out of date."""
    is_typed = lesson.source == "typed"
    is_dated = lesson.t is not None and (lesson.kind != "rule" or is_typed)
    about = [
        "the user, on" if is_typed else "",
        local_day(lesson.t or 0) if is_dated else "",
        short_id(lesson.id, _EVENT_DIGITS if is_typed else _LESSON_DIGITS),
    ]
    # A bullet may mean little without the heading above it.
    is_under = (
        is_rules_file(lesson.path)
        and lesson.when
        and not lesson.text.startswith(lesson.when.rstrip(":："))
    )
    text = cut(
        one_line(f"{lesson.when}: {lesson.text}" if is_under else lesson.text), _LONGEST_LESSON
    )
    return Item(lesson.id, section, why, f"- {text} {label(*about)}", lesson.from_)


def source_label(record: Record) -> str:
    """Return a record's label: its date, its author or file, and its short id."""
    if record.family in ("passage", "document"):
        name = record.path
    elif record.kind == "message":
        name = str(record.fields.get("author") or record.fields.get("role") or "")
    else:
        name = "" if record.kind == "action" else record.kind
    day = "" if stored_time(record.t) is None else day_of(record)
    return label(day, name[-_LONGEST_LABEL:], short_id(record.id))


def label(*parts: str) -> str:
    """Join the non-empty parts inside square brackets."""
    return f"[{one_line(' '.join(parts)).translate(_NO_BRACKETS)}]"


def short_id(id: str, digits: int = _EVENT_DIGITS) -> str:
    """Shorten a hashed or random id. Other ids stay whole, as they may differ only at the end."""
    return id[:digits] if _HEXADECIMAL.fullmatch(id) else id


def cut(text: str, most: int) -> str:
    """Shorten a text to about `most` characters, cutting at the end of a sentence if a sentence
    ends near that limit."""
    if len(text) <= most:
        return text
    ends = [end.end() for end in re.finditer(r"[.!?] |[。！？]", text[:most])]
    at = ends[-1] if ends and ends[-1] > most * 0.6 else text.rfind(" ", most * 3 // 4, most) + 1
    return f"{text[: at or most - 1]}…"


def one_line(text: str) -> str:
    """Put a text on one line. Markdown syntax is kept, since it may be part of code."""
    return " ".join(_UNPRINTABLE.sub("", text).split())


def quote(text: str) -> str:
    """Make a Markdown quotation of a text that keeps its lines."""
    return "\n".join(f"> {line}".rstrip() for line in _UNPRINTABLE.sub("", text).splitlines())


def without_comments(text: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", _COMMENT.sub("", text)).strip()
