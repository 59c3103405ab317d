"""Changes files durably: each change is on disk when the call returns.

A failure raises OSError or FileChanged.
"""

import errno
import os
import stat
from pathlib import Path

from pps_sync.errors import FileChanged
from pps_sync.folder import placeholders
from pps_sync.home.files import retry_while_busy, sync_directory, sync_file, write_atomically


def replace_file(path: Path, data: bytes, *, expected: bytes | None) -> None:
    """Write a whole file if it still holds `expected`; None means that it must not exist."""
    write_atomically(path, data, check=lambda: _require(path, expected))


def append_lines(
    path: Path, data: bytes, *, create: bool = True, sole_writer: bool = False
) -> None:
    """Append `data` to a file, starting a new line first if the file does not end in a newline.

    Set `sole_writer` if no other process appends to the file. A failed append is then undone by
    truncating the file, which would otherwise risk cutting off another writer's lines.
    """
    if not data:
        return
    flags = os.O_RDWR | os.O_APPEND | getattr(os, "O_BINARY", 0) | getattr(os, "O_NOFOLLOW", 0)
    flags |= os.O_CREAT if create else 0
    descriptor = retry_while_busy(lambda: os.open(path, flags, 0o666))
    with open(descriptor, "r+b", buffering=0) as file:
        size, before = file.seek(0, os.SEEK_END), os.fstat(descriptor)
        if size:
            file.seek(size - 1)
            if file.read(1) != b"\n":
                data = b"\n" + data
        remaining = memoryview(data if data.endswith(b"\n") else data + b"\n")
        try:
            while remaining:
                remaining = remaining[os.write(descriptor, remaining) :]
            sync_file(descriptor)
        except OSError:
            if sole_writer:
                file.truncate(size)
                # After undoing the append, restore the modification time too. Otherwise the sync
                # tool would take the unchanged content for a new edit, and might prefer it to a
                # fuller version on another device.
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
            raise
    if not size:
        sync_directory(path.parent)


def remove_file(path: Path, *, expected: bytes | None = None) -> None:
    """Remove a file, raising FileChanged if `expected` is given and the file differs from it.

    It is not an error if the file is already gone.
    """

    def unlink() -> None:
        if expected is not None and read_file(path) not in (expected, None):
            raise _changed(path)
        path.unlink(missing_ok=True)

    retry_while_busy(unlink)
    sync_directory(path.parent)


def move_file(source: Path, target: Path) -> None:
    """Rename a file unless the new name is taken."""

    def rename() -> None:
        if not os.path.lexists(source):
            raise _changed(source)
        _require(target, None)
        os.rename(source, target)

    retry_while_busy(rename)
    for directory in {target.parent, source.parent}:
        sync_directory(directory)


def read_file(path: Path) -> bytes | None:
    """Return a regular file's bytes, or None if there is no such file."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # opening a pipe would block for ever
            raise OSError(errno.EINVAL, "not a regular file", str(path))
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_evicted(path: Path) -> bool:
    """Return whether a cloud client, such as iCloud, has replaced the file at `path` with a
    placeholder and keeps its content only in the cloud. The check does not start a download.
    """
    try:
        status = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        stand_ins = placeholders.placeholder_names(path.name)
        return any(os.path.lexists(path.with_name(name)) for name in stand_ins)
    return placeholders.is_evicted(status)


def _require(path: Path, expected: bytes | None) -> None:
    if expected is not None:
        if read_file(path) != expected:
            raise _changed(path)
    elif os.path.lexists(path) or is_evicted(path):
        raise FileChanged(f"{path} already exists and was left alone; choose another name")


def _changed(path: Path) -> FileChanged:
    return FileChanged(f"{path} changed after it was read and was left alone; try again")
