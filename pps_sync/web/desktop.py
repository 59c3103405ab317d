"""Opens an address or a file in the desktop's default program."""

import html
import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from pps_sync.errors import PpsError

_LEADING_ON = """<!doctype html><meta charset="utf-8"><title>pps-sync</title>
<meta http-equiv="refresh" content="0; url={0}"><a href="{0}">Open pps-sync</a>
"""


def _has_desktop() -> bool:
    """Return whether a graphical desktop is available. Without a desktop, opening the page would
    start a text browser that takes over the terminal."""
    names = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return sys.platform in ("darwin", "win32") or any(map(os.environ.get, names))


@contextmanager
def opened_in_browser(url: str) -> Iterator[None]:
    """Open a URL that contains a secret in the browser.

    Other users can list command lines, so the browser is given a private file that redirects to it.
    """
    import webbrowser

    with tempfile.TemporaryDirectory(prefix="pps-ui-") as directory:
        file = Path(directory, "open.html")
        file.write_text(_LEADING_ON.format(html.escape(url)), encoding="utf-8")
        if _has_desktop():
            threading.Thread(target=webbrowser.open, args=[file.as_uri()], daemon=True).start()
        yield


def open_file(file: Path) -> None:
    if not file.is_file():
        raise PpsError(f"{file} is not on this device now; mount the folder, or download the file")
    if not _has_desktop() or click.launch(str(file)):
        raise PpsError(f"no editor could be started where `pps ui` runs; open {file} yourself")
