"""The hooks and five open servers on a real history, beside the release."""

import json
import sys
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice
from pathlib import Path

import psutil

from benchmarks import first_import
from benchmarks.measuring import PPS, Figure, Run, medians, run, until, watching
from benchmarks.peers.processes import Session, mcp_session
from benchmarks.told_history import repository

Env = Mapping[str, str]
Probe = dict[str, str]

_PROBES, _SERVERS, _WRITES = 25, 5, 1_500
_SETTLING_SECONDS = 15
_REPLY = "I have looked into it, and there is nothing more to do."
_HOOKS = {"SessionStart": "Start-up hook", "UserPromptSubmit": "Prompt hook", "Stop": "Reply hook"}


def measure(scenario: Path, scratch: Path, release: Path) -> Iterator[Figure]:
    scratch = scratch.resolve()
    devices = first_import.devices(scratch, release)
    yield from first_import.measure(scenario, scratch, devices)
    for env in devices.values():
        run([PPS, "index"], env)
    probes = json.loads((scenario / "probes.json").read_bytes())
    questions = [probe for probe in probes if probe["kind"] != "quiet"]
    theirs, ours = devices["the release"], devices["ours"]
    yield from _hooks(theirs, ours, questions[: 2 * _PROBES], scratch)
    yield from _servers(theirs, ours, [probe["prompt"] for probe in questions])


def _hooks(theirs: Env, ours: Env, probes: list[Probe], work: Path) -> Iterator[Figure]:
    """No prompt is put to a device twice, since its vector would be known by then."""
    yield Figure("Python's own start", 1000 * medians(_bare_python(ours))[0], "ms")
    yield from _compare_hooks("alone", theirs, ours, probes[::2], work, at_least=1)
    for env in (theirs, ours):
        run([PPS, "index"], env)
    with watching(theirs), watching(ours):
        time.sleep(_SETTLING_SECONDS)
        yield from _compare_hooks("beside a watcher", theirs, ours, probes[1::2], work, at_least=5)


def _bare_python(env: Env) -> list[Run]:
    return [run([sys.executable, "-c", "pass"], env) for _ in range(_PROBES)]


def _compare_hooks(
    setting: str, theirs: Env, ours: Env, probes: list[Probe], work: Path, *, at_least: float
) -> Iterator[Figure]:
    sides = {"the release": theirs, "ours": ours}
    runs: dict[tuple[str, str], list[Run]] = {(e, side): [] for e in _HOOKS for side in sides}
    for probe in probes:
        call = {"session_id": str(uuid.uuid4()), "cwd": str(repository(work, probe["repo"]))}
        call |= {"source": "startup", "prompt": probe["prompt"], "last_assistant_message": _REPLY}
        for (event, side), some in runs.items():  # by turns, so that a busy moment falls on both
            stdin = json.dumps(call | {"hook_event_name": event})
            some.append(run([PPS, "hook"], sides[side], stdin))
            time.sleep(0.4)  # a watcher indexes what the hook has logged
    for event, name in _HOOKS.items():
        seconds = {}
        for side in sides:
            answered = [done for done in runs[event, side] if done.stdout or event == "Stop"]
            if len(answered) < len(probes) / 2:
                raise RuntimeError(f"{side}: only {len(answered)} calls of {event} got any text")
            seconds[side] = medians(answered)[0]
            yield Figure(f"{name} {setting}, {side}", 1000 * seconds[side], "ms")
        ratio = seconds["the release"] / seconds["ours"]
        least = None if event == "Stop" else at_least
        yield Figure(f"{name} {setting}, the release over ours", ratio, "times", at_least=least)


def _servers(theirs: Env, ours: Env, texts: list[str]) -> Iterator[Figure]:
    with _open_servers(theirs, texts):
        release = _settled_mb(theirs)
    yield Figure("Five servers, the release", release, "MB")
    with _open_servers(ours, texts) as servers:
        idle = _settled_mb(ours)
        yield Figure("Five servers, ours", idle, "MB")
        yield Figure("Five servers, ours over the release", idle / release, "times", at_most=0.5)
        for number, server in enumerate(islice(cycle(servers), _WRITES)):
            _write(server, number, texts)
        used = _settled_mb(ours)
    yield Figure(f"Five servers after {_WRITES:,} writes", used, "MB")
    yield Figure("Five servers, after over before", used / idle, "times", at_most=1.25)


@contextmanager
def _open_servers(env: Env, queries: Sequence[str]) -> Iterator[list[Session]]:
    """Each has answered one search."""
    with ExitStack() as stack:
        opening = (mcp_session([PPS, "mcp"], env, "search") for _ in range(_SERVERS))
        servers = list(map(stack.enter_context, opening))
        for server, query in zip(servers, queries, strict=False):
            server.ask(query)
        yield servers


def _write(server: Session, number: int, texts: list[str]) -> None:
    """Every third is a note. No two texts are alike, so each needs its vectors."""
    lines = [f"{text} ({number})" for text in islice(cycle(texts), number, number + 10)]
    if number % 3:
        server.call("store_message", {"content": lines[0]})
    else:
        note = {"path": f"Notes/{number % 100}", "content": "\n\n".join(lines), "overwrite": True}
        server.call("note_write", note)


def _settled_mb(env: Env) -> float:
    """Of all our children, with each shared page counted once. Only Linux tells that."""

    def is_embedded() -> bool:
        return not json.loads(run([PPS, "status", "--json"], env).stdout)["vectors_pending"]

    until(is_embedded, limit=600, step=2)
    time.sleep(_SETTLING_SECONDS)
    return sum(one.memory_full_info().pss for one in psutil.Process().children(True)) / 1e6
