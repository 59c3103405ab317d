"""Runs one history in a scratch directory, and gives its verdict."""

import shutil
import tempfile
import traceback
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from simulation.history import World
from simulation.lessons import LessonsWorld
from simulation.machine import Machine, without_disk_and_model
from simulation.threads import ThreadedWorld

MODES = {
    "all": LessonsWorld,
    "log": World,
    "naive": World,
    "threads": ThreadedWorld,
}

_IN_MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None


class Outcome(NamedTuple):
    failures: list[str]
    fired: Counter
    acknowledged: int  # events
    lines: int  # in documents, that had to be there at the end
    purges: int
    digest: str | None


def run_history(seed, mode="all", *, trace=lambda line: None, keep=None):
    """`trace` is told every step. `keep` is a directory to copy the folders and homes into."""
    with tempfile.TemporaryDirectory(prefix="pps-simulation-", dir=_IN_MEMORY) as scratch:
        root = Path(scratch).resolve()
        if mode == "threads":
            world, fakes = ThreadedWorld(seed, root, trace), without_disk_and_model()
        else:
            machine = Machine(seed)
            world = MODES[mode](seed, root, trace, machine)
            fakes = machine.installed(naive=mode == "naive")
        with fakes:
            try:
                failures = world.run()
            except Exception as error:
                trace(traceback.format_exc())
                place = traceback.extract_tb(error.__traceback__)[-1]
                failures = [f"raised {error!r} at {Path(place.filename).name}:{place.lineno}"]
            finally:
                world.end()
        if keep:
            shutil.copytree(root, Path(keep, str(seed)), dirs_exist_ok=True)
    ledger = world.ledger
    counts = len(world.acknowledged), len(ledger.lines.keys() - ledger.dropped), len(ledger.purged)
    return Outcome(failures, +world.fired, *counts, world.digest)
