"""Has the cloud sync client download the logs and facts that exist here only as placeholders.

Opening a placeholder downloads it, and may block for ever. So a separate process opens the files;
nothing waits for that process, and it outlives a short command. Notes are not downloaded, since
their owner may have chosen to keep them in the cloud.
"""

import os
import re
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress

import msgspec

from pps_sync.engine.scan import InCloud, Observation, Unreadable, locate
from pps_sync.folder.durable import is_evicted
from pps_sync.folder.layout import classify
from pps_sync.folder.root import Folder
from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.home.clock import Clock
from pps_sync.home.files import write_atomically
from pps_sync.index.catalog.updates import FileState

ROUND_FILES, ROUND_SECONDS = 100, 120
DAILY_BYTES = 512 << 20
_RETRY_MS, _DAY_MS = 600_000, 86_400_000
_POLL_SECONDS = 1.0
_HOLDS_LOGS_OR_FACTS = LazyPattern(r"memory(/log|/facts(/[^/]+)?)?", re.IGNORECASE)


class _Request(msgspec.Struct, array_like=True):
    t: int
    size: int
    modified: int


def lacking(
    seen: Mapping[str, Observation], known: Mapping[str, FileState]
) -> Iterator[tuple[str, InCloud, bool]]:
    """Yield the logs, facts files and their directories that are only in the cloud.

    Each comes with its placeholder's details, and whether the index lacks some of its content.
    """
    for path, observation in seen.items():
        if isinstance(observation, Unreadable) and (remote := observation.in_cloud):
            place, state = classify(path), known.get(path, FileState(path))
            if _HOLDS_LOGS_OR_FACTS.fullmatch(path):
                yield path, remote, True
            elif place is not None and place.reader in ("log", "facts"):
                yield path, remote, state.digest is None or remote.size not in (None, state.offset)


class Fetcher:
    """Downloads cloud-only files in batches, and reports when they arrive. Thread-safe."""

    def __init__(self, folder: Folder, clock: Clock) -> None:
        self._folder, self._clock = folder, clock
        # Maps each file being downloaded to when any process requested it.
        self._awaited: dict[str, int] = {}
        self._polled_at = 0.0
        self._lock = threading.Lock()

    def request(self, files: list[tuple[str, InCloud, bool]]) -> None:
        """Start downloading the next batch of these cloud-only files, newest first. Never waits."""
        if not files:
            return
        state = self._folder.state
        # If another process holds the lock, skip the downloads; the next folder scan requests them
        # again.
        with suppress(OSError), state.lock("fetch").acquire(blocking=False):
            now, asked = self._clock(), self._asked()
            is_busy = any(
                path in asked and 0 <= now - asked[path].t < 1000 * ROUND_SECONDS and is_behind
                for path, _, is_behind in files
            )
            if not is_busy and (due := _due(files, asked, now)):
                asked |= due
                write_atomically(state.fetches, msgspec.json.encode(asked), durable=False)
                _start([locate(self._folder, path) for path in due])
            with self._lock:
                self._awaited |= {
                    path: asked[path].t
                    for path, _, _ in files
                    if path in asked and 0 <= now - asked[path].t < 1000 * ROUND_SECONDS
                }

    def has_news(self) -> bool:
        """Tell whether a cloud download has finished or timed out since the last call."""
        with self._lock:
            if not self._awaited or time.monotonic() - self._polled_at < _POLL_SECONDS:
                return False
            self._polled_at, before = time.monotonic(), len(self._awaited)
            oldest = self._clock() - 1000 * ROUND_SECONDS
            self._awaited = {
                path: t
                for path, t in self._awaited.items()
                if t > oldest and self._is_in_cloud(path)
            }
            return len(self._awaited) < before

    def _is_in_cloud(self, path: str) -> bool:
        try:
            return is_evicted(self._folder.root / path)
        except OSError:
            return True

    def _asked(self) -> dict[str, _Request]:
        try:
            data = self._folder.state.fetches.read_bytes()
            return msgspec.json.decode(data, type=dict[str, _Request])
        except (FileNotFoundError, ValueError, msgspec.DecodeError):
            return {}


def _due(
    files: list[tuple[str, InCloud, bool]], asked: dict[str, _Request], now: int
) -> dict[str, _Request]:
    """Choose the next batch of cloud-only files to download, within the daily budget of bytes.

    Files that were requested before go last, so that a failing download holds up no other.
    """
    room = DAILY_BYTES - sum(one.size for one in asked.values() if 0 <= now - one.t < _DAY_MS)
    due: dict[str, _Request] = {}
    by_name = sorted(files, key=lambda file: file[0].rpartition("/")[2], reverse=True)
    for path, remote, is_behind in sorted(by_name, key=lambda file: file[0] in asked):
        last, request = asked.get(path), _Request(now, remote.size or 0, remote.modified)
        age = _DAY_MS if last is None or last.t > now else now - last.t
        is_changed = last is not None and last.modified != remote.modified
        cost = request.size - (last.size if last is not None and age < _DAY_MS else 0)
        is_wanted = is_changed or (is_behind and age >= _RETRY_MS)
        if is_wanted and cost <= room and len(due) < ROUND_FILES:
            due[path], room = request, room - cost
    return due


def _start(paths: list[str]) -> None:
    import subprocess

    worker = os.path.join(os.path.dirname(__file__), "fetch_worker.py")
    process = subprocess.Popen(
        [sys.executable or "", "-I", "-S", worker, str(ROUND_SECONDS), *paths],
        stdin=subprocess.DEVNULL,
        # If the download process inherited a hook's output pipes, the agent client would wait for
        # the download to end.
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    threading.Thread(target=process.wait, name="pps-fetch", daemon=True).start()
