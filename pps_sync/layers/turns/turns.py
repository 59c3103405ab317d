"""Stores and reads the raw turns of conversations on every channel, and system events."""

from pathlib import Path
from typing import Any

import msgspec

from pps_sync.errors import InvalidInput
from pps_sync.folder.names import check_namespace
from pps_sync.formats.events import turn_number
from pps_sync.formats.json_lines import as_text
from pps_sync.formats.records import Record
from pps_sync.formats.times import iso, parse_time
from pps_sync.layers.log import Event, Log
from pps_sync.layers.turns.conversations import Conversation, Conversations, Export
from pps_sync.store.project_view import narrowed
from pps_sync.store.search import Moment
from pps_sync.store.store import Store

MAX_COUNT = 10**9


class Turn(msgspec.Struct, frozen=True):
    id: int
    event_id: str  # the id to pass to `forget` and `show`
    t: int
    channel: str
    author: str
    role: str | None
    text: str


class TurnHit(Turn, frozen=True):
    score: float
    excerpt: str  # the part of `text` that matched


class TurnPage(msgspec.Struct, frozen=True):
    turns: list[Turn]
    total: int


class Around(msgspec.Struct, frozen=True):
    centre: str  # an ISO time
    before: list[Turn]
    after: list[Turn]


def label(record: Record, field: str) -> str | None:
    """Return a record's field as text, or None. Another client may have put any JSON there."""
    value = record.fields.get(field)
    return None if value in (None, "") else as_text(value)


def as_turn(record: Record) -> Turn:
    channel, session = label(record, "channel") or "terminal", label(record, "sessionId")
    if session and not channel.endswith(f":{session}"):
        channel = f"{channel}:{session}"
    t, role = record.t or 0, label(record, "role")
    author = label(record, "author") or role or "Unknown"
    return Turn(turn_number(t, record.id), record.id, t, channel, author, role, record.text)


def check_count(name: str, number: int, least: int = 0) -> int:
    if not least <= number <= MAX_COUNT:
        raise InvalidInput(f"{name} must be from {least} to {MAX_COUNT:,}, not {number}")
    return number


class Turns:
    """Stores and reads the turns of conversations."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(
        self,
        text: str,
        *,
        ns: str = "personal",
        author: str | None = None,
        channel: str = "terminal",
        role: str | None = None,
        session_id: str | None = None,
        directory: Path | str | None = None,
    ) -> Turn:
        """Store `text` as one turn of a conversation. It is on disk when this returns.

        `author` and `role` say who spoke, `channel` where, and `session_id` in which conversation.
        The turn belongs to the project of `directory`, unless `ns` is a persona's.
        """
        project = None
        if directory is not None and not self.is_persona(ns=ns):
            from pps_sync.projects.identity import Identities

            project = Identities(self._store).claim(directory, ns)
        event = Log(self._store).add(
            text,
            kind="message",
            ns=ns,
            author=author,
            channel=channel,
            role=role,
            session_id=session_id or None,
            project=project,
        )
        record = Record(event["id"], "event", "message", ns, event["t"], "", event["text"], event)
        return as_turn(record)

    def add_system_event(
        self, event_type: str, details: dict[str, Any] | None = None, *, ns: str = "personal"
    ) -> Event:
        """Log that something happened. It is not a turn, and searches do not find it.

        `event_type` names it, such as "session_end", and `details` holds any JSON values.
        """
        if not event_type.strip():
            raise InvalidInput("the event type is blank; give one such as session_end")
        event = {"kind": "system", "ns": check_namespace(ns), "text": "", "event_type": event_type}
        return self._store.events.append([{**event, "details": details or {}}])[0]

    def search(self, query: str, *, ns: str = "personal", limit: int = 20) -> list[TurnHit]:
        """Find up to `limit` turns that match the keywords of `query`, best first."""
        search = self._store.search
        scope = narrowed(self._store, search.scope(check_namespace(ns), "message"))
        return [
            TurnHit(
                **msgspec.structs.asdict(as_turn(hit.record)), score=hit.score, excerpt=hit.excerpt
            )
            for hit in search.ranked(query, scope, limit, "keyword")
        ]

    def since(
        self, moment: Moment, *, ns: str = "personal", limit: int = 1000, offset: int = 0
    ) -> TurnPage:
        """List up to `limit` turns from `moment` on, oldest first, after skipping `offset`."""
        turns, t = self._store.turns, self.time_of(moment)
        limit, offset = check_count("limit", limit), check_count("offset", offset)
        found = turns.messages(check_namespace(ns), t, limit=limit, offset=offset)
        return TurnPage([as_turn(record) for record in found], turns.count(ns, t))

    def around(
        self, moment: Moment, *, ns: str = "personal", count: int = 40, before_ratio: float = 0.5
    ) -> Around:
        """List up to `count` turns around `moment`.

        `before_ratio`, 0 to 1, is the fraction of the turns that come before that time.
        """
        t = self.time_of(moment)
        earlier = int(check_count("count", count) * min(1.0, max(0.0, before_ratio)))
        messages = self._store.turns.messages
        before = messages(check_namespace(ns), until=t - 1, limit=earlier, newest=True)
        after = messages(ns, t, limit=count - earlier)
        return Around(iso(t), [as_turn(r) for r in before], [as_turn(r) for r in after])

    def latest(self, *, ns: str = "personal", limit: int = 10, channel: str = "") -> list[Turn]:
        """List the newest `limit` turns, oldest first. `channel` is any part of its name."""
        ns, limit = check_namespace(ns), check_count("limit", limit)
        found = self._store.turns.messages(ns, limit=limit, newest=True, channel=channel)
        return [as_turn(record) for record in found]

    def conversations(
        self,
        *,
        ns: str | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        channel: str | None = None,
        limit: int = 50,
    ) -> list[Conversation]:
        """List up to `limit` conversations and meetings, the latest first.

        `since` and `until` keep a range of time, and `channel` a channel.
        """
        chosen = Conversations(self._store, ns, since, until, channel)
        return chosen.newest(check_count("limit", limit))

    def export(
        self,
        id: str | None = None,
        *,
        ns: str | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        channel: str | None = None,
    ) -> Export:
        """Render conversations as Markdown. With `id`, render the conversation that has this
        session id or turn id.

        Otherwise `since`, `until` and `channel` choose the conversations, as for `conversations`.
        """
        return Conversations(self._store, ns, since, until, channel).export(id)

    def is_persona(self, *, ns: str = "personal") -> bool:
        """Tell whether the namespace `ns` belongs to an AI persona, which is so if it has an
        identity file. A persona's summaries cover its turns in every project.
        """
        return self._store.turns.is_persona(check_namespace(ns))

    def time_of(self, moment: Moment) -> int:
        """Convert a time, in any form that people give, to epoch milliseconds."""
        return parse_time(moment, now_ms=self._store.clock())
