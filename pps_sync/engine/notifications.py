"""Turns the system's file notifications into paths to look at again.

Notifications can stop without any error, so we also check that they still work.
"""

import os
from collections.abc import Callable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from pps_sync.engine.dirty import EVERYTHING
from pps_sync.folder.ignore import RULE_FILES, is_hidden_or_temporary
from pps_sync.folder.placeholders import evicted_name
from pps_sync.folder.root import MARKER
from pps_sync.folder.spelling import Spellings
from pps_sync.formats.text import scrub

# Open and close events are left out, so that merely reading a file does not trigger indexing.
_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileAttribEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


def hinted_path(root: str, reported: str) -> str | None:
    """Return the path to rescan after a notification: EVERYTHING for all, or None for nothing."""
    prefix = os.path.join(root, "")  # a drive's root ends in the separator already
    if not reported.startswith(prefix):
        # The event is for the root itself, or spells the root differently.
        return EVERYTHING if reported else None
    *parents, name = reported[len(prefix) :].split(os.sep)
    name = evicted_name(name) or name
    if "/".join([*parents, name]) in (*RULE_FILES, MARKER):
        return EVERYTHING
    if any(map(is_hidden_or_temporary, (*parents, name))):
        return None
    path = "/".join([*parents, name])
    return path if scrub(path) == path else EVERYTHING


class Notifications(events.FileSystemEventHandler):
    def __init__(self, root: Path, on_change: Callable[[list[str]], None]) -> None:
        self._root, self._on_change = root, on_change
        self._reported_root = str(root)
        self._observer: BaseObserver | None = None
        self._watched: tuple[int, int] | None = None

    def dispatch(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._on_change([EVERYTHING])
        elif not isinstance(event, events.DirModifiedEvent):
            reported = (os.fsdecode(path) for path in (event.src_path, event.dest_path))
            hints = (hinted_path(self._reported_root, path) for path in reported)
            if paths := [path for path in hints if path is not None]:
                self._on_change(paths)

    def start(self) -> None:
        """Start listening for changes below the root.

        Raises OSError if the root is missing or the system has no more watches to give.
        """
        self.stop()
        watched = self._identity()
        # macOS reports paths as the disk spells them, however the root was typed.
        self._reported_root = str(Spellings().of(self._root))
        observer = Observer()
        observer.schedule(self, self._reported_root, recursive=True, event_filter=_WANTED)
        self._observer, self._watched = observer, watched
        try:
            observer.start()
        except OSError:
            self.stop()
            raise

    def is_working(self) -> bool:
        observer = self._observer
        if observer is None or not observer.is_alive() or not observer.emitters:
            return False
        try:  # if the root directory was replaced or mounted over, the old watch stays silent
            return self._identity() == self._watched and all(
                e.is_alive() for e in observer.emitters
            )
        except OSError:
            return False

    def stop(self) -> None:
        observer, self._observer = self._observer, None
        if observer is not None:
            observer.stop()
            if observer.is_alive():
                observer.join(5)

    def _identity(self) -> tuple[int, int]:
        info = self._root.stat()
        return info.st_dev, info.st_ino
