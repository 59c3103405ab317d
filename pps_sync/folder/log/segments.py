"""Appends to this device's log files (segments), but only to a file that is still as this device
left it.

A short file written under an old name would be the newest version, and the sync tool would
replace the full one with it everywhere. So any doubt starts a new segment.
"""

import os
import re
import stat
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from pps_sync.folder.durable import append_lines, is_evicted
from pps_sync.folder.layout import LOG_DIR
from pps_sync.folder.log.local_copy import copied_size, keeping_copy
from pps_sync.folder.root import Folder
from pps_sync.home.files import make_directory, retry_while_busy, write_atomically

_TAIL_BYTES = 4096
_LONGEST_JUMP = 256


class _Position(msgspec.Struct):
    number: int
    size: int = 0
    tail: str = sha256().hexdigest()


def append_to_segment(folder: Folder, series: str, data: bytes) -> str:
    """Append `data` to this device's log file for one day and namespace (`series`, as
    `<day>.<ns>`), and return the file's relative path.

    The caller must hold the "log" lock. A failure to write to pps-sync's local directory raises
    OSError, and a failure in the synced folder raises FolderUnavailable.
    """
    stem = f"{series}.{folder.device}"
    position_file = folder.state.segments / f"{stem}.json"
    left = _load_position(position_file)
    with folder.reporting("append to", LOG_DIR):
        directory = folder.locate(LOG_DIR)
        path = directory / _file_name(stem, left.number)
        resumed = left.number > 0 and _is_intact(path, left, copied_size(folder, path))
        resumed = resumed and _is_free(path)
        if not resumed:
            folder.make_parents(path)
            left = _Position(_next_number(directory, stem, left.number))
            path = directory / _file_name(stem, left.number)
    if not resumed:
        make_directory(position_file.parent)
        write_atomically(position_file, msgspec.json.encode(left))
    with keeping_copy(folder, path, data), folder.reporting("append to", LOG_DIR):
        append_lines(path, data, create=not resumed, sole_writer=True)
    # The events are safe now. If saving the position fails, the next append finds a longer file
    # than expected, which it accepts as it does after a crash.
    with suppress(OSError):
        size = path.stat().st_size
        left = _Position(left.number, size, _tail_hash(path, size))
        write_atomically(position_file, msgspec.json.encode(left), durable=False)
    return f"{LOG_DIR}/{path.name}"


def _file_name(stem: str, number: int) -> str:
    return f"{stem}.jsonl" if number == 1 else f"{stem}.{number}.jsonl"


def _load_position(position_file: Path) -> _Position:
    try:
        return msgspec.json.decode(position_file.read_bytes(), type=_Position)
    except FileNotFoundError:
        return _Position(0)
    except (msgspec.DecodeError, ValueError):
        # The record of which numbered log file this device last wrote is damaged. Some of its files
        # may be missing from the folder for now, and reusing one's number would overwrite it by
        # sync. So continue from a high random number.
        return _Position(1000 + int.from_bytes(os.urandom(2)), tail="")


def _is_intact(path: Path, left: _Position, least: int) -> bool:
    try:
        status = path.lstat()
        return (
            stat.S_ISREG(status.st_mode)
            and status.st_size >= max(left.size, least)
            and not is_evicted(path)
            and retry_while_busy(lambda: _tail_hash(path, left.size)) == left.tail
        )
    except OSError:
        return False


def _is_free(path: Path) -> bool:
    """Return False if a sync client keeps the file locked beyond a short retry, as in an upload."""
    try:
        retry_while_busy(lambda: os.close(os.open(path, os.O_RDWR)))
    except PermissionError:
        return False
    return True


def _tail_hash(path: Path, size: int) -> str:
    start = max(0, size - _TAIL_BYTES)
    with path.open("rb") as file:
        file.seek(start)
        return sha256(file.read(size - start)).hexdigest()


def _next_number(directory: Path, stem: str, last: int) -> int:
    """Return the number for this device's next log file of a day and namespace (`stem`). It is
    above `last` and every number in the directory, including those of online-only files and
    conflict copies.
    """
    pattern = re.compile(rf"\.?{re.escape(stem)}(?:\.(\d{{1,9}}))?(?![a-z0-9])")
    found = filter(None, map(pattern.match, os.listdir(directory)))
    numbers = {match.string: int(match[1] or 1) for match in found}
    namesakes = {name for name, number in numbers.items() if number == last and name[0] != "."}
    # A conflict copy of our last segment means that another machine has the same device tag. It
    # would pick the next number too, so skip ahead by a random amount.
    has_clone = bool(namesakes - {_file_name(stem, last)})
    jump = int.from_bytes(os.urandom(2)) % _LONGEST_JUMP if has_clone else 0
    return max([last, *numbers.values()]) + 1 + jump
