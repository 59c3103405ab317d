"""Hands an address or a file to the desktop's own program for it."""

import os
import sys
import threading
from pathlib import Path

import click

from pps_sync.errors import PpsError


def _has_desktop() -> bool:
    """Without one, a text browser or an editor would start in the server's own terminal."""
    names = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, names))


def open_in_browser(url: str) -> None:
    import webbrowser

    if _has_desktop():
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()


def open_file(file: Path) -> None:
    if not file.is_file():
        raise PpsError(f"{file} is not on this device now; mount the folder, or download the file")
    if not _has_desktop() or click.launch(str(file)):
        raise PpsError(f"no editor could be started where `pps ui` runs; open {file} yourself")
