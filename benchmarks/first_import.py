"""Importing a scenario's transcripts into a new folder."""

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
    imports = {}
    for side, env in sides.items():
        run([PPS, "init", env["PPS_DIR"]], env)
        imports[side] = medians([run([PPS, "import", str(scratch / "claude" / "projects")], env)])
    yield from compared("Import", imports)
