"""What `status` says about reflection."""

from pps_sync.engine.engine import Engine
from pps_sync.layers.status import ReflectionStatus
from pps_sync.reflect import record
from pps_sync.reflect.steps import HORIZON_MS, JOBS, coverage_of, namespaces
from pps_sync.writers.keys import keys_in_command, without_keys


def read_backlog(engine: Engine) -> ReflectionStatus:
    since, names = engine.clock() - HORIZON_MS, namespaces(engine)
    backlog = {
        str(job): sum(coverage_of(engine, ns, job).count_due(since=since) for ns in names)
        for job in JOBS
    }
    failure = record.read_record(engine).last_failure
    writer = without_keys(engine.settings.writer, *keys_in_command(engine.settings.writer))
    return ReflectionStatus(record.is_switched_on(engine), writer, backlog, failure)
