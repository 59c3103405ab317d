"""Writes small files so that they survive a crash, both locally and in the synced folder."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path, PurePath
from typing import TypeVar

T = TypeVar("T")

# Seconds to pause between attempts to use a file that another process has open. The first pauses
# are short, because pps-sync's own processes open files often but only for a moment.
_RETRY_PAUSES = (0.001, 0.002, 0.003, 0.005, 0.01, 0.01, 0.02, 0.05, 0.1, 0.1, 0.2, 0.2, 0.3)
_BUSY = (errno.EACCES, errno.EPERM, errno.EBUSY, errno.ETXTBSY)


def sync_file(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # on macOS, fsync does not flush the drive's cache; some mounts lack F_FULLFSYNC
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_directory(path: Path) -> None:
    with suppress(OSError):  # Windows and some mounts cannot sync a directory
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def make_directory(path: Path) -> None:
    """Create one directory, never its parents."""
    if not path.is_dir():
        path.mkdir(exist_ok=True)
        sync_directory(path.parent)


def keep_private(directory: Path) -> None:
    """Deny other users access to a directory, unless the directory is shared by all users, as /tmp
    is."""
    with suppress(OSError):  # it may belong to someone else, or be on a file system without modes
        mode = directory.stat().st_mode
        if os.name != "nt" and mode & 0o077 and not mode & stat.S_ISVTX:
            directory.chmod(stat.S_IMODE(mode) & ~0o077)


def sqlite_uri(path: PurePath) -> str:
    """Return a `file:` URI for SQLite. It rejects hosts, so a Windows server goes in the path."""
    rest = path.as_uri().removeprefix("file://")
    return f"file://{rest}" if rest.startswith("/") else f"file:////{rest}"


def retry_while_busy(action: Callable[[], T]) -> T:
    """Run `action`, and retry while the file is busy.

    Sync clients and virus scanners hold a file for a moment after it changes. On Windows, any
    reader also stops a file from being replaced, and a file being replaced cannot be opened.
    """
    for pause in _RETRY_PAUSES:
        try:
            return action()
        except OSError as error:
            if error.errno not in _BUSY:
                raise
        time.sleep(pause)
    return action()


def remove_when_free(path: Path) -> None:
    """Delete a file that another process may be reading. One already gone is no error."""
    retry_while_busy(lambda: path.unlink(missing_ok=True))


def write_atomically(
    path: Path, data: bytes, *, durable: bool = True, check: Callable[[], None] | None = None
) -> None:
    """Replace a file whole, keeping its mode. `check` may raise just before the rename."""
    temporary = path.with_name(f".~{os.urandom(8).hex()}.tmp")

    def rename() -> None:
        if check:
            check()
        os.replace(temporary, path)

    try:
        with temporary.open("xb") as file:
            with suppress(OSError):  # a new file, or a file system without modes
                temporary.chmod(stat.S_IMODE(path.stat().st_mode))
            file.write(data)
            file.flush()
            if durable:
                sync_file(file.fileno())
        retry_while_busy(rename)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise
    if durable:
        sync_directory(path.parent)


def read_names(path: Path) -> set[str]:
    try:
        return set(filter(None, path.read_bytes().decode(errors="replace").split("\n")))
    except FileNotFoundError:
        return set()


def write_names(path: Path, names: Iterable[str]) -> None:
    write_atomically(path, "".join(f"{name}\n" for name in sorted(names)).encode())
