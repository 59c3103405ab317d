"""The event log: every device's files, merged."""

from collections.abc import Iterator
from typing import Any

from pps_sync.engine.engine import Engine
from pps_sync.errors import InvalidInput
from pps_sync.folder.names import check_namespace
from pps_sync.formats.events import as_event
from pps_sync.formats.text import scrub
from pps_sync.formats.times import parse_time
from pps_sync.store.search import Moment

Event = dict[str, Any]

_PAGE = 5_000


class Log:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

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
    ) -> Event:
        """Append one event and return it as written. It is on disk when this returns."""
        if not text.strip():
            raise InvalidInput("the text is blank; give something to remember")
        if not kind.strip():
            raise InvalidInput("the kind is blank; give one such as note or message")
        event: Event = {"kind": kind, "ns": check_namespace(ns), "text": text}
        if t is not None:
            event["t"] = parse_time(t, now_ms=self._engine.clock())
        optional = {"author": author, "channel": channel, "role": role, "sessionId": session_id}
        event |= {name: value for name, value in optional.items() if value is not None}
        return self._engine.append([event])[0]

    def recover(self) -> int:
        """Write again the events that this device wrote lately and no log holds any more."""
        from pps_sync.upkeep.recovery import recover

        return recover(self._engine, only_accidents=False)

    def show(self, *, ns: str | None = None, limit: int | None = None) -> list[Event]:
        """The merged events, oldest first: all of them, or the newest `limit`."""
        if limit is None:
            return list(self.stream(ns=ns))
        if limit < 0:
            raise InvalidInput(f"the number of events must be 0 or more, not {limit}")
        newest = self._engine.select(
            "family = 'event' AND (?1 IS NULL OR ns = ?1)"
            " ORDER BY t DESC, path DESC, line DESC, id DESC LIMIT ?2",
            [ns and scrub(ns), min(limit, 2**62)],
        )
        return [as_event(record) for record in reversed(newest)]

    def stream(self, *, ns: str | None = None) -> Iterator[Event]:
        """Every event, oldest first, without holding them all in memory."""
        after: list[Any] = [-(2**63), "", 0, ""]
        while page := self._engine.select(
            "family = 'event' AND (?1 IS NULL OR ns = ?1) AND t >= ?2"
            " AND (t, path, line, id) > (?2, ?3, ?4, ?5) ORDER BY t, path, line, id LIMIT ?6",
            [ns and scrub(ns), *after, _PAGE],
        ):
            yield from map(as_event, page)
            after = [page[-1].t, page[-1].path, page[-1].line, page[-1].id]
