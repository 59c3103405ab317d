"""Queries turns, and the conversations that they make up."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pps_sync.engine.public import AnyEngine
from pps_sync.formats.records import Record, project_key
from pps_sync.formats.text import scrub
from pps_sync.formats.times import MAX_TIME, MIN_TIME
from pps_sync.index.catalog.provenance import ENTITIES
from pps_sync.index.catalog.reader import Catalog
from pps_sync.index.catalog.rows import key_of, thread_of
from pps_sync.index.catalog.schema import HAS_FAILED
from pps_sync.store.files import Checkpoint

# SQL for a turn's channel as `pps turns` shows it: <channel>, or <channel>:<session>.
CHANNEL = (
    "coalesce(json_extract(fields, '$.channel'), 'terminal')"
    " || coalesce(':' || json_extract(fields, '$.sessionId'), '')"
)

_MESSAGES = """family = 'event' AND kind = 'message' AND ns = ?1 AND vector_key IS NOT NULL
    AND t BETWEEN ?2 AND ?3"""
_BY_USER = "coalesce(json_extract(fields, '$.role'), 'user') = 'user'"
SESSION = "CAST(json_extract(fields, '$.sessionId') AS TEXT)"
_EDITS = 1_000
# To find the N most recent sessions, `latest_sessions` reads the newest N times this many turns.
# It tries each number in turn, until it has found enough.
_TURNS_A_SESSION = 30, 100, 300


def _messages_of(project: str | None) -> str:
    """Return the SQL of `_MESSAGES`, restricted to the project in parameter ?4.

    The unary + signs make SQLite use the index on project.
    """
    if project_key(project) is None:
        return f"{_MESSAGES} AND project IS ?4"
    return (
        "project = ?4 AND +family = 'event' AND +kind = 'message' AND +ns = ?1"
        " AND vector_key IS NOT NULL AND t BETWEEN ?2 AND ?3"
    )


class Arrival(NamedTuple):
    """Marks when a record reached this device, by its row number in the catalog."""

    catalog: Path
    row: int

    def is_by(self, other: "Arrival") -> bool:
        """Tell whether this record was already indexed when the catalog was at position `other`."""
        return self.catalog == other.catalog and 0 < self.row <= other.row


class Ends(NamedTuple):
    """Holds the turns with which a conversation began and ended, oldest first."""

    opening: list[Record]  # the first turn, followed by the user's first few prompts
    ending: list[Record]


class Turns:
    """Queries turns. A message is a turn of the kind `message` that has text.

    Time ranges include both ends.
    """

    def __init__(self, engine: AnyEngine) -> None:
        self._engine = engine

    def messages(
        self,
        ns: str,
        since: int = MIN_TIME,
        until: int = MAX_TIME,
        *,
        limit: int,
        offset: int = 0,
        newest: bool = False,
        channel: str = "",
    ) -> list[Record]:
        """List messages, oldest first. With `newest`, `limit` and `offset` count from the end."""
        way = "DESC" if newest else "ASC"
        found = self._engine.select(
            f"{_MESSAGES} AND (?4 = '' OR instr(lower({CHANNEL}), lower(?4)))"
            f" ORDER BY t {way}, path {way}, line {way} LIMIT ?5 OFFSET ?6",
            [ns, since, until, scrub(channel), limit, offset],
        )
        return found[::-1] if newest else found

    def is_persona(self, ns: str) -> bool:
        """Tell whether the namespace `ns` belongs to an AI persona, which is so if it has an
        identity file. A persona's memory is not divided by project.
        """
        return bool(self._engine.query(f"SELECT 1 WHERE ? IN ({ENTITIES})", [ns]))

    def count(self, ns: str, since: int) -> int:
        sql = f"SELECT count(*) FROM items WHERE {_MESSAGES}"
        return int(self._engine.query(sql, [ns, since, MAX_TIME])[0][0])

    def arrived(self) -> Arrival:
        return self._engine.read(lambda ix: Arrival(ix.catalog.path, ix.catalog.position().row))

    def prompts_since(
        self,
        since: Checkpoint | None,
        also: Iterable[str],
        ns: str,
        project: str | None,
        longest: int,
    ) -> list[Record]:
        """List the user's prompts in a project that have at most `longest` characters, and that
        were indexed or changed after a checkpoint or have one of the ids `also`.

        Prompts that are still in temporary tables, and so have negative row numbers, are always
        included.
        """
        last, changed = self._engine.read(since.changed_in) if since else (0, [])
        wanted = f"+kind = 'message' AND +ns = ?2 AND length(text) <= ?4 AND {_BY_USER}"
        # On the first call (row 0) the index on project is quicker, and later the range of rows is.
        # A unary + turns the other index off.
        wanted += f" AND {'+' * bool(last)}project IS ?3"
        tests: dict[str, object] = {f"{'+' * (not last)}row > ?1": last, "row < ?1": 0}
        for column, listed in (("row", changed), ("key", [*map(key_of, also)])):
            if last and listed:
                tests[f"{column} IN (SELECT value FROM json_each(?1))"] = str(listed)
        values = [ns, project_key(project), longest]
        select = self._engine.select
        return [
            r for test, one in tests.items() for r in select(f"{test} AND {wanted}", [one, *values])
        ]

    def with_arrivals(self, ns: str, since: int, until: int) -> list[tuple[Record, Arrival]]:
        where, scope = f"{_MESSAGES} ORDER BY t, path, line", [ns, since, until]
        return self._engine.read(
            lambda indices: [
                (record, Arrival(indices.catalog.path, row))
                for row, record in indices.catalog.numbered(where, scope).items()
            ]
        )

    def last_of_session(self, ns: str, session: str) -> Record | None:
        where = "thread = ? ORDER BY t DESC, line DESC LIMIT 1"
        return next(iter(self._engine.select(where, [key_of(f"{ns}\0{session}")])), None)

    def of_session(self, ns: str, session: str, project: str | None) -> list[Record]:
        """List the turns that a session had in one project, or in none, oldest first."""
        where = "thread = ? AND +project IS ? AND vector_key IS NOT NULL ORDER BY t, path, line"
        return self._engine.select(where, [key_of(f"{ns}\0{session}"), project_key(project)])

    def actions_of(self, ns: str, session: str, span: tuple[int, int]) -> list[Record]:
        """List the commands that a session's agent ran and the files that it edited within a span
        of time, oldest first."""
        where = f"kind = 'action' AND ns = ? AND t BETWEEN ? AND ? AND {SESSION} = ?"
        return self._engine.select(f"{where} ORDER BY t, path, line", [ns, *span, session])

    def has_ended(self, ns: str, session: str, since: int) -> bool:
        """Tell whether the agent client reported, at or after `since`, that the session ended."""
        where = f"kind = 'system' AND ns = ? AND t >= ? AND {SESSION} = ? ORDER BY t DESC LIMIT 1"
        last = self._engine.select(where, [ns, since, session])
        return any(event.fields.get("event_type") == "session_end" for event in last)

    def contexts(self, ns: str, sessions: Sequence[str]) -> dict[str, dict[str, Any]]:
        """Map each session to its agent `client` and last git `branch`, where recorded."""
        listed = f"{SESSION} IN (SELECT value FROM json_each(?))"
        found = self._engine.select(
            f"kind = 'session_context' AND ns = ? AND {listed} ORDER BY t, id",
            [ns, json.dumps(list(sessions))],
        )
        return {str(event.fields["sessionId"]): event.fields for event in found}

    def prompt_times(self, ns: str, session: str) -> list[int]:
        """List the times of the user's prompts in a session, in order."""
        sql = "SELECT t FROM items WHERE thread = ? AND json_extract(fields, '$.role') = 'user'"
        return sorted(t for (t,) in self._engine.query(sql, [key_of(f"{ns}\0{session}")]))

    def lack_project(self, ns: str, session: str) -> bool:
        """Tell whether any turn of the session belongs to no project."""
        sql = "SELECT 1 FROM items WHERE thread = ? AND project IS NULL LIMIT 1"
        return bool(self._engine.query(sql, [key_of(f"{ns}\0{session}")]))

    def latest_sessions(
        self, ns: str, project: str | None, span: tuple[int, int], limit: int
    ) -> list[str]:
        """List the ids of a project's `limit` most recently active sessions within a span of time.
        With `project` None, list sessions that belong to no project.
        """
        sql = f"SELECT {SESSION} FROM items WHERE {_messages_of(project)} ORDER BY t DESC LIMIT ?5"
        for each in _TURNS_A_SESSION:
            turns = self._engine.query(sql, [ns, *span, project_key(project), each * limit])
            sessions = [session for session in dict.fromkeys(s for (s,) in turns) if session]
            if len(sessions) >= limit or len(turns) < each * limit:
                break
        return sessions[:limit]

    def ends_of_sessions(self, ns: str, sessions: Sequence[str], project: str | None) -> list[Ends]:
        """Return the opening and closing turns that each of these sessions had in a project."""
        own = "thread = ? AND +project IS ? AND vector_key IS NOT NULL"

        def ends(catalog: Catalog, session: str) -> Ends:
            values = [key_of(f"{ns}\0{session}"), project_key(project)]
            first = catalog.select(f"{own} ORDER BY t, line LIMIT 1", values)
            prompts = catalog.select(f"{own} AND {_BY_USER} ORDER BY t, line LIMIT 4", values)
            last = catalog.select(f"{own} ORDER BY t DESC, line DESC LIMIT 4", values)
            return Ends(first + prompts, last[::-1])

        return self._engine.read(lambda indices: [ends(indices.catalog, s) for s in sessions])

    def following(self, turn: Record, limit: int) -> list[Record]:
        """List the next turns of a turn's conversation."""
        where = "thread = ? AND (t, line) > (?, ?) AND vector_key IS NOT NULL ORDER BY t, line"
        return self._engine.select(f"{where} LIMIT ?", [thread_of(turn), turn.t, turn.line, limit])

    def first_of_session(self, ns: str, session: str, limit: int) -> list[Record]:
        where = "thread = ? ORDER BY t, line LIMIT ?"
        return self._engine.select(where, [key_of(f"{ns}\0{session}"), limit])

    def has_acted(self, ns: str, session: str) -> bool:
        """Tell whether the agent of a session ran or edited anything."""
        own = "FROM items WHERE thread = ?3"
        span = f"t BETWEEN (SELECT min(t) {own}) AND (SELECT max(t) {own})"
        sql = f"SELECT 1 FROM items WHERE kind = 'action' AND ns = ?1 AND {span} AND {SESSION} = ?2"
        return bool(self._engine.query(f"{sql} LIMIT 1", [ns, session, key_of(f"{ns}\0{session}")]))

    def failed_commands(self, ns: str, project: str | None, limit: int) -> list[tuple[str, str]]:
        """List the id and text of the commands that failed in a project, the newest first."""
        failed = f"""{HAS_FAILED} AND instr(fields, '"tool":"command"')"""
        where = f"project IS ? AND +kind = 'action' AND +ns = ? AND {failed}"
        sql = f"SELECT id, text FROM items WHERE {where} ORDER BY t DESC LIMIT ?"
        return self._engine.query(sql, [project_key(project), ns, limit]) if project else []

    def edited_files(self, ns: str, project: str | None) -> set[tuple[str, str]]:
        """Return the session id and file path of each recent edit by an agent in a project."""
        file = "json_extract(fields, '$.files[0]')"
        where = f"project = ? AND +kind = 'action' AND +ns = ? AND typeof({file}) = 'text'"
        sql = f"SELECT {SESSION}, {file} FROM items WHERE {where} ORDER BY t DESC LIMIT {_EDITS}"
        return set(self._engine.query(sql, [project_key(project), ns]))

    def last_prompts(self, ns: str, session: str, limit: int) -> list[str]:
        """Return the starts of a session's last prompts, skipping short prompts such as "go on"."""
        where = f"thread = ? AND {_BY_USER} AND length(CAST(text AS BLOB)) > 40"
        sql = f"SELECT substr(text, 1, 1000) FROM items WHERE {where} ORDER BY t DESC LIMIT ?"
        return [text for (text,) in self._engine.query(sql, [key_of(f"{ns}\0{session}"), limit])]

    def any_without_project(self, ns: str) -> bool:
        """Tell whether a namespace has a turn that belongs to no project."""
        sql = "SELECT 1 FROM items WHERE kind = 'message' AND ns = ? AND +project IS NULL LIMIT 1"
        return bool(self._engine.query(sql, [ns]))

    def at(self, t: int) -> list[Record]:
        return self._engine.select("family = 'event' AND t = ?", [t])

    def by_project(self) -> list[tuple[str | None, int, int]]:
        """List each project with its number of conversations and latest time, the latest first."""
        return self._engine.query(
            "SELECT project, count(DISTINCT thread), max(t) FROM items"
            " WHERE thread IS NOT NULL AND vector_key IS NOT NULL GROUP BY 1 ORDER BY 3 DESC, 1"
        )

    def conversation_counts(self) -> Counter[str | None]:
        """Count each project's conversations, the project with the latest turn first.

        It reads only the last turn of each, so it is quick however many turns there are.
        """
        rows = self._engine.query(
            "WITH RECURSIVE threads (id) AS (SELECT min(thread) FROM items WHERE thread NOT NULL"
            " UNION ALL SELECT (SELECT thread FROM items WHERE thread > threads.id"
            " ORDER BY thread LIMIT 1) FROM threads WHERE id NOT NULL)"
            " SELECT project, count(*) FROM items WHERE row IN (SELECT (SELECT row FROM items"
            " WHERE thread = threads.id AND vector_key NOT NULL ORDER BY t DESC LIMIT 1)"
            " FROM threads) GROUP BY 1 ORDER BY max(t) DESC, 1"
        )
        return Counter(dict(rows))

    def threads_of(self, project: str | None) -> "Threads":
        """Select a project's conversations, or with None the conversations that have no project."""
        return Threads(self._engine, {"project IS ?": project_key(project and scrub(project))})

    def threads(
        self, ns: str | None, since: int | None, until: int | None, channel: str | None
    ) -> "Threads":
        filters: dict[str, Any] = {"ns = ?": ns and scrub(ns), "t >= ?": since, "t <= ?": until}
        filters[f"instr(lower({CHANNEL}), lower(?))"] = channel and scrub(channel)
        return Threads(self._engine, {sql: v for sql, v in filters.items() if v is not None})


class Threads:
    """Queries conversations and meetings, seeing only the turns that pass the given filters."""

    def __init__(self, engine: AnyEngine, filters: dict[str, Any]) -> None:
        self._engine, self.is_filtered = engine, bool(filters)
        self._where = " AND ".join(["thread IS NOT NULL AND vector_key IS NOT NULL", *filters])
        self._values = list(filters.values())

    def newest(self, limit: int, offset: int = 0) -> list[tuple[Record, int, int]]:
        """List the latest conversations, each as its first turn, last time and number of turns."""
        spans = self._engine.query(
            f"SELECT thread, min(t), max(t), count(*) FROM items WHERE {self._where}"
            " GROUP BY thread ORDER BY 3 DESC, 1 LIMIT ? OFFSET ?",
            [*self._values, limit, offset],
        )
        return [
            (first, end, turns)
            for thread, start, end, turns in spans
            for first in self._select("thread = ? AND t = ?", thread, start)[:1]
        ]

    def all(self) -> list[list[Record]]:
        return _by_thread(self._select("1"))

    def with_turn(self, turn: Record) -> list[list[Record]]:
        return _by_thread(self._select("thread = ?", thread_of(turn)))

    def of_session(self, name: str) -> list[list[Record]]:
        """List a session's conversations, as lists of turns. `name` is its id or
        `<channel>:<id>`.
        """
        return _by_thread(self._select(f"{SESSION} NOT NULL AND ? IN ({SESSION}, {CHANNEL})", name))

    def _select(self, where: str, *values: Any) -> list[Record]:
        sql = f"{self._where} AND {where} ORDER BY t, path, line"
        return self._engine.select(sql, [*self._values, *values])


def _by_thread(turns: list[Record]) -> list[list[Record]]:
    threads: dict[int | None, list[Record]] = {}
    for turn in turns:
        threads.setdefault(thread_of(turn), []).append(turn)
    return list(threads.values())
