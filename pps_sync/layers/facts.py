"""Reads the short facts that were extracted from events, by reflection or by Unseen (an app whose
file format pps-sync shares).

A fact may be stored in several files, and is returned once with its copies merged.
"""

import builtins
from typing import Any

from pps_sync.errors import InvalidInput
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.index.graph.statements import statement_of
from pps_sync.index.scope import Scope
from pps_sync.store.store import Store

Fact = dict[str, Any]


def replaced_ids(store: Store, ns: str | None) -> set[str]:
    """Return the ids of the facts and triplets (graph edges) that are outdated, because a later
    statement names them in its `supersedes` field.
    """
    spaces = store.census.namespaces(["fact", "triplet"]) if ns is None else [scrub(ns)]
    records = [record for name in spaces for record in store.events.superseding(name)]
    return {
        id
        for new in filter(None, map(statement_of, records))
        for id in new.supersedes
        if (record := store.events.get(id)) and (old := statement_of(record)) and new.replaces(old)
    }


class Facts:
    """Reads the facts distilled from events, except those that a later fact has replaced.

    Each is a dict in the format of the Unseen app, plus `ns`, `path` and `record`, which is the id
    to give to `Memory.show` and `Memory.forget`.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def list(
        self, *, ns: str | None = None, type: str | None = None, limit: int | None = None
    ) -> builtins.list[Fact]:
        """List up to `limit` facts, most recently seen first. `type` keeps one type of fact."""
        if limit is not None and limit < 0:
            raise InvalidInput(f"the number of facts must be 0 or more, not {limit}")
        replaced = replaced_ids(self._store, ns)
        found = self._store.events.facts(ns, type, limit and limit + len(replaced))
        return self._merged([record for record in found if record.id not in replaced][:limit])

    def search(
        self, query: str, *, ns: str | None = None, type: str | None = None, limit: int = 10
    ) -> builtins.list[Fact]:
        """Find up to `limit` facts for `query`, best first. `type` keeps one type of fact."""
        replaced = replaced_ids(self._store, ns)
        depth = limit if type is None else min(20 * limit, 10_000)
        if 0 < depth < 10_000:
            depth = min(depth + len(replaced), 10_000)
        hits = self._store.search.ranked(query, Scope(ns, ("fact",)), depth)
        found = [h.record for h in hits if type in (None, h.record.fields.get("type"))]
        return self._merged(
            [r for r in found if r.family == "fact" and r.id not in replaced][:limit]
        )

    def _merged(self, records: builtins.list[Record]) -> builtins.list[Fact]:
        merged = self._store.events.merged(records)
        return [r.fields | {"ns": r.ns, "path": r.path, "record": r.id} for r in merged]
