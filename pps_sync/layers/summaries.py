"""Stores summaries of turns, and finds the turns that are not summarised yet."""

from collections.abc import Sequence
from itertools import count

import msgspec

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.layout import path_of
from pps_sync.folder.names import check_namespace
from pps_sync.formats.records import Record
from pps_sync.formats.summaries import Summary, read_summary, render_summary
from pps_sync.formats.text import scrub
from pps_sync.index.catalog.rows import project_of
from pps_sync.layers.turns.turns import (
    MAX_COUNT,
    Turn,
    TurnPage,
    Turns,
    as_turn,
    check_count,
)
from pps_sync.store.coverage import Coverage
from pps_sync.store.search import Moment
from pps_sync.store.store import Store
from pps_sync.store.turns import Arrival

TURNS_A_SUMMARY = 50

# The most channel names that a summary's YAML header lists, so that the header stays small enough
# to parse.
_MAX_LISTED_CHANNELS = 200
_MAX_LABEL = 200


class Batch(msgspec.Struct, frozen=True):
    """Holds the next turns to summarise. Both ids are None if there are no turns."""

    turns: list[Turn]
    start_id: int | None
    end_id: int | None
    remaining: int


class SummaryStats(msgspec.Struct, frozen=True):
    unsummarized_messages: int
    summaries: int
    last_summary: int | None  # epoch milliseconds
    needs_summarization: bool


class Conversation(msgspec.Struct, frozen=True):
    """Holds summaries, oldest first, and the turns that are not summarised yet."""

    summaries: list[Summary]
    turns: list[Turn]
    unsummarized: int


class Summaries:
    """Stores and reads summaries of conversations, and lists the turns that are not summarised
    yet."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._turns = Turns(store)
        self._handed_out: dict[str, Arrival] = {}

    # Turns that still need a summary

    def due(self, *, ns: str = "personal", limit: int = TURNS_A_SUMMARY) -> Batch:
        """Return the oldest `limit` turns that no summary covers yet, with their first and last
        ids. The caller summarises the turns, and passes the text and both ids to `store`.
        """
        found = self.unsummarized(ns=ns, limit=limit, oldest_first=True)
        ids = [turn.id for turn in found.turns]
        remaining = found.total - len(ids)
        return Batch(found.turns, min(ids, default=None), max(ids, default=None), remaining)

    def unsummarized(
        self,
        *,
        ns: str = "personal",
        limit: int = TURNS_A_SUMMARY,
        offset: int = 0,
        channel: str = "",
        oldest_first: bool = False,
    ) -> TurnPage:
        """Return a page of the turns that no summary covers, in order of time.

        It skips `offset` turns and gives `limit`, counting from the newest unless `oldest_first`.
        `channel` is any part of a channel's name.
        """
        coverage, arrivals = self._coverage(ns), self._store.turns.arrived()
        found = coverage.due(
            limit=check_count("limit", limit),
            offset=check_count("offset", offset),
            newest=not oldest_first,
            channel=channel,
        )
        for record in found:
            self._handed_out.setdefault(record.id, arrivals)
        return TurnPage([as_turn(r) for r in found], coverage.count_due(channel=channel))

    # Writing

    def store(
        self,
        text: str,
        start_id: int,
        end_id: int,
        *,
        ns: str = "personal",
        channels: Sequence[str] = (),
        summary_type: str = "work",
    ) -> Summary:
        """Save `text` as the summary of the turns from `start_id` to `end_id`, both included.

        A turn that arrived in that range after the range was read is left for a later summary.
        `channels` and `summary_type` are as for `add`.
        """
        if not -(2**63) < start_id <= end_id < 2**63:
            raise InvalidInput("start_id and end_id must be ids of turns, the earlier one first")
        self._store.events.require_whole()
        found = self._store.turns.with_arrivals(
            check_namespace(ns), start_id // 1000, end_id // 1000
        )
        if not self._store.turns.is_persona(ns):
            found = [(turn, at) for turn, at in found if not project_of(turn, turn.original)]
        rows = [(turn, at) for turn, at in found if start_id <= as_turn(turn).id <= end_id]
        if not rows:
            raise NotFound(
                f"no turn to summarise has an id from {start_id} to {end_id}; take start_id and "
                "end_id from summarize_messages or `pps summary due`"
            )
        turns = self._seen_by_writer(rows)
        return self.add(text, turns, ns=ns, summary_type=summary_type, channels=channels)

    def _seen_by_writer(self, rows: list[tuple[Record, Arrival]]) -> list[Record]:
        """Return the turns among `rows` that the summary's author was really shown.

        A turn that synced in after the author fetched the batch may fall in the same range of ids.
        It is left out, so that it is not marked as summarised.
        """
        handed = {turn.id: at for turn, _ in rows if (at := self._handed_out.get(turn.id))}
        moments = set(handed.values())
        # Ids within one millisecond are not in order of arrival. So a turn that shares the batch's
        # first or last millisecond may be in the range of ids without being in the batch.
        times = [turn.t or 0 for turn, _ in rows if turn.id in handed]
        edges = min(times, default=None), max(times, default=None)
        return [
            turn
            for turn, at in rows
            if turn.id in handed or (all(map(at.is_by, moments)) and turn.t not in edges)
        ]

    def add(
        self,
        text: str,
        turns: Sequence[Record],
        *,
        ns: str = "personal",
        summary_type: str = "work",
        writer: str = "agent",
        channels: Sequence[str] = (),
    ) -> Summary:
        """Save `text` as the summary of exactly these `turns`.

        `summary_type` is a free label, `writer` says who wrote it, and `channels` defaults to those
        of the turns.
        """
        coverage = self._coverage(ns)
        if not text.strip():
            raise InvalidInput("the summary is blank; say what happened in these turns")
        shown = [as_turn(record) for record in turns]
        names = list(dict.fromkeys(channels or (turn.channel for turn in shown)))

        def render(created: int) -> bytes:
            rendered = render_summary(
                text,
                created=created,
                summary_type=summary_type[:_MAX_LABEL],
                start_id=min((turn.id for turn in shown), default=None),
                end_id=max((turn.id for turn in shown), default=None),
                message_count=len(shown),
                span_start=min((turn.t for turn in shown), default=None),
                span_end=max((turn.t for turn in shown), default=None),
                channels=[name[:_MAX_LABEL] for name in names[:_MAX_LISTED_CHANNELS]],
                writer=writer,
            )
            return scrub(rendered).encode()

        store = self._store
        with store.documents.changing("summary", ns):
            for created in count(store.clock()):
                path = path_of("summary", ns, f"{created}.{store.folder.device}.md")
                if not store.folder.exists(path):
                    break
            saved = store.documents.create([path], render(created))
            coverage.mark(path, turns)
        for record in turns:
            self._handed_out.pop(record.id, None)
        return read_summary(saved)

    # Reading

    def recent(self, *, ns: str = "personal", limit: int = 5) -> list[Summary]:
        """List the newest `limit` summaries, newest first; summaries without a date come last."""
        found = self._store.documents.newest(
            "summary", check_namespace(ns), check_count("limit", limit)
        )
        return [read_summary(record) for record in found]

    def search(self, query: str, *, ns: str = "personal", limit: int = 10) -> list[Summary]:
        """Find up to `limit` summaries that hold every word of `query`, newest first.

        Case is ignored, and part of a word matches too.
        """
        words = query.casefold().split()
        if not words:
            raise InvalidInput("the query is blank; give words that the summary holds")
        found = (s for s in self._all(ns) if all(map(s.text.casefold().__contains__, words)))
        return list(found)[: check_count("limit", limit)]

    def stats(self, *, ns: str = "personal") -> SummaryStats:
        """Count the summaries and the turns that are not summarised yet, and say whether it is time
        for another summary."""
        due = self._coverage(ns).count_due()
        total = self._store.census.count(["summary"], ns)["summary"]
        last = next((summary.created for summary in self.recent(ns=ns, limit=1)), None)
        return SummaryStats(due, total, last, due >= TURNS_A_SUMMARY)

    def context(self, turns: int, *, ns: str = "personal") -> Conversation:
        """Return about the last `turns` turns of conversation. Turns that have no summary are given
        in full, and the others as their summaries."""
        coverage = self._coverage(ns)
        uncovered = self._coverage(ns, with_projects=True)
        raw = uncovered.due(limit=check_count("turns", turns, least=1), newest=True)
        missing = turns - len(raw)
        summaries = []
        for summary in self.recent(ns=ns, limit=missing):
            if missing > 0:
                summaries.append(summary)
                missing -= summary.message_count or TURNS_A_SUMMARY
        return Conversation(summaries[::-1], [as_turn(r) for r in raw], coverage.count_due())

    def since(
        self, moment: Moment, *, ns: str = "personal", limit: int = 1000, offset: int = 0
    ) -> Conversation:
        """Return the conversation since `moment`: the summaries that cover any time from then on,
        and the turns since then that no summary covers.

        Of those turns, it skips `offset` and gives at most `limit`.
        """
        coverage, t = self._coverage(ns, with_projects=True), self._turns.time_of(moment)
        raw = coverage.due(
            since=t, limit=check_count("limit", limit), offset=check_count("offset", offset)
        )
        reaching = [s for s in self._all(ns) if (s.span_end or s.created or t - 1) >= t]
        return Conversation(reaching[::-1], [as_turn(r) for r in raw], coverage.count_due(since=t))

    def _all(self, ns: str) -> list[Summary]:
        return self.recent(ns=ns, limit=MAX_COUNT)

    def _coverage(self, ns: str, *, with_projects: bool = False) -> Coverage:
        return Coverage(self._store, check_namespace(ns), "summary", with_projects=with_projects)
