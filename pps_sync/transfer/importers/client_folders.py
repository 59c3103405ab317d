"""Imports the transcripts of Codex, Gemini CLI and Cursor.

The path may be the client's folder, a directory inside it, or a single transcript.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pps_sync.agents.clients import codex, cursor, gemini_cli
from pps_sync.agents.clients.records import Transcript
from pps_sync.agents.memories.following import memory_folders
from pps_sync.transfer.importers.entries import Context, Found
from pps_sync.transfer.importers.reading.files import obstacle, skip_file
from pps_sync.transfer.importers.reading.lines import first_object
from pps_sync.transfer.importers.transcripts import Read, from_file, recorder_for

_SUFFIXES = (".jsonl", ".json", ".zst")


@dataclass
class _Transcripts:
    NAME: str
    patterns: tuple[str, ...]  # globs for transcripts, relative to the client's folder
    # Tests whether a JSON object looks like the first object in a transcript of this client.
    is_opening: Callable[[dict[str, Any]], bool]
    read_saved: Read
    # Lists the files that a conversation is split over, up to and including the given file.
    parts_up_to: Callable[[Path], list[Path]] = lambda file: [file]

    def recognises(self, path: Path) -> bool:
        if not path.is_dir():
            return self._is_transcript(path)
        # A directory with the client's layout is accepted on its paths alone. Transcripts in an
        # unknown format are then reported as such, and not overlooked.
        if memory_folders(self.NAME, path) or any(any(path.glob(one)) for one in self.patterns):
            return True
        return any(not obstacle(file) and self._is_transcript(file) for file in self._files(path))

    def read(self, path: Path, context: Context) -> Found:
        # A transcript's file name has the session's start time. So sorting by name reads a session
        # before any session that was forked from it and repeats its turns.
        files = sorted({*self._files(path)}, key=lambda f: (f.name, f)) if path.is_dir() else [path]
        recorder = recorder_for(context)
        readable = [f for f in files if f == path or (f.suffix in _SUFFIXES and not obstacle(f))]
        earlier = {file: self.parts_up_to(file)[:-1] for file in readable}
        continued = {part for parts in earlier.values() for part in parts}
        for done, file in enumerate(files, 1):
            where = file.name if file == path else file.relative_to(path).as_posix()
            if file not in earlier:
                yield skip_file(file, where, "not a transcript")
            elif file not in continued:
                yield from from_file(file, where, self._read, recorder, earlier[file])
            context.progress(done, len(files))

    def _read(self, lines: Iterable[bytes], file: Path) -> Transcript:
        transcript = self.read_saved(lines, file)
        if not transcript.records and (opening := first_object(file)):
            transcript.is_unknown |= not self.is_opening(opening)
        return transcript

    def _files(self, top: Path) -> Iterator[Path]:
        # A note vault or a repository may happen to contain a transcript. If the directory has
        # Markdown files at its top, do not take it for a part of the client's folder.
        may_be_part = not any(top.glob("*.md"))
        for pattern in self.patterns:
            steps = pattern.split("/")
            for skipped in range(len(steps) if may_be_part else 1):
                found = top.glob("/".join(steps[skipped:]))
                yield from (f for f in found if f.parent.name != "subagents" and not f.is_dir())

    def _is_transcript(self, file: Path) -> bool:
        return self.is_opening(first_object(file))


CODEX = _Transcripts(
    codex.CLIENT.name,
    codex.ROLLOUTS,
    lambda line: line.get("type") == "session_meta",
    codex.read_saved,
    codex.parts_up_to,
)
GEMINI_CLI = _Transcripts(
    gemini_cli.CLIENT.name,
    ("tmp/*/chats/session-*",),
    lambda line: "sessionId" in line and ("projectHash" in line or "startTime" in line),
    gemini_cli.read_saved,
)
CURSOR = _Transcripts(
    cursor.CLIENT.name,
    ("projects/*/agent-transcripts/*/*.jsonl", "projects/*/agent-transcripts/*.jsonl"),
    lambda line: (
        line.get("role") in ("user", "assistant")
        and isinstance(line.get("message"), dict)
        # rules out Claude Code's transcripts, in which every line has a type
        and "type" not in line
    ),
    cursor.read_saved,
)
