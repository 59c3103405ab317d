"""Finds a project's symbols by name."""

import msgspec

from pps_sync.errors import InvalidInput
from pps_sync.formats.projects.snapshot import Concept, Snapshot


class Symbols(msgspec.Struct, frozen=True):
    # each symbol's `relations` lists qualified names in place of the stored ids
    symbols: list[Concept]
    total: int


def find_symbols(snapshot: Snapshot, query: str, type: str | None, limit: int) -> Symbols:
    """Return the symbols whose name contains `query`, ignoring case, with the shortest first."""
    types = sorted({concept.type for concept in snapshot.concepts})
    if type and types and type.lower() not in types:
        known = ", ".join(types)
        raise InvalidInput(f"{snapshot.project} has no {type!r:.40} symbols; it has {known}")
    wanted = query.strip().casefold()
    found = [
        concept
        for concept in snapshot.concepts
        if wanted in (concept.qualified_name if "." in wanted else concept.name).casefold()
        and (not type or concept.type == type.lower())
    ]
    if wanted:
        found.sort(key=lambda concept: (len(concept.name), concept.type == "module"))
    names = {concept.id: concept.qualified_name for concept in snapshot.concepts}

    def readable(concept: Concept) -> Concept:
        named = {how: [names.get(id, id) for id in ids] for how, ids in concept.relations.items()}
        return msgspec.structs.replace(concept, relations=named)

    return Symbols([readable(concept) for concept in found[:limit]], len(found))
