"""Finds events that this device wrote and no log holds any more, and writes them again.

It compares each of the device's log files with a local copy that never syncs
(folder/log/local_copy.py).
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pps_sync.folder.durable import is_evicted
from pps_sync.folder.layout import LOG_DIR
from pps_sync.folder.log.local_copy import local_copies
from pps_sync.folder.log.seals import (
    new_seal,
    not_ours,
    note_as_ours,
    note_as_removed,
    sealed,
    seals_in,
)
from pps_sync.formats.events import as_written, parse_log
from pps_sync.formats.records import Record

if TYPE_CHECKING:
    from pps_sync.store.store import Store


def missing_events(store: "Store") -> list[dict[str, Any]]:
    """List the events that are in this device's local copy of its log, but in no synced log.

    A person may have deleted them on purpose.
    """
    return _missing(store, only_accidents=False)


def recover(store: "Store", *, only_accidents: bool) -> int:
    """Append to the synced log the events that only this device's local copy of the log still has,
    and return how many there were.

    With `only_accidents`, leave out those that a person may have deleted from the log.
    """
    with store.state.lock("recovery"):  # or two processes would each write the same events
        return len(store.events.append(_missing(store, only_accidents), verbatim=True))


def _missing(store: "Store", only_accidents: bool) -> list[dict[str, Any]]:
    if store.folder.absence():
        return []
    lost: list[Record] = []
    for copy in local_copies(store.folder):
        segment = store.folder.root / LOG_DIR / copy.name
        # A file was deleted or replaced meanwhile; the next upkeep run checks it again.
        with suppress(OSError):
            if _not_in(store, segment, copy, only_accidents):
                # An event is appended to the local copy before the synced log, so one that is being
                # written looks lost. Check again under the log's lock, which is thus taken only
                # rarely.
                with store.state.lock("log"):
                    lost += _not_in(store, segment, copy, only_accidents)
    if not (wanted := _earliest(lost)):
        return []
    store.files.reconcile([LOG_DIR])
    requested = {request.fields["target"] for request in store.events.purge_requests()}
    skipped = store.events.purged_ids() | requested
    missing = _lacking(wanted.values(), store.events.all_copies(wanted))
    return [as_written(record) for record in missing if record.id not in skipped]


def _earliest(records: Iterable[Record]) -> dict[str, Record]:
    """Map each id to its earliest line, which is the one that counts."""
    found: dict[str, Record] = {}
    for record in records:
        if record.id not in found or (record.t or 0) < (found[record.id].t or 0):
            found[record.id] = record
    return found


def _lacking(ours: Iterable[Record], there: Iterable[Record]) -> list[Record]:
    """List our lines that are not `there`. A later line with the same id does not stand in."""
    held = _earliest(there)
    return [one for one in ours if one.id not in held or (one.t or 0) < (held[one.id].t or 0)]


def _not_in(store: "Store", segment: Path, copy: Path, only_accidents: bool) -> list[Record]:
    """List the events in the local `copy` of a log but not in the synced file `segment`."""
    if is_evicted(segment):
        return []
    if not segment.exists():
        # In a conflict rclone renames the file, and may later overwrite the renamed file.
        was_renamed = any(segment.parent.glob(f"{segment.name}.*"))
        is_wanted = was_renamed or not only_accidents
        return parse_log(copy.read_bytes(), path=copy.name).records if is_wanted else []
    there, ours, intact = segment.stat(), copy.stat(), store.events.intact_logs
    stamp = (copy.name, there.st_size, there.st_ctime_ns, there.st_ino, ours.st_size)
    if stamp in intact:
        return []
    written, found = copy.read_bytes(), segment.read_bytes()
    records = [] if found.startswith(written) else parse_log(written, path=copy.name).records
    parsed = parse_log(found if records else b"", path=copy.name)
    if not (lost := _lacking(records, parsed.records)):
        if len(intact) > 10_000:
            intact.clear()
        intact.add(stamp)
        return []
    # Some of our events are missing from the synced log. Decide whether sync lost them or a person
    # deleted them. A log that a person edited is newer than our last write, ends in a whole line,
    # and shows no writes by a clone of this device (event ids or seals, the marks left by a writer,
    # that are not ours).
    was_rolled_back = there.st_mtime_ns < ours.st_mtime_ns
    is_torn = bool(parsed.problems) and not found.endswith(b"\n")
    in_copy = {record.id for record in records} | seals_in(written)
    is_foreign = not_ours(store.state, copy.name, _writer_marks(found, parsed.records), in_copy)
    if only_accidents and not (was_rolled_back or is_torn or is_foreign):
        # A person seems to have deleted the lines, so restore only purge requests: this device has
        # already purged, and the other devices must do the same.
        return [record for record in lost if record.kind == "forget" and record.fields.get("purge")]
    return lost


def _writer_marks(log: bytes, records: list[Record]) -> set[str]:
    """Return the event ids and seals (writers' marks) in a log, which show who wrote it.

    An empty log gives the marker "emptied", so that it counts as an accident unless our own purge
    emptied it.
    """
    if not log:
        return {"emptied"}
    return {record.id for record in records if not record.anonymous} | seals_in(log)


def _writer_marks_in(log: bytes) -> set[str]:
    return _writer_marks(log, parse_log(log, path="").records)


def resealed(store: "Store", path: str, before: bytes, after: bytes, purged: set[str]) -> bytes:
    """Return the bytes to save when a purge rewrites this device's log to `after`.

    They get a new seal, the mark by which recovery recognises our own writes. The caller must hold
    the log's lock.
    """
    segment, result = store.folder.locate(path), sealed(after, new_seal())
    old, new = _writer_marks_in(before), _writer_marks_in(result)
    # Saving the log erases the evidence that a sync tool reverted it. So if lost lines are not yet
    # recovered, do not record the new seal as ours. The next recovery then takes the file for a log
    # that a clone of this device overwrote, and restores those lines.
    if not _has_unrecovered_lines(store, segment, purged):
        note_as_ours(store.state, segment.name, new - old)
    note_as_removed(store.state, segment.name, old - new)
    return result


def _has_unrecovered_lines(store: "Store", segment: Path, purged: set[str]) -> bool:
    copy = store.state.written / segment.name
    lost = _not_in(store, segment, copy, only_accidents=True) if copy.exists() else []
    lost = [record for record in lost if record.id not in purged]
    for other in copy.parent.glob(f"{copy.name.partition('.')[0]}.*.jsonl") if lost else ():
        if other != copy:
            lost = _lacking(lost, parse_log(other.read_bytes(), path="").records)
    return bool(lost)
