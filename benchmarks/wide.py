"""Times each command and core tool on a memory folder, and on one ten times its size.

The figures are processor time. A tool's includes the indexing that its server does afterwards.
"""

import json
import re
import shutil
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir
from hashlib import sha256
from pathlib import Path
from typing import Any

import psutil

from benchmarks.measuring import PPS, Figure, device, run, until, writable_copy
from benchmarks.peers.processes import mcp_session
from pps_sync.formats.lessons import checksum_of
from pps_sync.formats.times import DAY_MS

Env = Mapping[str, str]
Event = dict[str, Any]
Times = dict[str, list[float]]  # each side's seconds

_SIZES, _RUNS = (1, 10), 3
_OURS, _RELEASE = "ours", "the release"
_QUERY = "why do the tests fail"
_TOPICS = ["ferry", "images", "sidebar", "deploy", "series", "fonts", "locale", "feed"]
# The ids of events and lessons, and the first part of a session's.
_ID = re.compile(r"\b(?:[0-9a-f]{20}|[0-9a-f]{10}|[0-9a-f]{8}(?=-[0-9a-f]{4}-))\b")
_LESSON = re.compile(r"(?s)(---\n.*?\n---\n)(.*)")


def measure(source: Path, scratch: Path, release: Path | None) -> Iterator[Figure]:
    """Time ours on both sizes, taking turns with the checkout `release` if there is one."""
    scratch, source = scratch.resolve(), source.resolve()
    codes = {_OURS: {}} | ({_RELEASE: {"PYTHONPATH": str(release.resolve())}} if release else {})
    events = [event for log in _logs(source) for event in _events(log.read_text("utf-8"))]
    turns = [event for event in events if event["kind"] == "message"]
    project = Counter(turn.get("project") for turn in turns).most_common(1)[0][0]
    turns = [turn for turn in turns if turn.get("project") == project]
    with chdir(_checkout(scratch, project, events)):
        for size in _SIZES:
            sides = {}
            for side, code in codes.items():
                place = scratch / f"{side} {size}"
                multiply(source, place / "memory", size)
                sides[side] = device(place / "memory", place / "home") | code
                _index(sides[side], scratch / "vectors")
            for name, times in _timings(sides, turns, scratch / f"backups {size}"):
                yield from _figures(f"{name}, size {size}", times)


def multiply(source: Path, target: Path, size: int) -> None:
    """Copy a folder, and repeat its logs and lessons in earlier years under other ids."""
    writable_copy(source, target)
    lessons = [file.relative_to(source).as_posix() for file in source.rglob("lessons/*.md")]
    for years in range(1, size):
        for log in _logs(source):
            events = _events(_with_other_ids(log.read_text("utf-8"), years))
            moved = (event | {"t": event["t"] - years * 365 * DAY_MS} for event in events)
            file = target / "memory" / "log" / f"{int(log.name[:4]) - years}{log.name[4:]}"
            with file.open("a", encoding="utf-8") as stream:
                stream.writelines(f"{json.dumps(event)}\n" for event in moved)
        for path in lessons:
            if found := _LESSON.fullmatch((source / path).read_text("utf-8")):
                header, text = found[1], f"{found[2].strip()} ({years})\n"
                header = re.sub(r"(?m)^checksum: .*", f'checksum: "{checksum_of(text)}"', header)
                file = target / _with_other_ids(path, years)
                file.write_text(_with_other_ids(header, years) + text, "utf-8")


def _logs(folder: Path) -> list[Path]:
    return sorted(folder.glob("memory/log/*.jsonl"))


def _events(text: str) -> list[Event]:
    return [json.loads(line) for line in text.split("\n") if line]


def _with_other_ids(text: str, salt: int) -> str:
    return _ID.sub(lambda id: sha256(f"{salt}{id[0]}".encode()).hexdigest()[: len(id[0])], text)


def _checkout(scratch: Path, project: str | None, events: list[Event]) -> Path:
    """Make an empty repository that counts as the project, to run the commands in."""
    directory = scratch / "code" / (project or "none")
    subprocess.run(["git", "init", "-q", str(directory)], check=True)
    remotes = (one.get("remote") for one in events if one.get("project") == project)
    if remote := next(filter(None, remotes), None):
        add = ["git", "remote", "add", "origin", f"https://{remote}"]
        subprocess.run(add, cwd=directory, check=True)
    return directory


def _index(env: Env, vectors: Path) -> None:
    """Index a folder fully. The vectors are shared through `vectors`, so each is made only once."""
    run([PPS, "index", "--no-vectors"], env)
    own = next(Path(env["PPS_HOME"], "folders").iterdir()) / "vectors"
    if vectors.exists():
        shutil.copytree(vectors, own, dirs_exist_ok=True)
    run([PPS, "index"], env)
    shutil.copytree(own, vectors, dirs_exist_ok=True)


def _timings(
    sides: Mapping[str, Env], turns: list[Event], backups: Path
) -> Iterator[tuple[str, Times]]:
    """Time the reads, then the writes and tools, and last what a purge makes slower."""
    ids = (turn["id"] for turn in turns)

    def commands(*lines: str, runs: int = _RUNS) -> Iterator[tuple[str, Times]]:
        for line in lines:
            times: Times = {side: [] for side in sides}
            for number in range(runs):
                values = {"ID": next(ids) if "ID" in line else "", "QUERY": _QUERY}
                values |= {"TEXT": f"Keep the {_TOPICS[number]} small."}
                values |= {"SESSION": turns[0]["sessionId"]}
                for side, env in sides.items():
                    values["FILE"] = str(backups / f"{side} {number}.zip")
                    if side == _OURS or line != "lessons":  # the release lacks that command
                        words = [values.get(word, word) for word in line.split()]
                        times[side].append(
                            run([PPS, *words], env, may_fail=line == "doctor").cpu_seconds
                        )
            yield f"pps {line}", times

    backups.mkdir()
    yield from commands("index", "status", "devices", "conflicts", "lessons", "remembered", "told")
    yield from commands("search QUERY", "search --mode keyword QUERY", "show ID", "recall")
    yield from commands("recall QUERY", "log show", "facts", "project list", "export SESSION")
    yield from commands("log add TEXT", "note append ferry TEXT", "links ferry", "related ferry")
    yield from commands("history ferry", "remember TEXT", "forget ID")
    for ordinal in ("first", "second"):  # only the first searches every record for secrets
        yield from ((f"{name}, {ordinal} run", times) for name, times in commands("doctor", runs=1))
    yield from commands("backup FILE", "rebuild", runs=1)
    calls = {
        "search": [{"query": f"how did we fix the {topic}"} for topic in _TOPICS],
        "read": [{"id": next(ids)} for _ in _TOPICS],
        "ambient_recall at start-up": [{"context": "startup"} for _ in _TOPICS],
        "ambient_recall": [{"context": f"what about the {topic}"} for topic in _TOPICS],
        "note_append": [{"path": "today", "content": topic} for topic in _TOPICS],
        "remember": [{"text": f"Never rename the {topic}."} for topic in _TOPICS],
        "forget": [{"id": next(ids)} for _ in _TOPICS],
    }
    yield from _tools(sides, calls)
    yield from commands("forget ID --purge", runs=1)
    later = [{"text": f"Always test the {topic}."} for topic in _TOPICS]
    yield from _tools(sides, {"remember after a purge": later})


def _tools(
    sides: Mapping[str, Env], calls: Mapping[str, list[Event]]
) -> Iterator[tuple[str, Times]]:
    """Give the mean time of each tool's calls, on one open server for each side."""
    with ExitStack() as stack:
        servers = {}
        for side, env in sides.items():
            others = psutil.Process().children()
            session = stack.enter_context(
                mcp_session([PPS, "mcp", "--tools", "core"], env, "search")
            )
            (process,) = set(psutil.Process().children()).difference(others)
            session.ask(_QUERY)
            servers[side] = session, process
        for name, arguments in calls.items():
            times: Times = {}
            for side, (session, process) in servers.items():
                before = _seconds_once_idle(process)
                for one in arguments:
                    session.call(name.split()[0], one)
                times[side] = [(_seconds_once_idle(process) - before) / len(arguments)]
            yield f"tool {name}", times


def _seconds_once_idle(process: psutil.Process) -> float:
    """Wait until a process has stopped working, and return the processor time that it has used."""
    used = [-1.0]

    def is_idle() -> bool:
        time.sleep(0.5)
        used.append(sum(process.cpu_times()[:4]))
        return used[-1] - used[-2] < 0.015

    until(is_idle, limit=300)
    return used[-1]


def _figures(name: str, times: Times) -> Iterator[Figure]:
    medians = {side: statistics.median(some) for side, some in times.items() if some}
    for side, seconds in medians.items():
        yield Figure(f"{name}, {side}", 1000 * seconds, "ms")
    if medians.get(_RELEASE):
        ratio = medians[_OURS] / medians[_RELEASE]
        yield Figure(f"{name}, ours over the release", ratio, "times", at_most=1)
