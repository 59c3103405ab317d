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

# The kinds of file that summarise events: summaries, and crystals (rolling summaries).
GENERATED = ("summary", "crystal")

_OWN_NAME = re.compile(r"\d{13}\.|crystal_\d+\.[a-z0-9-]+-[0-9a-f]{6}\b")


def listed(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def is_generated(path: str) -> bool:
    return (place := classify(path)) is not None and place.kind in GENERATED


def request(id: str, ns: str | None, paths: Collection[str] = ()) -> dict[str, object]:
    """Build the event that asks every device to purge the record `id`.

    `paths` are the files from which the record's words were redacted.
    """
    generated = set(filter(is_generated, paths))
    lists = {"notes": sorted(generated), "cut": sorted(set(paths) - generated)}
    event = {"kind": "forget", "ns": namespace_or_default(ns), "text": "", "target": id}
    return {**event, "purge": True, **{field: some for field, some in lists.items() if some}}


class Requests:
    """Holds the purge requests that are now in the log, indexed by record id and by file."""

    def __init__(self, store: Store) -> None:
        self._store, self._history = store, store.files.history
        self.all = store.events.purge_requests()
        self.targets: dict[str, str | None] = {r.fields["target"]: r.ns for r in self.all}
        # Maps a file's `document` name to the purge requests that list the file.
        self.naming: dict[str, list[Record]] = defaultdict(list)
        for one in self.all:
            for path in listed(one.fields.get("notes")) + listed(one.fields.get("cut")):
                # The request's path was itself redacted, so match any text in place of the mark.
                shape = "[^/]+".join(map(re.escape, path.split(MARK)))
                fitting = (p for p in self._history.paths() if re.fullmatch(shape, p))
                for each in fitting if MARK in path else [path]:
                    self.naming[self.document(each)].append(one)

    @cached_property
    def _renames(self) -> dict[str, str]:
        return self._history.renames()

    def document(self, path: str) -> str:
        """Return one key for a file, its conflict copies, and its names before any renames."""
        place = classify(path)
        # Ignore the directory, since a summary may have been moved to archived/.
        if place and place.kind in GENERATED:
            folder, _, name = place.original.rpartition("/")
            return f"{place.ns or folder} {found[0] if (found := _OWN_NAME.match(name)) else name}"
        path, seen = place.original if place else path, set()
        while path not in seen:
            seen.add(path)
            path = self._renames.get(path, path)
        return path

    def named_for(self, path: str) -> set[str]:
        """Return the ids of purged records whose words some device redacted from this file."""
        return {one.fields["target"] for one in self.naming.get(self.document(path), ())}

    def unknown(self, path: str, traces: Traces) -> list[Record]:
        """List the purge requests that name this file, but whose purged text this device may never
        have had, and so cannot search for.

        This device's own requests about a user's note do not count, since the user supplied that
        text.
        """
        is_ours = self._store.files.is_ours
        return [
            one
            for one in self.naming.get(self.document(path), ())
            if (trace := traces.events.get(one.fields["target"])) is None
            or (trace.may_differ and (is_generated(path) or not is_ours(one.path)))
        ]

    def awaited(self, path: str) -> set[str]:
        """Return the ids of purged records whose words another device, and not this one, redacted
        from this file in the last day.

        The other device's version of the file is probably on its way, and redacting the file here
        too would cause a sync conflict.
        """
        naming, now = self.naming.get(self.document(path), ()), self._store.clock()
        ours = {r.fields["target"] for r in naming if self._store.files.is_ours(r.path)}
        return {r.fields["target"] for r in naming if 0 <= now - (r.t or 0) < DAY_MS} - ours
