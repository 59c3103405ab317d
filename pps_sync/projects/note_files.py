"""Finding, locking and rereading the Markdown files of projects."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pps_sync.engine.engine import Engine
from pps_sync.errors import FileChanged
from pps_sync.folder.names import slug
from pps_sync.folder.portability import refusal
from pps_sync.formats.records import Record
from pps_sync.formats.text import decode_text
from pps_sync.home.locking import os_lock

_OF_PROJECT = (
    "family = 'document' AND kind = ?1"
    " AND (?2 IS NULL OR substr(path, length('projects/') + 1, length(?2) + 1) = ?2 || '/')"
)


class NoteFile(NamedTuple):
    record: Record
    original: str  # its own path, unless it is a conflict copy

    @property
    def is_original(self) -> bool:
        return self.record.path == self.original


def note_files(engine: Engine, kind: str, project: str | None) -> list[NoteFile]:
    """Conflict copies too. No `project` means all."""
    records = engine.select(_OF_PROJECT, [kind, project])
    copies = engine.query("SELECT path, original FROM files WHERE original IS NOT NULL")
    originals = {row[0]: row[1] for row in copies}
    return [NoteFile(record, originals.get(record.path, record.path)) for record in records]


def safe_id(id: str) -> str:
    """An id names its file, so one that no file may be called becomes a slug."""
    is_plain = re.fullmatch(r"[A-Za-z0-9_-]{1,100}", id) and refusal(f"{id}.md") is None
    return id if is_plain else slug(id)


@contextmanager
def changing(engine: Engine, project: str, folder: str) -> Iterator[None]:
    """Inside, reads show the disk, and no other process of this device changes it."""
    with os_lock(engine.folder.state / "project-notes.lock"):
        engine.touch([f"projects/{project}/{folder}"])
        yield


def bytes_of(engine: Engine, file: NoteFile) -> bytes:
    data = engine.folder.read(file.record.path)
    if data is None or decode_text(data).text != file.record.text:
        raise FileChanged(f"{file.record.path} was just changed, moved or removed; try again")
    return data


def replace_note(engine: Engine, file: NoteFile, old: bytes, new: bytes) -> None:
    """Where only a conflict copy is left, it stays and the change takes the real name."""
    engine.write_file(file.original, new, expected=old if file.is_original else None)
