"""Lists a repository's files, parses those that changed, and builds the code snapshot that `pps
learn` stores.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from pps_sync.formats.projects.snapshot import Snapshot
from pps_sync.projects.learning.blueprint.overview import make_blueprint
from pps_sync.projects.learning.concepts import make_concepts
from pps_sync.projects.learning.evolution import with_history
from pps_sync.projects.learning.listing import Listing, list_files, read_small_file
from pps_sync.projects.learning.modules import Modules
from pps_sync.projects.learning.outline import language_of
from pps_sync.projects.learning.patterns import find_patterns
from pps_sync.projects.learning.sources import (
    Cache,
    Source,
    digest_of,
    empty_cache,
    load_cache,
    read_source,
    save_cache,
    stamp_of,
)


class LearnResult(NamedTuple):
    snapshot: Snapshot
    parsed: int  # the number of files parsed
    is_changed: bool


def learn_repository(
    repo: Path,
    *,
    project: str,
    device: str,
    previous: Snapshot | None,
    cache: Path,
    now: int,
    force: bool = False,
) -> LearnResult:
    """Parse a repository into a code snapshot: its symbols, conventions and overview.

    `previous` is the snapshot from the last run, and is returned in the result if the code has not
    changed. `cache` is the directory that caches each file's parse, which `force` ignores.
    """
    known = empty_cache() if force else load_cache(cache)
    listing = list_files(repo)
    sources, parsed = {}, 0
    for path, status in listing.files.items():
        if language_of(path):
            sources[path], was_parsed = read_source(repo, path, status, known.sources.get(path))
            parsed += was_parsed
    inputs = _inputs(project, listing, sources)
    if previous and inputs and known.outcome == digest_of([inputs, _content(previous)]):
        snapshot, outcome = previous, known.outcome
    else:
        snapshot = _make_snapshot(repo, listing, sources, previous, project, device, now)
        if previous and _content(previous) == _content(snapshot):
            snapshot = previous
        outcome = digest_of([inputs, _content(snapshot)])
    if (updated := Cache(known.maker, sources, outcome)) != known:
        save_cache(cache, updated)
    return LearnResult(snapshot, parsed, snapshot is not previous)


def _inputs(project: str, listing: Listing, sources: Mapping[str, Source]) -> str | None:
    """Hash everything that a code snapshot is built from, to detect a run with no changes. Return
    None if a file changed too recently for its timestamp to be trusted.
    """
    marks = {
        path: (sources[path].digest or sources[path].skipped)
        if path in sources
        else stamp_of(status)
        for path, status in listing.files.items()
    }
    is_sure = all(marks.values())
    return digest_of([project, marks, sorted(listing.skipped.items())]) if is_sure else None


def _content(snapshot: Snapshot) -> object:
    """Return the parts of a code snapshot that depend on the code, not on time, device or
    checkout.
    """
    patterns = [replace(pattern, created=0, last_seen=0) for pattern in snapshot.patterns]
    return (
        snapshot.project,
        snapshot.files,
        snapshot.blueprint,
        patterns,
        snapshot.concepts,
        snapshot.skipped,
    )


def _make_snapshot(
    repo: Path,
    listing: Listing,
    sources: Mapping[str, Source],
    previous: Snapshot | None,
    project: str,
    device: str,
    now: int,
) -> Snapshot:
    files = list(listing.files)
    outlines = {path: source.outline() for path, source in sources.items() if not source.skipped}
    skipped = listing.skipped + Counter(s.skipped for s in sources.values() if s.skipped)
    concepts, removed = with_history(
        make_concepts(outlines, Modules(outlines, _go_modules(repo, files), project)),
        previous.concepts if previous else [],
        previous.removed if previous else [],
        now,
    )
    created = {pattern.id: pattern.created for pattern in previous.patterns} if previous else {}
    return Snapshot(
        project=project,
        device=device,
        learned=now,
        files={path: sources[path].digest for path in outlines},
        skipped=dict(sorted(skipped.items())),
        blueprint=make_blueprint(repo, files, concepts),
        patterns=[
            replace(pattern, created=created.get(pattern.id, now), last_seen=now)
            for pattern in find_patterns(files, concepts)
        ],
        concepts=concepts,
        removed=removed,
    )


def _go_modules(repo: Path, files: Iterable[str]) -> dict[str, str]:
    return {
        name: posixpath.dirname(file)
        for file in files
        if posixpath.basename(file) == "go.mod"
        for name in re.findall(r'(?m)^module\s+"?([^\s"]+)', read_small_file(repo / file))
    }
