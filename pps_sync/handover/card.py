"""The file in which a resident says where it listens, and what it must share with a caller."""

from __future__ import annotations

import json
import os
import sys
import time
from collections import namedtuple
from functools import cache

FOLDERS, CARD = "folders", "resident.json"  # in the home; see home/state.py

# The resident greets with `secret`, which tells it from whoever took its address after a crash.
Card = namedtuple("Card", ["folder", "address", "secret", "pid"])


def chosen_home() -> str:
    """PPS_HOME, else the platform's place."""
    if chosen := os.environ.get("PPS_HOME"):
        return chosen
    from platformdirs import user_data_dir

    usual = user_data_dir("pps-sync", appauthor=False)
    if sys.platform != "win32":
        return usual
    # Windows gives a packaged app's children, such as Claude Desktop's, an AppData of their own.
    # So only a home that the first release made stays there.
    outside = os.path.expanduser("~/.pps-sync")
    return usual if os.path.isdir(usual) and not os.path.isdir(outside) else outside


def read_card(file: str | os.PathLike[str]) -> Card | None:
    try:
        with open(file, "rb") as stream:
            card = Card(**json.load(stream))
    except (OSError, ValueError, TypeError):
        return None
    return card if isinstance(card.address, str) else None


def cards_in(home: str) -> list[Card]:
    """One for each folder that has a resident, or had one that was killed."""
    folders = os.path.join(os.path.expanduser(home), FOLDERS)
    try:
        names = os.listdir(folders)
    except (OSError, ValueError):
        return []
    return [card for name in names if (card := read_card(os.path.join(folders, name, CARD)))]


def circumstances() -> dict[str, object]:
    """What an answer depends on, besides the folder, the home and the request."""
    return {
        "version": version_at_start(),
        "time zone": [*time.tzname, time.localtime().tm_gmtoff],
        "PPS_MODEL": os.environ.get("PPS_MODEL", "").strip(),
        "user's home": os.path.expanduser("~"),
    }


def installed_version() -> str:
    """Differs between installations, and once any source file of this one is replaced."""
    total, directories = 0, [os.path.dirname(os.path.dirname(__file__))]
    for directory in directories:
        for entry in os.scandir(directory):
            if entry.name.endswith(".py"):
                total += entry.stat().st_mtime_ns
            elif entry.name != "__pycache__" and entry.is_dir():
                directories.append(entry.path)
    return f"{sys.prefix} {directories[0]} {total}"


version_at_start = cache(installed_version)
