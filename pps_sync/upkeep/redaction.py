"""Takes purged text out of the files that hold it, and out of what was written from it."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from pps_sync.formats.events import as_written, encode_event, is_line_oriented, parse_log
from pps_sync.formats.sessions import parse_session
from pps_sync.formats.text import decode_text

MARK = "[purged]"

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_SECRET = re.compile(r"(?=\S*\d)(?=\S*[^\W\d])\S{6,}")  # letters and digits together


def traces_of(text: str) -> set[str]:
    """What gives a text away: all of it, its longer sentences, and words that look like keys."""
    sentences = [part for part in _SENTENCE_END.split(text) if len(part) >= 20]
    words = [word for word in text.split() if len(word) < 2_000]
    secrets = [word for word in words if _SECRET.fullmatch(word.strip(".,;:!?\"'()"))]
    found = {_plain(trace).strip(".,;:!?\"'()") for trace in (text, *sentences, *secrets)}
    return {trace for trace in found if len(trace) >= 4}


def shows(text: str, traces: Collection[str]) -> bool:
    plain = _plain(text)
    return any(trace in plain for trace in traces)


def redact(text: str, traces: Collection[str] | None) -> str:
    """Replace each line that shows a trace; with None, every line of prose."""
    lines = text.split("\n")
    header = lines.index("---", 1) if lines[0] == "---" and "---" in lines[1:] else -1
    for number, line in enumerate(lines):
        is_prose = number > header and line.strip() and not line.startswith("#")
        if shows(line, traces) if traces is not None else is_prose:
            lines[number] = MARK if number > header else f"# {MARK}"
    return "\n".join(lines)


def _plain(text: str) -> str:
    return " ".join(text.lower().split())


def log_without(data: bytes, ids: set[str]) -> bytes:
    """Every other line stays byte for byte."""
    records = parse_log(data, path="").records
    numbers = {record.line for record in records if record.id in ids}
    if not numbers:
        return data
    if not is_line_oriented(data):
        data = decode_text(data).text.encode()
    lines = data.split(b"\n")
    for number in sorted(numbers, reverse=True):
        sharing = [r for r in records if r.line == number and r.id not in ids]
        lines[number - 1 : number] = [encode_event(as_written(r))[:-1] for r in sharing]
    return b"\n".join(lines)


def session_without(data: bytes, path: str, ids: set[str]) -> bytes:
    records = parse_session(data, path=path, session=PurePosixPath(path).stem).records
    numbers = {record.line for record in records if record.id in ids}
    return b"\n".join(line for n, line in enumerate(data.split(b"\n"), 1) if n not in numbers)
