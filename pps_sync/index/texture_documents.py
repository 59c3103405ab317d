"""What documents add to the graph: their names, links and tags, and inventory items."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from pps_sync.formats.inventory import read_item
from pps_sync.formats.records import Record
from pps_sync.formats.triplets import name_key, sentence
from pps_sync.index.links import LinkGraph
from pps_sync.index.texture_ledger import Statement

NOTE = "\n"  # starts a note's node, before its path; no name's key can


class Relation(NamedTuple):
    """An edge from a document to a name."""

    kind: str
    predicate: str
    object: str


class Outline(NamedTuple):
    """All that the graph takes from a document, so other edits to it cost nothing."""

    path: str
    title: str
    t: int | None
    aliases: tuple[str, ...]
    relations: tuple[Relation, ...]


def _links(document: Record) -> Iterator[Relation]:
    for link in document.fields.get("links", ()):
        yield Relation("link", "LINKS_TO", link["target"])


def _tags(document: Record) -> Iterator[Relation]:
    for tag in document.fields.get("tags", ()):
        yield Relation("tag", "TAGGED", f"#{tag}")


def _inventory(document: Record) -> Iterator[Relation]:
    if document.kind == "inventory":
        yield Relation("inventory", "IN_CATEGORY", read_item(document).category)


# Another source of edges is one more function here.
_SOURCES: tuple[Callable[[Record], Iterable[Relation]], ...] = (_links, _tags, _inventory)


def outline_of(document: Record) -> Outline:
    relations = {r for source in _SOURCES for r in source(document) if name_key(r.object)}
    item = read_item(document) if document.kind == "inventory" else None
    title, t = (item.name, item.t) if item else (document.title, document.t)
    aliases = tuple(document.fields.get("aliases", ()))
    path = document.path
    return Outline(path, title or _stem(path), t, aliases, tuple(sorted(relations)))


def connect(outlines: Iterable[Outline]) -> tuple[dict[str, str], set[Statement]]:
    """The note that each name means, and the edges. A name means one note at most."""
    notes = {note.path: note for note in sorted(outlines, key=lambda note: note.path)}
    resolver = LinkGraph(
        Record("", "document", "", None, None, "", "", {"aliases": note.aliases}, path=path)
        for path, note in notes.items()
    )
    owners: dict[str, str] = {}
    for path, note in notes.items():
        for name in (path, posixpath.splitext(path)[0], _stem(path), *note.aliases):
            if (key := name_key(name)) and key not in owners:
                owners[key] = NOTE + (resolver.resolve(name) or path)
    for path, note in notes.items():
        owners.setdefault(name_key(note.title), NOTE + path)
    statements = {}
    for path, note in notes.items():
        for kind, predicate, name in note.relations:
            target = resolver.resolve(name, path) if kind == "link" else None
            if target == path:
                continue
            edge = NOTE + path, (NOTE + target if target else name_key(name)), predicate
            name = notes[target].title if target else name
            text = sentence(note.title, predicate, name)
            statements[edge] = Statement(edge, path, kind, note.title, name, text, note.t, path)
    return owners, set(statements.values())


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
