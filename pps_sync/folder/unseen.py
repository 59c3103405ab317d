"""Recognises a folder that the Unseen app writes to, by its file names alone."""

import os
import re
from pathlib import Path

from pps_sync.folder.placeholders import evicted_name

_DAILY_FILE = re.compile(r"\d{4}-\d\d-\d\d\.jsonl?")


def is_unseen_folder(root: Path) -> bool:
    """Return whether the Unseen app has written to this folder. It is recognised by daily log or
    facts files with no device tag in their names, or by meeting transcripts in sessions/.
    """
    facts = root / "memory/facts"
    directories = [root / "memory/log", facts / "personal", facts / "work"]
    has_daily_file = any(
        _DAILY_FILE.fullmatch(name) for directory in directories for name in _names(directory)
    )
    return has_daily_file or (
        os.path.isdir(root / "memory")
        and any(name.endswith(".jsonl") for name in _names(root / "sessions"))
    )


def _names(directory: Path) -> list[str]:
    try:
        return [evicted_name(name) or name for name in os.listdir(directory)]
    except OSError:
        return []
