"""Keeps a local copy of the events that this device wrote recently, one file per log segment.

A restored backup or a second machine with a copy of this device's identity can replace a log, and
the sync tool then spreads the loss to every device. The lost lines are restored from this copy.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pps_sync.errors import FolderUnavailable
from pps_sync.folder.root import Folder
from pps_sync.home.files import make_directory

_KEPT_DAYS = 30  # days of log copies to keep, counting only days on which this device wrote
_KEPT_BYTES = 64 << 20


def local_copies(folder: Folder) -> list[Path]:
    return sorted(folder.state.written.glob("*.jsonl"))


def copied_size(folder: Folder, segment: Path) -> int:
    """Return the size of our local backup copy of a log file (segment). If the file in the synced
    folder is shorter, it has lost lines.
    """
    try:
        return (folder.state.written / segment.name).stat().st_size
    except FileNotFoundError:
        return 0


@contextmanager
def keeping_copy(folder: Folder, segment: Path, data: bytes) -> Iterator[None]:
    """Append `data` to our local backup copy of a log file, around a `with` block that appends it
    to the file itself (`segment`).

    The copy is written first, so that it never lacks a line, and is rolled back if the block fails.
    """
    path = folder.state.written / segment.name
    make_directory(path.parent)
    with path.open("a+b", buffering=0) as stream:
        size = stream.seek(0, os.SEEK_END)
        before = os.fstat(stream.fileno()).st_mtime_ns if size else 0
        try:
            stream.seek(max(size - 1, 0))
            rest = memoryview(data if stream.read(1) in (b"", b"\n") else b"\n" + data)
            while rest:
                rest = rest[stream.write(rest) :]
            yield
        except (OSError, FolderUnavailable):
            stream.truncate(size)
            os.utime(path, ns=(before, before))
            raise
    with suppress(OSError):  # the events are already on disk, so a failure here loses nothing
        # Set the copy's modification time to that of the synced log file, so that the two can be
        # compared later. Never move it backwards, even if the clock has gone back.
        written = max(segment.stat().st_mtime_ns, before + 1000)
        os.utime(path, ns=(written, written))
        if not size or size >> 20 != (size + len(data)) >> 20:
            _prune(folder)


def _prune(folder: Folder) -> None:
    """Delete this device's oldest backup copies of log files, keeping at most `_KEPT_DAYS` days and
    `_KEPT_BYTES` bytes.

    The days are counted from the dates in the file names and not from the clock, so a wrong clock
    cannot cause recent copies to be deleted.
    """
    room, days = _KEPT_BYTES, set()
    for path in sorted(folder.state.written.glob("*.jsonl*"), reverse=True):
        room -= path.stat().st_size
        days.add(path.name.partition(".")[0])
        if room < 0 or len(days) > _KEPT_DAYS:
            path.unlink()
