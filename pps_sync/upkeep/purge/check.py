"""Finds the places that may still hold purged text, and gives a remedy for each place."""

import json
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import reduce
from operator import or_

import msgspec

from pps_sync.errors import PpsError
from pps_sync.folder import moving
from pps_sync.folder.durable import is_evicted
from pps_sync.folder.layout import classify
from pps_sync.folder.log.local_copy import local_copies
from pps_sync.formats.kinds import LESSON
from pps_sync.formats.lessons import id_in_name, is_as_learned
from pps_sync.formats.readable import readable, without_ids
from pps_sync.formats.records import Record
from pps_sync.formats.text import text_of
from pps_sync.home.files import read_names
from pps_sync.home.versions import Stored
from pps_sync.store.store import Store
from pps_sync.upkeep.purge.plan import Plan, Planner, holding, records_in
from pps_sync.upkeep.purge.redaction import MARK, is_distinctive, redact, runs_in, sentences_in
from pps_sync.upkeep.purge.requests import Requests, is_generated
from pps_sync.upkeep.purge.traces import Traces

# To find leftover copies of a purged text, at most this many of its sentences are searched for in
# all records, since each search scans the whole index.
_SENTENCES = 24
# Notes are first screened for the purged text's longest words. With more words than this, that is
# slower than comparing each note in full.
_MOST_SIGNS = 50
# When looking for leftover copies of a purged event, this many of the events that follow it are
# checked for quoting it (sharing five words in a row).
_NEAREST = 1_000


class Leftover(msgspec.Struct, frozen=True):
    """Describes a file or record that may still hold purged text, and the remedy."""

    path: str
    id: str | None
    why: str
    remedy: str


def left_by(store: Store, plan: Plan) -> list[Leftover]:
    """List the events, files and past versions that would still hold the text after a purge."""
    strings, going = _strings(plan), {record.id: record.ns for record in plan.records}
    said = [run for source in plan.sources for text in source.texts for run in runs_in(text)]
    runs, planner = set(filter(is_distinctive, said)), Planner(store, going)
    cut = {(one.file.path, one.past): one.text for one in plan.redactions}
    # A cheap first test uses each phrase's longest word, since splitting every note into words is
    # slow.
    signs = {max(run.split(), key=len) for run in runs}

    def holds(text: str) -> bool:
        if any(one in text and one in without_ids(text) for one in strings):
            return True
        may = len(signs) > _MOST_SIGNS or any(map(text.casefold().__contains__, signs))
        return may and not runs.isdisjoint(runs_in(text))

    events = holding(store, strings)
    shelves = {(kind, r.ns) for r in plan.records for kind in ("message", "action", "remembered")}
    if times := [source.t for source in plan.sources if source.t]:
        events += store.events.beyond((min(times) - 1, ""), shelves, later=True, limit=_NEAREST)
    found = {}
    for one in events:
        if one.family != "document" and one.id not in going and any(map(holds, readable(one))):
            remedy = f"pps forget {shlex.quote(one.id)} --purge"
            found[one.id] = Leftover(one.path, one.id, f"this {one.kind} holds some of it", remedy)
    for file in store.documents.visible(None):
        if file.kind == LESSON and id_in_name(file.original) in going:
            continue
        is_paraphrase = file.fields.get("meta", {}).get("writer") != "extractive"
        if holds(cut.get((file.path, None), file.text)):
            found[file.path] = _in_file(file.path, "holds some of the text")
        elif (file.path, None) in cut and holds(file.path):
            found[file.path] = Leftover(file.path, None, "its name holds it", "rename the file")
        elif is_paraphrase and planner.rests_on(file) & going.keys():
            found[file.path] = _in_file(file.path, "was written from it, maybe in other words")
    for path in store.files.history.replaced_since(0):
        past = {old.data for old in store.files.history.of(path) if old.replaced is not None}
        texts = (cut.get((path, data)) or text_of(data) for data in past)
        if any(map(holds, texts)):
            found.setdefault(path, _in_file(path, "an earlier version, in history, holds some"))
    for page in store.documents.pdf_passages_holding(strings):
        found[page.path] = Leftover(page.path, None, f"page {page.line} holds it", "remove the PDF")
    return list(found.values())


def check_bytes(store: Store, plan: Plan, explained: set[str]) -> Iterator[Leftover]:
    """Yield the files that may still hold the text after a purge, found by reading raw bytes.

    It reads the files that held the text, files that the index does not cover, and this device's
    local copies of logs. Paths in `explained` are already reported, and are skipped.
    """
    forms = {f for one in _strings(plan) for f in (one, json.dumps(one, ensure_ascii=False)[1:-1])}

    def holds(data: bytes) -> bool:
        # Dropping NUL bytes makes ASCII text in UTF-16 searchable.
        text = data.replace(b"\0", b"").decode(errors="replace")
        return any(form in text and form in without_ids(text) for form in forms)

    paths = {record.path for record in (*plan.records, *holding(store, _strings(plan)))}
    paths |= {problem.path for problem in store.files.problems()}
    for path in sorted(paths.union(store.files.unread_texts() if forms else ()) - explained):
        # The path may name no file, as when the error concerns the whole folder.
        with suppress(PpsError):
            if is_evicted(store.folder.locate(path)):
                yield Leftover(path, None, "is only in the cloud", "download it, then purge again")
            elif holds(store.folder.read(path) or b""):
                yield Leftover(path, None, "still holds some of it", "purge again, or edit it")
    names = {path.rpartition("/")[2] for path in explained}
    for copy in local_copies(store.folder):
        if copy.name not in names and holds(copy.read_bytes()):
            yield Leftover(str(copy), None, "this copy of a log holds some of it", "delete it")
    for former in moving.missing_folders(store.home, store.folder):
        command = shlex.join(["init", str(store.folder.root), "--moved-from", str(former.root)])
        why = f"was kept for {former.root}, and was not checked"
        remedy = f"if that was this folder, run `pps {command}`, then purge again"
        yield Leftover(str(former.state.directory), None, why, remedy)
    for aside in sorted(store.state.directory.glob(f"{store.state.history.name}.damaged-*")):
        yield Leftover(str(aside), None, "is a damaged history, so was not checked", "delete it")


def _strings(plan: Plan) -> set[str]:
    """Return the strings that would show that purged text remains somewhere: its password-like
    words, the exact text that the user gave, and its first distinctive sentences.
    """
    sentences = [s for source in plan.sources for text in source.texts for s in sentences_in(text)]
    keys = {key for source in plan.sources for key in (*source.keys, source.exact) if key}
    return keys.union([*filter(is_distinctive, sentences)][:_SENTENCES])


def _in_file(path: str, why: str) -> Leftover:
    return Leftover(path, None, why, f"pps forget --purge --in {shlex.quote(path)} --text -")


def still_held(store: Store) -> list[str]:
    """List the files that still hold purged records, such as the logs of devices yet to sync."""
    return sorted({copy.path for copy in store.events.with_ids(Requests(store).targets)})


def lesson_at(path: str) -> str | None:
    """Return the lesson's id if this path is a file that holds one lesson."""
    place = classify(path)
    return id_in_name(place.original) if place and place.kind == LESSON else None


def may_clean(store: Store, path: str) -> bool:
    """Tell whether upkeep on this device may remove the purged records from this file.

    Besides its own files, any device may delete a lesson's file, as deletions do not conflict. It
    may also rewrite a conflict copy: nobody appends to one, and some sync tools never send it to
    the device that owns the original.
    """
    is_copy = (place := classify(path)) is not None and place.is_copy
    return store.files.is_ours(path) or is_copy or lesson_at(path) is not None


def unchecked_versions(store: Store, requests: Requests) -> Iterator[tuple[Stored, list[Record]]]:
    """Yield the versions of files, in this device's history, that may hold text which another
    device purged. This device never had the purged record, so it cannot search for the words.

    Each version comes with the purge requests that list its file. A version is taken to be clean,
    and is skipped, if the current file has all its lines, or if it arrived already redacted.
    """
    traces, history = Traces.load(store.state), store.files.history
    documents: dict[str, list[tuple[Stored, Counter[str]]]] = defaultdict(list)
    for path in history.paths() if requests.naming else ():
        for version in history.of(path) if requests.unknown(path, traces) else ():
            # Count the lines, since two redacted lines may be identical.
            lines = Counter(text_of(version.data).split("\n"))
            documents[requests.document(path)].append((version, lines))
    for versions in documents.values():
        unknown = requests.unknown(versions[0][0].path, traces)
        asked_at = max(one.t or 0 for one in unknown)
        present = reduce(
            or_, (lines for v, lines in versions if v.replaced is None), Counter[str]()
        )
        cuts = Counter({line: count for line, count in present.items() if MARK in line})
        for version, lines in versions:
            came_cut = version.seen >= asked_at and cuts and cuts <= lines
            if not (came_cut or lines.keys() <= present.keys()):
                yield version, unknown


def deleted_lessons_from(store: Store, ids: Collection[str]) -> Iterator[Stored]:
    """Yield the history's versions of deleted lessons that an LLM wrote mainly from these turns.

    No purge request names such a lesson, since the device that purged may never have had it.
    """
    history = store.files.history
    for path in filter(lesson_at, {version.path for version in history.deleted()}):
        for version in history.of(path):
            learned = filter(is_as_learned, records_in(path, version.data)[1:])
            if any(id in ids for lesson in learned for id in lesson.fields.get("from", [])[:1]):
                yield version


def is_machine_written(version: Stored) -> bool:
    """Tell whether a past version of a file is a summary, or an LLM's lesson that nobody edited."""
    lessons = (r for r in records_in(version.path, version.data)[1:] if r.kind == LESSON)
    return is_generated(version.path) or any(map(is_as_learned, lessons))


def unfinished(store: Store) -> list[Leftover]:
    """List the notes that another device purged, and whose history here may still hold the text.

    This device never had the purged record, so it can clean them only if the user supplies the
    text.
    """
    requests, finished = Requests(store), read_names(store.state.purges_finished)
    notes = set()
    for version, unknown in unchecked_versions(store, requests):
        note = requests.document(version.path)
        if {f"{one.id} {note}" for one in unknown} - finished and not is_machine_written(version):
            notes.add(note)
    why = "another device purged text from it, which its history here may still hold"
    return [_in_file(note, why) for note in sorted(notes)]


def back_in_notes(store: Store) -> Iterator[Leftover]:
    """Yield the notes that hold purged words again, as after an offline edit has synced."""
    requests, traces = Requests(store), Traces.load(store.state)
    for file in store.documents.visible(None) if requests.naming else ():
        ids = requests.named_for(file.path) - requests.awaited(file.path)
        if file.kind == "note" and ids and redact(file.text, traces.needles(ids)) != file.text:
            yield _in_file(file.path, "holds purged text again")
