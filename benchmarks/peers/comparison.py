"""Measures pps-sync and each peer in one run, then sets ours against the best on each line."""

import shutil
import traceback
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from benchmarks import vault as vault_benchmark
from benchmarks.measuring import Figure, writable_copy
from benchmarks.peers import trials
from benchmarks.peers.install import install
from benchmarks.peers.setups import SETUPS

OURS = "pps-sync"
_TIMES_BETTER = {
    trials.FIRST_INDEX: 5,
    trials.UNCHANGED: 5,
    trials.ONE_SHOT: 3,
    trials.ONE_SHOT + trials.BESIDE_RESIDENT: 20,
    trials.MCP_START: None,
    trials.MCP_START + trials.BESIDE_RESIDENT: 5,
    trials.WARM_MCP: 3,
    trials.WARM_LIBRARY: 5,
    trials.SAVE_TO_FOUND: 2,
    trials.PEAK_MEMORY: 1,
    trials.IDLE_MEMORY: 1,
}


def measure(vault: Path, installs: Path, scratch: Path) -> Iterator[Figure]:
    source = writable_copy(vault, scratch / "source")
    trials.plant_known_note(source)
    contenders = {OURS: _ours(source, scratch)}
    contenders |= {name: _peer(name, installs.resolve(), source, scratch / name) for name in SETUPS}
    values: dict[str, dict[str, float]] = {name: {} for name in contenders}
    finished = 0
    for name, figures in contenders.items():
        try:
            for figure in figures:
                values[name][figure.name] = figure.value
                yield replace(figure, name=f"{name}: {figure.name}")
            finished += 1
        except Exception:  # whatever stops one contender, the others are still measured
            traceback.print_exc()
    yield Figure("Contenders measured in full", finished, at_least=len(contenders))
    yield from ratios(values.pop(OURS), values)


def measure_library(vault: Path, installs: Path, scratch: Path) -> Iterator[Figure]:
    """Compare only the warm search through the library, with the one peer that has a library."""
    name, line = "memsearch", trials.WARM_LIBRARY
    notes = writable_copy(vault, scratch / "vault")
    trials.plant_known_note(notes)
    kept = installs.resolve() / f"{name}-index"  # between runs, since it takes minutes to make
    for copied in ("notes", "home/models"):
        shutil.rmtree(kept / copied, ignore_errors=True)
    peer_notes = writable_copy(notes, kept / "notes")
    peer = SETUPS[name](install(name, installs.resolve()), kept / "home", peer_notes)
    theirs, ours = trials.libraries(peer, peer_notes, notes, scratch / "vault-home")
    yield Figure(f"{OURS}: {line}", ours, "ms")
    yield Figure(f"{name}: {line}", theirs, "ms")
    yield from ratios({line: ours}, {name: {line: theirs}})


def ratios(ours: Mapping[str, float], peers: Mapping[str, Mapping[str, float]]) -> Iterable[Figure]:
    for line, target in _TIMES_BETTER.items():
        theirs = line.removesuffix(trials.BESIDE_RESIDENT)
        measured = [(values[theirs], name) for name, values in peers.items() if theirs in values]
        if measured and line in ours:
            best, name = min(measured)
            yield Figure(f"{line}: {name} over ours", best / ours[line], "times", at_least=target)


def _ours(source: Path, scratch: Path) -> Iterator[Figure]:
    notes, home = scratch / "vault", scratch / "vault-home"  # made by the vault benchmark
    for figure in vault_benchmark.measure(source, scratch):
        if figure.name == trials.FIRST_INDEX:
            trials.require_our_vectors(notes, home)
        yield figure
    yield from trials.of_ours(notes, home)


def _peer(name: str, installs: Path, source: Path, scratch: Path) -> Iterator[Figure]:
    programs, notes = install(name, installs), writable_copy(source, scratch / "notes")
    yield from trials.of_peer(SETUPS[name](programs, scratch / "home", notes), notes)
