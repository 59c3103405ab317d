"""What this device remembers of its passes: when the next is due, and the last failure."""

from contextlib import suppress

import msgspec

from pps_sync.engine.engine import Engine
from pps_sync.home.files import write_atomically
from pps_sync.reflect.steps import HORIZON_MS, JOBS, coverage_of, namespaces
from pps_sync.reflect.writers.keys import keys_in_command, without_keys

_MINUTE_MS = 60_000
_LONGEST_PAUSE_MS = 12 * 60 * _MINUTE_MS


class Failure(msgspec.Struct, frozen=True):
    t: int
    job: str
    ns: str
    message: str


class ReflectionStatus(msgspec.Struct, frozen=True):
    in_watcher: bool
    writer: str
    backlog: dict[str, int]  # events of the last 30 days that each job has not covered
    last_failure: Failure | None  # None again after a pass with no failure


class PassRecord(msgspec.Struct, frozen=True):
    last_pass: int | None = None
    failed_passes: int = 0  # in a row
    last_failure: Failure | None = None


def read_record(engine: Engine) -> PassRecord:
    with suppress(OSError, msgspec.DecodeError, ValueError):
        return msgspec.json.decode(
            (engine.folder.state / "reflect.json").read_bytes(), type=PassRecord
        )
    return PassRecord()


def note_pass(engine: Engine, failure: Failure | None) -> None:
    failed = read_record(engine).failed_passes + 1 if failure else 0
    _save(engine, PassRecord(engine.clock(), failed, failure))


def note_failure(engine: Engine, failure: Failure | None) -> None:
    _save(engine, msgspec.structs.replace(read_record(engine), last_failure=failure))


def _save(engine: Engine, record: PassRecord) -> None:
    write_atomically(engine.folder.state / "reflect.json", msgspec.json.encode(record))


def is_switched_on(engine: Engine) -> bool:
    """Unless a setting says so, only the device that created the folder reflects unasked."""
    chosen = engine.settings.reflect
    return (engine.folder.state / "created-here").exists() if chosen is None else chosen


def is_pass_due(engine: Engine) -> bool:
    """The pause doubles with each failed pass. It holds across restarts and between processes."""
    record = read_record(engine)
    if record.last_pass is None:
        note_pass(engine, None)  # starts the clock
        return False
    usual = engine.settings.reflect_minutes * _MINUTE_MS
    pause = min(usual * 2 ** min(record.failed_passes, 20), max(usual, _LONGEST_PAUSE_MS))
    return not 0 <= engine.clock() - record.last_pass < pause


def read_backlog(engine: Engine) -> ReflectionStatus:
    since, names = engine.clock() - HORIZON_MS, namespaces(engine)
    backlog = {
        str(job): sum(coverage_of(engine, ns, job).count_due(since=since) for ns in names)
        for job in JOBS
    }
    failure = read_record(engine).last_failure
    writer = without_keys(engine.settings.writer, *keys_in_command(engine.settings.writer))
    return ReflectionStatus(is_switched_on(engine), writer, backlog, failure)
