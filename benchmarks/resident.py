"""Measures the memory of five open servers on a real history, beside the release's."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice
from pathlib import Path

import psutil

from benchmarks import first_import
from benchmarks.measuring import PPS, Figure, run, until
from benchmarks.peers.processes import Session, mcp_session

Env = Mapping[str, str]

_SERVERS, _WRITES = 5, 1_500
_SETTLING_SECONDS = 15


def measure(scenario: Path, scratch: Path, release: Path) -> Iterator[Figure]:
    scratch = scratch.resolve()
    devices = first_import.devices(scratch, release)
    yield from first_import.measure(scenario, scratch, devices)
    for env in devices.values():
        run([PPS, "index"], env)
    probes = json.loads((scenario / "probes.json").read_bytes())
    questions = [probe for probe in probes if probe["kind"] != "quiet"]
    theirs, ours = devices["the release"], devices["ours"]
    yield from _servers(theirs, ours, [probe["prompt"] for probe in questions])


def _servers(theirs: Env, ours: Env, texts: list[str]) -> Iterator[Figure]:
    with _open_servers(theirs, texts):
        release = _settled_mb(theirs)
    yield Figure("Five servers, the release", release, "MB")
    with _open_servers(ours, texts) as servers:
        idle = _settled_mb(ours)
        yield Figure("Five servers, ours", idle, "MB")
        yield Figure("Five servers, ours over the release", idle / release, "times", at_most=1.25)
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
