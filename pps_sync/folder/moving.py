"""Keeps a synced folder's local state (queued events, note history, indices) with the folder when
it is moved or renamed.

That state is keyed by the folder's path, and a missing folder may only be unmounted. So state is
moved only with proof that the folder at the new path is the same one.
"""

import logging
import os
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from pps_sync.errors import NotFound
from pps_sync.folder.durable import append_lines, is_evicted, remove_file
from pps_sync.folder.layout import LOG_DIR
from pps_sync.folder.root import MARKER, Folder
from pps_sync.home import Home
from pps_sync.home.files import make_directory, read_names, sync_directory, write_names
from pps_sync.home.state import State
from pps_sync.home.versions import join_histories

log = logging.getLogger("pps_sync")


class _FolderLocation(msgspec.Struct):
    path: bytes
    # the marker file's inode and mtime, which survive a rename of the folder
    marker: str | None = None
    moved_to: bytes | None = None


def open_folder(home: Home, root: Path) -> Folder:
    """Open the folder at `root`. If it was renamed, first move its state over from the old path."""
    folder = Folder(root, home.state_dir(root), home.device)
    marker = _marker_of(root)
    for former, place in _others(home, folder) if marker else ():
        is_same = place.moved_to == os.fsencode(root) if place.moved_to else place.marker == marker
        if is_same and former.absence():
            try:
                _move_state(home, former, folder)
            except OSError as error:
                log.warning("what was kept for %s cannot follow it yet (%s)", former.root, error)
    if marker or not folder.state.place.exists():
        _note_place(folder, _FolderLocation(os.fsencode(root), marker))
    return folder


def adopt_former(home: Home, folder: Folder, moved_from: Path | None) -> None:
    """During `pps init`, move this device's local state over from the folder's former paths.

    A path counts as a former one if the user names it in `moved_from`, or if the folder's log has
    events that this device wrote there. Merely opening a folder does not accept such evidence,
    since the folder may be a restored backup that is about to be deleted.
    """
    with folder.reporting_home():
        _note_place(folder, _FolderLocation(os.fsencode(folder.root), _marker_of(folder.root)))
        if moved_from is not None and moved_from != folder.root:
            _move_state(home, Folder(moved_from, home.state_dir(moved_from), home.device), folder)
        for former, place in _others(home, folder):
            if not place.moved_to and _holds_events_of(folder, former) and former.absence():
                _move_state(home, former, folder)
            elif any(former.state.waiting.glob("*.jsonl")):
                log.warning(
                    "events still wait for %s; if this is that folder, run "
                    "`pps init` again with `--moved-from` and that path",
                    former.root,
                )


def check_known(home: Home, moved_from: Path) -> None:
    if not home.knows(moved_from):
        raise NotFound(f"this device has never used {moved_from}; give the folder's former path")


def missing_folders(home: Home, folder: Folder) -> list[Folder]:
    """Return the other folders that this device has used and that are now gone or unmounted."""
    others = _others(home, folder)
    return [former for former, place in others if not place.moved_to and former.absence()]


def _others(home: Home, folder: Folder) -> list[tuple[Folder, _FolderLocation]]:
    """Return the other folders that this device has used, each with its recorded location."""
    found = []
    for directory in home.state_dirs():
        place = _read_place(State(directory))
        default = home.settings.folder
        if place is None and default and home.state_path(Path(default)) == directory:
            # older state directories have no recorded location
            place = _FolderLocation(os.fsencode(default))
        if place and directory != folder.state.directory:
            root = Path(os.fsdecode(place.path))
            found.append((Folder(root, directory, home.device), place))
    return found


def _marker_of(root: Path) -> str | None:
    try:
        status = (root / MARKER).stat()
    except OSError:
        return None
    return f"{status.st_ino}:{status.st_mtime_ns}"


def _read_place(state: State) -> _FolderLocation | None:
    try:
        return msgspec.json.decode(state.place.read_bytes(), type=_FolderLocation)
    except (OSError, ValueError, msgspec.DecodeError):
        return None


def _note_place(folder: Folder, place: _FolderLocation) -> None:
    if _read_place(folder.state) != place:
        # Ignore a failure to save the location, so that memory can still be read when the disk is
        # full. The next time the folder is opened, this is tried again.
        with suppress(OSError):
            folder.state.place.write_bytes(msgspec.json.encode(place))


def _holds_events_of(folder: Folder, former: Folder) -> bool:
    """Return whether a log in `folder` starts with a line that this device wrote in `former`."""
    for copy in former.state.written.glob("*.jsonl"):
        segment = folder.root / LOG_DIR / copy.name
        with suppress(OSError):
            if not is_evicted(segment):
                with copy.open("rb") as ours, segment.open("rb") as theirs:
                    if (line := ours.readline().strip()) and line == theirs.readline().strip():
                        return True
    return False


def _move_state(home: Home, former: Folder, folder: Folder) -> None:
    """Move this device's local state (queued events, note history, indices) from the folder's old
    path, `former`, to `folder`.

    It is safe to repeat, and a repeat picks up what a process still using the old path has logged.
    """
    old, new = former.state, folder.state
    _note_place(
        former, _FolderLocation(os.fsencode(former.root), moved_to=os.fsencode(folder.root))
    )
    with ExitStack() as locks:
        for state in sorted((old, new), key=lambda state: state.directory):
            locks.enter_context(state.lock("log"))
        for file in sorted(old.waiting.glob("*.jsonl")):
            make_directory(new.waiting)
            append_lines(new.waiting / file.name, file.read_bytes(), sole_writer=True)
            remove_file(file)
        copies = list(old.written.glob("*.jsonl*"))
        # The log copies and note history that are moving in may hold text that was purged at the
        # new path. Forget which purges were applied locally, so that they are applied again.
        if copies or old.history.exists():
            new.purges_cleaned.unlink(missing_ok=True)
        for file in copies:
            make_directory(new.written)
            _move(file, new.written / file.name)
        for source, target in ((old.purged, new.purged), (old.taken_over, new.taken_over)):
            if names := read_names(source):
                write_names(target, names | read_names(target))
        join_histories(old.history, new.history)
        # Do not move the flags which record that the old path once held the synced folder. If an
        # empty directory appears there, they make it count as unmounted, so that nothing is written
        # to it.
        staying = (old.place, old.saw_marker, old.saw_files, old.history)
        for entry in old.directory.iterdir():
            if entry not in staying and entry.suffix != ".lock":
                _move(entry, new.directory / entry.name)
        sync_directory(new.directory)
    if home.settings.folder and home.state_path(Path(home.settings.folder)) == old.directory:
        home.change_setting("folder", str(folder.root))


def _move(source: Path, target: Path) -> None:
    """Move a local state file or directory to `target`. If `target` already exists, it is newer, so
    delete `source` instead.

    `source` must not stay behind: a purge (permanent deletion of a memory) would not look there,
    and so would miss any text in it.
    """
    if not target.exists():
        source.rename(target)
    elif source.is_dir():
        import shutil

        shutil.rmtree(source)
    else:
        source.unlink()
