"""Decides which files to read and which to drop, by comparing a scan with the catalog. No I/O."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from pps_sync.engine.scan import Observation, Present, Unreadable
from pps_sync.folder.layout import classify, is_pdf
from pps_sync.index.catalog.updates import FileState


class Plan(NamedTuple):
    look_at: list[str]  # the files to read, in order: notes, then the newest logs, then PDFs
    drop: list[str]


def plan(
    seen: Mapping[str, Observation],
    known: Mapping[str, FileState],
    *,
    distrusted: Collection[str] = (),
    hold_removals: bool = False,
) -> Plan:
    """List the files that may have changed, and those that are gone.

    `distrusted` paths are read even if they look unchanged. `hold_removals` drops nothing, for when
    the whole folder seems to be missing.
    """
    changed = [
        path
        for path, observation in seen.items()
        if path in distrusted or _may_differ(observation, known.get(path))
    ]
    machine_written = {path for path in changed if is_json(path)}
    look_at = sorted(set(changed) - machine_written)
    look_at += sorted(machine_written, key=lambda path: path.rpartition("/")[2], reverse=True)
    look_at.sort(key=is_pdf)
    absent = () if hold_removals else known.keys() - seen.keys()
    return Plan(look_at, sorted(path for path in absent if not is_below_unreadable(path, seen)))


def is_json(path: str) -> bool:
    place = classify(path)
    return place is not None and place.reader not in ("note", "pdf")


def _may_differ(observation: Observation, state: FileState | None) -> bool:
    if state is None:
        return True
    if isinstance(observation, Present):
        return observation.signature is None or observation.signature != state.signature
    return observation.reason != state.trouble


def is_below_unreadable(path: str, seen: Mapping[str, Observation]) -> bool:
    """Tell whether `path` is below a directory that could not be listed, and so may still exist."""
    while path:
        path = path.rpartition("/")[0]
        above = seen.get(path)
        if isinstance(above, Unreadable) and not above.is_skipped:
            return True
    return False
