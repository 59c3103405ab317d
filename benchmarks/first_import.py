"""Importing a scenario's transcripts into a new folder, and the first reflection on them."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import PPS, Figure, compared, device, medians, run
from benchmarks.told_history import lay_out


def devices(scratch: Path, release: Path) -> dict[str, dict[str, str]]:
    """The environment of each side's commands."""
    clients = {"CLAUDE_CONFIG_DIR": str(scratch / "claude")}
    sides = {"the release": {"PYTHONPATH": str(release.resolve())}, "ours": {}}
    return {
        side: device(scratch / side / "memory", scratch / side / "home") | clients | code
        for side, code in sides.items()
    }


def measure(scenario: Path, scratch: Path, sides: dict[str, dict[str, str]]) -> Iterator[Figure]:
    lay_out(scenario, scratch)
    imports, reflections = {}, {}
    for side, env in sides.items():
        run([PPS, "init", env["PPS_DIR"]], env)
        imports[side] = run([PPS, "import", str(scratch / "claude" / "projects")], env)
        reflections[side] = run([PPS, "reflect", "--json"], env)
        outcomes = [work["outcome"] for work in json.loads(reflections[side].stdout)["work"]]
        if set(outcomes) != {"done"}:
            raise RuntimeError(f"{side}: the pass did not do all its work: {outcomes}")
        yield Figure(f"Steps of the first reflection, {side}", len(outcomes))
    for name, runs, least in (("Import", imports, None), ("Reflection", reflections, 5)):
        yield from compared(name, {side: medians([r]) for side, r in runs.items()}, at_least=least)
