"""Appends events to the log, and queries events and facts."""

import json
import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from pps_sync.engine.public import AnyEngine
from pps_sync.errors import FolderUnavailable
from pps_sync.folder.layout import FACTS_DIR, LOG_DIR, WAITING
from pps_sync.folder.log.writer import LogWriter
from pps_sync.formats.kinds import SESSION_ORIGIN
from pps_sync.formats.privacy import mask_fields
from pps_sync.formats.records import ZONELESS, Record, project_key
from pps_sync.formats.text import scrub
from pps_sync.formats.times import DAY_MS, MAX_TIME, MIN_TIME
from pps_sync.home.files import read_names
from pps_sync.index.catalog.reader import Catalog
from pps_sync.index.catalog.rows import key_of

Event = dict[str, Any]
TimelinePosition = tuple[int, str]  # a position in a timeline: a time, and an id to break ties

_PAGE = 5_000
_EDITS = 20_000
_LISTED = "(SELECT value FROM json_each(?1))"
_IN_NAMESPACE = "(?2 IS NULL OR ns = ?2)"
_IS_REMOVAL = "kind = 'forget' AND target NOT NULL"
_IS_LINE = (
    "(+family IN ('event', 'transcript', 'fact') OR (+kind, +family) = ('lesson', 'passage'))"
)
_UNLIMITED = 2**62

log = logging.getLogger("pps_sync")


class Events:
    """Appends and queries events.

    Unless a method says otherwise, it returns each id once and leaves out forgotten events.
    """

    def __init__(self, engine: AnyEngine, *, is_masking: bool = False) -> None:
        self._engine, self._is_masking = engine, is_masking
        self._writer = LogWriter(engine.folder, engine.clock, shared_log=engine.settings.shared_log)
        # Identifies the log files in which recovery (upkeep/recovery.py) found none of this
        # device's events missing, so that it need not read them again until they change.
        self.intact_logs: set[object] = set()

    def append(
        self, events: list[Event], *, verbatim: bool = False, seal: bool = True
    ) -> list[Event]:
        """Append events to the log durably, and return them as written.

        `verbatim` keeps their times and ids. If the caller is an agent, secrets in them are masked.
        """
        if self._is_masking:
            events = [mask_fields(event) for event in events]
        touched: set[str] = set()
        try:
            return self._writer.append(events, verbatim=verbatim, seal=seal, touched=touched)
        finally:
            self._engine.touch(touched)

    def deliver_waiting(self) -> bool:
        """Move events that were queued while the folder was unavailable into the folder's log.

        Returns True if there were any.
        """
        try:
            return bool(self._writer.deliver_waiting())
        except FolderUnavailable as error:
            log.warning("some events still wait in this device's home: %s", error)
            return False

    def require_whole(self, *words: str) -> None:
        """Make the next query see every event in the log files, even if indexing is behind.

        With `words`, such as event kinds, only the lines that contain one of the words are sure to
        be seen, which is quicker.
        """
        mentions = [json.dumps(word, ensure_ascii=False).encode() for word in words]
        self._engine.touch([LOG_DIR, FACTS_DIR, WAITING], mentions or [b""])

    # By id

    def get(self, id: str) -> Record | None:
        return self._engine.read(lambda indices: indices.catalog.get(id))

    def get_each(self, ids: Iterable[str]) -> list[Record]:
        """List the records with these ids, in that order, leaving out ids that none has."""
        listed = list(ids)
        return self._engine.read(lambda indices: [*filter(None, map(indices.catalog.get, listed))])

    def whole_id(self, id: str) -> str:
        """Expand an id prefix, as hooks print it, to the full id.

        Other text is returned as it is.
        """
        return self._engine.read(lambda indices: indices.catalog.whole_id(id))

    def has_all(self, ids: Collection[str]) -> bool:
        return self._among(ids, "SELECT key FROM items WHERE key IN").issuperset(ids)

    def copies(self, id: str) -> list[Record]:
        """List every indexed line with this id, forgotten or not."""
        return self._engine.read(lambda indices: indices.catalog.copies(id))

    def all_copies(self, ids: Collection[str]) -> list[Record]:
        """List every indexed log line that has any of these ids. `copies` does the same for a
        single id."""
        where, keys = f"key IN {_LISTED} ORDER BY path, line", str([key_of(id) for id in ids])
        found = self._engine.read(lambda indices: indices.catalog.occurrences(where, [keys]))
        return [record for record in found if record.id in ids]

    def echoes(self, record: Record) -> list[Record]:
        """List this record's duplicates that were written without an id, and so were given a
        different id. They have the same kind and text, and about the same time.
        """
        return self._engine.read(lambda indices: indices.catalog.echoes(record))

    def in_files(self, ids: Iterable[str]) -> set[str]:
        """Return the ids among `ids` that are in an indexed file, whether or not they are
        forgotten."""
        return self._among(ids, "SELECT key FROM records WHERE key IN")

    def ever_held(self, ids: Collection[str]) -> set[str]:
        """Return the ids that must not be stored again, because their events are present, forgotten
        or purged."""
        tests = (f"SELECT {column} FROM items WHERE {column} IN" for column in ("key", "target"))
        # This device keeps its own list of purged ids, in case the log with the purge request is
        # missing.
        purged = self.purged_ids().intersection(ids)
        return self.in_files(ids).union(purged, *(self._among(ids, test) for test in tests))

    def removed(self, ids: Collection[str]) -> set[str]:
        """Return the given ids whose records a `forget` event hides, because they were forgotten,
        purged or replaced."""
        return self._among(ids, "SELECT target FROM items WHERE target IN")

    def forgotten(self, ids: Collection[str]) -> set[str]:
        """Return the given ids whose records were forgotten or purged, and not merely replaced."""
        return self._among(
            ids, "SELECT target FROM items WHERE NOT instr(fields, '\"by\"') AND target IN"
        )

    def _among(self, ids: Iterable[str], test: str) -> set[str]:
        by_key = {key_of(id): id for id in ids}
        return {by_key[key] for (key,) in self._engine.query(f"{test} {_LISTED}", [str([*by_key])])}

    # By time

    def latest(self, ns: str | None, limit: int) -> list[Record]:
        """List the newest `limit` events of any kind, oldest first."""
        order = "ORDER BY t DESC, path DESC, line DESC, id DESC LIMIT ?1"
        where = f"family = 'event' AND {_IN_NAMESPACE} {order}"
        return self._engine.select(where, [min(limit, _UNLIMITED), ns and scrub(ns)])[::-1]

    def stream(self, ns: str | None, kind: str | None = None) -> Iterator[Record]:
        """Yield every event, oldest first, reading a page at a time."""
        chosen = f"family = 'event' AND (?1 IS NULL OR +kind = ?1) AND {_IN_NAMESPACE}"
        if kind and ns:  # with both given, one SQLite index yields exactly these events in order
            chosen = "+family = 'event' AND kind = ?1 AND ns = ?2"
        after: list[Any] = [-_UNLIMITED, "", 0, ""]
        while page := self._engine.select(
            f"{chosen} AND t >= ?3 AND (t, path, line, id) > (?3, ?4, ?5, ?6)"
            " ORDER BY t, path, line, id LIMIT ?7",
            [kind, ns and scrub(ns), *after, _PAGE],
        ):
            yield from page
            after = [page[-1].t, page[-1].path, page[-1].line, page[-1].id]

    def newest(
        self, kinds: Iterable[str], ns: str, limit: int, span: tuple[int, int] | None = None
    ) -> list[Record]:
        """List the events or facts of these kinds, newest first."""
        within = f"t BETWEEN {span[0]:d} AND {span[1]:d}" if span else "1"
        where = f"kind = ? AND ns = ? AND {within} ORDER BY t DESC, id DESC LIMIT ?"
        found = [r for kind in kinds for r in self._engine.select(where, [kind, ns, limit])]
        return sorted(found, key=lambda r: (r.t is not None, r.t or 0, r.id), reverse=True)[:limit]

    def last_said(self, ns: str, span: tuple[int, int]) -> int | None:
        """Return the latest time in `span` of a lesson or an event with text, forgotten or not."""
        said = "SELECT max(t) AS t FROM records WHERE t BETWEEN ?2 AND ?3 AND text != ''"
        found = self._engine.query(
            f"SELECT max(t) FROM ({said} AND family = 'event' AND +ns = ?1"
            f" UNION ALL {said} AND kind = 'lesson' AND ns = ?1)",
            [ns, *span],
        )
        return next((t for (t,) in found), None)

    def beyond(
        self,
        place: TimelinePosition,
        shelves: Iterable[tuple[str, str | None]],
        span: tuple[int, int] = (MIN_TIME, MAX_TIME),
        *,
        later: bool,
        limit: int,
        day_span: tuple[int, int] | None = None,
    ) -> list[Record]:
        """List the events, facts and dated notes before or after a point in time, nearest first.

        `shelves` gives the pairs of kind and namespace to read.
        """
        sign, order = (">", "ASC") if later else ("<", "DESC")
        by_clock = day_span or span  # the time range for notes whose time has no zone
        within = (
            f"CASE WHEN family = 'document' AND (t % {DAY_MS} = 0 OR"
            f" json_extract(fields, '$.{ZONELESS}')) THEN +t BETWEEN {by_clock[0]:d} AND"
            f" {by_clock[1]:d} ELSE +t BETWEEN {span[0]:d} AND {span[1]:d} END"
        )
        span = min(span[0], by_clock[0]), max(span[1], by_clock[1])
        span = (max(span[0], place[0]), span[1]) if later else (span[0], min(span[1], place[0]))
        where = (
            f"kind = ? AND ns IS ? AND t BETWEEN ? AND ? AND +family != 'passage' AND {within}"
            f" AND (+t, id) {sign} (?, ?) ORDER BY t {order}, id {order} LIMIT ?"
        )
        found = [r for s in shelves for r in self._engine.select(where, [*s, *span, *place, limit])]
        return sorted(found, key=lambda r: (r.t or 0, r.id), reverse=not later)[:limit]

    # Queries for events that refer to other records

    def removals_of(self, id: str) -> list[Record]:
        """List the `forget` events that hide the record with this id."""
        return self._engine.select("target = ? AND kind = 'forget'", [key_of(id)])

    def removals(self) -> list[Record]:
        """List every `forget` event that has not itself been forgotten."""
        return self._engine.select(_IS_REMOVAL)

    def purge_requests(self) -> list[Record]:
        """List the `forget` events in force that ask every device to purge."""
        found = self._engine.select(f"{_IS_REMOVAL} AND instr(fields, '\"purge\"')")
        return [removal for removal in found if removal.fields.get("purge")]

    def purged_ids(self) -> set[str]:
        return read_names(self._engine.folder.state.purged)

    def made_from(self, ids: Sequence[str], *, hidden: bool = False) -> list[Record]:
        """List the records that cite any of these events as their source: facts, triplets (graph
        edges), outcomes of conversations, and confirmations of lessons.

        With `hidden`, forgotten records are included.
        """
        return self._citing(
            "kind IN ('fact', 'triplet', 'outcome', 'confirmed')", "events", ids, hidden
        )

    def covering(self, ids: Sequence[str], *, hidden: bool = False) -> list[Record]:
        """List the `covered` events that name any of these event ids, oldest first. A `covered`
        event records that reflection has made a summary, facts or lessons from the events that it
        names.
        """
        return self._citing("kind = 'covered'", "ids", ids, hidden)

    def _citing(self, chosen: str, field: str, ids: Sequence[str], hidden: bool) -> list[Record]:
        cites = f"EXISTS (SELECT 1 FROM json_each(fields, '$.{field}') WHERE value IN {_LISTED})"
        where = f"{chosen} AND instr(fields, ?2) AND {cites} ORDER BY t, id"
        needle = json.dumps(ids[0] if len(ids) == 1 else field, ensure_ascii=False)
        select = self._occurrences if hidden else self._engine.select
        return select(where, [json.dumps(ids), needle])

    def sessions_from(self, ns: str, origin: str) -> set[str]:
        """Return the ids of the captured sessions that descend from the same original conversation
        (`origin`), as when the user forked that conversation in their agent client.
        """
        where = "kind = ? AND ns = ? AND instr(fields, ?)"
        found = self._engine.select(where, [SESSION_ORIGIN, ns, origin])
        return {str(record.fields.get("of")) for record in found}

    def edits(self, project: str) -> list[Record]:
        """List the latest `action` events in which an agent edited a file of the project."""
        where = "project = ? AND +kind = 'action' AND instr(fields, '\"files\"')"
        return self._engine.select(
            f"{where} ORDER BY t DESC LIMIT ?", [project_key(project), _EDITS]
        )

    def superseding(self, ns: str) -> list[Record]:
        """List the triplets and facts that replace an earlier statement."""
        where = "kind IN ('triplet', 'fact') AND ns = ? AND instr(fields, '\"supersedes\"')"
        return self._engine.select(where, [ns])

    def only_in_copies(self) -> list[Record]:
        """List the events and facts whose exact content is found only in conflict copies."""

        def answer(catalog: Catalog) -> list[Record]:
            return catalog.occurrences(
                "file IN (SELECT id FROM files WHERE original NOT NULL)"
                " AND family IN ('event', 'fact') AND NOT EXISTS ("
                "SELECT 1 FROM records AS other JOIN files ON files.id = other.file"
                " WHERE original IS NULL AND other.key = records.key"
                " AND other.checksum = records.checksum AND other.anonymous <= records.anonymous"
                ") ORDER BY t, path, line"
            )

        return self._engine.read(lambda indices: answer(indices.catalog))

    # Every line, forgotten or not

    def with_ids(self, ids: Collection[str]) -> list[Record]:
        where = f"key IN {_LISTED} AND {_IS_LINE} ORDER BY t, path, line"
        return self._occurrences(where, [str([key_of(id) for id in ids])])

    def sessions_of(self, ids: Collection[str]) -> dict[str, str]:
        """Map each of these event ids to its session's id, leaving out events that have none."""
        rows = self._engine.query(
            "SELECT id, CAST(json_extract(fields, '$.sessionId') AS TEXT) FROM records"
            f" WHERE key IN {_LISTED} AND {_IS_LINE}",
            [str([key_of(id) for id in ids])],
        )
        return {id: session for id, session in rows if session}

    def purged_elsewhere(self) -> list[Record]:
        """List purged events whose lines another device's purge has already removed from the log.

        The catalog keeps them for a while, so that this device can still find and redact their
        quotations.
        """
        rows = self._engine.query("SELECT id, kind, ns, t, text, fields FROM departed")
        return [
            Record(id, "event", kind, ns, t, "", text, json.loads(fields))
            for id, kind, ns, t, text, fields in rows
        ]

    def in_session(self, session: str) -> list[Record]:
        is_in = "instr(fields, '\"sessionId\"') AND json_extract(fields, '$.sessionId') = ?"
        return self._occurrences(f"{_IS_LINE} AND {is_in} ORDER BY t, path, line", [session])

    def holding(self, needles: Sequence[str]) -> list[Record]:
        """List the log lines and documents whose text or fields contain one of these strings."""
        forms = [(n, json.dumps(n, ensure_ascii=False)[1:-1]) for n in needles]
        tests = " OR ".join(["instr(text, ?) OR instr(fields, ?)"] * len(forms))
        where = f"row IN (SELECT row FROM records WHERE ({tests}) AND family != 'passage')"
        return (
            self._occurrences(f"{where} ORDER BY t", [f for two in forms for f in two])
            if forms
            else []
        )

    def _occurrences(self, where: str, parameters: Sequence[Any]) -> list[Record]:
        return self._engine.read(lambda indices: indices.catalog.occurrences(where, parameters))

    # Facts

    def facts(self, ns: str | None, type: str | None, limit: int | None) -> list[Record]:
        """List facts, the most recently seen first."""
        return self._engine.select(
            f"kind = 'fact' AND family = 'fact' AND {_IN_NAMESPACE}"
            " AND (?1 IS NULL OR json_extract(fields, '$.type') = ?1) ORDER BY t DESC, id LIMIT ?3",
            [
                type and scrub(type),
                ns and scrub(ns),
                -1 if limit is None else min(limit, _UNLIMITED),
            ],
        )

    def merged(self, facts: list[Record]) -> list[Record]:
        """Return these facts, each with its first-seen time, last-seen time and number of sources
        combined from all the files that store the fact.
        """
        return self._engine.read(lambda indices: [indices.catalog.merged_fact(f) for f in facts])
