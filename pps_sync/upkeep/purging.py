"""Carries out purge requests on this device: in its own files, its indices and its history."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pps_sync.errors import FileChanged
from pps_sync.folder.durable import is_evicted
from pps_sync.folder.layout import WAITING, classify, device_of, is_written_by
from pps_sync.folder.log.local_copy import local_copies
from pps_sync.folder.names import namespace_or_default
from pps_sync.formats.facts import encode_facts, parse_facts
from pps_sync.formats.records import Record
from pps_sync.formats.text import decode_text, encode_like
from pps_sync.home.files import write_atomically
from pps_sync.home.locking import os_lock
from pps_sync.home.name_lists import read_names, write_names
from pps_sync.upkeep.redaction import MARK, log_without, redact, session_without, shows, traces_of

if TYPE_CHECKING:
    from pps_sync.engine.engine import Engine

_REQUESTS = "kind = 'forget' AND target NOT NULL AND json_extract(fields, '$.purge')"
_WRITTEN_FROM_EVENTS = "family = 'document' AND kind IN ('summary', 'crystal')"


def request_purge(engine: "Engine", record: Record) -> list[Record]:
    """Ask every device to purge a record, its echoes, and what was made from it."""
    ids = {record.id}
    echoes = engine.read(lambda ix: ix.catalog.echoes(record))
    ids |= {echo.id for echo in echoes}
    traces = traces_of(str(record.fields.get("value", record.text)))
    made = engine.select("kind IN ('fact', 'triplet') AND ns IS ?", [record.ns])
    made = [r for r in made if r.id not in ids and (_comes_from(r, ids) or shows(r.text, traces))]
    notes = []
    for note in engine.select(f"{_WRITTEN_FROM_EVENTS} AND ns IS ?", [record.ns]):
        if _redact(engine, note.path, traces):
            notes.append(note.path)
    outputs = sorted(_outputs_covering(engine, record.id))
    requests = [_request(record, notes=notes, outputs=outputs)]
    engine.append(requests + [_request(other) for other in [*echoes, *made]])
    engine.versions.erase(
        lambda path, data: _is_generated(path) and shows(data.decode(errors="replace"), traces)
    )
    return [record, *echoes, *made]


def _request(record: Record, **lists: list[str]) -> dict[str, object]:
    event = {"kind": "forget", "ns": namespace_or_default(record.ns), "text": ""}
    return event | {"target": record.id, "purge": True} | {k: v for k, v in lists.items() if v}


def carry_out(engine: "Engine", *, also_shared: bool = False) -> int:
    """Remove purged text from the files that this device may write; returns how many changed."""
    requests = engine.select(_REQUESTS)
    if not requests:
        return 0
    _clean_what_we_made(engine, requests)
    ids = {request.fields["target"] for request in engine.select(_REQUESTS)}
    changed = 0
    for path in _holders(engine, ids):
        is_shared = device_of(path) is None and not path.startswith(WAITING)
        if (also_shared and is_shared) or _is_ours(engine, path):
            with suppress(FileChanged):  # written to just now; the next pass tries again
                changed += _remove_from(engine, path, ids)
    clean_home(engine)
    return changed


def _clean_what_we_made(engine: "Engine", requests: list[Record]) -> None:
    """What this device made from the text while apart, which the requester could not see."""
    done_file = engine.folder.state / "purges-followed.txt"
    done = read_names(done_file)
    if not (new := [request for request in requests if request.id not in done]):
        return
    targets = {request.fields["target"] for request in new}
    made = engine.select("kind IN ('fact', 'triplet') AND instr(fields, '\"events\"')")
    engine.append([_request(record) for record in made if _comes_from(record, targets)])
    for request in new:
        target = request.fields["target"]
        texts = [copy.text for copy in engine.copies(target)]
        traces = traces_of(max(texts, key=len, default="")) or None
        unseen = _outputs_covering(engine, target) - set(_listed(request, "outputs"))
        names = {output.rpartition("/")[2] for output in unseen}  # a crystal may have moved
        for note in (
            engine.select(f"{_WRITTEN_FROM_EVENTS} AND ns = ?", [request.ns]) if names else ()
        ):
            is_unseen = note.path.rpartition("/")[2] in names and _is_ours(engine, note.path)
            if is_unseen and _redact(engine, note.path, traces):
                engine.append([_request_for_note(request, note.path)])
    write_names(done_file, done | {request.id for request in engine.select(_REQUESTS)})


def _request_for_note(request: Record, path: str) -> dict[str, object]:
    """Tells the other devices to drop that note's earlier versions too."""
    fields = {"target": request.fields["target"], "purge": True, "notes": [path]}
    return {"kind": "forget", "ns": request.ns, "text": "", "outputs": [path], **fields}


def clean_home(engine: "Engine") -> None:
    """Rid the indices, history and journal of purged text. Writes nothing in the folder."""
    requests = engine.select(_REQUESTS)
    if not requests:
        return
    ids = {request.fields["target"] for request in requests}
    names = {path.rpartition("/")[2] for request in requests for path in _listed(request, "notes")}
    marked = engine.query(
        f"SELECT path FROM items WHERE {_WRITTEN_FROM_EVENTS} AND instr(text, ?)", [MARK]
    )
    # A redacted note may arrive long after its request, and is then a reason to clean again.
    reasons = ids | {path.rpartition("/")[2] for (path,) in marked} & names
    state = engine.folder.state
    if reasons <= read_names(state / "purges-cleaned.txt"):
        return
    write_names(state / "purged.txt", ids | engine.purged_ids())
    with os_lock(state / "log.lock"):
        for copy in local_copies(engine.folder):
            _remove_from_local(copy, ids)
    engine.start_over()  # deleted rows would linger in the old files
    engine.reconcile()
    engine.read(engine.model.drop_unused)
    engine.versions.erase(
        lambda path, data: path.rpartition("/")[2] in names and MARK.encode() not in data
    )
    write_names(state / "purges-cleaned.txt", reasons)


def still_held(engine: "Engine") -> list[str]:
    """The files that still hold purged text: other devices', until the request reaches them."""
    return _holders(engine, {request.fields["target"] for request in engine.select(_REQUESTS)})


def _holders(engine: "Engine", ids: Collection[str]) -> list[str]:
    return sorted({copy.path for id in ids for copy in engine.copies(id)})


def _listed(record: Record, field: str) -> list[str]:
    value = record.fields.get(field)
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _comes_from(record: Record, ids: set[str]) -> bool:
    return not ids.isdisjoint(_listed(record, "events"))


def _outputs_covering(engine: "Engine", id: str) -> set[str]:
    covering = engine.select("kind = 'covered' AND instr(fields, ?)", [id])
    return {str(r.fields.get("output")) for r in covering if id in _listed(r, "ids")}


def _is_ours(engine: "Engine", path: str) -> bool:
    return path.startswith(WAITING) or is_written_by(path, engine.own_tags())


def _is_generated(path: str) -> bool:
    place = classify(path)
    return place is not None and place.kind in ("summary", "crystal")


def _redact(engine: "Engine", path: str, traces: Collection[str] | None) -> bool:
    before = None if is_evicted(engine.folder.locate(path)) else engine.folder.read(path)
    if before is None:
        return False
    decoded = decode_text(before)
    after = redact(decoded.text, traces)
    if after != decoded.text:
        engine.write_file(path, encode_like(after, decoded), expected=before)
    return after != decoded.text


def _remove_from(engine: "Engine", path: str, ids: set[str]) -> bool:
    folder, place = engine.folder, classify(path)
    with os_lock(folder.state / "log.lock"):
        if path.startswith(WAITING):
            engine.touch([path])
            return _remove_from_local(folder.waiting_dir / path.partition("/")[2], ids)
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
            engine.write_file(path, after, expected=before)
    return after != before


def _remove_from_local(path: Path, ids: set[str]) -> bool:
    before, info = path.read_bytes(), path.stat()
    after = log_without(before, ids)
    if after != before:
        write_atomically(path, after)
        os.utime(path, ns=(info.st_atime_ns, info.st_mtime_ns))
    return after != before
