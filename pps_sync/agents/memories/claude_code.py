"""Reads Claude Code's memory, which lies in `projects/<directory>/memory/` beside the transcripts.

A Markdown file with YAML front matter is read as a single note. MEMORY.md, and any file without
front matter, is split into a note for each list item or short section. Lines that only link to
other memory files are skipped.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from pps_sync.agents.clients.claude_code import CLIENT, read_transcript
from pps_sync.agents.clients.records import Call
from pps_sync.agents.memories.files import Directory, Note, sections
from pps_sync.formats.front_matter import split_front_matter
from pps_sync.formats.lessons import bullets
from pps_sync.formats.links import scalars
from pps_sync.formats.passages import markdown_blocks
from pps_sync.projects.git import Checkout, checkout_of

_TOLD = 600  # how many characters of a lesson a hook gives to an agent
_OPENING_LINES = 50  # how many lines of a transcript are searched for its directory
_ENCODED_PATH = re.compile(r"-|([A-Za-z])--")  # the start of an encoded POSIX or Windows path
_INDEX_LINE = re.compile(
    r"^[ \t]*(?:[-*+]|\d+\.)?[ \t*]*(?:See )?\[[^\]\n]*\]\((?![a-z]+:)[^)\n]*\.md\).*\n?", re.M
)
_ITEM = re.compile(r"(?:[-*+]|\d{1,3}[.)])\s")
_ABOUT_RULES = re.compile(r"(?i)\b(?:preference|feedback|rule|convention)s?\b")


class ProjectMemory:
    """Reads the Markdown files in which Claude Code keeps its own notes about one working
    directory.
    """

    client = CLIENT.name
    has_many_projects = False

    def __init__(self, path: Path, directory: str = "") -> None:
        self.path, self._directory = path, directory

    def files(self) -> list[Path]:
        return sorted(file for file in self.path.glob("*.md") if not file.name.startswith("."))

    def notes(self, file: Path, text: str) -> Iterator[Note]:
        split = split_front_matter(text)
        if split.meta and file.name != "MEMORY.md":
            nested = split.meta.get("metadata")
            meta = split.meta | (nested if isinstance(nested, dict) else {})
            kind, when = (" ".join(scalars(meta.get(key))) for key in ("type", "description"))
            kind = "rule" if kind.lower() in ("feedback", "user") else "fact"
            if statement := _standing_alone(split.body.strip(), when):
                yield Note(statement, kind, self._directories, when, is_whole_file=True)
            return
        for level, heading, section in sections(_INDEX_LINE.sub("", split.body)):
            kind = "rule" if _ABOUT_RULES.search(heading) else "fact"
            is_title = level == 1 and file.name == "MEMORY.md" and "memory" in heading.lower()
            lead = f"{heading.rstrip(':')}: " if heading and not is_title else ""
            yield from (Note(one, kind, self._directories, lead=lead) for one in _parts(section))

    @cached_property
    def _directories(self) -> tuple[Directory, ...]:
        """Find the working directory that these memory files are about.

        Claude Code names their parent folder after that directory's path, with `-` for all
        punctuation. That cannot be reversed, so the path is looked for in the transcripts and then
        on the disk.
        """
        name = self.path.parent.name
        if self._directory:
            return (Directory(self._directory),)
        begun = set(_beginnings(self.path.parent))
        found = [one for one in begun if _encoded(one.path) == name]
        # Claude Code deletes old transcripts, so search the disk instead.
        if not found and (start := _ENCODED_PATH.match(name)):
            root = f"{start[1]}:\\" if start[1] else "/"
            found = [Directory(path) for path in _decoded(root, name)]
        return tuple(sorted(found or begun)) or (
            Directory(f"/{name.strip('-')}", is_stand_in=True),
        )


def folders_in(path: Path) -> list[ProjectMemory]:
    """Find the `memory` directories in which Claude Code keeps its own notes.

    `path` is Claude Code's configuration directory, or any directory on the way down to them.
    """
    found = [path, path / "memory", *path.glob("*/memory"), *path.glob("projects/*/memory")]
    return [
        ProjectMemory(folder)
        for folder in sorted(found)
        if folder.name == "memory" and folder.is_dir()
        if _ENCODED_PATH.match(folder.parent.name) or any(_beginnings(folder.parent))
    ]


def folders_for(call: Call) -> list[ProjectMemory]:
    """Return the directories of Claude Code's own notes for the conversation that calls a hook.

    In a git worktree, Claude Code uses the notes of the main checkout, so that directory is
    included.
    """
    if call.transcript is None:
        return []
    folders = [ProjectMemory(call.transcript.parent / "memory")]
    if call.cwd and (top := checkout_of(Path(call.cwd))):
        main = str(Checkout(top).main)
        if (name := _encoded(main)) != call.transcript.parent.name:
            folders.append(ProjectMemory(call.transcript.parent.parent / name / "memory", main))
    return folders


def _standing_alone(body: str, description: str) -> str:
    """Return the text of the lesson that is copied from one of Claude Code's memory files.

    A short prose body is used alone. Any other body may be unclear or get cut when an agent is
    shown it, so the description from the file's front matter is put first.
    """
    is_enough = 0 < len(body) <= _TOLD and not _ITEM.match(body) and not body.startswith("#")
    if is_enough or not description or body.startswith(description):
        return body
    stop = "." * description[-1].isalnum()
    return f"{description}{stop}\n\n{body}".strip()


def _parts(section: str) -> list[str]:
    """Split a section into its list items. A short section with prose in it stays whole."""
    rest, is_in_item = [], False
    for line in section.splitlines():
        is_in_item = bool(_ITEM.match(line)) or (is_in_item and not line[:1].strip())
        if not is_in_item and line.strip(" -*_"):
            rest.append(line)
    if rest and len(section) <= _TOLD:
        return [section.strip()]
    items = [item.text for item in bullets(section, markdown_blocks(section))]
    prose = "\n".join(rest).strip()
    return items + [prose] * bool(prose and not prose.endswith(":"))


def _beginnings(folder: Path) -> Iterator[Directory]:
    """Yield the directory in which each of a folder's conversations began."""
    for file in filter(os.path.isfile, folder.glob("*.jsonl")):
        with suppress(OSError), file.open("rb") as lines:
            transcript = read_transcript(islice(lines, _OPENING_LINES), file.stem)
            if transcript.cwd:
                yield Directory(transcript.cwd, transcript.in_repository)


def _encoded(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)


def _decoded(directory: str, name: str) -> Iterator[str]:
    """Yield the directories on this machine, from `directory` down, that are encoded as `name`."""
    if _encoded(directory) == name:
        yield directory
        return
    with suppress(OSError):
        for child in (os.path.join(directory, entry) for entry in os.listdir(directory)):
            if f"{name}-".startswith(f"{_encoded(child)}-") and os.path.isdir(child):
                yield from _decoded(child, name)
