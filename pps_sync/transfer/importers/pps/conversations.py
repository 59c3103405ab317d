"""Imports the Pattern Persistence System's (PPS's) messages, with its summaries and crystals
(rolling summaries) of them.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cache, partial

from pps_sync.agents.capture import frozen
from pps_sync.agents.capture.frozen import both_ids
from pps_sync.agents.capture.turn_ids import (
    Name,
    outline_key,
    turn_ids,
    words_of,
)
from pps_sync.agents.clients.claude_code import CLIENT
from pps_sync.folder.layout import path_of
from pps_sync.formats.events import derived_id, turn_number
from pps_sync.formats.privacy import Passwords, without_private
from pps_sync.formats.summaries import render_summary
from pps_sync.index.catalog.rows import key_of
from pps_sync.store.coverage import Coverage
from pps_sync.transfer.importers.entries import NO_TEXT, NO_TIME, Context, Entry, File, Found, Skip
from pps_sync.transfer.importers.pps.crystals import CrystalSpan
from pps_sync.transfer.importers.pps.install import Owners
from pps_sync.transfer.importers.reading.database import Database, Row
from pps_sync.transfer.importers.stage import ALREADY_THERE

_BY_TIME = "julianday({0}), {0}, id"
_ROLES = {"user_input": "user", "claude_response": "assistant"}
# The most channel names in a summary's YAML header, and the most characters in a channel name or
# summary type. They keep the header within its size limit.
_MOST_CHANNELS, _LONGEST_LABEL = 200, 200
_TURNS = """
    CREATE TEMP TABLE turns (row INTEGER, summary INTEGER, id TEXT, t INTEGER, is_revised);
    CREATE INDEX temp.turns_by_row ON turns (row);
    CREATE INDEX temp.turns_by_summary ON turns (summary);
    CREATE INDEX temp.turns_by_time ON turns (t);
"""
_COVERED = """
    SELECT id, t, is_revised FROM temp.turns
    WHERE row BETWEEN ? AND ? OR summary = ? ORDER BY t, row
"""
_BETWEEN = "FROM temp.turns WHERE t > ? AND t <= ?"
_TURNS_AT_ONCE = 10_000


class Conversations:
    TABLES = ("messages", "terminal_interactions", "summaries", "message_summaries")

    def __init__(self, db: Database, ns: str, owners: Owners, context: Context) -> None:
        self._db, self._ns, self._context = db, ns, context
        self._is_entity = cache(owners.is_entity)
        self._passwords: defaultdict[str, Passwords] = defaultdict(Passwords)  # by channel
        self._frozen: defaultdict[str, frozen.Passwords] = defaultdict(frozen.Passwords)
        self._occurrences: Counter[int] = Counter()
        self._stamp = self._sharing_stamp = 0

    def read(self, crystals: Iterable[CrystalSpan]) -> Found:
        self._db.connection.executescript(_TURNS)
        yield from self._messages()
        said, self._passwords = self._passwords, defaultdict(Passwords)
        self._frozen.clear()
        # A turn's id includes how many times its text has occurred in the session. Restart those
        # counts, so that a turn which is in both `messages` and `terminal_interactions` gets the
        # same id from each and is stored once.
        self._occurrences.clear()
        yield from self._interactions()
        self._stamp = 0
        every = (*said.values(), *self._passwords.values())
        passwords = Passwords(known for each in every for known in each.known)
        for table in ("summaries", "message_summaries"):
            yield from (self._summary(table, row, passwords) for row in self._db.rows(table))
        for crystal_span in crystals:
            yield from self._crystal(crystal_span)

    def _messages(self) -> Found:
        db, total = self._db, self._db.count("messages")
        for done, row in enumerate(db.rows("messages", _BY_TIME.format("created_at")), 1):
            role = "assistant" if row.flag("is_lyra") else "user"
            channel = row.text("channel") or _unnamed_channel(row)
            yield self._turn("messages", row, role, channel, row.time("created_at"))
            self._context.progress(done, total)

    def _interactions(self) -> Found:
        table = "terminal_interactions"
        for row in self._db.rows(table, _BY_TIME.format("timestamp")):
            if role := _ROLES.get(row.text("interaction_type")):
                channel = f"terminal:{row.text('session_id')}"
                yield self._turn(table, row, role, channel, row.time("timestamp"))
            else:
                yield Skip("messages", "tool use or its output")

    def _turn(
        self, table: str, row: Row, role: str, channel: str, stamp: int | None
    ) -> Entry | Skip:
        ns, text, where = self._ns, row.text("content"), self._db.place(table, row["id"])
        if stamp is None or not text.strip():
            return Skip("messages", NO_TIME if stamp is None else NO_TEXT, where)
        author = row.text("author_name") or ("User" if role == "user" else "Claude")
        plain, first_role = frozen.mask_credentials(text), role
        if channel.startswith("haven") and self._is_entity(author):
            # Haven, PPS's chat app, sets `is_lyra` only for the persona that is called Lyra
            role = "assistant"
        session = channel.removeprefix("terminal:") if channel.startswith("terminal:") else ""
        public = without_private(text) if session else text
        kept = text if public == text.strip() else public
        masked = self._passwords[channel].mask(kept)
        is_revised = (role, masked) != (first_role, plain)
        ids_in: Callable[[str], list[str]]
        if session:
            # Our hooks, or an import of the transcripts, may have stored the same session. Use
            # their ids, so that no turn is stored twice.
            then = self._frozen[channel].mask_turn(kept, role)
            first = self._name(session, role, plain)
            by_words = first if then == plain else self._name(session, role, then, "revised")
            names = [first, by_words, self._name(session, *outline_key(role, kept))]
            ids_in = partial(turn_ids, CLIENT, sessions=[session], names=names)
            own = 1 if words_of(masked) == by_words[1] else 2
            place = {"channel": "terminal", "sessionId": session}
        # Row ids repeat across databases, so the event's id also uses the time and the channel.
        else:
            ids_in = partial(_ids, (table, str(row["id"]), str(stamp), channel), plain)
            own, place = 2 if masked != plain else int(is_revised), {"channel": channel}
        ids = ids_in(ns)
        id = ids[own]
        if id != ids[0] and (held := self._context.store.events.ever_held(ids)):
            # The turn is already in the folder, perhaps under another of its possible ids. Use the
            # stored id, because the imported summaries will refer to the turn by id.
            id = min(held, key=ids.index)
        is_revised = id != ids[0]
        t = self._in_order(stamp)
        if not kept:
            return Skip("messages", NO_TEXT)
        shown = masked if self._context.store.settings.mask_credentials else kept
        event = {"t": t, "kind": "message", "ns": ns, "text": shown, "author": author, "role": role}
        event |= {"id": id, **place}
        number = row["id"] if table == "messages" else None  # summaries refer only to this table
        turn = [number, row.get("summary_id"), event["id"], t, is_revised]
        self._db.connection.execute("INSERT INTO temp.turns VALUES (?, ?, ?, ?, ?)", turn)
        elsewhere = self._context.elsewhere(ids_in)
        return Entry(
            "messages", [event], where=where, aliases=ids, elsewhere=elsewhere, is_masked=True
        )

    def _name(self, session: str, role: str, text: str, series: str = "") -> Name:
        """Return the values from which a turn's id is derived: its role, its normalised text, and
        how many times that role has now said that text in the session.

        The last of these gives repeated turns, such as "yes", different ids. Each `series` is
        counted separately.
        """
        words = words_of(text)
        key = key_of("\0".join([series, session, role, words]))
        self._occurrences[key] += 1
        return role, words, self._occurrences[key]

    def _in_order(self, stamp: int) -> int:
        """Return the timestamp to store for a database row whose time is `stamp`.

        Consecutive rows with the same time are spaced 1 ms apart, so that they keep their order
        when sorted. They are never moved into the next second.
        """
        self._sharing_stamp = self._sharing_stamp + 1 if stamp == self._stamp else 0
        self._stamp = stamp
        return stamp + min(self._sharing_stamp, 999 - stamp % 1000)

    def _summary(self, table: str, row: Row, passwords: Passwords) -> Entry | Skip:
        ns, text, where = self._ns, row.text("summary_text"), self._db.place(table, row["id"])
        ends = [row.get(f"{e}_message_id", row.get(f"{e}_id")) for e in ("start", "end")]
        covered = self._db.connection.execute(_COVERED, [*ends, row["id"]]).fetchall()
        turns = [(id, t) for id, t, _ in covered]
        created = row.time("created_at") or (turns[-1][1] if turns else None)
        if created is None or not text.strip():
            return Skip("summaries", NO_TIME if created is None else NO_TEXT, where)
        numbers = [turn_number(t, id) for id, t in turns]
        plain, masked = frozen.mask_credentials(text), passwords.mask(text)
        rendered = render_summary(
            masked if self._context.store.settings.mask_credentials else text,
            created=self._in_order(created),
            summary_type=row.text("summary_type")[:_LONGEST_LABEL] or "work",
            start_id=min(numbers, default=None),
            end_id=max(numbers, default=None),
            message_count=len(turns),
            span_start=turns[0][1] if turns else row.time("time_span_start"),
            span_end=turns[-1][1] if turns else row.time("time_span_end"),
            channels=[name[:_LONGEST_LABEL] for name in row.strings("channels")[:_MOST_CHANNELS]],
            writer="pps",
        )
        keys = _ids(("summary", str(row["id"]), str(created)), plain, ns)
        paths = [path_of("summary", ns, f"{created}_pps_{key[:10]}.md") for key in keys]
        own = 2 if masked != plain else int(any(is_revised for _, _, is_revised in covered))
        key, path = keys[own], paths.pop(own)
        if any((self._context.store.folder.root / other).exists() for other in paths):
            return Skip("summaries", ALREADY_THERE)
        marks = Coverage(self._context.store, ns, "summary").as_events(path, turns)
        events = [m | {"t": created, "id": derived_id(ns, key, *m["ids"])} for m in marks]
        return Entry(
            "summaries", events, [File(path, rendered.encode())], where=where, is_masked=True
        )

    def _crystal(self, crystal_span: CrystalSpan) -> Found:
        """Yield the events that record which turns a crystal (rolling summary) summarises.

        The crystal's file is copied, and counted in the report, with the entity's other notes.
        """
        ns, (path, *span), db = self._ns, crystal_span, self._db.connection
        coverage, name = Coverage(self._context.store, ns, "crystal"), path.rpartition("/")[2]
        (last,) = db.execute(f"SELECT max(t) {_BETWEEN}", span).fetchone()
        cursor = db.execute(f"SELECT id, t {_BETWEEN} ORDER BY t, rowid", span)
        while turns := cursor.fetchmany(_TURNS_AT_ONCE):
            marks = coverage.as_events(path, turns)
            events = [m | {"t": last, "id": derived_id(ns, name, *m["ids"])} for m in marks]
            yield Entry("crystals", events, rows={"crystals": 0})


def _ids(row: tuple[str, ...], plain: str, ns: str) -> list[str]:
    """Return every event id under which a message or summary from the database may be stored.

    The first two are derived from its text, `plain`. The last is not, and is used when the text
    holds a secret that a hash must not reveal.
    """
    return [*both_ids(ns, derived_id(ns, "pps", *row, plain)), derived_id(ns, "pps", *row)]


def _unnamed_channel(row: Row) -> str:
    """Return the channel of a row from before PPS had a `channel` column: Discord or the
    terminal.
    """
    number = row.text("channel_id")
    return "terminal" if number in ("", "0") else f"discord:{number}"
