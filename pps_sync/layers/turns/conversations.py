"""Lists whole conversations, and exports them as Markdown."""

import re

import msgspec

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.formats.events import turn_number
from pps_sync.formats.json_lines import as_text
from pps_sync.formats.kinds import kind_of
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.store.search import Moment
from pps_sync.store.store import Store

_OPENING_LENGTH = 80


class Conversation(msgspec.Struct, frozen=True):
    id: str  # the conversation's session id or, if it has none, its first turn's id
    ns: str | None
    channel: str
    start: int
    end: int
    turns: int
    opening: str
    title: str = ""  # the title that an imported conversation had in the chat service it came from


class Export(msgspec.Struct, frozen=True):
    conversations: int
    turns: int
    markdown: str


class Conversations:
    """Lists and exports conversations. Only the turns that match the given namespace, time range
    and channel are counted or shown.
    """

    def __init__(
        self,
        store: Store,
        ns: str | None,
        since: Moment | None,
        until: Moment | None,
        channel: str | None,
    ) -> None:
        scope = store.search.scope(ns, None, since, until)
        self._store = store
        self._threads = store.turns.threads(ns, scope.since, scope.until, channel)

    def newest(self, limit: int) -> list[Conversation]:
        return [
            Conversation(
                _field(first, "sessionId") or first.id,
                first.ns,
                _channel(first),
                first.t or 0,
                end,
                turns,
                " ".join(first.text.split())[:_OPENING_LENGTH],
                _field(first, "title"),
            )
            for first, end, turns in self._threads.newest(limit)
        ]

    def export(self, name: str | None) -> Export:
        if name is None and not self._threads.is_filtered:
            raise InvalidInput("name a conversation, or give a time, channel or namespace")
        threads = self._threads.all() if name is None else self._named(scrub(name).strip())
        if not threads:
            what = "no turn" if name is None else f"no conversation or turn with the id {name!r}"
            raise NotFound(f"{what} was found; `pps export --list` shows the conversations")
        return Export(len(threads), sum(map(len, threads)), "\n".join(map(_markdown, threads)))

    def _named(self, name: str) -> list[list[Record]]:
        turn = self._store.events.get(name)
        if turn is None and re.fullmatch(r"[0-9]{4,18}", name):
            at_its_time = self._store.turns.at(int(name) // 1000)
            turn = next((r for r in at_its_time if turn_number(r.t or 0, r.id) == int(name)), None)
        if turn is not None and kind_of(turn.kind).is_turn:
            return self._threads.with_turn(turn)
        found = self._threads.of_session(name)
        if turn is not None and not found:
            raise NotFound(f"{name!r} is not part of a conversation; read it with `pps show`")
        return found


def _field(record: Record, name: str) -> str:
    value = record.fields.get(name)
    return "" if value is None else as_text(value).strip()


def _channel(record: Record) -> str:
    return _field(record, "channel") or ("terminal" if record.kind == "message" else "meeting")


def _markdown(records: list[Record]) -> str:
    from pps_sync.layers.turns.markdown import Said, render_conversation

    first = records[0]
    session = _field(first, "sessionId")
    title = f"Conversation {session}" if session else f"Conversation on {_channel(first)}"
    turns = [
        Said(r.t or 0, _field(r, "author") or (_field(r, "role") or r.kind).capitalize(), r.text)
        for r in records
    ]
    facts = [first.ns or "", _channel(first)]
    if named := _field(first, "title"):
        title, facts = named, [*facts, title]
    return render_conversation(title, facts, turns)
