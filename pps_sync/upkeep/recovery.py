"""Finds events that this device wrote and no log holds any more, and writes them again.

It compares each of the device's log files with the copy in its home (folder/log/local_copy.py).
"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pps_sync.folder.durable import is_evicted
from pps_sync.folder.layout import LOG_DIR
from pps_sync.folder.log.local_copy import local_copies
from pps_sync.formats.events import as_written, parse_log
from pps_sync.formats.records import Record
from pps_sync.upkeep.purge_requests import standing, targets_of

if TYPE_CHECKING:
    from pps_sync.store.store import Store

_CLOCKS_APART_MS = 86_400_000


def missing_events(store: "Store") -> list[dict[str, Any]]:
    """The events that only the home still holds. A person may have deleted them on purpose."""
    return _missing(store, only_accidents=False)


def recover(store: "Store", *, only_accidents: bool) -> int:
    """Write the missing events again, and count them.

    With `only_accidents`, leave out those that a person may have deleted from the log.
    """
    with store.state.lock("recovery"):  # or two processes would each write the same events
        return len(store.events.append(_missing(store, only_accidents), verbatim=True))


def _missing(store: "Store", only_accidents: bool) -> list[dict[str, Any]]:
    if store.folder.absence():
        return []
    wanted: dict[str, Record] = {}
    twins = _Twins(store) if only_accidents else None
    for copy in local_copies(store.folder):
        segment, intact = store.folder.root / LOG_DIR / copy.name, store.events.intact_logs
        with suppress(OSError):  # a file went or was replaced meanwhile; the next pass looks again
            if _not_in(segment, copy, twins, intact):
                # A writer adds a line to the copy first, so a line that is on its way looks lost.
                # Under the writers' lock none is on its way. Most passes never need the lock.
                with store.state.lock("log"):
                    wanted |= {r.id: r for r in _not_in(segment, copy, twins, intact)}
    if not wanted:
        return []
    store.files.reconcile([LOG_DIR])
    skipped = (
        store.events.in_files(wanted) | store.events.purged_ids() | targets_of(standing(store))
    )
    return [as_written(record) for id, record in wanted.items() if id not in skipped]


def _not_in(segment: Path, copy: Path, twins: "_Twins | None", intact: set[object]) -> list[Record]:
    """The events in `copy` that `segment` lacks; with `twins`, only if that was an accident.

    `intact` remembers the pairs that lack none.
    """
    if is_evicted(segment):
        return []
    if not segment.exists():
        # In a conflict rclone renames the file, and may later overwrite the renamed one.
        was_renamed = any(segment.parent.glob(f"{segment.name}.*"))
        is_wanted = was_renamed or twins is None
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
    # Tell an accident from a person's edit. An edited file is newer than our last write, ends in
    # a whole line, and holds no event that we did not write.
    was_rolled_back = there.st_mtime_ns < ours.st_mtime_ns
    is_torn = not found or (bool(parsed.problems) and not found.endswith(b"\n"))
    if twins and not (was_rolled_back or is_torn or twins.may_have_replaced(copy)):
        return []
    return [record for record in records if record.id not in held]


class _Twins:
    """Tells whether a machine with a copy of this home has written under our device tag.

    Its log can replace ours, which would otherwise look like a person's edit.
    """

    def __init__(self, store: "Store") -> None:
        self._logs, self._copies = store.folder.root / LOG_DIR, store.state.written
        self._purged = store.events.purged_ids()
        self._last_purge = max((request.t or 0 for request in standing(store)), default=0)
        self._found: dict[tuple[str, str], set[str]] = {}

    def may_have_replaced(self, copy: Path) -> bool:
        first, _, tag, _ = copy.name.split(".", 3)
        if self._foreign_ids(first, tag):
            return True
        # It rewrites the log of an earlier day only for a purge, which reaches our copies first.
        if self._last_purge < copy.stat().st_mtime_ns // 10**6 - _CLOCKS_APART_MS:
            return False
        days = {file.name.partition(".")[0] for file in self._logs.glob(f"????-??-??.*.{tag}*")}
        return any(self._foreign_ids(day, tag) - self._purged for day in days if day > first)

    def _foreign_ids(self, day: str, tag: str) -> set[str]:
        if (day, tag) not in self._found:
            of_the_day, copies = f"{day}.*.{tag}*", self._copies
            # The folder is read first: whatever we wrote there is in the home's copy by then.
            files = (file for file in self._logs.glob(of_the_day) if not is_evicted(file))
            found = {f.name: _ids_in(f) for f in files if not _is_same(f, copies / f.name)}
            written = {f.name: _ids_in(f) for f in copies.glob(of_the_day)} if found else {}
            # The home has no file of a conflict copy's name, so compare that with all of ours.
            anywhere = set[str]().union(*written.values())
            foreign = (ids - written.get(name, anywhere) for name, ids in found.items())
            self._found[day, tag] = set[str]().union(*foreign)
        return self._found[day, tag]


def _is_same(segment: Path, copy: Path) -> bool:
    return copy.exists() and segment.read_bytes() == copy.read_bytes()


def _ids_in(file: Path) -> set[str]:
    records = parse_log(file.read_bytes(), path=file.name).records
    return {record.id for record in records if not record.anonymous}
