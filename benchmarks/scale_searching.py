"""Searching, exploring and watching a folder whose indices are complete."""

import json
import statistics
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import psutil

from benchmarks.generated import DAY_MS, END_MS, NAMESPACES, queries, subject
from benchmarks.generated_words import Words
from benchmarks.measuring import Figure, cpu_share, percentile, timed, until, watching
from benchmarks.scale_site import Site
from benchmarks.vault import save_to_found
from pps_sync import Memory
from pps_sync.formats.events import encode_event
from pps_sync.index.generation import Generation

FILTERS: dict[str, dict[str, Any]] = {
    "no filter": {"ns": None},
    "namespace": {"ns": NAMESPACES[1]},
    "kind": {"ns": None, "kind": "message"},
    "wide time range": {"ns": None, "since": END_MS - 400 * DAY_MS, "until": END_MS - 9 * DAY_MS},
    "narrow time range": {"ns": None, "since": END_MS - 9 * DAY_MS, "until": END_MS - 7 * DAY_MS},
}
_QUERIES = 100  # for each filter
_RECALL_QUERIES = 40  # for each filter; an exact search reads every vector
_WARM_UP = 5
_CHANGES = 9


def _questions(seed: int) -> Iterator[str]:
    return iter(queries(_WARM_UP + _QUERIES * len(FILTERS), seed))


def warm_search(site: Site) -> Iterator[Figure]:
    asked = _questions(seed=1)
    with site.open() as memory:
        for _ in range(_WARM_UP):
            memory.search(next(asked))
        for name, options in FILTERS.items():
            took = [timed(partial(memory.search, next(asked), **options)) for _ in range(_QUERIES)]
            p95 = 1000 * percentile(took, 0.95)
            yield Figure(f"{site.name}: warm search p95, {name}", p95, "ms", at_most=25)


def recall(site: Site) -> Iterator[Figure]:
    asked = _questions(seed=2)
    with site.open() as memory:
        model = memory._engine.model

        def shared(indices: Generation, text: str, options: dict[str, Any]) -> float:
            index, scope = (
                model.for_search(indices, may_work=False),
                memory._search.scope(**options),
            )
            assert index is not None and model.embedder is not None
            vector = model.embedder.embed_query(text)
            exact = set(index.nearest(vector, scope, 10, exact=True))
            return len(exact.intersection(index.nearest(vector, scope, 10))) / len(exact)

        for name, options in FILTERS.items():
            recall = statistics.mean(
                memory._engine.read(partial(shared, text=next(asked), options=options))
                for _ in range(_RECALL_QUERIES)
            )
            yield Figure(f"{site.name}: recall@10 against exact, {name}", recall, at_least=0.97)


def commands(site: Site) -> Iterator[Figure]:
    runs = [site.pps("search", query) for query in queries(7, seed=3)]
    seconds = statistics.median(done.seconds for done in runs)
    yield Figure(f"{site.name}: one-shot search", seconds, "s", at_most=1)
    yield Figure(f"{site.name}: one-shot search, peak memory", max(r.peak_mb for r in runs), "MB")
    yield Figure(f"{site.name}: status", site.pps("status").seconds, "s")
    start = {"hook_event_name": "SessionStart", "session_id": "benchmark", "cwd": "."}
    hook = site.pps("hook", stdin=json.dumps(start | {"source": "startup"}))
    yield Figure(f"{site.name}: start-up hook", hook.seconds, "s")


def explore(site: Site) -> Iterator[Figure]:
    words = Words()
    names = [subject(words, rank) for rank in (*range(21), *range(21, 500, 6))]
    with site.open() as memory:
        first, *took = [timed(partial(memory.texture.explore, name, depth=2)) for name in names]
    yield Figure(f"{site.name}: first explore, which builds the graph", first, "s")
    p95 = 1000 * percentile(took, 0.95)
    yield Figure(f"{site.name}: warm explore at depth 2, p95", p95, "ms", at_most=20)


def changes_to_found(site: Site) -> dict[str, float]:
    """Median seconds until a change by another program is found, through a real watcher."""
    note = min(site.folder.rglob("*.md"))
    log = max(site.folder.glob("memory/log/*.jsonl"))
    before = {path: path.read_bytes() for path in (note, log)}

    def append_and_find(memory: Memory) -> None:
        word = f"quokka{time.time_ns()}"
        with log.open("ab") as stream:
            stream.write(encode_event({"t": END_MS - 1, "kind": "note", "text": word, "id": word}))
        until(lambda: memory.search(word, mode="keyword"))

    try:
        with watching(site.env) as watcher, site.open() as memory:
            _until_quiet(watcher)
            appends = []
            for _ in range(_CHANGES):
                appends.append(timed(partial(append_and_find, memory)))
                time.sleep(0.5)
            return {"append": statistics.median(appends), "save": save_to_found(memory, note)}
    finally:
        for path, data in before.items():
            path.write_bytes(data)
        site.pps("index")


def idle(site: Site) -> Iterator[Figure]:
    with site.open() as memory:
        period = memory._engine.settings.rescan_seconds
    with watching(site.env) as watcher:
        _until_quiet(watcher)
        share = cpu_share(watcher, period)  # so that exactly one full scan is included
        yield Figure(f"{site.name}: idle watcher", share, "% of a core", at_most=1)
        yield Figure(f"{site.name}: idle watcher, memory", watcher.memory_info().rss / 1e6, "MB")


def _until_quiet(watcher: psutil.Process) -> None:
    until(lambda: cpu_share(watcher, 1) < 5)
