"""Writes written/ with the code of release f714001.

mkdir ../release && git archive f714001 | tar -x -C ../release
PYTHONPATH=../release:tests python -P -m release.record
"""

import json
import shutil
import tempfile
import time
from pathlib import Path

import pps_sync
from release import tour

HERE = Path(__file__).resolve().parent
WRITTEN = HERE / "written"
SCRATCH = "/scratch"  # stands for the directory that held the folder and the home
REBUILT = ("index", "indices", "vectors", "models", "learning", "*.lock", "device.json")


def keep_what_was_written(scratch, run):
    """The home's state for the folder is kept as home/folders/state: its name hashes a path."""
    folder = scratch / "folder"
    status = run("status")
    answers = {"counts": {name: status[name] for name in ("files", "notes", "events", "facts")}}
    folder.rename(scratch / "unmounted")
    run("log add", "'The supply boat is late.'")
    (scratch / "unmounted").rename(folder)

    shutil.rmtree(WRITTEN, ignore_errors=True)
    shutil.copytree(folder, WRITTEN / "folder")
    shutil.copytree(scratch / "home", WRITTEN / "home", ignore=shutil.ignore_patterns(*REBUILT))
    shutil.copy(scratch / "backup.zip", WRITTEN)
    [state] = (WRITTEN / "home/folders").iterdir()
    state = state.rename(state.with_name("state"))
    for file in (WRITTEN / "home/settings.toml", state / "projects.json"):
        file.write_text(file.read_text().replace(str(scratch), SCRATCH))

    with pps_sync.Memory(folder) as memory:
        memory.upkeep()
        answers["events"] = memory.log.show()
    answers["t"] = time.time_ns() // 1_000_000
    (WRITTEN / "answers.json").write_text(json.dumps(answers, indent=1) + "\n")


def record():
    if Path(pps_sync.__file__).resolve().is_relative_to(HERE.parents[1]):
        raise SystemExit("this is today's code; put the release's first on PYTHONPATH")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        keep_what_was_written(scratch, tour.begin(scratch).run)


if __name__ == "__main__":
    record()
