"""The events that ask every device to purge: reading those that stand, and writing new ones."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pps_sync.folder.names import namespace_or_default
from pps_sync.formats.records import Record
from pps_sync.upkeep.quotations import MARK

if TYPE_CHECKING:
    from pps_sync.store.store import Store

_ON_ITS_WAY_MS = 86_400_000  # for this long, a file that the requester rewrote is not cut here too


class Pieces(NamedTuple):
    """All that a request tells of the words that the files in its `cut` lost."""

    lengths: set[int]
    lookalikes: int  # the most other words, as long, that once stood in the place of one


def standing(store: "Store") -> list[Record]:
    return [removal for removal in store.events.removals() if removal.fields.get("purge")]


def targets_of(requests: list[Record]) -> set[str]:
    return {request.fields["target"] for request in requests}


def listed(record: Record, field: str) -> list[str]:
    value = record.fields.get(field)
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def names_file(request: Record, field: str, path: str) -> bool:
    """A mark in a listed path stands for purged words of the file's name."""
    shapes = ("[^/]+".join(map(re.escape, one.split(MARK))) for one in listed(request, field))
    return any(re.fullmatch(shape, path) for shape in shapes)


def on_their_way(store: "Store", requests: list[Record], field: str, file: Record) -> list[Record]:
    """The requests whose device has just cut this file. Cutting it here would make a conflict.

    None if this device has just cut it too, or each would wait for the other.
    """
    now = store.clock()
    near = [r for r in requests if abs(now - (r.t or 0)) < _ON_ITS_WAY_MS]
    naming = [request for request in near if names_file(request, field, file.path)]
    if any(store.files.is_ours(request.path) for request in naming):
        return []
    return [request for request in naming if (request.t or 0) <= now]


def by_path_cut(store: "Store", requests: list[Record]) -> dict[str, list[Record]]:
    """The files that requests say were cut, each with those requests."""
    naming = defaultdict(list)
    for request in requests:
        paths = listed(request, "cut")
        if any(MARK in path for path in paths):
            paths = [p for p in store.files.history.paths() if names_file(request, "cut", p)]
        for path in paths:
            naming[path].append(request)
    return dict(naming)


def pieces_of(requests: list[Record]) -> Pieces:
    given = [value for r in requests if isinstance(value := r.fields.get("lengths"), list)]
    counts = [n for r in requests if isinstance(n := r.fields.get("lookalikes"), int)]
    lengths = {n for some in given for n in some if isinstance(n, int)}
    return Pieces(lengths, max(counts, default=0))


def send(
    store: "Store",
    targets: Mapping[str, str | None],
    *,
    pieces: Pieces | None = None,
    places: Sequence[Mapping[str, object]] = (),
    notes: Collection[str] = (),
    cut: Collection[str] = (),
    asked: Collection[str] = (),
) -> None:
    """Ask for these ids, each with its namespace, to be purged.

    `places`, `notes` and `cut` go with the first. Files that were `asked` for by name go with each.
    """
    # The first release blanks a file of its own that covers the target, unless `outputs` names it.
    outputs = defaultdict(set)
    for mark in store.events.covering(sorted(targets)) if targets else ():
        for id in targets.keys() & listed(mark, "ids"):
            outputs[id].add(str(mark.fields.get("output")))
    events: list[dict[str, object]] = []
    for id, ns in targets.items():
        lists = {"outputs": outputs[id], "cut": set(asked)}
        if not events:
            lists |= {"notes": set(notes), "cut": {*cut, *asked}}
        event: dict[str, object] = {
            "kind": "forget",
            "ns": namespace_or_default(ns),
            "text": "",
            "target": id,
        }
        if places and not events:
            event["places"] = list(places)
        if pieces and lists["cut"]:
            event |= {"lengths": sorted(pieces.lengths), "lookalikes": pieces.lookalikes}
        events.append(event | {"purge": True} | {k: sorted(v) for k, v in lists.items() if v})
    store.events.append(events)
