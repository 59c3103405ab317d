"""Rids this device's home of purged text: indices, history and the copies of its logs."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pps_sync.errors import FolderUnavailable
from pps_sync.folder.layout import LOG_DIR
from pps_sync.folder.log.local_copy import local_copies
from pps_sync.folder.log.seals import note_as_ours, seals_in
from pps_sync.formats.events import parse_log
from pps_sync.formats.records import Record
from pps_sync.home.files import write_atomically
from pps_sync.home.name_lists import read_names, write_names
from pps_sync.upkeep.provenance import (
    STATEMENTS,
    Provenance,
    learn,
    written_from_turns,
)
from pps_sync.upkeep.purge_history import CUT_UNASKED, clean_history
from pps_sync.upkeep.purge_requests import by_path_cut, standing, targets_of
from pps_sync.upkeep.quotations import MARK, Traces, texts_of
from pps_sync.upkeep.redaction import log_without

if TYPE_CHECKING:
    from pps_sync.store.store import Store

_TRACES_KEPT_MS = 90 * 86_400_000


def clean_home(store: "Store") -> None:
    """Follow every request in the home alone. Writes nothing in the folder."""
    if standing(store):
        with store.folder.reporting_home(), store.state.lock("upkeep"):
            clean(store)


def situation(store: "Store", requests: list[Record]) -> set[str]:
    """Changes whenever something has come or gone that a purge may concern."""
    kinds = {*CUT_UNASKED, *STATEMENTS, "covered"}
    paths = set(by_path_cut(store, requests))
    return {request.id for request in requests} | {store.files.version_of(kinds, paths)}


def learn_traces(store: "Store", requests: list[Record]) -> Traces:
    """Take the traces of purged events whose text is still here, and drop those that are old."""
    traces = Traces(store.state.purge_traces)
    unknown = store.events.with_ids(wanted := targets_of(requests) - traces.events.keys())
    unknown += [record for record in store.events.departed() if record.id in wanted]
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


def lost_statements(store: "Store") -> list[Record]:
    """The facts and triplets that the logs have lost, and only this device's copies still hold."""
    found = []
    for copy in local_copies(store.folder):
        with suppress(FolderUnavailable, FileNotFoundError):  # evicted, or pruned just now
            ours, there = copy.read_bytes(), store.folder.read(f"{LOG_DIR}/{copy.name}") or b""
            if not there.startswith(ours):
                lost = b"\n".join(sorted(_lines_of(ours) - _lines_of(there)))
                found += parse_log(lost, path=copy.name).records
    return [record for record in found if record.kind in STATEMENTS]


def _lines_of(log: bytes) -> set[bytes]:
    return {line.rstrip() for line in log.split(b"\n")}  # without their seals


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


def clean(store: "Store", *, exact: str = "", again: bool = False) -> bool:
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
                _remove_from_copy(store, copy, ids)
    provenance = Provenance(store, traces, ids)
    was_in_history = clean_history(store, requests, provenance, traces, exact)
    if (is_new or was_in_history) and not store.files.scrub_indices(ids):
        return False
    if provenance.is_waiting:
        now = {request.id for request in requests}
    write_names(state.purges_cleaned, now | marked)
    return True


def _remove_from_copy(store: "Store", copy: Path, ids: set[str]) -> None:
    """The folder's log may lose these lines only later. Until then they must not seem a twin's."""
    if _may_hold(data := copy.read_bytes(), ids):
        held = {record.id for record in parse_log(data, path=copy.name).records}
        if gone := held & ids:
            note_as_ours(store.state, copy.name, gone | seals_in(data))
            remove_from_log(copy, gone)


def remove_from_log(path: Path, ids: Collection[str]) -> bool:
    """For a log in the home. Its time stays, since recovery compares it with the folder's."""
    before, info = path.read_bytes(), path.stat()
    if not _may_hold(before, ids):
        return False
    if (after := log_without(before, ids)) != before:
        write_atomically(path, after)
        os.utime(path, ns=(info.st_atime_ns, info.st_mtime_ns))
    return after != before
