"""Speed and memory on generated folders of 100,000 to 10,000,000 events, in stages."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks import (
    blended_vectors,
    scale_growth,
    scale_history,
    scale_indexing,
    scale_page,
    scale_searching,
)
from benchmarks.generated import EVENTS_A_DAY, write_day, write_facts
from benchmarks.generated_words import Words
from benchmarks.measuring import Figure
from benchmarks.scale_site import Site


def _keywords(directory: Path) -> Iterator[Figure]:
    return scale_indexing.keywords([Site(directory, "100k"), Site(directory, "1m")])


def _vectors(directory: Path) -> Iterator[Figure]:
    return scale_indexing.vectors(Site(directory, "100k"))


def _search(directory: Path) -> Iterator[Figure]:
    small, large, largest = (Site(directory, name) for name in ("small", "100k", "1m"))
    for site in (large, largest):
        blended_vectors.fill(site)
    small.pps("index")
    baseline = scale_searching.changes_to_found(small)
    for change, seconds in baseline.items():
        yield Figure(f"small: {change} to found", seconds, "s")
    for site in (large, largest):
        yield from scale_searching.warm_search(site)
        yield from scale_searching.recall(site)
        yield from scale_searching.commands(site)
        for change, seconds in scale_searching.changes_to_found(site).items():
            limit = round(2 * baseline[change], 3)
            yield Figure(f"{site.name}: {change} to found", seconds, "s", at_most=limit)
    yield from scale_searching.explore(largest)
    yield from scale_searching.idle(largest)


def _page(directory: Path) -> Iterator[Figure]:
    return scale_page.views(Site(directory, "100k"))


def _replace(directory: Path) -> Iterator[Figure]:
    """Gives other text to every event, and to facts until half of all vectors are new."""
    shutil.rmtree(directory / "replaced", ignore_errors=True)
    site, words = Site(directory, "replaced"), Words()
    site.take_vectors(Site(directory, "100k"))
    events = site.size.events
    half = (events + site.size.notes + site.size.facts) // 2
    for age in range(events // EVENTS_A_DAY):
        write_day(site.folder, words, age, edition=1)
    for age in range((half - events) // EVENTS_A_DAY):
        write_facts(site.folder, words, age, edition=1)
    yield from scale_indexing.embedding(site, "replaced")
    yield from scale_searching.recall(site)
    yield from scale_searching.warm_search(site)


def _growth(directory: Path) -> Iterator[Figure]:
    sites = Site(directory, "1m", tag="keyword"), Site(directory, "10m", tag="keyword")
    yield from scale_growth.indexing(*sites)
    yield from scale_growth.reading(*sites)


def _beside_release(directory: Path, release: Path) -> Iterator[Figure]:
    for name in ("100k", "1m"):
        ours, theirs = Site(directory, name), Site(directory, name, tag="release", code=release)
        blended_vectors.fill(ours)
        scale_history.prepare(ours, theirs)
        yield from scale_history.search(ours, theirs)
        yield from scale_searching.recall(ours)


_ALONE: dict[str, Callable[[Path], Iterator[Figure]]] = {
    "keywords": _keywords,
    "vectors": _vectors,
    "search": _search,
    "page": _page,
    "replace": _replace,
    "ten-million": _growth,
}
STAGES = [*_ALONE, "release"]


def measure(directory: Path, stages: Sequence[str], release: Path | None) -> Iterator[Figure]:
    """`replace` needs what `vectors` left in `directory`, in this run or before."""
    for name, stage in _ALONE.items():
        if name in stages:
            yield from stage(directory)
    if release and "release" in stages:
        yield from _beside_release(directory, release)
