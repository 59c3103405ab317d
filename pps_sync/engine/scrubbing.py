"""Leaves no byte of purged records, or of anything deleted earlier, in the indices' files."""

import subprocess
import sys
import time
from collections.abc import Collection, Sequence
from pathlib import Path

from filelock import BaseFileLock

from pps_sync.index.catalog.writer import compact, transaction
from pps_sync.index.generation import Generation
from pps_sync.index.keywords.verify import remove_unused

_LETTING_GO_SECONDS = 5

# In another process: closing a database's file here would drop SQLite's locks on it.
_SEARCH = """
import mmap, sys
with open(sys.argv[1], "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
    for number, needle in enumerate(sys.stdin.read().split()):
        if data.find(bytes.fromhex(needle)) >= 0:
            print(number)
"""


def scrub(indices: Generation, ids: Collection[str], needles: Sequence[str]) -> bool:
    """The caller holds the index lock. False if a reader kept the journal in use."""
    catalog = indices.catalog
    with transaction(catalog.path) as batch:
        batch.blank(ids)
    indices.keywords.follow(catalog)
    indices.keywords.drop_deleted(catalog)
    if not compact(catalog.path):
        return False
    # SQLite zeroes what is deleted, but not every copy that it made when it moved a row.
    held = "SELECT 1 FROM records WHERE instr(text, ?1) OR instr(fields, ?1) LIMIT 1"
    if all(catalog.query(held, [needle]) for needle in _found_in(catalog.path, needles)):
        return True
    return compact(catalog.path, vacuum=True)


def remove_old_segments(indices: Generation, lock: BaseFileLock) -> bool:
    """Windows keeps them while they are mapped, so a watcher gets a moment to let go."""
    deadline = time.monotonic() + _LETTING_GO_SECONDS
    while True:
        with lock:
            left = remove_unused(indices.directory / "keywords")
        if not left or time.monotonic() >= deadline:
            return not left
        time.sleep(0.1)


def _found_in(path: Path, needles: Sequence[str]) -> list[str]:
    if not needles:
        return []
    asked = " ".join(needle.encode(errors="replace").hex() for needle in needles)
    command = [sys.executable, "-I", "-S", "-c", _SEARCH, str(path)]
    done = subprocess.run(command, input=asked.encode(), capture_output=True, check=True)
    return [needles[int(number)] for number in done.stdout.split()]
