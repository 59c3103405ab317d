"""Holds the code shared by the importers of agents' transcripts.

Turns get the same ids as the capture hook gives them, so captured turns are not stored twice.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path, PureWindowsPath

import msgspec

from pps_sync.agents.capture.recording import Recorder
from pps_sync.agents.clients.records import Transcript
from pps_sync.formats.json_lines import repaired_json
from pps_sync.formats.kinds import SESSION_PROJECT
from pps_sync.reflect.writers.backends.base import DIRECTORY_PREFIX
from pps_sync.transfer.importers.entries import NO_TIME, Context, Entry, Found, Skip
from pps_sync.transfer.importers.reading.lines import NOT_JSON, lines_of
from pps_sync.transfer.importers.report import UNKNOWN_FORMAT
from pps_sync.transfer.importers.stage import ALREADY_THERE

Read = Callable[[Iterable[bytes], Path], Transcript]

_EXCLUDED = "in a project that `capture_exclude` names"
_OUR_OWN = f"a writer's own call, made in a directory {DIRECTORY_PREFIX}*"
_COUNTED_AS = {
    "message": "messages",
    "action": "actions",
    SESSION_PROJECT: "projects of earlier sessions",
}


class _AnyObject(msgspec.Struct):
    pass


def recorder_for(context: Context) -> Recorder:
    return Recorder(context.store, context.ns, is_whole=True)


def from_file(
    file: Path, where: str, read: Read, recorder: Recorder, earlier: Sequence[Path] = ()
) -> Found:
    """Yield the import entries for the conversation in a transcript file.

    A client may continue one conversation in a new file. `earlier` then lists the previous files,
    which are read first.
    """
    broken: list[str] = []
    sound = 0

    def lines(part: Path) -> Iterator[bytes]:
        nonlocal sound
        given = [b"".join(lines_of(part))] if part.suffix == ".json" else lines_of(part)
        for number, line in enumerate(given, 1):
            if strict := line if _is_object(line) else repaired_json(line):
                sound += 1
                yield strict.removeprefix(b"\xef\xbb\xbf")
            elif line.strip():
                broken.append(f"{where if part == file else part.name}:{number}")

    transcript = read(chain.from_iterable(map(lines, [*earlier, file])), file)
    yield from entries(transcript, where, recorder, sound)
    yield from (Skip("other lines", NOT_JSON, place) for place in broken)


def entries(transcript: Transcript, where: str, recorder: Recorder, lines: int) -> Found:
    """Yield an `Entry` for each new event of a transcript, and a `Skip` with the reason for
    everything else in it.

    `lines` is how many lines or rows the transcript was read from.
    """
    # PureWindowsPath splits at both kinds of slash.
    if PureWindowsPath(transcript.cwd).name.startswith(DIRECTORY_PREFIX):
        yield Skip("other lines", _OUR_OWN, rows=lines)
        return
    if transcript.is_unknown:
        yield Skip("other lines", UNKNOWN_FORMAT, where, rows=max(lines, 1))
        return
    new, held, excluded = recorder.record(transcript)
    for event in new:
        if event["kind"] not in _COUNTED_AS:  # our own bookkeeping, which the report leaves out
            yield Entry(event["kind"], [event], rows={})
            continue
        kind = _COUNTED_AS[event["kind"]]
        yield (
            Skip(kind, NO_TIME, where)
            if event["t"] is None
            else Entry(kind, [event], where=where, is_masked=True)
        )
    yield from (Skip(_COUNTED_AS[kind], ALREADY_THERE) for kind in held)
    yield Skip("other lines", _EXCLUDED, rows=excluded)
    used = sum(event["kind"] in ("message", "action") for event in new) + len(held) + excluded
    not_said = f"tool use, thinking, a sub-agent or {transcript.client.title}'s own records"
    yield Skip("other lines", not_said, rows=max(0, lines - used))


def _is_object(line: bytes) -> bool:
    try:
        msgspec.json.decode(line.decode("utf-8-sig"), type=_AnyObject)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return False
    return True
