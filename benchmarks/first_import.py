"""Importing a scenario's transcripts into a new folder, and the first reflection on them."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import PPS, Figure, compared, device, medians, run
from benchmarks.told_history import lay_out


def measure(scenario: Path, scratch: Path, release: Path) -> Iterator[Figure]:
    scratch = scratch.resolve()
    lay_out(scenario, scratch)
    imports, reflections = {}, {}
    for side in ("the release", "ours"):
        folder = scratch / side / "memory"
        env = device(folder, scratch / side / "home")
        env["CLAUDE_CONFIG_DIR"] = str(scratch / "claude")
        if side != "ours":
            env["PYTHONPATH"] = str(release.resolve())
        run([PPS, "init", str(folder)], env)
        imports[side] = run([PPS, "import", str(scratch / "claude" / "projects")], env)
        reflections[side] = run([PPS, "reflect", "--json"], env)
        outcomes = [work["outcome"] for work in json.loads(reflections[side].stdout)["work"]]
        if set(outcomes) != {"done"}:
            raise RuntimeError(f"{side}: the pass did not do all its work: {outcomes}")
        yield Figure(f"Steps of the first reflection, {side}", len(outcomes))
    for name, runs, least in (("Import", imports, None), ("Reflection", reflections, 5)):
        yield from compared(name, {side: medians([r]) for side, r in runs.items()}, at_least=least)
