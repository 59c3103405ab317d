"""Finds the files to back up, and takes a consistent copy of each one."""

import os
import re
import stat
import time
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import IO, NamedTuple

from pps_sync.folder.placeholders import evicted_name, is_evicted
from pps_sync.transfer.backup.archive import CHUNK

KEPT_CHANGING = "kept changing, so its copy may be from the middle of a save; back up again later"
_EVICTED = "is only in the cloud, so it is left out; download it, then back up again"
_SYMLINK = "is a symbolic link, so it is left out; move the real thing into the folder"
_SPECIAL = "is not a regular file, so it is left out; move it out of the folder"

# Paths that are not backed up: the files of git, the sync tool and the operating system, our own
# temporary files, and lock files.
_NOT_CONTENT = re.compile(
    r"(.*/)?(\.git|\.stfolder|\.stversions|\.dropbox|\.dropbox\.cache|\.DS_Store|\.Trash-\d+"
    r"|\.Trashes|\$RECYCLE\.BIN|lost\+found|(\.~|\.syncthing\.|~syncthing~)[^/]*\.tmp)"
    r"|(locks|memory/facts/[^/]+)/[^/]*\.lock",
    re.IGNORECASE | re.DOTALL,
)
_OPEN_FLAGS = sum(getattr(os, name, 0) for name in ("O_BINARY", "O_NOFOLLOW", "O_NONBLOCK"))
# An editor may leave a note empty or half written for this many seconds while saving. A file that
# changed more recently is checked again after this time.
_SAVE_SECONDS = 0.3
_TRIES = 8


class Unreadable(Exception):
    """Raised when a file that is to be backed up cannot be read, in which case the backup continues
    without that file. A plain OSError means instead that the copy could not be written, and ends
    the backup.
    """


class Copy(NamedTuple):
    size: int
    sha256: str
    status: os.stat_result
    is_steady: bool


def survey(root: Path) -> tuple[list[str], dict[str, str]]:
    """Return the relative paths of the files to copy, and a reason for each path that is left
    out.
    """
    paths, problems, directories = [], {}, [""]
    while directories:
        prefix = directories.pop()
        try:
            names = os.listdir(root / prefix)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            problems[prefix.rstrip("/") or "."] = _cannot_read(error)
            continue
        for name in names:
            path = prefix + name
            if _NOT_CONTENT.fullmatch(path):
                continue
            if real_name := evicted_name(name):
                problems[prefix + real_name] = _EVICTED
                continue
            try:
                status = os.lstat(root / path)
            except FileNotFoundError:
                continue
            except OSError as error:
                problems[path] = _cannot_read(error)
                continue
            if stat.S_ISLNK(status.st_mode):
                problems[path] = _SYMLINK
            elif is_evicted(status):
                problems[path] = _EVICTED
            elif stat.S_ISDIR(status.st_mode):
                directories.append(f"{path}/")
            elif stat.S_ISREG(status.st_mode):
                paths.append(path)
            else:
                problems[path] = _SPECIAL
    return sorted(paths), problems


def copy_steadily(source: Path, spool: IO[bytes]) -> Copy | None:
    """Copy a file into the temporary file `spool`, trying again if it changes during the copy.

    If it changes on every try, the last copy is returned with `is_steady` False. Return None if the
    file no longer exists.
    """
    for _ in range(_TRIES):
        try:
            descriptor = os.open(source, os.O_RDONLY | _OPEN_FLAGS)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise Unreadable(_cannot_read(error)) from error
        try:
            copy = _copy_once(descriptor, spool, is_log=source.suffix == ".jsonl")
        finally:
            os.close(descriptor)
        if copy.is_steady:
            break
    return copy


def _copy_once(descriptor: int, spool: IO[bytes], *, is_log: bool) -> Copy:
    before = os.fstat(descriptor)
    if not stat.S_ISREG(before.st_mode):
        raise Unreadable(_SPECIAL)
    spool.seek(0)
    spool.truncate()
    digest = sha256()
    for chunk in _chunks(descriptor, before.st_size):
        digest.update(chunk)
        spool.write(chunk)
    size = spool.tell()
    spool.seek(max(size - 1, 0))
    # If a log's copy ends with a complete line, it stays valid even if more lines are appended to
    # the log meanwhile.
    may_grow = is_log and spool.read(1) == b"\n"
    age = time.time() - before.st_mtime
    if abs(age) < _SAVE_SECONDS and not may_grow:
        time.sleep(_SAVE_SECONDS - max(age, 0))
    after = os.fstat(descriptor)
    is_steady = _version(before) == _version(after)
    if may_grow and not is_steady and after.st_size >= size == before.st_size:
        again = sha256()
        for chunk in _chunks(descriptor, size):
            again.update(chunk)
        is_steady = again.digest() == digest.digest()
    return Copy(size, digest.hexdigest(), before, is_steady)


def _chunks(descriptor: int, size: int) -> Iterator[bytes]:
    try:
        os.lseek(descriptor, 0, os.SEEK_SET)
        while size and (chunk := os.read(descriptor, min(size, CHUNK))):
            size -= len(chunk)
            yield chunk
    except OSError as error:
        raise Unreadable(_cannot_read(error)) from error


def _version(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _cannot_read(error: OSError) -> str:
    return f"cannot be read ({error.strerror or error}), so it is left out; check its access"
