"""Unpacks a backup, either completely or not at all, and never overwrites an existing file."""

import hashlib
import os
import shutil
import stat
from collections import deque
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from pps_sync.errors import FileChanged, InvalidInput, PpsError
from pps_sync.folder.durable import is_evicted, move_file
from pps_sync.formats.text import scrub
from pps_sync.home.files import sync_directory, sync_file
from pps_sync.home.home import real_path
from pps_sync.transfer.backup.archive import Entry, Omission, fits_system
from pps_sync.transfer.backup.verifying import Backup, open_backup

_BLOCK = 4096


class RestoreReport(msgspec.Struct, frozen=True):
    folder: str
    created: str  # when the backup began, in UTC
    files: int  # how many files this restore wrote
    unchanged: int  # how many files already existed with the same content
    problems: list[Omission]  # as reported when the backup was made


def restore_backup(file: Path, folder: Path) -> RestoreReport:
    root = real_path(folder)
    if os.path.lexists(root) and not root.is_dir():
        raise InvalidInput(f"{root} is not a directory; name a new or empty one")
    with open_backup(real_path(file)) as backup:
        try:
            wanted = _plan(backup, root)
            _require_room(root, [backup.entries[path] for path in wanted])
            for entry in backup.entries.values():
                deque(backup.read(entry), maxlen=0)
            if wanted:
                _unpack(backup, wanted, root)
        except OSError as error:
            raise PpsError(
                f"cannot write {error.filename or root} ({error.strerror or error}), so nothing "
                "was restored; check the permissions and the free space, or name another directory"
            ) from error
    made, unchanged = backup.manifest, len(backup.entries) - len(wanted)
    return RestoreReport(scrub(str(root)), made.created, len(wanted), unchanged, made.problems)


def _plan(backup: Backup, root: Path) -> list[str]:
    """Return the paths of the backup's files that do not yet exist in the directory `root`. Raise
    FileChanged if one exists there with different content.
    """
    wanted, obstacles = [], set()
    for path, entry in backup.entries.items():
        if not fits_system(path):
            raise PpsError(
                f"{path!r} cannot be a file's name on Windows, so nothing was restored; "
                "restore on another system and rename it there, or unpack with a ZIP tool"
            )
        if obstacle := _obstacle(root, path, entry):
            obstacles.add(obstacle)
        elif not (root / path).exists():
            wanted.append(path)
    if obstacles:
        others = f" (as do {len(obstacles) - 1:,} more)" if len(obstacles) > 1 else ""
        raise FileChanged(
            f"{min(obstacles)} exists and differs from the backup{others}, so nothing was "
            "restored; restore into a new directory, then copy over what you need"
        )
    return wanted


def _obstacle(root: Path, path: str, entry: Entry) -> Path | None:
    place, parts = root, path.split("/")
    for depth, part in enumerate(parts, 1):
        place /= part
        if is_evicted(place):
            return place
        if not os.path.lexists(place):
            return None
        if depth < len(parts) and not _is_real_directory(place):
            return place
    status = place.lstat()
    if not stat.S_ISREG(status.st_mode) or status.st_size != entry.size:
        return place
    with place.open("rb") as file:
        return None if hashlib.file_digest(file, "sha256").hexdigest() == entry.sha256 else place


def _is_real_directory(path: Path) -> bool:
    """Return whether a path is a directory, and not a symbolic link or a Windows junction.

    The path's parent must already be resolved.
    """
    return path.is_dir() and not path.is_symlink() and path.resolve().parent == path.parent


def _require_room(root: Path, entries: list[Entry]) -> None:
    needed = sum(entry.size + -entry.size % _BLOCK for entry in entries)
    existing = next(place for place in (root, *root.parents) if place.exists())
    if needed > (free := shutil.disk_usage(existing).free):
        raise PpsError(
            f"the backup needs {needed:,} bytes and {existing} has {free:,} free, "
            "so nothing was restored; make room, or name a directory on another disk"
        )


def _unpack(backup: Backup, paths: list[str], root: Path) -> None:
    staging = root / f".~{os.urandom(8).hex()}.tmp"
    with ExitStack() as undo:
        for directory in reversed([root, *root.parents]):
            if not directory.exists():
                directory.mkdir()
                undo.callback(_remove_if_empty, directory)
                sync_directory(directory.parent)
        staging.mkdir()
        undo.callback(shutil.rmtree, staging, ignore_errors=True)
        for path in paths:
            _stage(backup, path, staging)
        # Call fsync only after all the files are written. That is faster than after each one, since
        # one flush of the disk then serves many files.
        for path in paths:
            with (staging / path).open("r+b") as file:
                sync_file(file.fileno())
        for filled, _, _ in os.walk(staging):
            sync_directory(Path(filled))
        _publish(staging, root, undo)
        undo.pop_all()
    shutil.rmtree(staging, ignore_errors=True)


def _stage(backup: Backup, path: str, staging: Path) -> None:
    entry, target = backup.entries[path], staging / path
    mode = entry.mode | 0o600
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(target, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines(backup.read(entry))
    except (FileExistsError, NotADirectoryError):
        raise PpsError(
            f"{path!r} and another path in the backup are one name on this disk, so nothing was "
            "restored; restore to a disk that tells upper from lower case and accents apart"
        ) from None
    # Give the file the modification time that it had when it was backed up. With the current time,
    # the sync tool would take this old content for the latest version.
    with suppress(OSError, OverflowError):
        os.utime(target, ns=(entry.mtime_ns, entry.mtime_ns))


def _publish(staged: Path, place: Path, undo: ExitStack) -> None:
    for name in sorted(os.listdir(staged)):
        source, target = staged / name, place / name
        if source.is_dir() and _is_real_directory(target):
            _publish(source, target, undo)
        else:
            move_file(source, target)
            undo.callback(os.rename, target, source)


def _remove_if_empty(directory: Path) -> None:
    with suppress(OSError):
        directory.rmdir()
