"""Plans a purge without changing anything: what goes, what is cut, and what is only listed."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import msgspec

from pps_sync.errors import NotFound
from pps_sync.folder.layout import classify
from pps_sync.formats.events import new_id
from pps_sync.formats.records import Record
from pps_sync.formats.text import text_of
from pps_sync.formats.times import MAX_TIME
from pps_sync.store.store import Store
from pps_sync.upkeep import purge_requests
from pps_sync.upkeep.provenance import (
    OTHER_DOCUMENTS,
    STATEMENTS,
    WRITTEN_FROM_TURNS,
    Provenance,
    is_offline,
    learn,
    written_from_turns,
)
from pps_sync.upkeep.purge_history import CUT_UNASKED, as_document, earlier_names
from pps_sync.upkeep.purge_marks import describe_pieces
from pps_sync.upkeep.purge_places import describe_places
from pps_sync.upkeep.quotations import Phrase, Trace, Traces, has_a_run, phrases_of, texts_of

_NEAREST_STATEMENTS = 1_000  # after an event, checked for a quotation of only part of a sentence
_NEAREST_ECHOES = 1_000  # the same, for events that are only listed
_MOST_SIGNS = 50  # looking for more words one by one is slower than splitting a note
_ECHOING = ("message", "action", "remembered")


class Cut(msgspec.Struct, frozen=True):
    """A file that loses a quotation, or that the offline writer makes again."""

    path: str
    lines: list[int]  # none if only its history loses something
    remade: bool


class Leftover(msgspec.Struct, frozen=True):
    """Something that may hold the text, and that the purge leaves alone."""

    path: str
    id: str | None
    why: str
    remedy: str


class Plan(NamedTuple):
    targets: dict[str, str | None]  # each id with its namespace; those asked for come first
    records: list[Record]
    cuts: list[tuple[Record, Cut]]
    history_cuts: list[Cut]
    leftovers: list[Leftover]
    traces: Traces
    needles: list[str]  # what the bytes are searched for afterwards
    exact: str
    notes: Collection[str]
    pieces: purge_requests.Pieces
    places: list[dict[str, object]]


def plan_purge(
    store: Store, asked: Sequence[Record], *, exact: str, notes: Collection[str], ns: str | None
) -> Plan:
    traces, events = Traces(store.state.purge_traces), store.events
    echoes = [echo for record in asked if record.text for echo in events.echoes(record)]
    records = list({record.id: record for record in (*asked, *echoes)}.values())
    holders = learn(store, traces, events.with_ids([record.id for record in records]))
    targets = {record.id: record.ns for record in records}
    if exact:
        holders[exact] = events.holding([exact])
        targets = targets or {new_id(): ns}  # only files hold it, but a request needs a target
        since = MAX_TIME if notes else _first_said(traces, exact)
        for id in targets:  # an event keeps its own time
            traces.add_exact(id, Trace(since, ns, store.clock(), []), exact)
    others = list({(r.id, r.path): r for found in holders.values() for r in found}.values())

    span = (min((record.t or 0 for record in records), default=MAX_TIME), MAX_TIME)
    shelves = {(kind, record.ns) for record in records for kind in STATEMENTS}
    near = events.beyond((span[0] - 1, ""), shelves, span, later=True, limit=_NEAREST_STATEMENTS)
    gone = targets.keys() | purge_requests.targets_of(purge_requests.standing(store))
    provenance = Provenance(store, traces, gone)
    made = provenance.statements([*others, *near])
    targets |= {record.id: record.ns for record in made}

    documents = {file.path: file for file in written_from_turns(store)}
    for kind in OTHER_DOCUMENTS:
        documents |= {file.path: file for file in store.documents.as_written(kind, ns)}
    documents |= {record.path: record for record in others if record.family == "document"}
    notes = [*notes, *earlier_names(store, notes)]
    for path in notes:
        if note := store.documents.at(path):
            documents[path] = note
        elif not store.files.history.of(path):  # a deleted note is still cut from history
            raise NotFound(f"no note is at {path!r}; give its path inside the folder")
    said = [exact, *(text for record in records for text in texts_of(record))]
    phrases = {phrase for text in said for phrase in phrases_of(text)}
    documents = {note.path: note for note in _notes_quoting(store, phrases, ns)} | documents
    cuts, kept, edited = [], [], []
    places: list[dict[str, object]] = []
    for path, file in documents.items():
        after = provenance.text_without(file, asked=targets if path in notes else (), exact=exact)
        if after != file.text:
            pairs = enumerate(zip(file.text.split("\n"), after.split("\n"), strict=True), 1)
            lines = [number for number, (old, new) in pairs if old != new]
            cuts.append((file, Cut(path, lines, is_offline(file))))
            if path in notes or file.kind not in WRITTEN_FROM_TURNS:
                edited.append((file, after))
            if file.kind in WRITTEN_FROM_TURNS and not is_offline(file):
                places += describe_places(file, after)
        if (after != file.text or path in notes) and traces.name_without(path, targets) != path:
            kept.append(Leftover(path, None, "its name holds some of it", "rename the file"))
        is_quoting = file.kind == "note" and has_a_run(after, phrases)
        if is_quoting or any(needle in after for needle in holders):
            kept.append(_in_document(file, "holds some of the text"))
        elif provenance.covers(file) & targets.keys() and not is_offline(file):
            kept.append(_in_document(file, "was written from it, and may say it in other words"))
    cut_paths, listed, history_cuts = {cut.path for _, cut in cuts}, {k.path for k in kept}, {}
    for old in _past_versions_holding(store, holders, ns):
        after = old.text
        is_named = old.path in notes or old.original in notes
        if is_named or old.kind in CUT_UNASKED:
            after = provenance.text_without(old, asked=targets if is_named else (), exact=exact)
        if after != old.text and old.path not in cut_paths and not is_offline(old):
            history_cuts[old.path] = Cut(old.path, [], False)
        if old.path not in listed and any(needle in after for needle in holders):
            listed.add(old.path)
            kept.append(_in_document(old, "an earlier version, in history, holds some of it"))
    holding = [r for r in others if any(n in text for text in texts_of(r) for n in holders)]
    holding += [
        r for r in _soon_after(store, records) if has_a_run("\n".join(texts_of(r)), phrases)
    ]
    kept += _in_events([r for r in holding if r.id not in targets])
    pdfs = {page.path: page for page in store.documents.pdf_passages_holding(holders)}
    for path, page in pdfs.items():
        if ns is None or page.ns in (None, ns):
            why = f"page {page.line} holds some of the text"
            kept.append(Leftover(path, None, why, "remove the PDF, or list it in .ppsignore"))
    going, in_history = [*records, *made], [*history_cuts.values()]
    pieces = describe_pieces(store, edited)
    return Plan(
        targets, going, cuts, in_history, kept, traces, list(holders), exact, notes, pieces, places
    )


def _first_said(traces: Traces, exact: str) -> int | None:
    """When an earlier purge's events held the text, so that purging again spares the same files."""
    times = (traces.events[id].t for id in traces.purged_by(exact))
    return min((t for t in times if t not in (None, MAX_TIME)), default=None)


def _notes_quoting(store: Store, phrases: set[Phrase], ns: str | None) -> Iterator[Record]:
    signs = {max(phrase, key=len) for phrase in phrases}
    for note in store.documents.visible(ns) if phrases else ():
        may = len(signs) > _MOST_SIGNS or any(map(note.text.casefold().__contains__, signs))
        if may and note.kind == "note" and has_a_run(note.text, phrases):
            yield note


def _soon_after(store: Store, records: list[Record]) -> Iterator[Record]:
    shelves = {(kind, record.ns) for record in records for kind in (record.kind, *_ECHOING)}
    times = [record.t for record in records if record.t is not None]
    for t in sorted({min(times), max(times)}) if times else ():
        yield from store.events.beyond((t - 1, ""), shelves, later=True, limit=_NEAREST_ECHOES)


def _past_versions_holding(
    store: Store, needles: Collection[str], ns: str | None
) -> Iterator[Record]:
    history = store.files.history
    # Decoding is slow, and a needle's ASCII shows in any encoding once the NULs are out.
    signs = [max(re.split("[^ -~]", needle), key=len).encode() for needle in needles]
    for path in history.replaced_since(0) if needles else ():
        if (place := classify(path)) and (ns is None or place.ns in (None, ns)):
            for data in (old.data for old in history.of(path) if old.replaced is not None):
                plain = data.replace(b"\0", b"")
                text = text_of(data) if any(sign in plain for sign in signs) else ""
                if any(needle in text for needle in needles):
                    yield from as_document(path, data)


def _in_document(file: Record, why: str) -> Leftover:
    remedy = f"pps forget --purge --in {shlex.quote(file.path)} --text TEXT"
    return Leftover(file.path, None, why, remedy)


def _in_events(records: list[Record]) -> Iterator[Leftover]:
    for record in {record.id: record for record in records}.values():
        if record.family != "document":
            remedy = f"pps forget {shlex.quote(record.id)} --purge"
            yield Leftover(record.path, record.id, f"this {record.kind} holds some of it", remedy)
