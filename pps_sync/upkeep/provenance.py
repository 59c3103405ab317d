"""Decides what came from a purged event: which facts and triplets, and which words of a file."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pps_sync.formats.crystals import file_name, time_reached
from pps_sync.formats.kinds import KINDS
from pps_sync.formats.records import Record
from pps_sync.upkeep.purge_requests import listed
from pps_sync.upkeep.quotations import (
    MARK,
    Span,
    Trace,
    Traces,
    as_phrases,
    cut,
    is_key,
    odd_words,
    phrases_of,
    sentences_in,
    texts_of,
    unshared,
)

if TYPE_CHECKING:
    from pps_sync.store.store import Store

Name = tuple[str | None, str]  # of a document, whichever folder it has moved to or was copied in

WRITTEN_FROM_TURNS = ("summary", "crystal")
OTHER_DOCUMENTS = tuple(k for k, row in KINDS.items() if row.home and k not in WRITTEN_FROM_TURNS)
STATEMENTS = ("fact", "triplet")
OFFLINE_WRITER = "extractive"
OFFLINE_QUOTE = re.compile(r"- .*?: “(?P<quote>.*)”(?P<carried> \(carried over(?: twice)?\))?\r?")
_TORN_QUOTE = re.compile(r"- .*?: “(?P<quote>.*?)(?:”(?: \([a-z ]*| )?|\ufffd*)")

_MOST_NEEDLES = 24  # each costs a pass over the catalog
_ECHO_MS = 30 * 86_400_000  # for this long after a purge, a writer may still have the text in mind


def learn(store: "Store", traces: Traces, records: Sequence[Record]) -> dict[str, list[Record]]:
    """Add these records' traces. Returns the strings that give them away, and what holds each."""
    texts = [text for record in records for text in texts_of(record)]
    odd = sorted({word for text in texts for word in odd_words(text)}, key=lambda w: (-len(w), w))
    sentences = dict.fromkeys(sentence for text in texts for sentence in sentences_in(text))
    needles = [*filter(is_key, odd)]  # all of them, since a key may be an event's only trace
    rest = [*sentences, *(word for word in odd if not is_key(word))]
    needles += rest[: max(_MOST_NEEDLES - len(needles), 0)]
    ids, first = {r.id for r in records}, min((r.t or 0 for r in records), default=0)
    holders: dict[str, list[Record]] = {}
    for at in range(0, len(needles), _MOST_NEEDLES):
        some = needles[at : at + _MOST_NEEDLES]
        others = [(r, texts_of(r)) for r in store.events.holding(some) if r.id not in ids]
        holders |= {n: [r for r, said in others if any(n in text for text in said)] for n in some}
    # A word that was in use before is not this event's own, however odd it looks.
    own = {w for w in odd if w in holders and not any(_is_older(r, first) for r in holders[w])}
    for record in records:
        said = texts_of(record)
        keys = [word for text in said for word in odd_words(text) & own if is_key(word)]
        phrases = [phrase for text in said for phrase in phrases_of(text)]
        phrases += [phrase for key in keys for phrase in as_phrases(key)]
        traces.add(record.id, Trace(record.t, record.ns, store.clock(), []), phrases)
    return {n: found for n, found in holders.items() if n in own or n in sentences or is_key(n)}


def _is_older(record: Record, t: int | None) -> bool:
    if record.t is None or t is None:
        return False
    if record.kind in WRITTEN_FROM_TURNS and time_reached(record) >= t:
        return False  # its clock was behind the log, so its own time proves nothing
    return record.t < (t if record.t % 1000 else t - t % 1000)  # a header may give only seconds


def name_of(document: Record) -> Name:
    meta = document.fields.get("meta", {})
    if document.kind == "crystal" and type(meta.get("number")) is int and meta.get("device"):
        return document.ns, file_name(meta["number"], meta["device"])
    is_moved = document.kind in WRITTEN_FROM_TURNS
    return document.ns, _short_name(document.original) if is_moved else document.original


def _short_name(path: str) -> str:
    """A summary goes by the time in its name, since a copy may add ` 2` or `-HOST` to the rest."""
    name = path.rpartition("/")[2]
    return time[0] if (time := re.match(r"\d{13}\.", name)) else name


def is_offline(document: Record) -> bool:
    return bool(document.fields.get("meta", {}).get("writer") == OFFLINE_WRITER)


def _in_header(document: Record, key: str) -> list[str]:
    value = document.fields.get("meta", {}).get(key)
    return [str(item) for item in value] if isinstance(value, list) else []


def _places_of(exact: str, text: str) -> list[Span]:
    """However its lines are wrapped, indented or escaped, as YAML does to a long value."""
    pattern = r"(?:\s|\\[rn])+".join(map(re.escape, re.split(r"(?<=\S)\s+(?=\S)", exact)))
    return [found.span() for found in re.finditer(pattern, text)] if exact else []


def _squashed(text: str) -> str:
    """Without what the offline writer adds to a quote or drops from it."""
    return re.sub(r"[\s\\\x00-\x1f]", "", text)


class Provenance:
    """For one set of purged ids, and one look at the folder."""

    def __init__(self, store: "Store", traces: Traces, ids: Collection[str]) -> None:
        self._store, self._traces, self._ids = store, traces, set(ids)
        self._turns: dict[Name, list[Record] | None] = {}
        self._dropped: set[str] = set()  # quotes, which a later crystal may have carried over
        self.is_waiting = False  # for turns that have not arrived, to tell whose a quote is

    # Facts and triplets

    def statements(self, others: Iterable[Record] = ()) -> list[Record]:
        """Those made from the events, and those of `others` that cite one, or only quote one."""
        others = [record for record in others if record.kind in STATEMENTS]
        citing = self._store.events.made_from(sorted(self._ids), hidden=True)
        known = {record.id for record in citing}
        citing += [r for r in others if r.id not in known and self._ids & {*listed(r, "events")}]
        found = [record for record in citing if self._falls_with_its_source(record)]
        for record in others:
            if not listed(record, "events"):
                found += [record] * self._traces.quoted_in(record, self._before(record))
        return list({r.id: r for r in found if r.id not in self._ids}.values())

    def _falls_with_its_source(self, record: Record) -> bool:
        copies = self._store.events.copies(record.id) or [record]
        sources = {id for copy in copies for id in listed(copy, "events")}
        if not (rest := sources - self._ids):
            return True
        said = self._fetch(rest)
        if record.fields.get("writer") != OFFLINE_WRITER or said is None:
            return self._traces.quoted_in(record, sources & self._ids)
        # Its fact is in each source. Its triplet gives the speaker and the words of just one.
        quote = _squashed(record.text.partition(": ")[2]) if record.kind == "triplet" else ""
        return not any(quote in _squashed(turn.text) for turn in said)

    def _before(self, record: Record) -> set[str]:
        """The purged events that it could have quoted."""
        return {
            id
            for id, trace in self._traces.events.items()
            if id in self._ids
            and (record.ns is None or trace.ns in (None, record.ns))
            and not _is_older(record, trace.t)
            and (record.t or 0) <= trace.made + _ECHO_MS
        }

    def _fetch(self, ids: Collection[str]) -> list[Record] | None:
        """These events, hidden or not; None until all of them are here."""
        found = self._store.events.with_ids(ids)
        if len({record.id for record in found}) == len(ids):
            return found
        self.is_waiting = True
        return None

    # Documents

    @cached_property
    def _covered(self) -> dict[Name, set[str]]:
        covered: dict[Name, set[str]] = defaultdict(set)
        for mark in self._store.events.covering(sorted(self._ids), hidden=True):
            name = _short_name(str(mark.fields.get("output")))
            covered[mark.ns, name] |= self._ids.intersection(listed(mark, "ids"))
        return covered

    def covers(self, document: Record) -> set[str]:
        """The purged events that it was written from."""
        return self._covered.get(name_of(document), set())

    def present(self, crystal: Record) -> list[Record]:
        """The files that hold a crystal now, and if there are any, those that it builds on."""
        files = self._crystals.get(name_of(crystal), [])
        names = _in_header(crystal, "previous") if files else []
        return files + [f for name in names for f in self._crystals.get((crystal.ns, name), ())]

    @cached_property
    def _crystals(self) -> dict[Name, list[Record]]:
        files = defaultdict(list)
        for file in self._store.documents.as_written("crystal", None):
            files[name_of(file)].append(file)
        return files

    def other_turns(self, document: Record) -> list[Record] | None:
        """The rest of what it was written from; None until all of that is here."""
        ns, name = key = name_of(document)
        if key not in self._turns:
            marks = self._store.events.covered_by(ns, name)
            self._turns[key] = self._fetch({i for m in marks for i in listed(m, "ids")} - self._ids)
        return self._turns[key]

    def until_purged(self, document: Record) -> "Provenance":
        """For the purges since it was written. A later file may mean to say the words again."""
        since = [id for id, one in self._traces.events.items() if (document.t or 0) <= one.made]
        return Provenance(self._store, self._traces, self._ids.intersection(since))

    def text_without(
        self, document: Record, *, asked: Collection[str] = (), exact: str = ""
    ) -> str:
        """A document's text less what it took from the events, and less the text `exact`.

        That is nothing in a person's note, an older file or a header, except for the events in
        `asked`, whose purge named the file.
        """
        is_derived = document.kind in WRITTEN_FROM_TURNS
        covers = self.covers(document) if is_derived else set()
        is_datable = is_derived or (document.kind != "note" and document.t is not None)
        ids = {*asked, *covers, *(self._before(document) if is_datable else ())}
        lines = document.text.split("\n")
        start = document.fields.get("body_line", 1) - 1
        head, body = lines[:start], lines[start:]
        if is_derived and is_offline(document):
            body[:-1] = [self._offline_line(document, line, ids) for line in body[:-1]]
            body[-1:] = [self._last_offline_line(document, line, ids) for line in body[-1:]]
            text = "\n".join(body)
        else:
            text = "\n".join(body)
            spans = self._traces.spans(text, ids)
            if spans and is_derived and not (asked or covers):
                # The words may be those of another turn, which nobody asked to purge.
                turns = self.other_turns(document) or []
                spans = unshared(text, spans, [said for turn in turns for said in texts_of(turn)])
            text = cut(text, spans)
        if asked or ids & self._traces.purged_by(exact):
            text = cut(text, _places_of(exact, text))
        if asked and head:
            header = "\n".join(head)
            head = [cut(header, _places_of(exact, header))]
        return "\n".join([*head, text] if body else head)

    def _last_offline_line(self, document: Record, line: str, ids: set[str]) -> str:
        """A file that was seen half delivered can stop in the middle of a quote."""
        found = None if OFFLINE_QUOTE.fullmatch(line) else _TORN_QUOTE.fullmatch(line)
        if found is None:
            return self._offline_line(document, line, ids)
        quote, whole = _squashed(found["quote"]), f"- : “{found['quote']}”"
        goes = (
            self._offline_line(document, whole, ids) != whole
            or bool(self._traces.spans(line, ids))
            or any(quote and dropped.startswith(quote) for dropped in self._dropped)
        )
        return f"- {MARK}" if goes else line

    def _offline_line(self, document: Record, line: str, ids: set[str]) -> str:
        """The offline writer only quotes, so a quote that no other turn holds was the event's."""
        found = OFFLINE_QUOTE.fullmatch(line)
        if found is None:
            return cut(line, self._traces.spans(line, ids))
        quote = _squashed(found["quote"]).removesuffix("…")
        if found["carried"]:
            goes = quote in self._dropped or bool(self._traces.spans(found["quote"], ids))
        elif not self.covers(document):
            goes = bool(self._traces.spans(found["quote"], ids)) and self._is_orphan(
                document, found["quote"]
            )
        elif (turns := self.other_turns(document)) is None:
            goes = bool(self._traces.spans(found["quote"], ids))
        else:
            goes = not any(quote in _squashed(turn.text) for turn in turns)
        if not goes:
            return line
        self._dropped.add(quote)
        return f"- {MARK}" + "\r" * line.endswith("\r")

    def _is_orphan(self, document: Record, quote: str) -> bool:
        """Whether our log has lost the list of a file's turns, and no other turn has the quote."""
        events = self._store.events
        if not self._store.files.is_ours(document.path) or events.covered_by(*name_of(document)):
            return False
        plain, words = _squashed(quote).removesuffix("…"), max(re.split(r"\W", quote), key=len)
        turns = (
            r for r in events.holding([words]) if r.kind == "message" and r.id not in self._ids
        )
        return not any(plain in _squashed(turn.text) for turn in turns)


def written_from_turns(store: "Store") -> list[Record]:
    """Every file of every summary and crystal, oldest first."""
    files = (file for kind in WRITTEN_FROM_TURNS for file in store.documents.as_written(kind, None))
    return sorted(files, key=lambda r: r.t or 0)
