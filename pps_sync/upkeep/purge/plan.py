"""Plans a purge without changing anything: the records to drop, and the files to redact."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from msgspec import Struct, structs

from pps_sync.errors import NotFound, PpsError
from pps_sync.folder.durable import is_evicted
from pps_sync.folder.layout import classify
from pps_sync.folder.log.local_copy import local_copies
from pps_sync.folder.names import namespace_or_default
from pps_sync.formats.crystals import time_reached
from pps_sync.formats.events import new_id, parse_log
from pps_sync.formats.kinds import ABOUT_TURNS, KINDS, LESSON
from pps_sync.formats.lessons import id_in_name, is_as_learned
from pps_sync.formats.notes import parse_note
from pps_sync.formats.readable import readable
from pps_sync.formats.records import Record
from pps_sync.formats.times import DAY_MS, MAX_TIME
from pps_sync.store.files import Checkpoint
from pps_sync.store.store import Store
from pps_sync.upkeep.purge.redaction import (
    Needles,
    find,
    keys_in,
    may_be_in_header,
    quotations,
    redact,
    redact_plain,
)
from pps_sync.upkeep.purge.requests import GENERATED, Requests, is_generated, listed, request
from pps_sync.upkeep.purge.traces import Source, Traces

STATEMENTS = ("fact", "triplet")
# The kinds of file, such as summaries, that every purge searches and redacts. An ordinary note is
# redacted only if the user names it.
CUT_UNASKED = [kind for kind, row in KINDS.items() if row.home or kind in GENERATED]

# A fact or triplet (graph edge) that lists no source events may still quote a purged event. To find
# such quotations, this many facts and triplets dated from the event onwards are compared with the
# purged text.
_NEAREST = 1_000
# A summary written up to this long after a purge is redacted too, since its author may still have
# had the text.
_ECHO_MS = 30 * DAY_MS
# Hashes of the (needles, text) pairs that this process found to have nothing to redact. A watcher
# plans again after each new lesson, and would otherwise search every summary again.
_clean: set[int] = set()
_MOST_CLEAN = 100_000


class Redaction(NamedTuple):
    file: Record
    text: str  # the file's text after redaction
    # The bytes of the old version to redact in history; None for the current file.
    past: bytes | None


class Cut(Struct, frozen=True):
    path: str
    # The numbers of the redacted lines; empty if only old versions in history change.
    lines: list[int]


class Plan(NamedTuple):
    """Lists all that a purge will do, in order."""

    # The purged texts, whose words are saved as hashes to find later quotations.
    sources: list[Source]
    requests: list[dict[str, object]]
    # The records to drop, in addition to the records that earlier purge requests name.
    records: list[Record]
    redactions: list[Redaction]
    # True if some file is not redacted yet because another device has just redacted it. That
    # version should arrive by sync, and editing the file here too would cause a conflict.
    is_waiting: bool
    notes: Collection[str]  # the notes that the user named for redaction

    def cuts(self) -> list[Cut]:
        """Describe the redactions for a person, without their text."""
        lines: dict[str, list[int]] = {one.file.path: [] for one in self.redactions}
        for file, text, _ in (one for one in self.redactions if one.past is None):
            pairs = enumerate(zip(file.text.split("\n"), text.split("\n"), strict=True), 1)
            lines[file.path] = [number for number, (old, new) in pairs if old != new]
        return [Cut(path, numbers) for path, numbers in lines.items()]


def plan_purge(
    store: Store, asked: Sequence[Record], text: str, notes: Collection[str], ns: str | None
) -> Plan:
    """Plan to purge the records `asked`, and to redact `text` wherever it is quoted: in the `notes`
    that the user named, and in files such as summaries that may have copied it.
    """
    echoes = [echo for record in asked if record.text for echo in store.events.echoes(record)]
    records = list({record.id: record for record in (*asked, *echoes)}.values())
    planner = Planner(store, {record.id: record.ns for record in records})
    sources = planner.sources(store.events.with_ids(planner.targets))
    if text:  # the exact text gets its own id, so other devices can tell that they never had it
        earlier = find(text, planner.traces.needles(planner.traces.events))
        times = [r.t for r in records] or [planner.traces.events[m.source].t for m in earlier]
        since = min((t for t in times if t not in (None, MAX_TIME)), default=None)
        # If the text matched no record, redact only the named `notes`.
        since = MAX_TIME if notes and not records else since
        sources.append(Source(new_id(), since, ns, [text], keys_in(text) & {text}, text))
        planner.targets[sources[-1].id] = ns
    for path in notes:
        if not (store.documents.at(path) or store.files.history.of(path)):
            raise NotFound(f"no note is at {path!r}; give its path inside the folder")
    return planner.plan(sources, records, notes, is_asked=True)


def plan_following(store: Store, cleaned_until: Checkpoint | None = None) -> Plan:
    """Plan the work that existing purge requests still require on this device, as new files arrive
    by sync.

    `cleaned_until` says that at that checkpoint, these same requests left nothing to do. Lessons
    that have not changed since are then not searched again, unless more purged text has arrived.
    """
    planner = Planner(store, Requests(store).targets)
    sources = planner.unhashed_sources()
    return planner.plan(sources, [], (), is_asked=False, since=None if sources else cleaned_until)


class Planner:
    """Works out which records and files quote, or were derived from, the records being purged.

    `targets` maps the ids of those records to their namespaces.
    """

    def __init__(self, store: Store, targets: dict[str, str | None]) -> None:
        self._store, self.targets, self.requests = store, targets, Requests(store)
        self._gone = targets.keys() | self.requests.targets.keys()
        self.traces = Traces.load(store.state)
        self._needles_hash = cache(lambda ids: _hash_of_needles(self.traces.needles(ids)))
        # Maps each summary to the ids of the events that it was made from.
        self._covered: dict[str, set[str]] = defaultdict(set)
        for mark in store.events.covering(sorted(targets), hidden=True):
            document = self.requests.document(str(mark.fields.get("output")))
            self._covered[document].update(listed(mark.fields.get("ids")))

    def _written_here(self) -> Iterator[Record]:
        """Yield this device's recent events from local copies, as a synced log may lack some."""
        for copy in local_copies(self._store.folder):
            yield from parse_log(copy.read_bytes(), path=copy.name).records

    def unhashed_sources(self) -> list[Source]:
        """Collect the texts of records that a purge request names, but whose words this device has
        not yet hashed.

        This happens when another device made the request. The hashes are needed to find quotations
        once the records themselves are gone.
        """
        events, history = self._store.events, self._store.files.history
        learned = {id for id, trace in self.traces.events.items() if not trace.may_differ}
        wanted = self.requests.targets.keys() - learned
        held = [*events.with_ids(wanted), *events.purged_elsewhere(), *self._written_here()]
        # If an event synced in after the request to purge it, the index stored it without its text.
        # So read the text from the log file.
        for path in {r.path for r in held if r.id in wanted and not (r.text or _is_derived(r))}:
            with suppress(PpsError):
                if not is_evicted(self._store.folder.locate(path)):
                    held += parse_log(self._store.folder.read(path) or b"", path=path).records
        for path in (p for p in naming_any(history.paths(), wanted) if id_in_name(p) in wanted):
            held += (lesson for old in history.of(path) for lesson in records_in(path, old.data))
        return self.sources(r for r in held if r.id in wanted and not _is_derived(r))

    def sources(self, records: Iterable[Record]) -> list[Source]:
        """Collect the texts and password-like words of the records being purged, so that other
        files can be searched for quotations of them.

        A password-like word is left out if an older record that is not purged has it too, since the
        word then did not originate in the purged record.
        """
        said = [(r, texts, keys_in("\n".join(texts))) for r in records if (texts := readable(r))]
        first_use = {key: MAX_TIME for _, _, keys in said for key in keys}
        for other in holding(self._store, first_use):
            for key in keys_in("\n".join(readable(other))) & first_use.keys():
                if other.id not in self._gone and other.t is not None:
                    first_use[key] = min(first_use[key], _latest_write_time(other))
        own = (
            (r, texts, {k for k in keys if first_use[k] >= (r.t or 0)}) for r, texts, keys in said
        )
        return [
            Source(r.id, r.t, r.ns, texts, keys, may_differ=r.kind == LESSON)
            for r, texts, keys in own
        ]

    def plan(
        self,
        sources: list[Source],
        asked: list[Record],
        notes: Collection[str],
        *,
        is_asked: bool,
        since: Checkpoint | None = None,
    ) -> Plan:
        """Build the plan: the records to drop, the files to redact, and the purge requests to log.

        Each purge request lists the files from which its record's words are redacted. With
        `since`, lessons that have not changed after that checkpoint are skipped.
        """
        self.traces.update(sources, self._store.clock())
        requests, named = self.requests, {self.requests.document(path) for path in notes}
        records = [*asked, *self._statements(sources), *self._learned()]
        paths: dict[str, set[str]] = {record.id: set() for record in records}
        redactions, is_waiting = [], False
        dropped = self._gone | paths.keys()
        for file, past in self._files(named, since):
            if file.kind == LESSON and id_in_name(file.original) in dropped:
                continue
            is_named = requests.document(file.path) in named
            ids = set(self.targets) if is_named else self._ids_for(file)
            awaited = ids & requests.awaited(file.path) if past is None and not is_asked else set()
            is_waiting |= self._redacted(file.text, awaited)[0] != file.text
            text, found = self._redacted(file.text, ids - awaited)
            if text == file.text:
                continue
            if not (past or is_named) and (lesson := self._lesson_to_drop(file, text)):
                records.append(lesson)
                paths[lesson.id] = set()
                dropped.add(lesson.id)
                continue
            redactions.append(Redaction(file, text, past))
            is_finishing = is_named and past and requests.unknown(file.path, self.traces)
            # Add this file to the new purge requests, so that other devices redact it too. That is
            # not needed when we are only cleaning this device's history after another device's
            # purge, whose request lists the file already.
            if not is_finishing:
                for id in (ids if is_named else found) - requests.named_for(file.path):
                    paths.setdefault(id, set()).add(self._redacted_path(file.original))
        if records or redactions:
            paths = {id: set() for id in self.targets} | paths
        spaces = self.targets | {record.id: record.ns for record in records}
        new = [id for id in paths if paths[id] or id not in requests.targets]
        sent = [request(id, spaces[id], paths[id]) for id in new]
        return Plan(sources, sent, records, redactions, is_waiting, named)

    def _statements(self, sources: list[Source]) -> list[Record]:
        """List the facts and triplets (graph edges) that the purge must drop too, because all their
        source events are purged or because they quote a purged event.
        """
        events, traces = self._store.events, self.traces.events
        candidates = events.made_from(sorted(self.targets), hidden=True)
        for ns in {self.targets[id] for id in self.targets.keys() & traces.keys()}:
            times = [traces[id].t or 0 for id in self.targets.keys() & traces.keys()]
            shelves = [(kind, namespace_or_default(ns)) for kind in STATEMENTS]
            for t in {min(times), max(times)}:
                candidates += events.beyond((t - 1, ""), shelves, later=True, limit=_NEAREST)
        candidates += holding(self._store, {key for source in sources for key in source.keys})
        going = {}
        for record in (*candidates, *self._written_here()):
            if record.kind not in STATEMENTS or record.id in self._gone:
                continue
            cited = set(listed(record.fields.get("events")))
            if cited & self.targets.keys():
                cited |= sources_of(self._store, record.id)
            ids = cited & self.targets.keys() if cited else self._ids_for(record)
            # A triplet made without an LLM has the text "speaker: sentence". Put the sentence in
            # quotation marks, so that it matches however short it is.
            text = "\n".join([*readable(record), f"“{record.text.partition(': ')[2]}”"])
            if ids and ((cited and cited <= self._gone) or self._redacted(text, ids)[0] != text):
                going[record.id] = record
        return list(going.values())

    def _learned(self) -> list[Record]:
        """List what an LLM wrote about the purged turns, which the purge must drop too: events such
        as a conversation's outcome, and unedited lessons whose main source is a purged turn.
        """
        store, ids = self._store, sorted(self.targets)
        made = [r for r in store.events.made_from(ids, hidden=True) if r.kind in ABOUT_TURNS]
        lessons = filter(is_as_learned, store.lessons.citing(ids))
        made += [
            r for r in lessons if r.fields["from"][0] in self.targets and id_in_name(r.original)
        ]
        return list({r.id: r for r in made if r.id not in self._gone}.values())

    def _lesson_to_drop(self, file: Record, redacted: str) -> Record | None:
        """Return the lesson in this file if an LLM wrote the lesson and the purge would cut text
        out of it.

        The purge deletes such a lesson whole instead.
        """
        id = id_in_name(file.original) if file.kind == LESSON else None
        copies = self._store.events.copies(id) if id else []
        is_cut = copies and all(is_as_learned(r) and r.text not in redacted for r in copies)
        return copies[0] if is_cut else None

    def _files(
        self, named: set[str], since: Checkpoint | None
    ) -> Iterator[tuple[Record, bytes | None]]:
        """Yield each file, and each past version of a file, that a purge may redact."""
        store, history = self._store, self._store.files.history
        for kind in CUT_UNASKED:
            files = (
                store.documents.as_written(kind, None)
                if kind != LESSON or not since
                else self._lessons_since(since)
            )
            yield from ((file, None) for file in files)
        for path in (*named, *store.files.copies()):
            file = store.documents.at(path) if self.requests.document(path) in named else None
            if file and file.kind not in CUT_UNASKED:
                yield file, None
        wanted = named | self.requests.naming.keys()
        for path in history.replaced_since(0):
            place = classify(path)
            if place and (place.kind in CUT_UNASKED or self.requests.document(path) in wanted):
                for data in {old.data for old in history.of(path) if old.replaced is not None}:
                    yield from ((file, data) for file in records_in(path, data)[:1])

    def _lessons_since(self, since: Checkpoint) -> list[Record]:
        """List the lesson files that changed after a checkpoint. Add those to which other requests
        may apply by now: conflict copies, and files that a request names, perhaps by an old name.
        """
        documents = self._store.documents
        changed = documents.changed_since(LESSON, since)
        files = (*changed, *documents.copies(), *map(documents.at, self.requests.naming))
        return list({file.path: file for file in files if file and file.kind == LESSON}.values())

    def rests_on(self, file: Record) -> set[str]:
        """Return the ids of the events that a summary or a lesson was made from.

        For summaries, `covered` events list them. A lesson lists them as `from` in its header.
        """
        if file.kind not in (*GENERATED, LESSON):
            return set()
        cited = listed(file.fields.get("meta", {}).get("from"))
        return self._covered[self.requests.document(file.path)].union(cited)

    def _ids_for(self, file: Record) -> set[str]:
        """Return the ids of purged records that this file, fact or triplet could have quoted."""
        ids = self.rests_on(file) | self.requests.named_for(file.path)
        if file.kind in (*GENERATED, *STATEMENTS) or (file.kind != "note" and file.t is not None):
            written, echo = _latest_write_time(file), _ECHO_MS if file.kind in GENERATED else 0
            for id, trace in self.traces.events.items():
                is_near = file.ns is None or trace.ns in (None, file.ns)
                if is_near and (trace.t or 0) <= written and (file.t or 0) <= trace.made + echo:
                    ids.add(id)
        return ids & self.targets.keys()

    def _redacted(self, text: str, ids: set[str]) -> tuple[str, set[str]]:
        """Return the text with the words of the purged records `ids` redacted, and the ids of the
        records that it quoted.

        A quoted phrase is not redacted if an event that is not being purged contains the whole
        phrase, since the text may be quoting that event instead.
        """
        if not ids or (key := hash((self._needles_hash(frozenset(ids)), text))) in _clean:
            return text, set()
        needles = self.traces.needles(ids)
        matches = list(find(text, needles))
        if not matches and (not may_be_in_header(text, needles) or redact(text, needles) == text):
            if len(_clean) >= _MOST_CLEAN:
                _clean.clear()
            _clean.add(key)
            return text, set()
        quotes = set(quotations(text, [m for m in matches if not m.is_key]).values())
        others = [r for r in holding(self._store, quotes) if r.id not in self._gone]
        said = [r.text for r in others if r.family != "document" and r.kind not in STATEMENTS]
        spared = {quote for quote in quotes if any(quote in other for other in said)}
        return redact(text, needles._replace(spared=spared)), {m.source for m in matches} or ids

    def _redacted_path(self, path: str) -> str:
        """Redact purged words from a file name, before it goes into a synced purge request."""
        folder, name, extension = re.findall(r"(.*/|)(.*)(\..*)", path)[0]
        less = redact_plain(name, self.traces.needles(self.targets))
        return path if is_generated(path) else folder + less + extension


def naming_any(paths: Iterable[str], ids: Iterable[str]) -> list[str]:
    """Narrow many paths quickly to those that may be the files of lessons with these ids."""
    wanted = set(ids)
    return [path for path in paths if not wanted.isdisjoint(path.split("."))]


def records_in(path: str, data: bytes) -> list[Record]:
    """Parse a note's past version into records. The record of the whole document comes first."""
    if (place := classify(path)) is None:
        return []
    parsed = parse_note(data, path=path, original=place.original, kind=place.kind, ns=place.ns)
    return [structs.replace(record, path=path) for record in parsed.records]


def holding(store: Store, strings: Collection[str]) -> list[Record]:
    """Find the records and documents that hold one of any number of strings."""
    some = sorted(filter(None, strings))
    return [r for at in range(0, len(some), 100) for r in store.events.holding(some[at : at + 100])]


def sources_of(store: Store, id: str) -> set[str]:
    """Give the events that any copy of a fact, triplet or lesson says it was made from."""
    copies = store.events.copies(id)
    lists = (copy.fields.get("from" if copy.kind == LESSON else "events") for copy in copies)
    return {one for cited in lists for one in listed(cited)}


def _hash_of_needles(needles: Needles) -> int:
    return hash((needles.salt, *map(frozenset, (needles.phrases, needles.keys, needles.sizes))))


def _is_derived(record: Record) -> bool:
    """Tell whether a record, such as a fact, was made from other records.

    A purge searches files for quotations of original records only, not of derived records.
    """
    return record.kind in (*STATEMENTS, *ABOUT_TURNS) or "from" in record.fields


def _latest_write_time(record: Record) -> int:
    """Return the latest time at which a record may have been written.

    A header may give its time in whole seconds only.
    """
    if record.t is None:
        return MAX_TIME - 1
    # A summary may quote text dated later than itself, if its device's clock was slow.
    t = time_reached(record) if record.kind in GENERATED else record.t
    return t if t % 1000 or record.family != "document" else t + 999
