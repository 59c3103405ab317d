"""Locks between the threads and processes of one device."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import BaseFileLock


def os_lock(path: Path) -> "BaseFileLock":
    """A kernel lock, which ends with its process. Never delete or replace its file."""
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    # Each thread opens the file itself, so threads exclude each other as processes do.
    return FileLock(path, thread_local=True, is_singleton=False)
