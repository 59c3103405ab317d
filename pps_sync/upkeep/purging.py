"""Carries out purge requests on this device: in its own files, its indices and its history."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pps_sync.errors import FileChanged
from pps_sync.folder.durable import is_evicted
from pps_sync.folder.layout import WAITING, classify, device_of
from pps_sync.folder.log.local_copy import local_copies
from pps_sync.folder.names import namespace_or_default
from pps_sync.formats.facts import encode_facts, parse_facts
from pps_sync.formats.records import Record
from pps_sync.formats.text import decode_text, encode_like
from pps_sync.home.files import write_atomically
from pps_sync.home.name_lists import read_names, write_names
from pps_sync.upkeep.redaction import MARK, log_without, redact, session_without, shows, traces_of

if TYPE_CHECKING:
    from pps_sync.store.store import Store


def _requests(store: "Store") -> list[Record]:
    return [removal for removal in store.events.removals() if removal.fields.get("purge")]


def _written_from_events(store: "Store", ns: str | None) -> list[Record]:
    documents = (v for kind in ("summary", "crystal") for v in store.documents.versions(kind, ns))
    return [file for versions in documents for file in versions]


def request_purge(store: "Store", record: Record) -> list[Record]:
    """Ask every device to purge a record, its echoes, and what was made from it."""
    ids = {record.id}
    echoes = store.events.echoes(record)
    ids |= {echo.id for echo in echoes}
    traces = traces_of(str(record.fields.get("value", record.text)))
    made = store.events.newest(("fact", "triplet"), record.ns or "", 2**62)
    made = [r for r in made if r.id not in ids and (_comes_from(r, ids) or shows(r.text, traces))]
    notes = []
    for note in _written_from_events(store, record.ns):
        if _redact(store, note.path, traces):
            notes.append(note.path)
    outputs = sorted(_outputs_covering(store, record.id))
    requests = [_request(record, notes=notes, outputs=outputs)]
    store.events.append(requests + [_request(other) for other in [*echoes, *made]])
    store.files.history.erase(
        lambda path, data: _is_generated(path) and shows(data.decode(errors="replace"), traces)
    )
    return [record, *echoes, *made]


def _request(record: Record, **lists: list[str]) -> dict[str, object]:
    event = {"kind": "forget", "ns": namespace_or_default(record.ns), "text": ""}
    return event | {"target": record.id, "purge": True} | {k: v for k, v in lists.items() if v}


def carry_out(store: "Store", *, also_shared: bool = False) -> int:
    """Remove purged text from the files that this device may write; returns how many changed."""
    requests = _requests(store)
    if not requests:
        return 0
    _clean_what_we_made(store, requests)
    ids = {request.fields["target"] for request in _requests(store)}
    changed = 0
    for path in _holders(store, ids):
        is_shared = device_of(path) is None and not path.startswith(WAITING)
        if (also_shared and is_shared) or store.files.is_ours(path):
            with suppress(FileChanged):  # written to just now; the next pass tries again
                changed += _remove_from(store, path, ids)
    clean_home(store)
    return changed


def _clean_what_we_made(store: "Store", requests: list[Record]) -> None:
    """What this device made from the text while apart, which the requester could not see."""
    done_file = store.state.purges_followed
    done = read_names(done_file)
    if not (new := [request for request in requests if request.id not in done]):
        return
    targets = {request.fields["target"] for request in new}
    made = store.events.made_from(sorted(targets))
    store.events.append([_request(record) for record in made if _comes_from(record, targets)])
    for request in new:
        target = request.fields["target"]
        texts = [copy.text for copy in store.events.copies(target)]
        traces = traces_of(max(texts, key=len, default="")) or None
        unseen = _outputs_covering(store, target) - set(_listed(request, "outputs"))
        names = {output.rpartition("/")[2] for output in unseen}  # a crystal may have moved
        for note in _written_from_events(store, request.ns) if names else ():
            is_unseen = note.path.rpartition("/")[2] in names and store.files.is_ours(note.path)
            if is_unseen and _redact(store, note.path, traces):
                store.events.append([_request_for_note(request, note.path)])
    write_names(done_file, done | {request.id for request in _requests(store)})


def _request_for_note(request: Record, path: str) -> dict[str, object]:
    """Tells the other devices to drop that note's earlier versions too."""
    fields = {"target": request.fields["target"], "purge": True, "notes": [path]}
    return {"kind": "forget", "ns": request.ns, "text": "", "outputs": [path], **fields}


def clean_home(store: "Store") -> None:
    """Rid the indices, history and journal of purged text. Writes nothing in the folder."""
    requests = _requests(store)
    if not requests:
        return
    ids = {request.fields["target"] for request in requests}
    names = {path.rpartition("/")[2] for request in requests for path in _listed(request, "notes")}
    marked = [note.path for note in _written_from_events(store, None) if MARK in note.text]
    # A redacted note may arrive long after its request, and is then a reason to clean again.
    reasons = ids | {path.rpartition("/")[2] for path in marked} & names
    state = store.folder.state
    if reasons <= read_names(state.purges_cleaned):
        return
    write_names(state.purged, ids | store.events.purged_ids())
    with state.lock("log"):
        for copy in local_copies(store.folder):
            _remove_from_local(copy, ids)
    store.files.reindex()  # deleted rows would linger in the old files
    store.files.history.erase(
        lambda path, data: path.rpartition("/")[2] in names and MARK.encode() not in data
    )
    write_names(state.purges_cleaned, reasons)


def still_held(store: "Store") -> list[str]:
    """The files that still hold purged text: other devices', until the request reaches them."""
    return _holders(store, {request.fields["target"] for request in _requests(store)})


def _holders(store: "Store", ids: Collection[str]) -> list[str]:
    return sorted({copy.path for id in ids for copy in store.events.copies(id)})


def _listed(record: Record, field: str) -> list[str]:
    value = record.fields.get(field)
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _comes_from(record: Record, ids: set[str]) -> bool:
    return not ids.isdisjoint(_listed(record, "events"))


def _outputs_covering(store: "Store", id: str) -> set[str]:
    return {str(r.fields.get("output")) for r in store.events.covering([id])}


def _is_generated(path: str) -> bool:
    place = classify(path)
    return place is not None and place.kind in ("summary", "crystal")


def _redact(store: "Store", path: str, traces: Collection[str] | None) -> bool:
    before = None if is_evicted(store.folder.locate(path)) else store.folder.read(path)
    if before is None:
        return False
    decoded = decode_text(before)
    after = redact(decoded.text, traces)
    if after != decoded.text:
        store.files.write(path, encode_like(after, decoded), expected=before)
    return after != decoded.text


def _remove_from(store: "Store", path: str, ids: set[str]) -> bool:
    folder, place = store.folder, classify(path)
    with folder.state.lock("log"):
        if path.startswith(WAITING):
            store.files.touch([path])
            return _remove_from_local(folder.state.waiting / path.partition("/")[2], ids)
        before = None if is_evicted(folder.locate(path)) else folder.read(path)
        if before is None or place is None:
            return False
        after = before
        if place.reader == "log":
            after = log_without(before, ids)
        elif place.reader == "session":
            after = session_without(before, place.original, ids)
        elif place.reader == "facts":
            parsed = parse_facts(before, path=path, ns=place.ns or "")
            if not parsed.problems and any(record.id in ids for record in parsed.records):
                after = encode_facts([r.fields for r in parsed.records if r.id not in ids])
        if after != before:
            store.files.write(path, after, expected=before)
    return after != before


def _remove_from_local(path: Path, ids: set[str]) -> bool:
    before, info = path.read_bytes(), path.stat()
    after = log_without(before, ids)
    if after != before:
        write_atomically(path, after)
        os.utime(path, ns=(info.st_atime_ns, info.st_mtime_ns))
    return after != before
