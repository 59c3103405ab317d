"""Finds events that this device wrote and no log holds any more, and writes them again."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pps_sync.folder.durable import is_evicted
from pps_sync.folder.layout import LOG_DIR
from pps_sync.folder.log.local_copy import local_copies
from pps_sync.formats.events import as_written, parse_log
from pps_sync.formats.records import Record

if TYPE_CHECKING:
    from pps_sync.store.store import Store


def missing_events(store: "Store") -> list[dict[str, Any]]:
    """Whatever the cause: a person may have deleted them on purpose."""
    return _missing(store, only_accidents=False)


def recover(store: "Store", *, only_accidents: bool) -> int:
    """With `only_accidents`, only where no one can have meant the loss."""
    return len(store.events.append(_missing(store, only_accidents), verbatim=True))


def _missing(store: "Store", only_accidents: bool) -> list[dict[str, Any]]:
    if store.folder.absence():
        return []
    wanted: dict[str, Record] = {}
    for copy in local_copies(store.folder):
        with suppress(OSError):  # pruned or replaced meanwhile; the next pass sees how it ends
            segment = store.folder.root / LOG_DIR / copy.name
            wanted |= {
                r.id: r for r in _not_in(segment, copy, only_accidents, store.events.intact_logs)
            }
    if not wanted:
        return []
    store.files.reconcile([LOG_DIR])
    skipped = store.events.in_files(wanted) | store.events.purged_ids()
    return [as_written(record) for id, record in wanted.items() if id not in skipped]


def _not_in(segment: Path, copy: Path, only_accidents: bool, intact: set[object]) -> list[Record]:
    if is_evicted(segment):
        return []
    if not segment.exists():
        # rclone renames both sides of a conflict, and may later reuse those names.
        was_renamed = any(segment.parent.glob(f"{segment.name}.*"))
        is_wanted = was_renamed or not only_accidents
        return parse_log(copy.read_bytes(), path=copy.name).records if is_wanted else []
    there, ours = segment.stat(), copy.stat()
    stamp = (copy.name, there.st_size, there.st_ctime_ns, there.st_ino, ours.st_size)
    if stamp in intact:
        return []
    written, found = copy.read_bytes(), segment.read_bytes()
    records = [] if found.startswith(written) else parse_log(written, path=copy.name).records
    parsed = parse_log(found if records else b"", path=copy.name)
    held = {record.id: record for record in parsed.records}
    if all(record.id in held for record in records):
        if len(intact) > 10_000:
            intact.clear()
        intact.add(stamp)
        return []
    # An editor's save is newer than our last write, invents no ids and leaves whole lines.
    was_rolled_back = there.st_mtime_ns < ours.st_mtime_ns
    is_torn = not found or (bool(parsed.problems) and not found.endswith(b"\n"))
    if only_accidents and not (was_rolled_back or is_torn or _has_twin(segment, copy)):
        return []
    return [record for record in records if record.id not in held]


def _has_twin(segment: Path, copy: Path) -> bool:
    """Whether a clone wrote under our tag that day. Its files can look like any edit of ours."""
    day, _, tag, _ = copy.name.split(".", 3)
    of_the_day = f"{day}.*.{tag}*"
    # In this order, since a line reaches our copy before it reaches the folder.
    found = {f.name: _ids_in(f) for f in segment.parent.glob(of_the_day) if not is_evicted(f)}
    written = {file.name: _ids_in(file) for file in copy.parent.glob(of_the_day)}
    # A conflict copy has no copy of its own, so it may hold anything that we wrote.
    anywhere = set[str]().union(*written.values())
    return any(ids - written.get(name, anywhere) for name, ids in found.items())


def _ids_in(file: Path) -> set[str]:
    records = parse_log(file.read_bytes(), path=file.name).records
    return {record.id for record in records if not record.anonymous}
