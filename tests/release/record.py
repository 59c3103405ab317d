"""Writes written/ with the code of release f714001.

mkdir ../release && git archive f714001 | tar -x -C ../release
PYTHONPATH=../release:tests python -P -m release.record
"""

import json
import shutil
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pps_sync
from release import tour

HERE = Path(__file__).resolve().parent
WRITTEN = HERE / "written"
SCRATCH = "/scratch"  # stands for the directory that held the folder and the home
REBUILT = ("index", "indices", "vectors", "models", "learning", "*.lock", "device.json")


@contextmanager
def scratch_for_release():
    """Yield an empty directory, having checked that the code on the path is not today's."""
    if Path(pps_sync.__file__).resolve().is_relative_to(HERE.parents[1]):
        raise SystemExit("this is today's code; put the release's first on PYTHONPATH")
    with tempfile.TemporaryDirectory() as name:
        yield Path(name).resolve()


def keep_what_was_written(scratch, run, written, answers, backup="backup.zip", left_out=()):
    """Copy the folder, the home and a backup to `written`, with the answers to expect of them.

    The home's state for the folder is kept as home/folders/state, since its name hashes a path.
    """
    folder = scratch / "folder"
    folder.rename(scratch / "unmounted")
    run("log add", "'The supply boat is late.'")
    (scratch / "unmounted").rename(folder)

    shutil.rmtree(written, ignore_errors=True)
    shutil.copytree(folder, written / "folder")
    shutil.copytree(
        scratch / "home", written / "home", ignore=shutil.ignore_patterns(*REBUILT, *left_out)
    )
    shutil.copy(scratch / backup, written / "backup.zip")
    [state] = (written / "home/folders").iterdir()
    state = state.rename(state.with_name("state"))
    for file in (written / "home/settings.toml", state / "projects.json"):
        file.write_text(file.read_text().replace(str(scratch), SCRATCH))

    with pps_sync.Memory(folder) as memory:
        memory.upkeep()
        answers["events"] = memory.log.show()
    answers["t"] = time.time_ns() // 1_000_000
    (written / "answers.json").write_text(json.dumps(answers, indent=1) + "\n")


def record():
    with scratch_for_release() as scratch:
        run = tour.begin(scratch).run
        status = run("status")
        counts = {name: status[name] for name in ("files", "notes", "events", "facts")}
        keep_what_was_written(scratch, run, WRITTEN, {"counts": counts})


if __name__ == "__main__":
    record()
