"""Checks tantivy's index files before tantivy opens them, since damaged files would give wrong
search results."""

import json
import re
import struct
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from pps_sync.errors import IndexDamaged
from pps_sync.home.files import remove_when_free, retry_while_busy

# A file below this many bytes is checked at every opening. A larger file is checked once, and again
# if it changes.
_ALWAYS_CHECKED_BELOW = 2_000_000
_MEMO = "checked.json"
_SEGMENT_FILE = re.compile(r"[0-9a-f]{32}\.")


def verify_segments(directory: Path, *, remember: bool = False) -> None:
    """Compare each committed file with the CRC that tantivy wrote at its end."""
    meta, segments = _read_meta(directory)
    known, checked = _read_memo(directory), []
    for file in directory.iterdir():
        # Another process may be writing the files that are not committed yet.
        if file.name.partition(".")[0] not in segments or _is_uncommitted(file.name, meta):
            continue
        try:
            info = file.stat()
            stamp = f"{file.name}:{info.st_size}:{info.st_mtime_ns}"
            if stamp not in known and not retry_while_busy(partial(_is_intact, file, info.st_size)):
                raise IndexDamaged(f"the keyword index's {file.name} fails its checksum")
        except FileNotFoundError:
            continue  # another process has merged this segment and deleted its file
        if info.st_size >= _ALWAYS_CHECKED_BELOW:
            checked.append(stamp)
    if remember and set(checked) != known:
        (directory / _MEMO).write_text(json.dumps(checked), encoding="utf-8")


def remove_unused(directory: Path) -> list[Path]:
    """Delete the files of index segments that are no longer in use. Return those that remain.

    tantivy does so itself, but on Windows not while any process maps them. The caller holds the
    keywords lock.
    """
    with suppress(OSError):
        for file in unused(directory):
            remove_when_free(file)
    return unused(directory)


def remove_uncommitted_deletions(directory: Path) -> None:
    """Delete the `.del` files (lists of deleted documents) left by a failed or killed commit.

    tantivy's next commit would try to create files with the same names, and fail.
    """
    committed = _read_meta(directory)[0].get("opstamp", 0)
    for file in directory.glob("*.*.del"):
        stamp = file.name.split(".")[1]
        if stamp.isdecimal() and int(stamp) > committed:
            remove_when_free(file)


def unused(directory: Path) -> list[Path]:
    segments = _read_meta(directory)[1]
    ours = (file for file in directory.iterdir() if _SEGMENT_FILE.match(file.name))
    return [file for file in ours if file.name.partition(".")[0] not in segments]


def _read_meta(directory: Path) -> tuple[Any, set[str]]:
    """Return meta.json, and the names of the segments that it commits."""
    try:
        meta = json.loads(retry_while_busy((directory / "meta.json").read_bytes))
        return meta, {segment["segment_id"].replace("-", "") for segment in meta["segments"]}
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise IndexDamaged(f"the keyword index's meta.json: {error}") from error


def _is_uncommitted(name: str, meta: dict[str, list[dict[str, object]]]) -> bool:
    if not name.endswith(".del"):
        return False
    committed = (segment.get("deletes") for segment in meta["segments"])
    stamps = {str(deletes["opstamp"]) for deletes in committed if isinstance(deletes, dict)}
    return name.split(".")[1] not in stamps


def _read_memo(directory: Path) -> set[str]:
    try:
        return set(json.loads((directory / _MEMO).read_bytes()))
    except (OSError, ValueError, TypeError):
        return set()


def _is_intact(file: Path, size: int) -> bool:
    with file.open("rb") as stream:
        try:
            stream.seek(size - 8)
            (footer_length,) = struct.unpack("<I", stream.read(4))
            left = size - 8 - footer_length
            stream.seek(left)
            expected = json.loads(stream.read(footer_length))["crc"]
        except (OSError, ValueError, LookupError, TypeError, struct.error):
            return False
        stream.seek(0)
        crc = 0
        while left and (block := stream.read(min(left, 1 << 20))):
            crc, left = zlib.crc32(block, crc), left - len(block)
    return bool(crc == expected)
