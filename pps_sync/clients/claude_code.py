"""Claude Code transcripts, and the ids on which the hook and any import of them agree."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from pps_sync.formats.credentials import mask_credentials
from pps_sync.formats.events import derived_id
from pps_sync.formats.json_lines import mended
from pps_sync.formats.times import stored_time

Event = dict[str, Any]

_AUTHORS = {"user": "User", "assistant": "Claude"}
_CLIENT_MARKUP = re.compile(
    r"\s*+<(command-(?:name|message|args)|local-command-(?:stdout|stderr|caveat)"
    r"|bash-(?:input|stdout|stderr)|ide_(?:opened_file|selection)|system-reminder"
    r"|task-notification)>.*?</\1>",
    re.DOTALL,
)
_INTERRUPTIONS = ("[Request interrupted by user]", "[Request interrupted by user for tool use]")


class Turn(NamedTuple):
    """A prompt, or one block of a reply's text."""

    session: str
    role: str
    text: str
    t: int | None = None
    prompt_id: str | None = None


class _Block(msgspec.Struct):
    type: str = ""
    text: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Block] = ""
    model: str | None = None


class _Line(msgspec.Struct, rename="camel"):
    """Only what is needed, so that the bulk, which is tool output, is never built in memory."""

    type: str
    message: _Message
    uuid: str | None = None
    session_id: str | None = None
    prompt_id: str | None = None
    timestamp: Any = None
    is_sidechain: Any = False
    is_meta: Any = False
    is_compact_summary: Any = False
    is_api_error_message: Any = False


def transcript_events(
    lines: Iterable[bytes], *, ns: str, session: str, mask: bool = True
) -> Iterator[Event]:
    """The messages of one transcript. `session` serves for lines that name none."""
    return turn_events(read_turns(lines, session), ns=ns, mask=mask)


def read_turns(lines: Iterable[bytes], session: str) -> Iterator[Turn]:
    seen: set[str | None] = set()
    prompt_id = t = None
    for data in lines:
        line = _read_line(data.removeprefix(b"\xef\xbb\xbf"))
        if line is None or line.type not in _AUTHORS or line.is_sidechain:
            continue
        if line.type == "user":  # replies name no prompt, and belong to the one before them
            prompt_id = line.prompt_id or prompt_id
        if (text := _text_of(line)) and not (line.uuid and line.uuid in seen):
            seen.add(line.uuid)
            t = stored_time(line.timestamp) or t
            asked = line.prompt_id if line.type == "user" else prompt_id
            yield Turn(line.session_id or session, line.type, text, t, asked)


def _read_line(data: bytes, *, is_mended: bool = False) -> _Line | None:
    """None for a line that is torn, or of another type."""
    try:
        return msgspec.json.decode(data, type=_Line)
    except msgspec.ValidationError:
        return None
    except (ValueError, msgspec.DecodeError, RecursionError):
        strict = None if is_mended else mended(data)
        return _read_line(strict, is_mended=True) if strict else None


def turn_events(turns: Iterable[Turn], *, ns: str, mask: bool = True) -> Iterator[Event]:
    """Numbers repeats, so `turns` must hold all of a role's turns from the session's start."""
    occurrences: Counter[tuple[str, str, str]] = Counter()
    for turn in turns:
        key = identity(turn)
        occurrences[key] += 1
        yield as_message(turn, message_id(ns, key, occurrences[key]), ns=ns, mask=mask)


def identity(turn: Turn) -> tuple[str, str, str]:
    """Masked whatever the setting, so that devices agree and no id is a hash of a password."""
    return turn.session, turn.role, " ".join(mask_credentials(turn.text).split())


def message_id(ns: str, key: tuple[str, str, str], occurrence: int) -> str:
    return derived_id(ns, "claude-code", *key, str(occurrence))


def as_message(turn: Turn, id: str, *, ns: str, mask: bool) -> Event:
    event = {
        "t": turn.t,
        "kind": "message",
        "ns": ns,
        "text": mask_credentials(turn.text) if mask else turn.text,
        "id": id,
        "author": _AUTHORS[turn.role],
        "channel": "terminal",
        "role": turn.role,
        "sessionId": turn.session,
    }
    return event | ({"promptId": turn.prompt_id} if turn.prompt_id else {})


def typed_text(prompt: str) -> str:
    """A prompt without what the client put before it; empty if the person typed none of it."""
    start = 0
    while markup := _CLIENT_MARKUP.match(prompt, start):
        start = markup.end()
    text = prompt[start:].strip()
    return "" if text in _INTERRUPTIONS else text


def _text_of(line: _Line) -> str:
    if line.is_meta or line.is_compact_summary or line.is_api_error_message:
        return ""
    content = line.message.content
    blocks = [_Block("text", content)] if isinstance(content, str) else content
    if line.message.model == "<synthetic>" or any(b.type == "tool_result" for b in blocks):
        return ""
    clean = typed_text if line.type == "user" else str.strip
    return "\n".join(filter(None, (clean(b.text) for b in blocks if b.type == "text")))
