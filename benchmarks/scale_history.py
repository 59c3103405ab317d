"""A million events that all have vectors, beside the release, which gives them to 50,000."""

import shutil
from collections.abc import Iterator
from itertools import cycle

from benchmarks.generated import END_MS, queries
from benchmarks.measuring import Figure, Run, compared, medians
from benchmarks.scale_growth import p95_of, searching
from benchmarks.scale_searching import FILTERS
from benchmarks.scale_site import Site
from pps_sync.formats.events import encode_event

_RUNS, _ROUNDS, _SEARCHES = 5, 3, 200


def prepare(ours: Site, release: Site) -> None:
    """The release takes from our vectors those that it wants, and builds its graph of them."""
    if not any(release.home.glob("folders/*/vectors/*/records.vectors")):
        release.pps("index", "--no-vectors")
        (state,) = release.home.glob("folders/*")
        (source,) = ours.state.glob("vectors/*/records.vectors")
        (state / "vectors" / source.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(source, state / "vectors" / source.parent.name)
    release.pps("index")


def status(ours: Site, release: Site) -> Iterator[Figure]:
    sites = {"the release": release, "ours": ours}
    runs = [{side: site.pps("status") for side, site in sites.items()} for _ in range(_RUNS)]
    times = {side: medians([both[side] for both in runs]) for side in sites}
    yield from compared(f"{ours.name}: status", times, at_least=10)
    log = max(ours.folder.glob("memory/log/*.jsonl"))
    before, runs = log.read_bytes(), []
    try:
        for number in range(_RUNS):
            with log.open("ab") as stream:
                event = {"t": END_MS - 1, "kind": "note", "text": f"quokka {number}"}
                stream.write(encode_event(event | {"id": f"quokka{number}"}))
            runs.append({side: site.pps("status") for side, site in sites.items()})
    finally:
        log.write_bytes(before)
        for site in sites.values():
            site.pps("index")
    times = {side: medians([both[side] for both in runs]) for side in sites}
    yield from compared(f"{ours.name}: status with a new event to index", times)


def search(ours: Site, release: Site) -> Iterator[Figure]:
    """Each process searches with every filter by turns."""
    runs: dict[str, list[Run]] = {"ours": [], "the release": []}
    for seed in range(_ROUNDS):
        asked = list(zip(queries(_SEARCHES, seed), cycle(FILTERS.values()), strict=False))
        for some, site in zip(runs.values(), (ours, release), strict=True):
            some.append(searching(site, asked))
    times = {side: p95_of(*some) for side, some in runs.items()}
    yield from compared(f"{ours.name}: warm search p95", times, "ms", at_most=1)
    for (side, some), most in zip(runs.items(), (400, None), strict=True):
        peak = max(done.peak_mb for done in some)
        yield Figure(f"{ours.name}: searching process, {side}, peak memory", peak, "MB", most)
    on_disk = sum(file.stat().st_size for file in (ours.state / "vectors").glob("*/*"))
    yield Figure(f"{ours.name}: vectors on disk", on_disk / 1e6, "MB")
