"""Compares warm search with an earlier release's, on the same folder and vectors."""

import shutil
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from benchmarks.generated import queries
from benchmarks.measuring import Figure, Run, compared
from benchmarks.scale_growth import p95_of, searching
from benchmarks.scale_searching import FILTERS
from benchmarks.scale_site import Site

_ROUNDS, _SEARCHES = 3, 200


def prepare(ours: Site, release: Site) -> None:
    """Index the folder with the release, which gets a copy of our vectors."""
    if not any(release.home.glob("folders/*/vectors/*/records.vectors")):
        release.pps("index", "--no-vectors")
        (state,) = release.home.glob("folders/*")
        (source,) = ours.state.glob("vectors/*/records.vectors")
        (state / "vectors" / source.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(source, state / "vectors" / source.parent.name)
    release.pps("index")


def _read_into_page_cache(site: Site) -> None:
    """Read every index file once, so that neither side's searches wait for the disk."""
    for file in filter(Path.is_file, site.home.rglob("*")):
        with file.open("rb") as stream:
            while stream.read(1 << 20):
                pass


def search(ours: Site, release: Site) -> Iterator[Figure]:
    """Each process searches with every filter by turns."""
    runs: dict[str, list[Run]] = {"the release": [], "ours": []}
    for seed in range(_ROUNDS):
        asked = list(zip(queries(_SEARCHES, seed), cycle(FILTERS.values()), strict=False))
        for some, site in zip(runs.values(), (release, ours), strict=True):
            _read_into_page_cache(site)
            some.append(searching(site, asked))
    times = {side: p95_of(*some) for side, some in runs.items()}
    yield from compared(f"{ours.name}: warm search p95", times, "ms", at_least=3)
    for (side, some), most in zip(runs.items(), (None, 400), strict=True):
        peak = max(done.peak_mb for done in some)
        yield Figure(f"{ours.name}: searching process, {side}, peak memory", peak, "MB", most)
    on_disk = sum(file.stat().st_size for file in (ours.state / "vectors").glob("*/*"))
    yield Figure(f"{ours.name}: vectors on disk", on_disk / 1e6, "MB")
