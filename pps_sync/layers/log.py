"""Appends to the event log, and reads every device's log files as one merged log."""

from collections.abc import Iterator
from typing import Any

from pps_sync.errors import InvalidInput
from pps_sync.folder.names import check_namespace
from pps_sync.formats.events import as_event
from pps_sync.formats.times import parse_time
from pps_sync.store.search import Moment
from pps_sync.store.store import Store

Event = dict[str, Any]


class Log:
    """Appends events to the log, and reads the events of all devices in order of time."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(
        self,
        text: str,
        *,
        kind: str = "note",
        ns: str = "personal",
        author: str | None = None,
        channel: str | None = None,
        role: str | None = None,
        session_id: str | None = None,
        t: Moment | None = None,
        project: str | None = None,
    ) -> Event:
        """Append one event and return it as written. It is on disk when this returns.

        `kind` says what it is, such as "note" or "message". For a turn, `author` and `role` say who
        spoke, `channel` where, and `session_id` in which conversation. `t` is its time, by default
        now. `project` is the full name of the project that it belongs to.
        """
        if not text.strip():
            raise InvalidInput("the text is blank; give something to remember")
        if not kind.strip():
            raise InvalidInput("the kind is blank; give one such as note or message")
        event: Event = {"kind": kind, "ns": check_namespace(ns), "text": text}
        if t is not None:
            event["t"] = parse_time(t, now_ms=self._store.clock())
        optional = {"author": author, "channel": channel, "role": role, "sessionId": session_id}
        optional["project"] = project
        event |= {name: value for name, value in optional.items() if value is not None}
        return self._store.events.append([event])[0]

    def recover(self) -> int:
        """Append again this device's recent events that have vanished from the log; count them."""
        from pps_sync.upkeep.recovery import recover

        return recover(self._store, only_accidents=False)

    def show(self, *, ns: str | None = None, limit: int | None = None) -> list[Event]:
        """List the merged events, oldest first: all of them, or the newest `limit`."""
        if limit is None:
            return list(self.stream(ns=ns))
        if limit < 0:
            raise InvalidInput(f"the number of events must be 0 or more, not {limit}")
        return [as_event(record) for record in self._store.events.latest(ns, limit)]

    def stream(self, *, ns: str | None = None) -> Iterator[Event]:
        """Yield every event, oldest first, without holding them all in memory."""
        return map(as_event, self._store.events.stream(ns))
