"""Finds a source's files, and reads its notes for copying unchanged."""

import os
from collections.abc import Iterator
from pathlib import Path

from pps_sync.errors import InvalidInput
from pps_sync.folder.durable import is_evicted
from pps_sync.folder.ignore import is_hidden_or_temporary
from pps_sync.folder.placeholders import evicted_name
from pps_sync.formats.json_lines import wide_encoding
from pps_sync.formats.text import MAX_NOTE_BYTES, decode_text
from pps_sync.transfer.importers.entries import Entry, File, Skip

_HEAD_BYTES = 1 << 16
_DEEPEST = 90


def walk(top: Path, *, depth: int = _DEEPEST, avoid: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield every file below `top`, in sorted order.

    A symbolic link, or a directory that is hidden, unreadable or too deep, is yielded but not
    entered.
    """
    for path in sorted(top.iterdir()) if top.is_dir() else ():
        if path in avoid:
            continue
        is_closed = path.is_symlink() or is_hidden_or_temporary(path.name) or depth == 0
        if is_closed or not path.is_dir() or not os.access(path, os.R_OK | os.X_OK):
            yield path
        else:
            yield from walk(path, depth=depth - 1, avoid=avoid)


def head(path: Path) -> bytes:
    """Return the start of a file as UTF-8 without a byte order mark, or b"" if it is not a file."""
    if not path.is_file():
        return b""
    with path.open("rb") as stream:
        start = stream.read(_HEAD_BYTES)
    if codec := wide_encoding(start):
        start = start.decode(codec, "replace").encode()
    return start.removeprefix(b"\xef\xbb\xbf")


def modified(path: Path) -> int:
    """Return a file's modification time in epoch milliseconds, as the date of imported items that
    have none.

    Two devices that import copies of one file may get different times. When their records are
    merged, the earlier time is kept.
    """
    return path.stat().st_mtime_ns // 1_000_000


def obstacle(path: Path) -> str | None:
    """Return the reason not to open a path that `walk` yielded, or None if it can be read."""
    if path.is_symlink():
        return "a symbolic link, which is not followed"
    if evicted_name(path.name) or is_evicted(path):
        return "only in the cloud; download it and import again"
    if is_hidden_or_temporary(path.name):
        return "hidden or temporary"
    if not path.is_file() or not os.access(path, os.R_OK):
        return "cannot be read; check its access"
    return None


def copy_text(
    kind: str, path: Path, target: str, where: str, limit: int = MAX_NOTE_BYTES
) -> Entry | Skip:
    if reason := obstacle(path):
        return Skip(kind, reason, where)
    if path.stat().st_size > limit:
        return Skip(kind, f"over {limit >> 20} MiB", where)
    data = path.read_bytes()
    try:
        decode_text(data)
    except InvalidInput:
        return Skip(kind, "not text", where)
    return Entry(kind, files=[File(target, data)], where=where)


def skip_file(path: Path, where: str, reason: str) -> Skip:
    return Skip("other files", obstacle(path) or reason, where)


def as_markdown(name: str) -> str:
    """Rename `x.txt` to `x_txt.md`, because `.txt` files count as notes only below knowledge/."""
    return f"{name[:-4]}_txt.md" if name.lower().endswith(".txt") else name
