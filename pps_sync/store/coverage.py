"""Tracks which events each reflection job (summaries, facts or lessons) has processed, and which
are still due. Processed events are listed in `covered` events in the log.

Files can sync late, so progress is recorded as lists of event ids, never as a time.
"""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.index.catalog.provenance import ENTITIES
from pps_sync.store.store import Store
from pps_sync.store.turns import CHANNEL, SESSION

TURNS = ("message",)

_IDS_A_LINE = 1_000
_MOST = 2**62
_EARLIEST = -_MOST

# Selects the events that a reflection job has not processed: those that none of its `covered`
# events lists. The test of `until` only saves time: it skips `covered` events whose turns all
# precede `since`. The types of the ids are checked because a line may be hand-written, and one NULL
# in NOT IN would make nothing due.
_DUE = f"""
    family = 'event' AND kind IN (SELECT value FROM json_each(?3)) AND ns = ?1 AND t >= ?4
    AND vector_key IS NOT NULL AND id NOT IN (
        SELECT CAST(covered.value AS TEXT) FROM (
            SELECT fields FROM items WHERE kind = 'covered' AND ns = ?1
            AND json_extract(fields, '$.job') = ?2
            AND json_type(fields, '$.ids') IN ('array', 'text')
            AND (json_type(fields, '$.until') IS NOT 'integer'
                OR json_extract(fields, '$.until') >= ?4)
        ) AS event, json_each(event.fields, '$.ids') AS covered
        WHERE covered.type IN ('text', 'integer'))
    AND (?5 = '' OR instr(lower({CHANNEL}), lower(?5)))
"""
# Leaves a project's turns out of a namespace's summaries, which agents in other projects read. The
# namespaces of personas (entities) are exempt, since their memory spans projects.
_OUTSIDE_PROJECTS = f"(project IS NULL OR kind = 'episode' OR ?1 IN ({ENTITIES}))"


class DueConversation(NamedTuple):
    """Sums up the turns of one conversation, in one project, that reflection has yet to process."""

    ns: str
    session: str
    project: str | None
    last: int  # the time of the latest of these turns
    turns: int
    characters: int


class Coverage:
    """Tracks which events of a namespace one reflection job has processed ("covered").

    The jobs are "summary", "crystal" (rolling summary), "distil" (facts) and "lessons". An event
    that is not covered is "due". Turns from a project are due only in a persona's namespace, or if
    `with_projects` is set.
    """

    def __init__(
        self,
        store: Store,
        ns: str,
        job: str,
        kinds: Sequence[str] = TURNS,
        *,
        with_projects: bool = False,
    ) -> None:
        self._due = _DUE if with_projects else f"{_DUE} AND {_OUTSIDE_PROJECTS}"
        self._store, self._ns, self._job = store, ns, job
        self._scope = [ns, job, json.dumps(list(kinds))]

    def due(
        self,
        *,
        since: int | None = None,
        limit: int | None = None,
        offset: int = 0,
        newest: bool = False,
        channel: str = "",
    ) -> list[Record]:
        """List the events that this reflection job has not processed, oldest first.

        With `newest`, `limit` and `offset` count from the newest end.
        """
        way = "DESC" if newest else "ASC"
        window = [_MOST if limit is None else min(limit, _MOST), min(offset, _MOST)]
        found = self._store.engine.select(
            f"{self._due} ORDER BY t {way}, path {way}, line {way} LIMIT ?6 OFFSET ?7",
            [*self._scope, _or_earliest(since), scrub(channel), *window],
        )
        return found[::-1] if newest else found

    def count_due(self, *, since: int | None = None, channel: str = "") -> int:
        sql = f"SELECT count(*) FROM items WHERE {self._due}"
        parameters = [*self._scope, _or_earliest(since), scrub(channel)]
        return int(self._store.engine.query(sql, parameters)[0][0])

    def due_conversations(self, since: int | None) -> list[DueConversation]:
        """Group the unprocessed turns by conversation, for conversations held in an agent
        client."""
        captured = f"SELECT {SESSION} FROM items WHERE kind = 'session_context' AND ns = ?1"
        rows = self._store.engine.query(
            f"SELECT {SESSION}, project, max(t), count(*), sum(length(text)) FROM items"
            f" WHERE {self._due} AND {SESSION} NOT NULL"
            f" AND (project NOT NULL OR {SESSION} IN ({captured}))"
            # Leave out runs that a program started: their prompts have the author "Agent", and none
            # has the role "user".
            " GROUP BY thread, project HAVING sum(json_extract(fields, '$.role') IS 'user')"
            " OR NOT sum(json_extract(fields, '$.author') IS 'Agent')",
            [*self._scope, _EARLIEST, ""],
        )
        due = (DueConversation(self._ns, *row) for row in rows)
        return [one for one in due if one.last >= _or_earliest(since)]

    def due_in(self, conversation: DueConversation) -> list[Record]:
        """List a conversation's turns that this reflection job has not processed, oldest first."""
        turns = self._store.turns.of_session(self._ns, conversation.session, conversation.project)
        due = self.due_among(turns) if turns else set()
        return [turn for turn in turns if turn.id in due]

    def are_due(self, events: Sequence[Record]) -> bool:
        """Tell whether all these events still exist, and this reflection job has processed none."""
        return self.due_among(events).issuperset(event.id for event in events)

    def due_among(self, events: Sequence[Record]) -> set[str]:
        """Return the ids of the `events` that still exist and that this reflection job has not
        processed."""
        listed = "id IN (SELECT value FROM json_each(?7))"
        times = [event.t or 0 for event in events]
        sql = f"SELECT id FROM items WHERE {self._due} AND t <= ?6 AND {listed}"
        ids = json.dumps([event.id for event in events])
        found = self._store.engine.query(sql, [*self._scope, min(times), "", max(times), ids])
        return {id for (id,) in found}

    def mark(self, output: str, events: Sequence[Record]) -> None:
        """Log that these events have been processed into the file at the path `output`.

        Call it only after that file is safely written, or a crash would leave the events skipped.
        """
        self._store.events.append(self.as_events(output, [(r.id, r.t or 0) for r in events]))

    def as_events(
        self, output: str, ids_and_times: Sequence[tuple[str, int]]
    ) -> list[dict[str, Any]]:
        """Build the `covered` events that record that `output` was made from these events."""
        lines = []
        for start in range(0, len(ids_and_times), _IDS_A_LINE):
            part = ids_and_times[start : start + _IDS_A_LINE]
            line = {"kind": "covered", "ns": self._ns, "text": "", "job": self._job}
            about: dict[str, Any] = {"output": output} if output else {}
            about |= {"until": max(t for _, t in part)}
            lines.append(line | about | {"ids": [id for id, _ in part]})
        return lines

    def marks(self, name: str | None = None) -> list[Record]:
        """List the `covered` events that record this reflection job's progress, oldest first.

        With `name`, list only those whose output file has that name.
        """
        found = self._store.engine.select(
            "kind = 'covered' AND ns = ? AND json_extract(fields, '$.job') = ?"
            " AND instr(coalesce(json_extract(fields, '$.output'), ''), ?) ORDER BY t, id",
            [self._ns, self._job, name or ""],
        )
        return [r for r in found if name in (None, str(r.fields.get("output")).rpartition("/")[2])]

    def undo(self, name: str) -> None:
        """Mark the events that were summarised in the file `name` as unprocessed again, so that
        reflection writes a new summary of them.
        """
        removal = {"kind": "forget", "ns": self._ns, "text": ""}
        self._store.events.append([removal | {"target": mark.id} for mark in self.marks(name)])


def _or_earliest(since: int | None) -> int:
    return _EARLIEST if since is None else since
