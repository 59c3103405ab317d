"""Reads the links, backlinks and tags of notes."""

import os
from contextlib import suppress

import msgspec

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.ignore import BACKUP
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.index.graph.links import Link, LinkGraph
from pps_sync.store.paths import relative_path
from pps_sync.store.store import Store


class NoteLinks(msgspec.Struct, frozen=True):
    path: str
    links: list[Link]
    backlinks: list[Link]
    tags: list[str]


class Links:
    """Reads notes' links and tags. With `ns`, the notes of other namespaces are left out."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def of(self, note: str, *, ns: str | None = None) -> NoteLinks:
        """Return the links, backlinks and tags of `note`: a path, name, alias or title."""
        graph = self._store.documents.links(ns)
        path = graph.resolve(scrub(note))
        file = self._store.absolute(note)  # it may be a path from the working directory
        if path is None and os.path.isfile(file):
            with suppress(InvalidInput):
                path = graph.resolve("/" + relative_path(self._store.folder, os.path.abspath(file)))
        if path is None:
            raise NotFound(f"no note is called {note!r}; give its path, name or alias")
        return NoteLinks(path, graph.links(path), graph.backlinks(path), graph.tags(path))

    def tagged(self, tag: str, *, ns: str | None = None) -> list[str]:
        """List the paths of notes with `tag`, or a nested tag below it. The "#" is optional."""
        return self._store.documents.links(ns).tagged(tag.removeprefix("#"))

    def unresolved(self, *, ns: str | None = None) -> list[Link]:
        """List the links to notes that do not exist."""
        missing = self._store.documents.links(ns).unresolved()
        unread = self._store.files.unread() if missing else []
        excluded = LinkGraph(
            Record("", "document", "", None, None, "", "", {}, path=file.path)
            for file in unread
            if file.is_excluded_by_editor and file.why != BACKUP
        )
        return [link for link in missing if excluded.resolve(link.target, link.source) is None]
