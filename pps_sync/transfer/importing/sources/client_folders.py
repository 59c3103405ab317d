"""The transcripts of Codex, Gemini CLI and Cursor: the client's folder, a part of it, or a file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pps_sync.agents.clients import codex, cursor, gemini_cli
from pps_sync.agents.memories.following import memory_folders
from pps_sync.transfer.importing.entries import Context, Found
from pps_sync.transfer.importing.reading.files import head, leave, obstacle
from pps_sync.transfer.importing.sources.transcripts import Read, from_file, recorder_for


@dataclass
class _Transcripts:
    NAME: str
    patterns: tuple[str, ...]  # from the client's own folder
    opening: bytes  # a regular expression for how a transcript begins
    read_saved: Read

    def recognises(self, path: Path) -> bool:
        if not path.is_dir():
            return self._is_transcript(path)
        if memory_folders(self.NAME, path):
            return True
        return any(not obstacle(file) and self._is_transcript(file) for file in self._files(path))

    def read(self, path: Path, context: Context) -> Found:
        # Names begin with the time, so a fork follows its source.
        files = sorted({*self._files(path)}, key=lambda f: (f.name, f)) if path.is_dir() else [path]
        recorder = recorder_for(context)
        for done, file in enumerate(files, 1):
            where = file.name if file == path else file.relative_to(path).as_posix()
            if file == path or (file.suffix in (".jsonl", ".json") and not obstacle(file)):
                yield from from_file(file, where, self.read_saved, recorder)
            else:
                yield leave(file, where, "compressed, or not a transcript")
            context.progress(done, len(files))

    def _files(self, top: Path) -> Iterator[Path]:
        # A vault or repository that happens to hold a transcript is not a part of the folder.
        may_be_part = not any(top.glob("*.md"))
        for pattern in self.patterns:
            steps = pattern.split("/")
            for skipped in range(len(steps) if may_be_part else 1):
                found = top.glob("/".join(steps[skipped:]))
                yield from (f for f in found if f.parent.name != "subagents" and not f.is_dir())

    def _is_transcript(self, file: Path) -> bool:
        return re.match(rb"\s*\{\s*" + self.opening, head(file)) is not None


CODEX = _Transcripts(
    codex.CLIENT.name,
    ("sessions/*/*/*/rollout-*", "archived_sessions/rollout-*"),
    rb'.{0,200}"type": ?"session_meta"',
    codex.read_saved,
)
GEMINI_CLI = _Transcripts(
    gemini_cli.CLIENT.name,
    ("tmp/*/chats/session-*",),
    rb'"sessionId": ?"[^"]*",\s*"(?:projectHash|startTime)"',
    gemini_cli.read_saved,
)
CURSOR = _Transcripts(
    cursor.CLIENT.name,
    ("projects/*/agent-transcripts/*/*.jsonl", "projects/*/agent-transcripts/*.jsonl"),
    rb'"role": ?"(?:user|assistant)", ?"message": ?\{',
    cursor.read_saved,
)
