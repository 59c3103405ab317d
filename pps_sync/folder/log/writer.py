"""Appends events to the log, or queues them on this device while the synced folder is
unavailable.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import msgspec

from pps_sync.errors import FolderUnavailable, InvalidInput, PpsError
from pps_sync.folder.durable import append_lines, is_evicted, remove_file
from pps_sync.folder.layout import LOG_DIR, WAITING
from pps_sync.folder.log.seals import new_seal, sealed
from pps_sync.folder.log.segments import append_to_segment
from pps_sync.folder.log.stamps import Stamps
from pps_sync.folder.names import check_namespace, is_namespace
from pps_sync.folder.root import Folder
from pps_sync.formats.events import (
    DEFAULT_KIND,
    DEFAULT_NAMESPACE,
    MAX_LABEL_LENGTH,
    UNSEEN_KINDS,
    encode_event,
    new_id,
)
from pps_sync.formats.json_lines import Problems, read_objects
from pps_sync.formats.times import local_day, stored_time
from pps_sync.home.clock import Clock
from pps_sync.home.files import make_directory

Event = dict[str, Any]

_SERIES = re.compile(r"\d{4}-\d\d-\d\d\.[a-z0-9_-]+")
# An event that is copied unchanged from another log may have a namespace that is not legal in a
# file name. Its log file is named with this word in place of the namespace.
_ODD_NAMESPACES = "other"


class LogWriter:
    def __init__(self, folder: Folder, clock: Clock, *, shared_log: bool = False) -> None:
        self._folder = folder
        self._clock = clock
        self._shared_log = shared_log

    def append(
        self,
        events: list[Event],
        *,
        verbatim: bool = False,
        seal: bool = True,
        touched: set[str] | None = None,
    ) -> list[Event]:
        """Store events durably and return them as written. If one is invalid, none is stored.

        `verbatim` keeps `t` and `id` as they are, so a line without an id stays without. With
        `seal`, a write that brings no new id ends in random whitespace that identifies this
        machine's write (see seals.py). Each file written or emptied is added to `touched`.
        """
        if not events:
            return []
        touched = set() if touched is None else touched
        with self._locked():
            stamps_file = self._folder.state.stamps
            stamps = Stamps.load(stamps_file)
            written = []
            lines_by_series, with_new_ids = defaultdict(list), set()
            for event in events:
                complete = self._complete(event, stamps, verbatim)
                series, line = _series(complete), encode_event(complete)
                lines_by_series[series].append(line)
                written.append(msgspec.json.decode(line))
                if complete.get("id") != event.get("id"):
                    with_new_ids.add(series)
            stamps.save(stamps_file)
            if not (is_away := self._folder.absence()):
                self._folder.check_writable()
                self._deliver(touched)
            for series, lines in lines_by_series.items():
                if is_away:
                    self._keep_waiting(series, b"".join(lines), touched)
                else:
                    needs_seal = seal and series not in with_new_ids
                    self._write(series, b"".join(lines), touched, needs_seal)
        return written

    def deliver_waiting(self) -> int:
        """Move the events that were queued while the folder was unavailable into its logs, if it
        can be written now. Return how many were moved.
        """
        if not self._waiting_names() or self._folder.absence():
            return 0
        with suppress(FolderUnavailable), self._locked():
            self._folder.check_writable()
            return self._deliver(set())
        return 0

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._folder.reporting_home(), self._folder.state.lock("log"):
            yield

    def _complete(self, event: Event, stamps: Stamps, verbatim: bool) -> Event:
        complete: Event = {"t": None, "kind": DEFAULT_KIND, "ns": DEFAULT_NAMESPACE, "text": ""}
        complete |= event
        if complete["t"] is None:
            complete["t"] = stamps.live(self._clock())
        elif not verbatim:
            complete["t"] = stamps.explicit(_time_of(complete))
        if verbatim:
            return complete
        if complete.get("id") is None:
            complete["id"] = new_id()
        check_namespace(complete["ns"])
        for key in ("kind", "id"):
            if not isinstance(complete[key], str) or not 0 < len(complete[key]) <= MAX_LABEL_LENGTH:
                raise InvalidInput(f"an event's {key} must be 1 to {MAX_LABEL_LENGTH} characters")
        if not isinstance(complete["text"], str):
            raise InvalidInput("an event's text must be a string; put other values in fields")
        return complete

    def _keep_waiting(self, series: str, data: bytes, touched: set[str]) -> None:
        make_directory(self._folder.state.waiting)
        append_lines(self._folder.state.waiting / f"{series}.jsonl", data, sole_writer=True)
        touched.add(f"{WAITING}/{series}.jsonl")

    def _waiting_names(self) -> list[str]:
        try:
            names = os.listdir(self._folder.state.waiting)
        except OSError:
            return []
        return sorted(name for name in names if name.endswith(".jsonl") and name[0] != ".")

    def _deliver(self, touched: set[str]) -> int:
        """Move the events that were queued on this device while the synced folder was unavailable
        into the folder's logs, and return their number.

        After a crash between appending a queue file and deleting it, its events are appended again.
        That is harmless, because lines with the same id are read as one event.
        """
        delivered = 0
        for name in self._waiting_names():
            path = self._folder.state.waiting / name
            series = name.removesuffix(".jsonl")
            if not _SERIES.fullmatch(series):
                series = f"{local_day(self._clock())}.{_ODD_NAMESPACES}"
            if data := path.read_bytes():
                self._write(series, data, touched, needs_seal=True)
            remove_file(path)
            touched.add(f"{WAITING}/{name}")
            delivered += sum(1 for _ in read_objects(data, Problems(name)))
        return delivered

    def _write(self, series: str, data: bytes, touched: set[str], needs_seal: bool) -> None:
        lines = sealed(data, new_seal()) if needs_seal else data
        touched.add(append_to_segment(self._folder, series, lines))
        if self._shared_log:
            # With the setting `shared_log`, also copy the events to the Unseen app's daily log. A
            # failure is ignored, because this device's own log already has them.
            with suppress(OSError, PpsError):
                self._mirror(f"{LOG_DIR}/{series.partition('.')[0]}.jsonl", data, touched)

    def _mirror(self, rel: str, data: bytes, touched: set[str]) -> None:
        lines = [
            encode_event(event)
            for _, event in read_objects(data, Problems(rel))
            if event.get("kind") in UNSEEN_KINDS
        ]
        path = self._folder.locate(rel)
        if lines and not is_evicted(path):
            append_lines(path, b"".join(lines))
            touched.add(rel)


def _time_of(event: Event) -> int:
    t = stored_time(event["t"])
    if t is None:
        raise InvalidInput(f"{event['t']!r:.60} is not an event's time; give epoch milliseconds")
    return t


def _series(event: Event) -> str:
    ns = event["ns"] if is_namespace(event["ns"]) else _ODD_NAMESPACES
    return f"{local_day(_time_of(event))}.{ns}"
