"""Carries out purges in the folder: a new plan, and the requests of every device."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from pps_sync.errors import FileChanged, FolderUnavailable
from pps_sync.folder.durable import is_evicted
from pps_sync.folder.layout import FACTS_DIR, LOG_DIR, WAITING, classify, device_of, path_of
from pps_sync.folder.names import is_namespace, namespace_or_default
from pps_sync.formats.records import Record
from pps_sync.formats.text import decode_text, encode_line_for_line
from pps_sync.home.name_lists import read_names, write_names
from pps_sync.upkeep import purge_home, recovery
from pps_sync.upkeep.provenance import (
    OFFLINE_WRITER,
    OTHER_DOCUMENTS,
    STATEMENTS,
    WRITTEN_FROM_TURNS,
    Provenance,
    written_from_turns,
)
from pps_sync.upkeep.purge_marks import describe_pieces
from pps_sync.upkeep.purge_requests import (
    by_path_cut,
    listed,
    on_their_way,
    pieces_of,
    send,
    standing,
    targets_of,
)
from pps_sync.upkeep.quotations import Traces
from pps_sync.upkeep.redaction import file_without, torn_lines_without

if TYPE_CHECKING:
    from pps_sync.store.store import Store
    from pps_sync.upkeep.purge_plan import Plan

_LATE_STATEMENTS = 200  # the newest before a purge, in each namespace


def apply(store: "Store", plan: "Plan", remake: Callable[[list[str]], None]) -> bool:
    """Carry out a plan. The request comes first, so that upkeep can finish an interrupted purge.

    False if another process keeps old files of the indices in use.
    """
    with store.folder.reporting_home(), store.state.lock("upkeep"):
        recovery.recover(store, only_accidents=True)  # rewriting a log would hide its rollback
        store.files.reconcile(_derived_files(plan))  # reflection may have saved one meanwhile
        traces = purge_home.keep_traces(store, plan.traces)
        requested = targets_of(standing(store))
        new = {id: ns for id, ns in plan.targets.items() if id not in requested}
        derived = [file.path for file, _ in plan.cuts if file.kind in WRITTEN_FROM_TURNS]
        others = [file.path for file, _ in plan.cuts if file.kind not in WRITTEN_FROM_TURNS]
        again = dict(list(plan.targets.items())[: bool(derived or others or plan.history_cuts)])
        if plan.records or plan.notes or again:
            send(
                store,
                plan.targets if plan.notes else new or again,
                notes=derived,
                cut=[traces.name_without(path, plan.targets) for path in others],
                asked=[traces.name_without(path, plan.targets) for path in plan.notes],
                pieces=plan.pieces,
                places=plan.places,
            )
        _distil_again(store, plan.records, requested | plan.targets.keys())
        provenance = Provenance(store, traces, requested | plan.targets.keys())
        for file, _ in plan.cuts:
            if (now := store.documents.at(file.path)) is not None:
                asked = plan.targets if now.path in plan.notes else ()
                _save(store, now, provenance.text_without(now, asked=asked, exact=plan.exact))
        _follow(store, standing(store), traces, also_shared=True)
        remake(derived)
        return purge_home.clean(store, exact=plan.exact, again=True)


def _derived_files(plan: "Plan") -> list[str]:
    names = set(filter(is_namespace, map(namespace_or_default, plan.targets.values())))
    return [LOG_DIR, FACTS_DIR, *(path_of(k, ns) for k in WRITTEN_FROM_TURNS for ns in names)]


def carry_out(store: "Store") -> int:
    """Follow every request in the files that this device may write; returns how many changed.

    The caller holds the upkeep lock.
    """
    if not (requests := standing(store)):
        return 0
    with store.folder.reporting_home():
        recovery.recover(store, only_accidents=True)  # rewriting a log would hide its rollback
        traces = purge_home.learn_traces(store, requests)
        changed = _follow(store, requests, traces, also_shared=False)
        purge_home.clean(store)
    return changed


def _follow(store: "Store", requests: list[Record], traces: Traces, *, also_shared: bool) -> int:
    changed, situation = 0, purge_home.situation(store, requests)
    if situation != read_names(store.state.purges_followed):
        changed, is_done = _follow_what_was_made(store, requests, traces)
        if is_done:
            write_names(store.state.purges_followed, situation)
    ids = targets_of(standing(store))
    torn = {p.path for p in store.files.problems() if p.line and p.path.startswith(LOG_DIR)}
    for path in sorted(torn.union(_holders(store, ids))):
        is_shared = device_of(path) is None and not path.startswith(WAITING)
        # Nobody appends to a conflict copy, and some tools never send it to the file's owner.
        is_copy = (place := classify(path)) is not None and place.is_copy
        if (also_shared and is_shared) or is_copy or store.files.is_ours(path):
            with suppress(FileChanged):  # written to just now; the next pass tries again
                changed += _remove_from(store, path, ids, traces if path in torn else None)
    return changed


def _follow_what_was_made(
    store: "Store", requests: list[Record], traces: Traces
) -> tuple[int, bool]:
    """Purge what the requester could not see: made on a device that was apart, moved, or copied.

    Returns how many files changed, and whether nothing is left for a later pass.
    """
    ids = targets_of(requests)
    provenance = Provenance(store, traces, ids)
    made = provenance.statements(
        [*_made_before_the_purge(store, traces), *purge_home.lost_statements(store)]
    )
    send(store, {record.id: record.ns for record in made})
    _distil_again(store, made, ids)
    changed, is_done = 0, True
    for file in written_from_turns(store):
        if (text := provenance.text_without(file)) != file.text:
            if awaited := targets_of(on_their_way(store, requests, "notes", file)):
                text = Provenance(store, traces, ids - awaited).text_without(file)
            is_saved = _save(store, file, text)
            changed, is_done = changed + is_saved, is_done and is_saved and not awaited
    for file, text in _other_quotations(store, provenance) if traces.events else ():
        if on_their_way(store, requests, "cut", file):
            is_done = False
            continue
        pieces = describe_pieces(store, [(file, text)])
        naming = by_path_cut(store, standing(store)).get(file.original, [])
        if not pieces.lengths <= pieces_of(naming).lengths:  # so every device cuts its history
            its = next(r for r in requests if traces.spans(file.text, [r.fields["target"]]))
            path = traces.name_without(file.original, ids)
            send(store, {its.fields["target"]: its.ns}, cut=[path], pieces=pieces)
        is_saved = _save(store, file, text)
        changed, is_done = changed + is_saved, is_done and is_saved
    return changed, is_done and not provenance.is_waiting


def _other_quotations(store: "Store", provenance: Provenance) -> Iterator[tuple[Record, str]]:
    """The anchors, decisions and other dated files that quote an event, each with its text cut."""
    for kind in OTHER_DOCUMENTS:
        for file in store.documents.as_written(kind, None):
            if (text := provenance.until_purged(file).text_without(file)) != file.text:
                yield file, text


def _made_before_the_purge(store: "Store", traces: Traces) -> Iterator[Record]:
    for ns in {trace.ns for trace in traces.events.values() if trace.ns}:
        own = [trace for trace in traces.events.values() if trace.ns == ns]
        span = min(trace.t or 0 for trace in own), max(trace.made for trace in own)
        yield from store.events.newest(STATEMENTS, ns, _LATE_STATEMENTS, span)


def _distil_again(store: "Store", purged: list[Record], ids: set[str]) -> None:
    """Make due the other sources of an offline triplet, so that it is made again from them."""
    offline = [record for record in purged if record.fields.get("writer") == OFFLINE_WRITER]
    sources = {id for record in offline for id in listed(record, "events")} - ids
    for mark in store.events.covering(sorted(sources)) if sources else ():
        if mark.fields.get("job") == "distil":
            rest = mark.fields | {"ids": [id for id in listed(mark, "ids") if id not in sources]}
            removal = {"kind": "forget", "ns": mark.ns, "target": mark.id}
            store.events.append([rest | {"kind": "covered", "ns": mark.ns}, removal])


def still_held(store: "Store") -> list[str]:
    """The files that still hold purged records: other devices', until the request reaches them."""
    return _holders(store, targets_of(standing(store)))


def _holders(store: "Store", ids: Collection[str]) -> list[str]:
    return sorted({copy.path for copy in store.events.with_ids(ids)})


def _save(store: "Store", file: Record, text: str) -> bool:
    """False if there is nothing to save, or if the file is out of reach until a later pass."""
    if text == file.text:
        return False
    try:
        before = store.documents.bytes_of(file)
        after = encode_line_for_line(text, decode_text(before))
        store.files.write(file.path, after, expected=before)
    except (FileChanged, FolderUnavailable):
        return False
    return True


def _remove_from(store: "Store", path: str, ids: set[str], traces: Traces | None) -> bool:
    """With `traces`, its torn lines are searched too."""
    folder, place = store.folder, classify(path)
    with folder.state.lock("facts" if place and place.reader == "facts" else "log"):
        if path.startswith(WAITING):
            store.files.touch([path])
            return purge_home.remove_from_log(folder.state.waiting / path.partition("/")[2], ids)
        before = None if is_evicted(folder.locate(path)) else folder.read(path)
        if before is None or place is None:
            return False
        after = file_without(before, place, ids)
        if traces is not None:
            after = torn_lines_without(after, traces, ids)
        if after != before:
            if place.reader == "log" and not place.is_copy and device_of(path) == folder.device:
                after = recovery.resealed(store, path, before, after, ids)
            store.files.write(path, after, expected=before)
    return after != before
