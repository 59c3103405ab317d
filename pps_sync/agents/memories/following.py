"""Decides when clients' memory files are copied: at an import, and when a hook finds a change."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pps_sync.agents.capture.capture import Capture
from pps_sync.agents.clients.records import Call
from pps_sync.agents.memories import claude_code, codex
from pps_sync.agents.memories.files import MemoryFolder
from pps_sync.formats.kinds import CLIENT_MEMORY
from pps_sync.store.store import Store

_READERS = {claude_code.ProjectMemory.client: claude_code, codex.CodexMemory.client: codex}


def memory_folders(client: str, path: Path) -> Sequence[MemoryFolder]:
    """Find the non-empty directories, at or below `path`, in which a client keeps its own notes."""
    folders = _READERS[client].folders_in(path) if client in _READERS else []
    return [folder for folder in folders if folder.files()]


def import_memories(
    store: Store, client: str, path: Path, ns: str, *, dry_run: bool
) -> Iterator[tuple[Path, str | None]]:
    """Copy all of a client's memory. Yields each note's file, and the reason if it is left out."""
    from pps_sync.agents.memories.copies import Copier

    if folders := memory_folders(client, path):
        with store.state.kind_lock(CLIENT_MEMORY):
            copier = Copier(store, ns, dry_run=dry_run)
            for folder in folders:
                yield from ((folder.path / file, why) for file, why in copier.copy(folder))


def follow_memories(store: Store, client: str, call: Call, ns: str) -> None:
    """Update the lessons copied from the notes that the calling client keeps for itself.

    A directory of notes is skipped if its files' sizes and times are the same as at the last copy.
    """
    capture = Capture(store)
    for folder in _READERS[client].folders_for(call) if client in _READERS else []:
        stats = [(file.name, file.stat()) for file in folder.files() if file.exists()]
        stamp = repr([(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats])
        key = repr((str(folder.path), ns, call.cwd * folder.has_many_projects))
        if not stats or capture.notes.has_memory_stamp(key, stamp) or store.folder.absence():
            continue
        from pps_sync.agents.memories.copies import Copier

        only = {capture.project(call.cwd)} if folder.has_many_projects else None
        with store.state.kind_lock(CLIENT_MEMORY):
            Copier(store, ns).copy(folder, only)
        capture.notes.note_memory_stamp(key, stamp)
