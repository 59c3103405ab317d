"""Whole conversations: listing them, and giving them as Markdown."""

import re
from collections import defaultdict
from typing import Any

import msgspec

from pps_sync.engine.engine import Engine
from pps_sync.errors import InvalidInput, NotFound
from pps_sync.formats.events import turn_number
from pps_sync.formats.json_lines import as_text
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.formats.times import parse_time
from pps_sync.index.catalog.rows import thread_of
from pps_sync.store.coverage import CHANNEL_SQL
from pps_sync.store.search import Moment

_SPOKEN = "thread IS NOT NULL AND vector_key IS NOT NULL"
_IN_ORDER = "ORDER BY t, path, line"
_SESSION = "CAST(json_extract(fields, '$.sessionId') AS TEXT)"
_OPENING_LENGTH = 80


class Conversation(msgspec.Struct, frozen=True):
    id: str  # its session's, or without a session its first turn's
    ns: str | None
    channel: str
    start: int
    end: int
    turns: int
    opening: str


class Export(msgspec.Struct, frozen=True):
    conversations: int
    turns: int
    markdown: str


class Conversations:
    """Those with turns that pass the filters. Other turns are neither counted nor shown."""

    def __init__(
        self,
        engine: Engine,
        ns: str | None,
        since: Moment | None,
        until: Moment | None,
        channel: str | None,
    ) -> None:
        now = engine.clock()
        filters: dict[str, Any] = {
            "ns = ?": ns and scrub(ns),
            "t >= ?": None if since is None else parse_time(since, now_ms=now),
            "t <= ?": None if until is None else parse_time(until, now_ms=now, end=True),
            f"instr(lower({CHANNEL_SQL}), lower(?))": channel and scrub(channel),
        }
        given = {sql: value for sql, value in filters.items() if value is not None}
        self._engine = engine
        self._where, self._values = " AND ".join([_SPOKEN, *given]), list(given.values())

    def newest(self, limit: int) -> list[Conversation]:
        spans = self._engine.query(
            f"SELECT thread, min(t), max(t), count(*) FROM items WHERE {self._where}"
            " GROUP BY thread ORDER BY 3 DESC, 1 LIMIT ?",
            [*self._values, limit],
        )
        return [
            Conversation(
                _field(first, "sessionId") or first.id,
                first.ns,
                _channel(first),
                start,
                end,
                turns,
                " ".join(first.text.split())[:_OPENING_LENGTH],
            )
            for thread, start, end, turns in spans
            for first in self._select("thread = ? AND t = ?", thread, start)[:1]
        ]

    def export(self, name: str | None) -> Export:
        if name is None and not self._values:
            raise InvalidInput("name a conversation, or give a time, channel or namespace")
        records = self._select("1") if name is None else self._named(scrub(name).strip())
        if not records:
            what = "no turn" if name is None else f"no conversation or turn with the id {name!r}"
            raise NotFound(f"{what} was found; `pps export --list` shows the conversations")
        threads = defaultdict(list)
        for record in records:
            threads[thread_of(record)].append(record)
        return Export(len(threads), len(records), "\n".join(map(_markdown, threads.values())))

    def _named(self, name: str) -> list[Record]:
        turn = self._engine.get(name)
        if turn is None and re.fullmatch(r"[0-9]{4,18}", name):
            at_its_time = self._engine.select("family = 'event' AND t = ?", [int(name) // 1000])
            turn = next((r for r in at_its_time if turn_number(r.t or 0, r.id) == int(name)), None)
        if turn is not None and (thread := thread_of(turn)) is not None:
            return self._select("thread = ?", thread)
        # `pps turns` shows a session as <channel>:<session>.
        found = self._select(f"{_SESSION} NOT NULL AND ? IN ({_SESSION}, {CHANNEL_SQL})", name)
        if turn is not None and not found:
            raise NotFound(f"{name!r} is no turn of a conversation; read it with `pps show`")
        return found

    def _select(self, where: str, *values: Any) -> list[Record]:
        sql = f"{self._where} AND {where} {_IN_ORDER}"
        return self._engine.select(sql, [*self._values, *values])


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
    return render_conversation(title, [first.ns or "", _channel(first)], turns)
