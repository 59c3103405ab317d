"""Resolves a name in code to its definition, where that can be done reliably."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pps_sync.projects.learning.modules import Modules
from pps_sync.projects.learning.outline import (
    CLASS_LIKE,
    Definition,
    Import,
    Outline,
    family_of,
)

_SELF = ("self", "this", "Self", "cls")
_SEVERAL_WORDS = re.compile(r"[a-z0-9](?:_[a-z]|[A-Z])")
_MAX_REEXPORTS = 8
_MAX_ANCESTORS = 20


class DefinitionRef(NamedTuple):
    file: str
    number: int = 0  # the index in the file's outline; 0 is the module


class Names:
    def __init__(self, outlines: Mapping[str, Outline], modules: Modules) -> None:
        self._outlines = outlines
        self._modules = modules
        self._families = {file: family_of(file) for file in outlines}
        self._members: dict[DefinitionRef, dict[str, DefinitionRef]] = defaultdict(dict)
        self._everywhere: dict[tuple[str, str], list[DefinitionRef]] = defaultdict(list)
        self._exported: dict[tuple[str, str], DefinitionRef | None] = {}
        self._aliases = {
            file: {found.alias: found for found in outline.imports if found.alias}
            for file, outline in outlines.items()
        }
        self._wildcards = {
            file: [
                source
                for found in outline.imports
                if found.name == "*"
                for source in modules.find(found.source, file)
            ]
            for file, outline in outlines.items()
        }
        self.parents: dict[DefinitionRef, DefinitionRef] = {}
        self.bases: dict[DefinitionRef, list[DefinitionRef | str]] = defaultdict(list)
        self._place_definitions()
        self._find_bases()

    def resolve(self, dotted: str, user: DefinitionRef) -> DefinitionRef | str | None:
        """Work out what a name such as `a.b.c` refers to, when it is used inside the definition
        `user`.

        Return the definition if it is in the repository, the name itself if it seems to come from
        outside, or None if that cannot be told.
        """
        qualifier, _, name = dotted.rpartition(".")
        if not qualifier:
            return self._visible(name, user) or name
        if qualifier in _SELF or qualifier == "super":
            owner = self._class_around(user)
            return owner and self._member(owner, name, skip_own=qualifier == "super")
        first, _, rest = qualifier.partition(".")
        aliases = self._aliases[user.file]
        imported = aliases.get(qualifier) or aliases.get(first)
        if imported and not self.files_of(imported, user.file):
            return dotted
        if imported:
            path = _module_path(imported)
            path = path if qualifier in aliases else f"{path}.{rest}"
            if found := self._in_files(self._modules.find(path, user.file), name):
                return found
        elif self._families[user.file] == "rust":
            files = self._modules.find(qualifier, user.file)
            if found := self._in_files(files, name):
                return found
        holder = self._visible(first, user)
        for part in filter(None, (*rest.split("."), name)):
            holder = holder and self._member(holder, part)
        # The receiver's type is unknown, so guess from the method's name. Only a name of several
        # words is distinctive enough: `get` or `append` probably belongs to a library.
        if holder is None and _SEVERAL_WORDS.search(name):
            only = self._only(name, user.file)
            if only and (self._families[user.file] == "c" or self._at(only).type == "method"):
                return only
        return holder

    def files_of(self, imported: Import, importer: str) -> list[str]:
        find = self._modules.find
        return find(_module_path(imported), importer) or find(imported.source, importer)

    def _at(self, place: DefinitionRef) -> Definition:
        return self._outlines[place.file].definitions[place.number]

    def _place_definitions(self) -> None:
        owned = []
        for file, outline in self._outlines.items():
            for number, definition in enumerate(outline.definitions[1:], 1):
                place = DefinitionRef(file, number)
                self.parents[place] = parent = DefinitionRef(file, definition.parent)
                self._everywhere[self._families[file], definition.name].append(place)
                if definition.owner:
                    owned.append(place)
                else:
                    self._members[parent].setdefault(definition.name, place)
        for place in owned:
            definition = self._at(place)
            owner = self._visible(definition.owner, self.parents[place])
            if (
                owner
                and owner != place
                and self._at(owner).type in {*CLASS_LIKE, "type", "function"}
            ):
                self.parents[place] = owner
                self._members[owner].setdefault(definition.name, place)

    def _find_bases(self) -> None:
        for file, outline in self._outlines.items():
            for number, definition in enumerate(outline.definitions):
                for base in definition.bases:
                    self._add_base(
                        DefinitionRef(file, number), base, DefinitionRef(file, definition.parent)
                    )
            for name, trait in outline.implements:
                if place := self._visible(name, DefinitionRef(file)):
                    self._add_base(place, trait, DefinitionRef(file))

    def _add_base(self, place: DefinitionRef, name: str, scope: DefinitionRef) -> None:
        found = self.resolve(name, scope)
        self.bases[place].append(found if found and found != place else name)

    def _visible(self, name: str, user: DefinitionRef) -> DefinitionRef | None:
        file, family = user.file, self._families[user.file]
        sees_members = family in ("java", "c")
        if sees_members and (owner := self._class_around(user)):
            found = self._member(owner, name)
            if found and self._at(owner).name != name:  # else it is the constructor
                return found
        while user.number:
            is_open = sees_members or self._at(user).type not in CLASS_LIKE
            found = self._members[user].get(name) if is_open else None
            if found and self._at(found).type != "method":
                return found
            user = DefinitionRef(file, self._at(user).parent)
        found = self._in_file(file, name) or self._in_package(file, name)
        if found is None and family == "c":  # in C, a function may be defined in any file
            candidates = self._everywhere.get((family, name), [])
            free = [place for place in candidates[:50] if self._at(place).type != "method"]
            return free[0] if len(free) == 1 else None
        return found

    def _in_package(self, file: str, name: str) -> DefinitionRef | None:
        siblings = self._modules.package_of(file)
        if not siblings or (self._families[file], name) not in self._everywhere:
            return None
        return self._defined_in(siblings, name)

    def _defined_in(self, files: Iterable[str], name: str) -> DefinitionRef | None:
        return next(
            filter(None, (self._members[DefinitionRef(file)].get(name) for file in files)), None
        )

    def _in_files(self, files: list[str], name: str, depth: int = 0) -> DefinitionRef | None:
        if len(files) == 1:
            return self._in_file(files[0], name, depth)
        return self._defined_in(files, name)

    def _in_file(self, file: str, name: str, depth: int = 0) -> DefinitionRef | None:
        """Return the definition that a file makes or imports under `name`, or None."""
        if found := self._members[DefinitionRef(file)].get(name):
            return found
        if (file, name) in self._exported or depth > _MAX_REEXPORTS:
            return self._exported.get((file, name))
        self._exported[file, name] = None  # guards against circular imports
        if imported := self._aliases[file].get(name):
            files = self._modules.find(imported.source, file)
            found = self._in_files(files, imported.name or name, depth + 1)
            if files and not found and self._families[file] in ("java", "rust"):
                found = self._only(imported.name, file)  # a member of a class or inline module
        elif (self._families[file], name) in self._everywhere:
            sources = self._wildcards[file]
            found = next(filter(None, (self._in_file(s, name, depth + 1) for s in sources)), None)
        self._exported[file, name] = found
        return found

    def _only(self, name: str, file: str) -> DefinitionRef | None:
        places = self._everywhere.get((self._families[file], name), [])
        return places[0] if len(places) == 1 else None

    def _class_around(self, place: DefinitionRef) -> DefinitionRef | None:
        while place.number:
            definition = self._at(place)
            if definition.type in CLASS_LIKE:
                return place
            if definition.type == "method" and self.parents[place].number:
                return self.parents[place]
            place = DefinitionRef(place.file, definition.parent)
        return None

    def _member(
        self, owner: DefinitionRef, name: str, *, skip_own: bool = False
    ) -> DefinitionRef | None:
        ancestors = [owner]
        for place in ancestors:
            found = self._members[place].get(name)
            if found and not (skip_own and place == owner):
                return found
            if len(ancestors) < _MAX_ANCESTORS:
                ancestors += [b for b in self.bases.get(place, ()) if isinstance(b, DefinitionRef)]
        return None


def _module_path(imported: Import) -> str:
    """Return the module path that `from a import b` would mean if `b` were a module."""
    if imported.name in ("", "*"):
        return imported.source
    return imported.source + ("" if imported.source.endswith(".") else ".") + imported.name
