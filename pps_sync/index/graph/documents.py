"""Derives graph edges from documents: their links, tags, inventory categories and projects."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from pps_sync.formats.inventory import read_item
from pps_sync.formats.kinds import kind_of
from pps_sync.formats.links import scalars
from pps_sync.formats.projects.notes import project_of
from pps_sync.formats.records import Record
from pps_sync.formats.triplets import name_key, sentence
from pps_sync.index.graph.links import LinkGraph, permalinks_of
from pps_sync.index.graph.statements import Statement

NOTE = "\n"  # A note's node is this prefix plus its path. No name's key can start with it.

_BLUEPRINT_LISTS = {"stack": "USES", "features": "HAS_FEATURE", "entry_points": "HAS_ENTRY_POINT"}


class Relation(NamedTuple):
    """Describes a graph edge from a document to a name. For a code overview (kind `blueprint`), the
    edge starts at its project instead.
    """

    kind: str
    predicate: str
    object: str


class Outline(NamedTuple):
    """Holds the parts of a document that the graph uses. An edit that leaves these unchanged needs
    no graph update.
    """

    path: str
    title: str
    t: int | None
    aliases: tuple[str, ...]
    permalinks: tuple[str, ...]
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


def _project(document: Record) -> Iterator[Relation]:
    if kind_of(document.kind).home == "projects":
        yield Relation("project", f"{document.kind.upper()}_OF", project_of(document))
    if document.kind == "blueprint":
        for key, predicate in _BLUEPRINT_LISTS.items():
            for name in scalars(document.fields["meta"].get(key)):
                yield Relation("blueprint", predicate, name)


# The functions that derive graph edges from a document.
_SOURCES: tuple[Callable[[Record], Iterable[Relation]], ...] = (_links, _tags, _inventory, _project)


def outline_of(document: Record) -> Outline:
    relations = {r for source in _SOURCES for r in source(document) if name_key(r.object)}
    item = read_item(document) if document.kind == "inventory" else None
    title, t = (item.name, item.t) if item else (document.title, document.t)
    aliases = tuple(document.fields.get("aliases", ()))
    path, permalinks = document.path, tuple(permalinks_of(document))
    return Outline(path, title or _stem(path), t, aliases, permalinks, tuple(sorted(relations)))


def connect(outlines: Iterable[Outline]) -> tuple[dict[str, str], set[Statement]]:
    """Resolve the notes' links, tags and other relations into edges of the knowledge graph.

    Return a map from each name of a note (path, alias or title) to its node, and a `Statement` for
    each edge.
    """
    notes = {note.path: note for note in sorted(outlines, key=lambda note: note.path)}
    resolver = LinkGraph(map(_named, notes.values()))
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
            if kind == "blueprint":
                continue
            target = resolver.resolve(name, path) if kind == "link" else None
            if target == path:
                continue
            edge = NOTE + path, (NOTE + target if target else name_key(name)), predicate
            name = notes[target].title if target else name
            text = sentence(note.title, predicate, name)
            statements[edge] = Statement(edge, path, kind, note.title, name, text, note.t, path)
    return owners, {*statements.values(), *_from_blueprints(notes.values())}


def _named(note: Outline) -> Record:
    """Build a stub document with only the names that a link may use for a note."""
    fields = {"aliases": note.aliases, "meta": {"permalink": list(note.permalinks)}}
    return Record("", "document", "", None, None, note.title, "", fields, path=note.path)


def _from_blueprints(notes: Iterable[Outline]) -> Iterable[Statement]:
    """Return the graph relations in each project's newest code overview (blueprint). Ties go to the
    device whose name sorts last.
    """
    blueprints = [note for note in notes if any(r.kind == "blueprint" for r in note.relations)]
    blueprints.sort(key=lambda note: (note.t or 0, _stem(note.path)))
    statements = {}
    for project, note in {_project_in(note): note for note in blueprints}.items():
        for kind, predicate, name in note.relations:
            edge = name_key(project), name_key(name), predicate
            if kind == "blueprint" and edge[0] != edge[1]:
                text, path = sentence(project, predicate, name), note.path
                statements[edge] = Statement(edge, path, kind, project, name, text, note.t, path)
    return statements.values()


def _project_in(blueprint: Outline) -> str:
    return next(relation.object for relation in blueprint.relations if relation.kind == "project")


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
