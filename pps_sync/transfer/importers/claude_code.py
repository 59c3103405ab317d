"""Imports Claude Code's transcripts.

Turns get the same ids as the capture hook gives them, so captured turns are not stored twice.
"""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from pps_sync.agents.clients.claude_code import Neighbours, read_transcript
from pps_sync.agents.clients.records import Transcript
from pps_sync.agents.memories.following import memory_folders
from pps_sync.transfer.importers.entries import Context, Found
from pps_sync.transfer.importers.reading.files import head, obstacle, skip_file, walk
from pps_sync.transfer.importers.reading.lines import first_object
from pps_sync.transfer.importers.transcripts import from_file, recorder_for

NAME = "claude-code"

_MARKS = re.compile(
    rb'"(?:parentUuid|leafUuid|isSidechain)"|"type": ?"(?:file-history-snapshot|queue-operation)"'
    rb'|"type": ?"(?:user|assistant)".{0,400}"message": ?\{'
)


def recognises(path: Path) -> bool:
    if not path.is_dir():
        return head(path).lstrip().startswith(b"{") and _is_transcript(path)
    if memory_folders(NAME, path):
        return True
    top = _top(path)
    # A note vault or a repository may happen to contain a transcript. If the directory has Markdown
    # files at its top, do not take it for a folder of transcripts.
    return not any(top.glob("*.md")) and any(
        file.suffix == ".jsonl" and not obstacle(file) and _is_transcript(file)
        for file in walk(top, depth=1)
    )


def read(path: Path, context: Context) -> Found:
    top = _top(path) if path.is_dir() else path.parent
    memories = {file for folder in memory_folders(NAME, path) for file in folder.files()}
    files = [file for file in walk(top) if file not in memories] if path.is_dir() else [path]
    recorder, neighbours = recorder_for(context), Neighbours()

    def read_saved(lines: Iterable[bytes], file: Path) -> Transcript:
        transcript = read_transcript(lines, file.stem)
        transcript.neighbours = partial(neighbours.sessions, file)
        return transcript

    for done, file in enumerate(files, 1):
        where = file.relative_to(top).as_posix()
        if file == path or (file.suffix == ".jsonl" and not obstacle(file)):
            yield from from_file(file, where, read_saved, recorder)
        else:
            yield skip_file(file, where, "not a transcript")
        context.progress(done, len(files))


def _top(path: Path) -> Path:
    return path / "projects" if (path / "projects").is_dir() else path


def _is_transcript(file: Path) -> bool:
    if _MARKS.search(head(file)):
        return True
    line = first_object(file) if file.suffix == ".jsonl" else {}
    return line.get("type") in ("user", "assistant") and isinstance(line.get("message"), dict)
