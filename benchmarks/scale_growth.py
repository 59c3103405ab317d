"""From one million events to ten, by keyword."""

import json
import sys
from collections.abc import Iterator

from benchmarks.generated import queries
from benchmarks.measuring import Figure, Run, compared, medians, percentile, run
from benchmarks.scale_site import Site

_MOST_GROWTH, _MOST_MB = 12, 1000
_RUNS, _WARM_UP = 5, 5

# Run by each version's own code, so it uses only the public API.
_SEARCHING = """
import json, os, sys, time
from pps_sync import Memory
took = []
with Memory(os.environ["PPS_DIR"]) as memory:
    for query, options in json.load(sys.stdin):
        clock, cpu = time.perf_counter(), time.process_time()
        assert memory.search(query, **options)
        took.append((time.perf_counter() - clock, time.process_time() - cpu))
print(json.dumps(took))
"""


def searching(site: Site, asked: list[tuple[str, dict[str, object]]]) -> Run:
    """One process that makes these searches, each a query and its options."""
    return run([sys.executable, "-P", "-c", _SEARCHING], site.env, json.dumps(asked))


def p95_of(*runs: Run) -> tuple[float, float]:
    """Milliseconds for a warm search, on the clock and of the processor."""
    warm = (took for done in runs for took in json.loads(done.stdout)[_WARM_UP:])
    clock, cpu = zip(*warm, strict=True)
    return 1000 * percentile(clock, 0.95), 1000 * percentile(cpu, 0.95)


def indexing(smaller: Site, larger: Site) -> Iterator[Figure]:
    runs = {}
    for site in (smaller, larger):
        site.forget_indices()
        runs[site.name] = [site.pps("index", "--no-vectors")]
    yield from _growth("Keyword index", dict(reversed(runs.items())))


def reading(smaller: Site, larger: Site) -> Iterator[Figure]:
    sites = larger, smaller
    statuses: dict[str, list[Run]] = {site.name: [] for site in sites}
    searches: dict[str, list[Run]] = {site.name: [] for site in sites}
    for query in queries(_RUNS, seed=3):
        for site in sites:  # by turns, so that a busy moment falls on both
            statuses[site.name].append(site.pps("status"))
            searches[site.name].append(site.pps("search", query, "--mode", "keyword"))
    yield from _growth("Status", statuses)
    yield from _growth("One-shot keyword search", searches)
    options: dict[str, object] = {"mode": "keyword"}
    asked = [(query, options) for query in queries(200, seed=1)]
    warm = {site.name: searching(site, asked) for site in sites}
    times = {name: p95_of(done) for name, done in warm.items()}
    yield from compared("Warm keyword search, p95", times, "ms", at_most=_MOST_GROWTH)
    for name, done in warm.items():
        yield Figure(f"Warm keyword search, {name}, peak memory", done.peak_mb, "MB", _MOST_MB)


def _growth(name: str, runs: dict[str, list[Run]]) -> Iterator[Figure]:
    yield from compared(name, {s: medians(some) for s, some in runs.items()}, at_most=_MOST_GROWTH)
    for site, some in runs.items():
        peak = max(done.peak_mb for done in some)
        yield Figure(f"{name}, {site}, peak memory", peak, "MB", at_most=_MOST_MB)
