"""Filters the catalog (the SQLite index) for an agent, hiding records that are private, forgotten
or in another project."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from pps_sync.folder.layout import is_note, is_pdf
from pps_sync.folder.private_list import Patterns
from pps_sync.folder.spelling import folded
from pps_sync.formats.private_mark import is_marked_private
from pps_sync.formats.records import Problem, Record, project_key
from pps_sync.index.catalog import schema, uncommitted
from pps_sync.index.catalog.provenance import (
    ENTITIES,
    IS_OUTSIDE,
    OUTSIDE,
    Made,
    Provenance,
    SharedFindings,
)
from pps_sync.index.catalog.reader import Catalog
from pps_sync.index.catalog.rows import Row, key_of
from pps_sync.index.catalog.updates import Update

Reach = Literal["unasked", "asked", "everywhere", "unplaced"]


class Viewer(NamedTuple):
    """Says where an agent works, and how far beyond that project it may see.

    - "asked": the project's records, and those of no project.
    - "unasked": the same, but without conversations that took place outside the project and the
      summaries or facts made from them.
    - "everywhere": every project's own records, but no summary or the like that mixes them in.
    - "unplaced": records are not filtered by project.

    The namespace of an entity (an AI persona) is seen whole with any `reach`.
    """

    project: str | None
    reach: Reach


ANY_AGENT = Viewer(None, "unplaced")

_IN_OWN_PROJECT = """(project IS NULL OR project = (SELECT project FROM viewer) OR ns IN entities
    OR (kind = 'note' AND family != 'event'))"""


class PublicCatalog(Catalog):
    """Provides a separate connection, whose view `items` leaves out what one viewer may not see.

    That is private notes and their copies, whatever quotes a forgotten event, and the words of
    other projects. Query this catalog only inside a `with catalog.screened(...)` block, which works
    out what to hide.
    """

    def __init__(self, whole: Catalog, viewer: Viewer, shared: SharedFindings) -> None:
        self._whole, self._viewer = whole, viewer
        self._judged: tuple[object, Patterns] | None = None
        # caches whether a document is marked private, by its checksum
        self._marks: dict[int, bool] = {}
        self._provenance = Provenance(self, shared)
        self._hidden_ids: frozenset[str] = frozenset()  # of facts and triplets
        self._entities: list[Row] = []
        self.screenings = 0  # counts how often the set of hidden records has changed
        super().__init__(whole.path, hiding=True)
        with self._guard():
            self._db.executescript(
                "CREATE TEMP TABLE hidden_keys (key INTEGER PRIMARY KEY);"
                "CREATE TEMP TABLE entities (ns TEXT PRIMARY KEY);"
                "CREATE TEMP TABLE viewer (project TEXT)"
            )
            self._db.execute("INSERT INTO viewer VALUES (?)", [project_key(viewer.project)])
            self._narrow_items()

    def show_uncommitted(self, updates: list[Update]) -> None:
        with self._guard():
            super().show_uncommitted(updates)
            self._narrow_items()

    def _narrow_items(self) -> None:
        """Redefine the view `items` with all of this viewer's conditions."""
        shown = ["file NOT IN hidden_files", "key NOT IN hidden_keys"]
        if self.overlay:  # uncommitted rows have no file id yet, so match them by path
            shown.append("path NOT IN hidden_paths")
        if self._viewer.reach in ("asked", "unasked"):
            shown.append(_IN_OWN_PROJECT)
        if self._viewer.reach == "unasked" and self._viewer.project:
            shown.append(f"(ns IN entities OR NOT ({IS_OUTSIDE}))")
        self._db.executescript(
            "DROP VIEW temp.items;"
            f"CREATE TEMP VIEW items AS SELECT * FROM every_item WHERE {' AND '.join(shown)}"
        )

    @contextmanager
    def screened(self, patterns: Patterns) -> Iterator[None]:
        """Work out which records this viewer may not see, and keep one read transaction on the
        catalog open inside the block.
        """
        with self._guard():
            if self._db.in_transaction:
                yield
                return
            if self.overlay is not self._whole.overlay:
                self.show_uncommitted(self._whole.overlay)
            with self.consistent():
                if self._judged != (state := (super().version(), patterns)):
                    made = self._provenance.forgotten() | self._from_elsewhere()
                    self._hide(self._private_paths(patterns), made)
                    self._judged = state
                yield

    def _private_paths(self, patterns: Patterns) -> frozenset[str]:
        marked = set()
        for row, checksum, path in self.query(
            f"SELECT row, checksum, path FROM every_item WHERE {schema.MAY_BE_PRIVATE}"
        ):
            if checksum not in self._marks:
                ((text,),) = self.query("SELECT text FROM every_item WHERE row = ?", [row])
                self._marks[checksum] = is_marked_private(text)
            if self._marks[checksum]:
                marked.add(path)
        if not marked and not patterns.texts:
            return frozenset()
        originals: dict[str, str] = dict(
            self.query(
                "SELECT path, coalesce(original, path) FROM files UNION ALL"
                " SELECT path, coalesce(copy_of, path) FROM every_item WHERE row < 0"
            )
        )
        if patterns.texts:
            listed = (p for p, of in originals.items() if patterns.match(p) or patterns.match(of))
            marked.update(path for path in listed if is_note(path) or is_pdf(path))
        private = {folded(originals[path]) for path in marked}
        return frozenset(path for path, of in originals.items() if folded(of) in private)

    def _from_elsewhere(self) -> set[Made]:
        """Find the summaries and facts that were made from turns which this viewer may not see,
        such as another project's.
        """
        project, reach = self._viewer
        if reach == "unplaced":
            return set()
        allowed = {project_key(project)}
        if reach != "unasked" or project is None:
            allowed.add(OUTSIDE)
        return {made for made, origins in self._provenance.origins().items() if origins - allowed}

    def _hide(self, private: frozenset[str], made: set[Made]) -> None:
        paths = private | {one.path for one in made if one.path}
        ids = frozenset(one.id for one in made if not one.path)
        entities = self.query(ENTITIES)
        uncommitted.hide(self._db, paths)
        if (paths, ids, entities) == (self.hidden, self._hidden_ids, self._entities):
            return
        self._db.execute("DELETE FROM hidden_keys")
        self._db.executemany("INSERT INTO hidden_keys VALUES (?)", [(key_of(id),) for id in ids])
        self._db.execute("DELETE FROM entities")
        self._db.executemany("INSERT INTO entities VALUES (?)", entities)
        self.hidden, self._hidden_ids, self._entities = paths, ids, entities
        self.screenings += 1

    def hidden_rows(self) -> tuple[int, ...]:
        facts = self.query("SELECT row FROM records WHERE key IN hidden_keys")
        return (*super().hidden_rows(), *(row for (row,) in facts))

    def version(self) -> tuple[object, ...]:
        return (*super().version(), self._viewer, self.screenings)

    def occurrences(self, where: str, parameters: Sequence[Any] = ()) -> list[Record]:
        return [r for r in super().occurrences(where, parameters) if r.path not in self.hidden]

    def problems(self) -> list[Problem]:
        # A note that the indexer has never managed to read could be marked private, so hide even
        # its name from agents.
        unread = self.query(
            "SELECT path FROM files WHERE id IN (SELECT file FROM problems UNION"
            " SELECT id FROM files WHERE trouble NOT NULL) AND NOT EXISTS"
            " (SELECT 1 FROM records WHERE file = files.id)"
        )
        withheld = self.hidden | {path for (path,) in unread if is_note(path) or is_pdf(path)}
        return [problem for problem in super().problems() if problem.path not in withheld]
