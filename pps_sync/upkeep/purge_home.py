"""Rids this device's home of purged text: indices, history and the copies of its logs."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pps_sync.folder.layout import classify
from pps_sync.folder.log.local_copy import local_copies
from pps_sync.formats.events import parse_log
from pps_sync.formats.kinds import KINDS
from pps_sync.formats.records import Record
from pps_sync.formats.text import decode_text, encode_like
from pps_sync.home.files import write_atomically
from pps_sync.home.name_lists import read_names, write_names
from pps_sync.upkeep.provenance import (
    OFFLINE_QUOTE,
    STATEMENTS,
    WRITTEN_FROM_TURNS,
    Name,
    Provenance,
    is_offline,
    learn,
    name_of,
    written_from_turns,
)
from pps_sync.upkeep.purge_requests import listed, standing, targets_of
from pps_sync.upkeep.quotations import MARK, Traces, cut_like, texts_of
from pps_sync.upkeep.redaction import log_without

if TYPE_CHECKING:
    from pps_sync.store.store import Store

_HOMES = tuple({f"{KINDS[kind].home}/" for kind in WRITTEN_FROM_TURNS})
_TRACES_KEPT_MS = 90 * 86_400_000


def clean_home(store: "Store") -> None:
    """Follow every request in the home alone. Writes nothing in the folder."""
    if standing(store):
        with store.folder.reporting_home(), store.state.lock("upkeep"):
            clean(store)


def situation(store: "Store", requests: list[Record], more_kinds: Sequence[str] = ()) -> set[str]:
    """Changes whenever something has come or gone that a purge may concern."""
    kinds = {*WRITTEN_FROM_TURNS, *STATEMENTS, "covered", *more_kinds}
    paths = {path for request in requests for path in listed(request, "cut")}
    return {request.id for request in requests} | {store.files.version_of(kinds, paths)}


def learn_traces(store: "Store", requests: list[Record]) -> Traces:
    """Take the traces of purged events whose text is still here, and drop those that are old."""
    traces = Traces(store.state.purge_traces)
    unknown = store.events.with_ids(wanted := targets_of(requests) - traces.events.keys())
    if only_in_home := wanted - {record.id for record in unknown} - store.events.purged_ids():
        unknown += _in_local_copies(store, only_in_home)
    # A statement may be purged only for what it quotes, so its own words are not looked for.
    records = [r for r in unknown if texts_of(r) and r.kind not in STATEMENTS]
    old = [id for id, one in traces.events.items() if one.made < store.clock() - _TRACES_KEPT_MS]
    if records:
        learn(store, traces, records)
    for id in old:
        del traces.events[id]
    if records or old:
        traces.save()
    return traces


def _in_local_copies(store: "Store", ids: set[str]) -> Iterator[Record]:
    """This device's events, which its log may have lost or hold only as a torn line."""
    for copy in local_copies(store.folder):
        if _may_hold(data := copy.read_bytes(), ids):
            yield from (r for r in parse_log(data, path=copy.name).records if r.id in ids)


def _may_hold(log: bytes, ids: Collection[str]) -> bool:
    """Much quicker than parsing it."""
    has_all_ids = log.count(b'"id":"') >= log.count(b"\n")
    is_plain = len(ids) <= 50 and all(id.isalnum() for id in ids)
    return not (has_all_ids and is_plain) or any(id.encode() in log for id in ids)


def keep_traces(store: "Store", planned: Traces) -> Traces:
    """Save a plan's traces beside any that were saved since it was made."""
    planned.take_in(Traces(store.state.purge_traces))
    planned.save()
    return planned


def clean(
    store: "Store", *, needles: Sequence[str] = (), exact: str = "", again: bool = False
) -> bool:
    """False if it must be repeated. The caller holds the upkeep lock.

    With `again`, what seems done is done once more.
    """
    state, requests = store.state, standing(store)
    ids, traces = targets_of(requests), learn_traces(store, requests)
    now, done = situation(store, requests), read_names(state.purges_cleaned)
    now.add(store.files.history.deletions())  # a file may have come and gone since the last pass
    if now <= done and not again:
        return True
    # A file that was cut may arrive long after its request, and its old text is then in the index.
    files = written_from_turns(store)
    marked = {f"{file.path} {file.text.count(MARK)}" for file in files if MARK in file.text}
    is_new = again or not marked.union(request.id for request in requests) <= done
    state.purges_cleaned.unlink(missing_ok=True)
    if is_new:
        write_names(state.purged, ids | store.events.purged_ids())
        with state.lock("log"):
            for copy in local_copies(store.folder):
                remove_from_log(copy, ids)
    provenance = Provenance(store, traces, ids)
    was_in_history = _clean_history(store, requests, provenance, exact)
    if (is_new or was_in_history) and not store.files.scrub_indices(ids, needles):
        return False
    if provenance.is_waiting:
        now = {request.id for request in requests}
    write_names(state.purges_cleaned, now | marked)
    return True


def _clean_history(
    store: "Store", requests: list[Record], provenance: Provenance, exact: str
) -> bool:
    """Cut each version as its file was cut, or would be. True if any changed."""
    named = {path for request in requests for path in listed(request, "cut")}
    remade = {path for request in requests for path in listed(request, "notes")}
    history = store.files.history
    versions: dict[Name, list[tuple[bytes, Record]]] = defaultdict(list)
    for path in history.paths():
        place = classify(path) if named or path.lower().startswith(_HOMES) else None
        if place and (place.kind in WRITTEN_FROM_TURNS or place.original in named or path in named):
            for stored in history.of(path):
                for document in as_document(path, stored.data):
                    versions[name_of(document)].append((stored.data, document))
    cut: list[tuple[bytes, Record, str]] = []
    for group in sorted(versions.values(), key=lambda group: group[0][1].t or 0):
        # A mark shows a device that never had the text where it stood. Offline quotes need none.
        models = {file.text for _, file in group if MARK in file.text and not is_offline(file)}
        is_remade = any(file.original in remade and is_offline(file) for _, file in group)
        for data, file in group:
            text = provenance.text_without(file, asked=file.original in named, exact=exact)
            current = store.documents.at(file.path) if models else None
            for model in sorted(models) if current is None or current.text != file.text else ():
                text = cut_like(text, model)
            if is_remade and (present := provenance.present(file)):
                text = _without_carried(text, present)
            cut.append((data, file, text))
    # A file that was deleted before its cut arrived shows no mark, but others may show its line.
    lines = dict(pair for _, file, text in cut for pair in _cut_lines(file.text, text))
    changes: dict[tuple[str, bytes], bytes] = {}
    for data, file, text in cut:
        if file.original in remade and MARK not in text and not is_offline(file):
            text = "\n".join(lines.get(line, line) for line in text.split("\n"))
        if text != file.text:
            changes[file.path, data] = encode_like(text, decode_text(data))
    history.rewrite(changes)
    return bool(changes)


def _cut_lines(before: str, after: str) -> list[tuple[str, str]]:
    old, new = before.split("\n"), after.split("\n")
    pairs = zip(old, new, strict=True) if len(old) == len(new) else ()
    return [(was, now) for was, now in pairs if was != now and MARK in now]


def _without_carried(text: str, present: list[Record]) -> str:
    """Less the carried-over quotes that a purge took from the file. They name no source."""
    lines = text.split("\n")
    for at, line in enumerate(lines):
        found = OFFLINE_QUOTE.fullmatch(line)
        if found and found["carried"] and not any(found["quote"] in f.text for f in present):
            lines[at] = f"- {MARK}"
    return "\n".join(lines)


def as_document(path: str, data: bytes) -> list[Record]:
    from pps_sync.formats.notes import parse_note

    place = classify(path)
    assert place is not None
    parsed = parse_note(data, path=path, original=place.original, kind=place.kind, ns=place.ns)
    copy_of = place.original if place.is_copy else None
    return [replace(record, path=path, copy_of=copy_of) for record in parsed.records[:1]]


def remove_from_log(path: Path, ids: Collection[str]) -> bool:
    """For a log in the home. Its time stays, since recovery compares it with the folder's."""
    before, info = path.read_bytes(), path.stat()
    if not _may_hold(before, ids):
        return False
    if (after := log_without(before, ids)) != before:
        write_atomically(path, after)
        os.utime(path, ns=(info.st_atime_ns, info.st_mtime_ns))
    return after != before
