"""Timing real commands, and the shape of a result."""

import compileall
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

import pps_sync

PPS = str(Path(sys.executable).with_name("pps"))

# A process's peak memory starts from its parent's, so a small parent starts and times it.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as report:
    print(time.perf_counter() - started, usage.ru_maxrss, sum(usage[:2]), file=report)
sys.exit(os.waitstatus_to_exitcode(status) != 0)
"""


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def is_met(self) -> bool | None:
        if self.at_most is not None:
            return self.value <= self.at_most
        return None if self.at_least is None else self.value >= self.at_least


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    stdout: str
    cpu_seconds: float  # of all its threads and children; it moves less on a busy machine


def machine() -> dict[str, object]:
    info = Path("/proc/cpuinfo")
    lines = info.read_text(encoding="latin-1").splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return {
        "processor": names[0] if names else platform.processor(),
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "system": platform.system(),
        "python": platform.python_version(),
    }


def compile_bytecode(release: Path | None = None) -> None:
    """As an install does; without it, start-up takes twice as long."""
    compileall.compile_dir(Path(pps_sync.__file__).parent, quiet=1)
    if release:
        compileall.compile_dir(release / "pps_sync", quiet=1)


def writable_copy(source: Path, target: Path) -> Path:
    shutil.copytree(source, target, copy_function=shutil.copyfile)
    for directory in (target, *filter(Path.is_dir, target.rglob("*"))):
        directory.chmod(0o755)
    return target


def device(folder: Path, home: Path) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if not name.startswith("PPS_")}
    return env | {"PPS_DIR": str(folder), "PPS_HOME": str(home)}


def run(
    command: Sequence[str], env: Mapping[str, str], stdin: str = "", *, may_fail: bool = False
) -> Run:
    with tempfile.NamedTemporaryFile("r") as report:
        launch = [sys.executable, "-I", "-S", "-c", _LAUNCHER, report.name, *command]
        done = subprocess.run(launch, env=env, input=stdin.encode(), capture_output=True)
        if done.returncode and not may_fail:
            raise RuntimeError(f"{command} failed:\n{done.stderr.decode(errors='replace')[-2000:]}")
        seconds, peak, cpu_seconds = map(float, report.read().split())
    peak *= (1 if sys.platform == "darwin" else 1024) / 1e6
    return Run(seconds, peak, done.stdout.decode(errors="replace"), cpu_seconds)


def median_seconds(commands: Sequence[Sequence[str]], env: Mapping[str, str]) -> float:
    return statistics.median(run(command, env).seconds for command in commands)


def medians(runs: Sequence[Run]) -> tuple[float, float]:
    """Seconds on the clock, and of the processor."""
    clock, cpu = zip(*((done.seconds, done.cpu_seconds) for done in runs), strict=True)
    return statistics.median(clock), statistics.median(cpu)


def compared(
    name: str,
    sides: Mapping[str, tuple[float, float]],
    unit: str = "s",
    *,
    at_most: float | None = None,
    at_least: float | None = None,
) -> Iterator[Figure]:
    """Two sides' times on the clock and of the processor, and the first's over the second's."""
    for at, measure in enumerate(("clock", "processor")):
        for side, times in sides.items():
            yield Figure(f"{name}, {side}, {measure}", times[at], unit)
        first, second = (times[at] for times in sides.values())
        label = f"{name}, {' over '.join(sides)}, {measure}"
        yield Figure(label, first / second, "times", at_most, at_least)


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(share * len(values)))]


def until(condition: Callable[[], object], limit: float = 60, step: float = 0.005) -> None:
    deadline = time.monotonic() + limit
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {limit} s")
        time.sleep(step)


@contextmanager
def watching(env: Mapping[str, str]) -> Iterator[psutil.Process]:
    """A real `pps watch`, once its first scan is done."""
    with subprocess.Popen([PPS, "watch"], env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr is not None
            next(line for line in process.stderr if line.startswith("Watching"))
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def cpu_share(process: psutil.Process, seconds: float) -> float:
    """Percent of one core used over the coming seconds."""
    before = sum(process.cpu_times()[:2])
    time.sleep(seconds)
    return 100 * (sum(process.cpu_times()[:2]) - before) / seconds
