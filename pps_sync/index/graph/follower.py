"""Keeps a namespace's graph equal to the catalog, reading only the rows that changed."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pps_sync.formats.records import Record
from pps_sync.index.catalog.public import PublicCatalog
from pps_sync.index.catalog.reader import Catalog, Position
from pps_sync.index.graph.documents import Outline, outline_of
from pps_sync.index.graph.graph import TextureGraph
from pps_sync.index.graph.statements import Statement, statement_of

# The unary plus signs make SQLite search by row number, not by an index that visits every fact.
_WANTED = (
    "(+kind IN ('triplet', 'fact') AND +ns = ?1"
    " OR +family = 'document' AND (+ns IS NULL OR +ns = ?1))"
)


class Follower:
    """Updates one namespace's graph from the catalog.

    It is not thread-safe. After an error it may be half updated, and must be discarded.
    """

    def __init__(self, ns: str) -> None:
        self._ns = ns
        self._catalog: Catalog | None = None
        self._version: object = None
        self._hidden: object = None
        self._position = Position()
        self._provisional: set[int] = set()
        self._start_over()

    def _start_over(self) -> None:
        self._graph = TextureGraph()
        self._statements: dict[int, Statement] = {}
        self._outlines: dict[int, Outline] = {}

    def current(self, catalog: Catalog) -> TextureGraph:
        with catalog.consistent():
            position = catalog.position()
            version = position, catalog.version()
            if catalog is self._catalog and version == self._version:
                return self._graph
            hidden = catalog.screenings if isinstance(catalog, PublicCatalog) else None
            is_same = catalog is self._catalog and hidden == self._hidden
            changed = catalog.changed_since(self._position) if is_same else None
            provisional = _provisional_rows(catalog)
            stale = {*(changed or ()), *provisional, *self._provisional}
            if changed is None:
                self._start_over()
                records = self._everything(catalog)
            else:
                records = catalog.numbered(
                    f"row > ?2 AND {_WANTED}", [self._ns, self._position.row]
                )
                listed = f"row IN (SELECT value FROM json_each(?2)) AND {_WANTED}"
                records |= catalog.numbered(listed, [self._ns, str(list(stale))])
        self._apply(stale, records)
        self._catalog, self._version, self._hidden = catalog, version, hidden
        self._position, self._provisional = position, provisional
        return self._graph

    def _everything(self, catalog: Catalog) -> dict[int, Record]:
        stated = catalog.numbered("kind IN ('triplet', 'fact') AND ns = ?", [self._ns])
        notes = catalog.numbered("family = 'document' AND (ns IS NULL OR ns = ?)", [self._ns])
        return stated | notes

    def _apply(self, stale: set[int], records: dict[int, Record]) -> None:
        removed = [self._statements.pop(row) for row in stale if row in self._statements]
        old_outlines = {self._outlines.pop(row) for row in stale if row in self._outlines}
        added, new_outlines = [], set()
        for row, record in records.items():
            if record.family == "document":
                self._outlines[row] = outline_of(record)
                new_outlines.add(self._outlines[row])
            elif statement := statement_of(record):
                self._statements[row] = statement
                added.append(statement)
        self._graph.update(removed, added)
        if new_outlines != old_outlines:
            self._graph.set_notes(self._outlines.values())


class Graphs:
    """Gives any thread the current graph of a namespace."""

    def __init__(self) -> None:
        self._followers: dict[str, Follower] = {}
        self._lock = threading.Lock()

    @contextmanager
    def current(self, catalog: Catalog, ns: str) -> Iterator[TextureGraph]:
        with self._lock:
            follower = self._followers.pop(ns, None) or Follower(ns)
            graph = follower.current(catalog)
            # The follower was taken out of the cache above, and is put back only now. If its update
            # raised, it is half updated, and the next call builds a new one.
            self._followers[ns] = follower
            yield graph


def _provisional_rows(catalog: Catalog) -> set[int]:
    """Return the rows that uncommitted changes add or hide, which the `changes` table omits."""
    if not catalog.query("SELECT 1 FROM sqlite_temp_master WHERE name = 'outdated'"):
        return set()
    sql = "SELECT row FROM temp.outdated UNION SELECT row FROM temp.uncommitted"
    return {row for (row,) in catalog.query(sql)}
