"""Claude Code's transcripts. The ids are the hook's, so what it captured adds nothing."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgspec

from pps_sync.clients.claude_code import Neighbours, read_transcript
from pps_sync.clients.recording import Recorder
from pps_sync.formats.json_lines import mended
from pps_sync.formats.kinds import SESSION_ORIGIN, SESSION_PROJECT
from pps_sync.projects import identity
from pps_sync.transfer.importing.entries import NO_TIME, Context, Entry, Found, Skip
from pps_sync.transfer.importing.reading.files import head, leave, obstacle, walk
from pps_sync.transfer.importing.reading.lines import NOT_JSON, lines_of
from pps_sync.transfer.importing.stage import ALREADY_THERE

NAME = "claude-code"

_NOT_SAID = "tool use, thinking, a sub-agent or Claude Code's own records"
_EXCLUDED = "in a project that `capture_exclude` names"
_COUNTED_AS = {
    "message": "messages",
    "action": "actions",
    SESSION_PROJECT: "projects of earlier sessions",
}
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
    recorder = Recorder(context.store, identity, context.ns, is_whole=True)
    neighbours = Neighbours()
    for done, file in enumerate(files, 1):
        where = file.relative_to(top).as_posix()
        if file == path or (file.suffix == ".jsonl" and not obstacle(file)):
            yield from _transcript(file, where, recorder, neighbours)
        else:
            yield leave(file, where, "not a transcript")
        context.progress(done, len(files))


def _top(path: Path) -> Path:
    return path / "projects" if (path / "projects").is_dir() else path


def _is_transcript(file: Path) -> bool:
    return _MARKS.search(head(file)) is not None


def _transcript(file: Path, where: str, recorder: Recorder, neighbours: Neighbours) -> Found:
    broken: list[int] = []
    sound = 0

    def lines() -> Iterator[bytes]:
        nonlocal sound
        for number, line in enumerate(lines_of(file), 1):
            if strict := line if _is_object(line) else mended(line):
                sound += 1
                yield strict
            elif line.strip():
                broken.append(number)

    transcript = read_transcript(lines(), file.stem)
    new, held, excluded = recorder.record(transcript, partial(neighbours.sessions, file))
    for event in new:
        if event["kind"] == SESSION_ORIGIN:  # our own note, not a thing of the source
            yield Entry(SESSION_ORIGIN, [event], rows={})
            continue
        kind = _COUNTED_AS[event["kind"]]
        yield (
            Skip(kind, NO_TIME, where) if event["t"] is None else Entry(kind, [event], where=where)
        )
    yield from (Skip(_COUNTED_AS[kind], ALREADY_THERE) for kind in held)
    yield Skip("other lines", _EXCLUDED, rows=excluded)
    used = sum(event["kind"] in ("message", "action") for event in new) + len(held) + excluded
    yield Skip("other lines", _NOT_SAID, rows=max(0, sound - used))
    yield from (Skip("other lines", NOT_JSON, f"{where}:{number}") for number in broken)


def _is_object(line: bytes) -> bool:
    try:
        msgspec.json.decode(line.decode("utf-8-sig"), type=_AnyObject)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return False
    return True
