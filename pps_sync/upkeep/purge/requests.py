"""Reads and makes the events that ask every device to purge. They hold only ids and paths."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from pps_sync.folder.layout import classify
from pps_sync.folder.names import namespace_or_default
from pps_sync.formats.records import Record
from pps_sync.formats.times import DAY_MS
from pps_sync.store.store import Store
from pps_sync.upkeep.purge.redaction import MARK
from pps_sync.upkeep.purge.traces import Traces

# The kinds of file that a machine writes from events. `Planner.rests_on` says from which.
GENERATED = ("summary", "crystal")

_OWN_NAME = re.compile(r"\d{13}\.|crystal_\d+\.[a-z0-9-]+-[0-9a-f]{6}\b")


def listed(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def is_generated(path: str) -> bool:
    return (place := classify(path)) is not None and place.kind in GENERATED


def request(id: str, ns: str | None, paths: Collection[str] = ()) -> dict[str, object]:
    """Make the request to drop one record, which names the files that lost its words."""
    generated = set(filter(is_generated, paths))
    lists = {"notes": sorted(generated), "cut": sorted(set(paths) - generated)}
    event = {"kind": "forget", "ns": namespace_or_default(ns), "text": "", "target": id}
    return {**event, "purge": True, **{field: some for field, some in lists.items() if some}}


class Requests:
    """Holds a snapshot of the purge requests in force, by target id and by file."""

    def __init__(self, store: Store) -> None:
        self._store, self._history = store, store.files.history
        self.all = store.events.purge_requests()
        self.targets: dict[str, str | None] = {r.fields["target"]: r.ns for r in self.all}
        self.naming: dict[str, list[Record]] = defaultdict(list)  # by `document`
        for one in self.all:
            for path in listed(one.fields.get("notes")) + listed(one.fields.get("cut")):
                shape = "[^/]+".join(map(re.escape, path.split(MARK)))  # its name held the text
                fitting = (p for p in self._history.paths() if re.fullmatch(shape, p))
                for each in fitting if MARK in path else [path]:
                    self.naming[self.document(each)].append(one)

    @cached_property
    def _renames(self) -> dict[str, str]:
        return self._history.renames()

    def document(self, path: str) -> str:
        """Give the name that a file shares with its conflict copies and its earlier names."""
        place = classify(path)
        if place and place.kind in GENERATED:  # it may have been moved to the archive
            folder, _, name = place.original.rpartition("/")
            return f"{place.ns or folder} {found[0] if (found := _OWN_NAME.match(name)) else name}"
        path, seen = place.original if place else path, set()
        while path not in seen:
            seen.add(path)
            path = self._renames.get(path, path)
        return path

    def named_for(self, path: str) -> set[str]:
        """Give the ids whose words some device has cut from this file."""
        return {one.fields["target"] for one in self.naming.get(self.document(path), ())}

    def unknown(self, path: str, traces: Traces) -> list[Record]:
        """List the requests that cut words from this file which this device may never have had.

        A request of our own raises no doubt about a person's note, whose text the person gave.
        """
        is_ours = self._store.files.is_ours
        return [
            one
            for one in self.naming.get(self.document(path), ())
            if (trace := traces.events.get(one.fields["target"])) is None
            or (trace.may_differ and (is_generated(path) or not is_ours(one.path)))
        ]

    def awaited(self, path: str) -> set[str]:
        """Give the ids that only another device has cut from this file, within the last day.

        Its version is probably on its way, and cutting the file here would make a conflict.
        """
        naming, now = self.naming.get(self.document(path), ()), self._store.clock()
        ours = {r.fields["target"] for r in naming if self._store.files.is_ours(r.path)}
        return {r.fields["target"] for r in naming if 0 <= now - (r.t or 0) < DAY_MS} - ours
