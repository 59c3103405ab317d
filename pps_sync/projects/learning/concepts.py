"""Combines the definitions parsed from each source file into concepts: symbols with stable ids,
linked by what they contain, import, call and inherit.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

import xxhash

from pps_sync.formats.projects.snapshot import Concept
from pps_sync.projects.learning.modules import Modules
from pps_sync.projects.learning.names import DefinitionRef, Names
from pps_sync.projects.learning.outline import Outline

MAX_RELATED = {"contains": 200, "imports": 50, "calls": 20, "inherits": 20}
_MAX_QUALIFIED_NAME = 300


def make_concepts(outlines: Mapping[str, Outline], modules: Modules) -> list[Concept]:
    names = Names(outlines, modules)
    concepts = {
        DefinitionRef(file, number): concept
        for file, outline in outlines.items()
        for number, concept in enumerate(_unrelated_concepts(file, outline))
    }
    members: dict[DefinitionRef, list[DefinitionRef]] = defaultdict(list)
    for place, parent in names.parents.items():
        members[parent].append(place)
    for place, concept in concepts.items():
        outline = outlines[place.file]
        calls = outline.definitions[place.number].calls
        related: dict[str, Iterable[DefinitionRef | str | None]] = {
            "contains": members.get(place, ()),
            "imports": () if place.number else _imported(place.file, outline, names),
            "calls": (names.resolve(call, place) for call in calls),
            "inherits": names.bases.get(place, ()),
        }
        for relation, found in related.items():
            targets = list(dict.fromkeys(found))
            # List targets inside the repository first, so that they survive if the list is cut.
            inside = [
                concepts[target].id for target in targets if isinstance(target, DefinitionRef)
            ]
            if listed := inside + [target for target in targets if isinstance(target, str)]:
                concept.relations[relation] = listed[: MAX_RELATED[relation]]
    return list(concepts.values())


def _unrelated_concepts(file: str, outline: Outline) -> Iterator[Concept]:
    prefixes: list[str] = []
    occurrences: Counter[str] = Counter()
    for definition in outline.definitions:
        if prefixes:
            owner = f"{definition.owner}." if definition.owner else ""
            qualified = (prefixes[definition.parent] + owner + definition.name)[
                -_MAX_QUALIFIED_NAME:
            ]
            prefixes.append(f"{qualified}.")
        else:
            qualified = file
            prefixes.append("")
        key = f"{file}\0{qualified}\0{definition.type}"
        occurrences[key] += 1
        yield Concept(
            id=xxhash.xxh3_64_hexdigest(f"{key}\0{occurrences[key]}".encode()),
            name=definition.name,
            qualified_name=qualified,
            type=definition.type,
            file=file,
            start=definition.start,
            end=definition.end,
            confidence=definition.confidence,
            digest=definition.digest,
            signature=definition.signature,
            summary=definition.summary,
        )


def _imported(file: str, outline: Outline, names: Names) -> Iterator[DefinitionRef | str]:
    for imported in outline.imports:
        files = names.files_of(imported, file)
        yield from (DefinitionRef(other) for other in files if other != file)
        if not files:
            yield imported.source
