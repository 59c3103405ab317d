"""The doctor's checks of the indices, the log, locks, clocks and conflicts."""

from collections.abc import Iterator

from pps_sync.engine import adoption, purging, recovery
from pps_sync.engine.engine import Engine
from pps_sync.folder.layout import WAITING, classify, device_of
from pps_sync.folder.names import is_namespace
from pps_sync.folder.segments import LOG_DIR
from pps_sync.formats.times import iso
from pps_sync.index.generation import current_name
from pps_sync.index.integrity import verify_fully
from pps_sync.layers.conflicts import Conflicts
from pps_sync.layers.crystals import Crystals
from pps_sync.layers.doctor_findings import FIX, Finding, from_message
from pps_sync.layers.locks import Locks

_TOLERATED_SKEW_MS = 300_000
_SET_THE_CLOCK = "check the clock there and on this device"


def check_integrity(engine: Engine) -> Iterator[Finding]:
    """The engine answers damage with a new generation of indices, which is how it shows."""
    root = engine.folder.state / "index"
    before = current_name(root)
    engine.read(verify_fully)
    if before not in (None, current_name(root)):
        message = "an index was damaged, and has been rebuilt from the folder"
        remedy = "if it happens again, check this device's disk"
        yield Finding("indices", "warning", None, message, remedy, fixable=True, fixed=True)


def check_vectors(engine: Engine) -> Iterator[Finding]:
    pending = engine.read(engine.model.count_pending)
    if problem := engine.model.problem:
        yield from_message("indices", "warning", None, f"search is by keyword only: {problem}")
    elif pending:
        message = f"vectors still to make: {pending:,}"
        yield Finding("indices", "note", None, message, "run `pps index`")


def check_log(engine: Engine) -> Iterator[Finding]:
    if missing := recovery.missing_events(engine):
        message = f"lacks {len(missing):,} of the events that this device wrote lately"
        remedy = "run `pps log recover`, unless you deleted them on purpose"
        yield Finding("log", "warning", LOG_DIR, message, remedy)
    for path in purging.still_held(engine):
        device = device_of(path)
        is_ours = path.startswith(WAITING) or device in engine.own_tags()
        if is_ours:
            remedy = FIX
        elif device:
            remedy = f"let {device} sync, or if it is retired run `pps devices take-over {device}`"
        else:
            remedy = "no device owns this file, so repeat `pps forget ID --purge`, or edit it"
        yield Finding("log", "warning", path, "still holds purged text", remedy, fixable=is_ours)


def check_locks(engine: Engine) -> Iterator[Finding]:
    if engine.folder.absence():
        return
    locks = Locks(engine)
    for path in locks.stale_files():
        yield Finding("locks", "note", path, "is a claim that holds nothing", FIX, fixable=True)
    for claim in locks.status().claims:
        if claim.t is not None and claim.t > engine.clock() + _TOLERATED_SKEW_MS:
            message = f"{claim.device} dated this claim in the future, {iso(claim.t)}"
            yield Finding("clock", "warning", claim.path, message, _SET_THE_CLOCK)


def check_event_times(engine: Engine) -> Iterator[Finding]:
    ahead = engine.query(
        "SELECT path, max(t) FROM items WHERE family = 'event' AND t > ? GROUP BY path ORDER BY 2",
        [engine.clock() + _TOLERATED_SKEW_MS],
    )
    furthest = {device_of(path): (path, t) for path, t in ahead}
    for device, (path, t) in furthest.items():
        message = f"{device or 'its writer'} dated events in the future, up to {iso(t)}"
        yield Finding("clock", "warning", path, message, _SET_THE_CLOCK)


def check_crystals(engine: Engine) -> Iterator[Finding]:
    sql = "SELECT DISTINCT ns FROM items WHERE family = 'document' AND kind = 'crystal' ORDER BY 1"
    for ns in filter(is_namespace, (row[0] for row in engine.query(sql))):
        for problem in Crystals(engine).chain_problems(ns=ns):
            yield from_message("folder", "warning", problem.path, problem.message)


def check_conflicts(engine: Engine) -> Iterator[Finding]:
    spent = set(adoption.spent_copies(engine))
    troubled = {problem.path for problem in engine.read(lambda ix: ix.catalog.problems())}
    for (path,) in engine.query("SELECT path FROM files WHERE original NOT NULL ORDER BY path"):
        place = classify(path)
        if place is None or place.reader not in ("log", "facts"):
            continue
        if path in spent:
            message = "is a conflict copy whose content is all safe elsewhere"
            yield Finding("conflicts", "note", path, message, FIX, fixable=True)
        elif path in troubled:
            message = "is a conflict copy that cannot be read in full, so it is kept"
            yield Finding("conflicts", "warning", path, message, "correct its problems first")
        else:
            message = "is a conflict copy with content that no other file holds"
            yield Finding("conflicts", "warning", path, message, FIX, fixable=True)
    for conflict in Conflicts(engine).list():
        message = (
            "holds git's conflict markers" if conflict.kind == "git" else "has conflict copies"
        )
        yield Finding("conflicts", "warning", conflict.path, message, "see `pps conflicts`")
