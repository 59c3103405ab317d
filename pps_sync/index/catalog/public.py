"""The catalog as an agent sees it: without the private notes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pps_sync.folder.layout import is_note, is_pdf
from pps_sync.folder.private_list import Patterns
from pps_sync.folder.spelling import folded
from pps_sync.formats.private_mark import is_marked_private
from pps_sync.formats.records import Problem, Record
from pps_sync.index.catalog import schema, uncommitted
from pps_sync.index.catalog.reader import Catalog


class PublicCatalog(Catalog):
    """A connection of its own, whose view `items` leaves out private notes and their copies.

    Query it only inside `screened`.
    """

    def __init__(self, whole: Catalog) -> None:
        self._whole = whole
        self._judged: tuple[object, Patterns] | None = None
        self._marks: dict[int, bool] = {}  # by a document's checksum
        self._changes = 0
        super().__init__(whole.path, hiding=True)

    @contextmanager
    def screened(self, patterns: Patterns) -> Iterator[None]:
        """Hide what is private now. Nothing that is committed meanwhile is seen inside."""
        with self._guard():
            if self._db.in_transaction:
                yield
                return
            if self.overlay is not self._whole.overlay:
                self.show_uncommitted(self._whole.overlay)
            with self.consistent():
                if self._judged != (state := (super().version(), patterns)):
                    self._hide(self._private_paths(patterns))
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

    def _hide(self, paths: frozenset[str]) -> None:
        uncommitted.hide(self._db, paths)
        if paths != self.hidden:
            self.hidden, self._changes = paths, self._changes + 1

    def version(self) -> tuple[object, ...]:
        return (*super().version(), "public", self._changes)

    def occurrences(self, where: str, parameters: Sequence[Any] = ()) -> list[Record]:
        return [r for r in super().occurrences(where, parameters) if r.path not in self.hidden]

    def problems(self) -> list[Problem]:
        # A note that has never been read may have any header, so its name is not given either.
        unread = self.query(
            "SELECT path FROM files WHERE id IN (SELECT file FROM problems UNION"
            " SELECT id FROM files WHERE trouble NOT NULL) AND NOT EXISTS"
            " (SELECT 1 FROM records WHERE file = files.id)"
        )
        withheld = self.hidden | {path for (path,) in unread if is_note(path) or is_pdf(path)}
        return [problem for problem in super().problems() if problem.path not in withheld]
