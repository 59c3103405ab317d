"""Links, backlinks and tags between notes."""

import msgspec

from pps_sync.engine.engine import Engine
from pps_sync.errors import NotFound
from pps_sync.formats.text import scrub
from pps_sync.index.generation import Generation
from pps_sync.index.graph.links import Link, LinkGraph


class NoteLinks(msgspec.Struct, frozen=True):
    path: str
    links: list[Link]
    backlinks: list[Link]
    tags: list[str]


class Links:
    """With `ns`, the notes of other namespaces do not exist."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._graphs: dict[str | None, tuple[object, LinkGraph]] = {}

    def of(self, note: str, *, ns: str | None = None) -> NoteLinks:
        """`note` is a path, a name or an alias, as in a wikilink."""
        graph = self._graph(ns)
        path = graph.resolve(scrub(note))
        if path is None:
            raise NotFound(f"no note is called {note!r}; give its path, name or alias")
        return NoteLinks(path, graph.links(path), graph.backlinks(path), graph.tags(path))

    def tagged(self, tag: str, *, ns: str | None = None) -> list[str]:
        """The paths of the notes with this tag, or one below it."""
        return self._graph(ns).tagged(tag.removeprefix("#"))

    def unresolved(self, *, ns: str | None = None) -> list[Link]:
        """Links to notes that do not exist."""
        return self._graph(ns).unresolved()

    def _graph(self, ns: str | None) -> LinkGraph:
        def current(indices: Generation) -> LinkGraph:
            seen = "family = 'document' AND (?1 IS NULL OR ns IS NULL OR ns = ?1)"
            catalog = indices.catalog
            version = catalog.version_of(seen, [ns])
            if self._graphs.get(ns, (None,))[0] != version:
                self._graphs[ns] = version, LinkGraph(catalog.select(seen, [ns]))
            return self._graphs[ns][1]

        return self._engine.read(current)
