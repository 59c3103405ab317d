"""Shortens a conversation to the lines from which an LLM can learn.

They are the user's turns, the replies that report something, each failed command with the next
ones that passed, and the names of the edited files. Talk between tool calls is left out.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from pps_sync.formats.pasting import is_by_user, pasted_spans
from pps_sync.formats.records import Record
from pps_sync.formats.tokens import count_tokens, cut_to_tokens, share_out

# The usual size, in tokens, to which a conversation is shortened for the LLM. The result is longer
# only if the minimum sizes of its lines add up to more.
USUAL_TOKENS = 3_800

# Tokens; a shorter reply between tool calls usually only announces the next action.
_SUBSTANTIAL = 60
# How many commands are kept after a failed command; the fix is usually among them.
_AFTER_FAILURE = 2
_MOST_FILES = 12
_CODE = re.compile(r"^ *```[^\n]*\n((?:[^\n]*\n){3})(?:[^\n]*\n){3,}? *```", re.MULTILINE)


class Size(NamedTuple):
    """Sets how far one type of line, such as a user's prompt, is shortened for the LLM.

    The line keeps between `least` and `most` tokens. Tokens left over once every line has its
    minimum are divided in proportion to `share`.
    """

    least: int
    most: int
    share: float


_PROMPT, _REPORT, _REMARK = Size(150, 600, 4), Size(70, 900, 2), Size(0, 150, 0.6)
_FAILURE, _COMMAND, _EDITS = Size(80, 130, 2), Size(40, 60, 1), Size(20, 90, 0.6)


class Line(NamedTuple):
    speaker: str
    text: str
    # The event that the line shows. None for a list of edited files, which a lesson cannot cite.
    record: Record | None
    size: Size


def parts_of(records: Sequence[Record], room: int) -> Iterator[list[Record]]:
    """Split a long conversation into parts that can each be shortened to `room` tokens for one LLM
    call. A new part starts only at a message from the user.
    """
    part: list[Record] = []
    used = 0
    for exchange in _exchanges(records):
        need = sum(map(_least, _lines_of(exchange)))
        if part and used + need > room:
            yield part
            part, used = [], 0
        part += exchange
        used += need
    if part:
        yield part


def condense(records: Sequence[Record], room: int) -> list[Line]:
    """Choose and shorten the lines of a conversation, to at most `room` tokens."""
    lines = [line for exchange in _exchanges(records) for line in _lines_of(exchange)]
    # If the lines exceed `room` even when each is cut to its minimum size, drop lines from the
    # middle: keep the first line, and as many of the last lines as fit.
    from_the_end = accumulate(map(_least, reversed(lines[1:])))
    fitting = sum(used + _least(lines[0]) <= room for used in from_the_end)
    lines = lines[:1] + lines[len(lines) - fitting :]
    least = list(map(_least, lines))
    wanted = [min(count_tokens(line.text), line.size.most) for line in lines]
    extra = share_out(
        max(min(room, USUAL_TOKENS) - sum(least), 0),
        [most - some for most, some in zip(wanted, least, strict=True)],
        [line.size.share for line in lines],
    )
    return [
        line._replace(text=_shortened(line.text, some + more))
        for line, some, more in zip(lines, least, extra, strict=True)
        if some or more >= _SUBSTANTIAL // 2
    ]


def command_and_error(failure: Record) -> tuple[str, str]:
    """Split the text of a failed command's event into the command and what it printed."""
    command, _, error = failure.text.rpartition("\nFailed: ")
    return command, error


def _least(line: Line) -> int:
    return min(count_tokens(line.text), line.size.least)


def _exchanges(records: Sequence[Record]) -> list[list[Record]]:
    starts = [at for at, record in enumerate(records) if at == 0 or is_by_user(record)]
    return [list(records[start:end]) for start, end in pairwise([*starts, len(records)])]


def _lines_of(exchange: list[Record]) -> list[Line]:
    replies = [r for r in exchange if r.kind == "message" and not is_by_user(r)]
    lines, edited, wanted = [], {}, 0
    for record in exchange:
        if is_by_user(record):
            lines.append(Line("User", _with_pastes_marked(record), record, _PROMPT))
        elif record.kind == "message":
            # If a conversation opens with the agent's message, that is a plan which the user
            # approved in an earlier conversation, so it is kept like a final reply.
            is_report = record is replies[-1] or record is exchange[0]
            text = _flat(_CODE.sub(r"``` \1 … ```", record.text))
            if is_report or count_tokens(text) >= _SUBSTANTIAL:
                lines.append(Line("Agent", text, record, _REPORT if is_report else _REMARK))
        elif isinstance(files := record.fields.get("files"), list):
            edited.update(dict.fromkeys(map(str, files)))
        elif record.fields.get("tool") == "command":
            if record.fields.get("failed"):
                command, error = command_and_error(record)
                text = f"{cut_to_tokens(_flat(command), 40)} FAILED: {_flat(error)}"
                lines.append(Line("Shell", cut_to_tokens(text, _FAILURE.most), record, _FAILURE))
                wanted = _AFTER_FAILURE
            elif wanted:
                lines.append(Line("Shell", _flat(record.text), record, _COMMAND))
                wanted -= 1
    if edited:
        lines.append(Line("Edited", _flat(", ".join([*edited][:_MOST_FILES])), None, _EDITS))
    return lines


def _with_pastes_marked(turn: Record) -> str:
    text, end = "", 0
    for start, stop in pasted_spans(turn):
        pasted = _shortened(_flat(turn.text[start:stop]), 120).replace("</pasted>", " ")
        text, end = f"{text}{turn.text[end:start]}<pasted>{pasted}</pasted>", stop
    return _flat(text + turn.text[end:])


def _shortened(text: str, tokens: int) -> str:
    """Cut the middle out of a long text, since a reply's end often lists what is still open."""
    if count_tokens(text) <= tokens:
        return text
    start = cut_to_tokens(text, tokens * 3 // 4)
    end = cut_to_tokens(text[: -4 * tokens : -1], tokens // 4)[::-1].removeprefix("…")
    return f"{start} {end}"


def _flat(text: str) -> str:
    """Put a text on one line, so that no part of it can pass for another speaker's line."""
    return " ".join(text.split())
