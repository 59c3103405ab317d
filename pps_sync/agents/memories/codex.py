"""Reads Codex's memory: `memories/MEMORY.md`, one file for all projects.

The file has a `# Task Group` for each subject. A group names its directory, lists its tasks with
the directory of each, and ends in lists of what was learned, whose items cite tasks as `[Task 1]`.
The directory's other files are not read: they are the sources of MEMORY.md, or a summary that mixes
projects.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from pps_sync.agents.clients.codex import CLIENT, history
from pps_sync.agents.clients.machine import Machine
from pps_sync.agents.clients.records import Call
from pps_sync.agents.memories.files import Directory, Note, read_text, sections
from pps_sync.formats.lessons import bullets
from pps_sync.formats.passages import markdown_blocks

_GROUP = "Task Group:"
_KINDS = {"user preferences": "rule", "reusable knowledge": "fact", "failures": "cause"}
_APPLIES_TO = re.compile(r"^applies_to:\s*cwd=([^;\n]+)", re.M)
_TASK = re.compile(r"Task (\d+)")
_TASK_DIRECTORY = re.compile(r"\(cwd=(.+?)(?:, \w+=|\)$)", re.M)
_CITATION = re.compile(r"\s*\[Tasks? \d[^\]\n]*\]")


class CodexMemory:
    """Reads the notes that Codex keeps for itself in `memories/MEMORY.md`."""

    client = CLIENT.name
    has_many_projects = True

    def __init__(self, path: Path) -> None:
        self.path = path

    def files(self) -> list[Path]:
        return list(self.path.glob("MEMORY.md"))

    def notes(self, file: Path, text: str) -> Iterator[Note]:
        subject, task = "", ""
        stated: list[str] = []
        tasks: dict[str, list[str]] = {}
        for level, heading, section in sections(text):
            if level == 1:
                subject, tasks = heading.removeprefix(_GROUP).strip(), {}
                stated = _APPLIES_TO.findall(section)
            elif numbered := _TASK.match(heading):
                task = numbered[1]
            tasks.setdefault(task, []).extend(_TASK_DIRECTORY.findall(section))
            kind = next((_KINDS[s] for s in _KINDS if heading.lower().startswith(s)), None)
            for item in bullets(section, markdown_blocks(section)) if kind else ():
                cited = re.findall(r"\d+", "".join(_CITATION.findall(item.text))) or tasks
                worked_in = [path for number in cited for path in tasks.get(number, ())]
                statement = _CITATION.sub("", item.text)
                yield Note(statement, str(kind), _directories(stated, worked_in), subject)


def folders_in(path: Path) -> list[CodexMemory]:
    """Find the memory folder, given Codex's folder or the memory folder itself."""
    found = (folder for folder in (path, path / "memories") if folder.name == "memories")
    return [CodexMemory(one) for one in found if _GROUP in (read_text(one / "MEMORY.md") or "")]


def folders_for(call: Call) -> list[CodexMemory]:
    """Return the memory folder of the Codex that is calling a hook."""
    return [CodexMemory(history(Machine.this()) / "memories")]


def _directories(stated: list[str], worked_in: list[str]) -> tuple[Directory, ...]:
    """Return the working directories that a note in Codex's MEMORY.md is about.

    `worked_in` has the directories of the tasks that the note cites, and `stated` has the `cwd` of
    its Task Group section. That may be a description instead of a path, so it is used only if it
    exists on this machine or no task names a directory.
    """
    stated, worked_in = (
        [os.path.expanduser(path.strip(" `")) for path in paths] for paths in (stated, worked_in)
    )
    paths = {*worked_in, *(path for path in stated if os.path.isdir(path))} or set(stated)
    return tuple(Directory(path, "worktrees" in path) for path in sorted(paths) if "*" not in path)
