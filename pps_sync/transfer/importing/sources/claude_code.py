"""Claude Code's transcripts. The ids are the hook's, so what it captured adds nothing."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from pps_sync.clients.claude_code import transcript_events
from pps_sync.formats.json_lines import mended
from pps_sync.transfer.importing.entries import NO_TIME, Context, Entry, Found, Skip
from pps_sync.transfer.importing.reading.files import head, leave, obstacle, walk
from pps_sync.transfer.importing.reading.lines import NOT_JSON, lines_of

NAME = "claude-code"

_NOT_SAID = "tool use, thinking, a sub-agent or Claude Code's own records"
_MARKS = re.compile(
    rb'"(?:parentUuid|leafUuid|isSidechain)"|"type": ?"(?:file-history-snapshot|queue-operation)"'
    rb'|"type": ?"(?:user|assistant)".{0,400}"message": ?\{'
)


class _AnyObject(msgspec.Struct):
    pass


def recognises(path: Path) -> bool:
    if not path.is_dir():
        return head(path).lstrip().startswith(b"{") and _is_transcript(path)
    top = _top(path)
    # A vault or repository that happens to hold a transcript is not a folder of them.
    return not any(top.glob("*.md")) and any(
        file.suffix == ".jsonl" and not obstacle(file) and _is_transcript(file)
        for file in walk(top, depth=1)
    )


def read(path: Path, context: Context) -> Found:
    top = _top(path) if path.is_dir() else path.parent
    files = list(walk(top)) if path.is_dir() else [path]
    for done, file in enumerate(files, 1):
        where = file.relative_to(top).as_posix()
        if file == path or (file.suffix == ".jsonl" and not obstacle(file)):
            yield from _transcript(file, where, context)
        else:
            yield leave(file, where, "not a transcript")
        context.progress(done, len(files))


def _top(path: Path) -> Path:
    return path / "projects" if (path / "projects").is_dir() else path


def _is_transcript(file: Path) -> bool:
    return _MARKS.search(head(file)) is not None


def _transcript(file: Path, where: str, context: Context) -> Found:
    broken: list[int] = []
    sound = said = 0

    def lines() -> Iterator[bytes]:
        nonlocal sound
        for number, line in enumerate(lines_of(file), 1):
            if strict := line if _is_object(line) else mended(line):
                sound += 1
                yield strict
            elif line.strip():
                broken.append(number)

    mask = context.store.settings.mask_credentials
    for event in transcript_events(lines(), ns=context.ns, session=file.stem, mask=mask):
        said += 1
        if event["t"] is None:
            yield Skip("messages", NO_TIME, where)
        else:
            yield Entry("messages", [event], where=where)
    yield Skip("other lines", _NOT_SAID, rows=sound - said)
    yield from (Skip("other lines", NOT_JSON, f"{where}:{number}") for number in broken)


def _is_object(line: bytes) -> bool:
    try:
        msgspec.json.decode(line.decode("utf-8-sig"), type=_AnyObject)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return False
    return True
