"""A purge beside a rebuild, on a generated folder of 200,000 events."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.generated import Size, generate
from benchmarks.measuring import PPS, Figure, device, run

_EVENTS = 200_000
_SECRETS = ("Zq7vaultAA11", "Mm4secondBB22", "Kx91plum7Tree")  # in an old, a middle and a new log


def measure(scratch: Path) -> Iterator[Figure]:
    folder, home = scratch / "folder", scratch / "home"
    generate(folder, Size(_EVENTS))
    env, logs = device(folder, home), sorted(folder.glob("memory/log/*.jsonl"))
    for number, log in enumerate((logs[0], logs[len(logs) // 2], logs[-1])):
        first = json.loads(log.read_bytes().partition(b"\n")[0])
        said = first | {"id": f"secret{number}", "text": f"The gate code is {_SECRETS[number]}."}
        with log.open("a", encoding="utf-8") as stream:
            stream.write(f"{json.dumps(said)}\n")
    run([PPS, "index", "--no-vectors"], env)
    for tag in {log.name.split(".")[2] for log in logs}:  # so that the logs are rewritten too
        run([PPS, "devices", "take-over", tag], env)
    rebuilds, purges = [], []
    for number, secret in enumerate(_SECRETS):
        rebuilds.append(run([PPS, "rebuild", "--no-vectors"], env).seconds)
        purges.append(run([PPS, "forget", f"secret{number}", "--purge"], env).seconds)
        for file in filter(Path.is_file, scratch.rglob("*")):
            if secret.lower().encode() in file.read_bytes().lower():
                raise RuntimeError(f"{file} still holds the purged text")
    rebuild, purge = statistics.median(rebuilds), statistics.median(purges)
    yield Figure("Rebuild", rebuild, "s")
    yield Figure("Purge", purge, "s")
    yield Figure("Slowest purge", max(purges), "s")
    yield Figure("Purge over rebuild", purge / rebuild, "times", at_most=0.2)
