"""The writes that keep lines safe and purges done. With nothing due, it writes nothing."""

import msgspec

from pps_sync.engine.engine import Engine
from pps_sync.home.locking import os_lock
from pps_sync.upkeep import purging, recovery, rescue


class Upkeep(msgspec.Struct, frozen=True):
    adopted: int = 0  # events and facts that only a conflict copy held
    recovered: int = 0  # events that a rolled-back or overwritten log had lost
    purged_files: int = 0


def run_upkeep(engine: Engine) -> Upkeep:
    if engine.folder.absence() or engine.folder.format_problem():
        purging.clean_home(engine)
        return Upkeep()
    with os_lock(engine.folder.state / "upkeep.lock"):
        purged = purging.carry_out(engine)  # first, so that nothing purged is copied again
        return Upkeep(rescue.adopt(engine), recovery.recover(engine, only_accidents=True), purged)
