"""Finds the parts of a Pattern Persistence System (PPS) installation, and decides which namespace
each belongs to.
"""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from pps_sync.folder.names import MAX_NAMESPACE_LENGTH, is_namespace, namespace_or_default, slug
from pps_sync.folder.root import MARKER
from pps_sync.transfer.importers.pps import edges
from pps_sync.transfer.importers.reading.files import head, walk

_CONVERSATIONS = ("conversations.db", "lyra_conversations.db")  # the second in older installs
DATABASES = ("pps.db", *_CONVERSATIONS, "inventory.db", "friction.db")
# The subfolders of `.claude` in which the Pattern Persistence System keeps notes. The rest of that
# folder belongs to Claude Code.
SHARED_PARTS = ("journals", "crystals", "memories/word_photos")

_DATA_DIRECTORIES = (".", "data", ".claude/data")
_SURE_SIGNS = (".entity_token", ".entity_owner", "memories/word_photos", "crystals/current")
# A directory with identity.md and one of these files is a persona's (entity's) folder. An ordinary
# note vault has neither file.
_BESIDE_IDENTITY = ("current_scene.md", "active_agency_framework.md")
_DAEMONS_JOURNALS = ("journals/reflection", "journals/discord")
_EDGES_DEPTH = 4


class Install(NamedTuple):
    entities: list[Path]
    databases: list[Path]
    edge_exports: list[Path]
    shared: Sequence[Path] = ()  # `.claude`, if PPS's daemons and tool server keep notes there

    @property
    def tops(self) -> list[Path]:
        return [*self.entities, *self.shared]


def survey(path: Path) -> Install:
    if not path.is_dir():
        return Install([], [], [path]) if edges.is_export(path) else Install([], [path], [])
    within = [*path.glob("entities/*"), *path.glob("*")]
    entities = [path] if _is_entity(path) else sorted(filter(_is_entity, within))
    if entities and entities != [path]:
        # A copy of an installation may lack empty folders and hidden files, which may have been the
        # only signs that a directory is a persona's. So also go by identity.md.
        others = (file.parent for file in path.glob("entities/*/identity.md"))
        entities = sorted({*entities, *(other for other in others if other.name != "_template")})
    # This is a pps-sync folder, whose layout resembles PPS's. A persona's directory in it is
    # imported only if PPS still has databases there.
    if (path / MARKER).exists():
        entities = [entity for entity in entities if any(entity.glob("data/*.db"))]
    directories = [top / name for top in (path, *entities) for name in _DATA_DIRECTORIES]
    databases = [place / name for place in dict.fromkeys(directories) for name in DATABASES]
    databases = [file for file in databases if file.is_file()]
    claude = path if path.name == ".claude" else path / ".claude"
    signs = SHARED_PARTS if entities or databases else _DAEMONS_JOURNALS
    shared = [claude] if any(os.path.isdir(claude / sign) for sign in signs) else []
    # Look in subdirectories for exports of the knowledge graph (`entity_edges_*.json`) only if a
    # persona's folder or a database shows that this is a Pattern Persistence System installation.
    nearby = chain(
        walk(path, depth=_EDGES_DEPTH if entities or databases else 0), *map(walk, entities)
    )
    return Install(entities, databases, sorted(set(filter(edges.has_export_name, nearby))), shared)


def _is_entity(path: Path) -> bool:
    def has(names: Iterable[str]) -> bool:
        return any(os.path.exists(path / name) for name in names)

    is_one = has([*_SURE_SIGNS, *(f"data/{name}" for name in _CONVERSATIONS)])
    is_one = is_one or (has(["identity.md"]) and has(_BESIDE_IDENTITY))
    return is_one and path.name not in ("_template", ".claude")


class Owners:
    """Decides which namespace each file and row goes to.

    If there is one entity (persona), everything goes to the chosen namespace, or else to the
    entity's. If there are several, each gets a namespace of its own name.
    """

    def __init__(self, install: Install, chosen_ns: str | None) -> None:
        self._chosen = chosen_ns
        above = (file.parent.parent for file in install.databases if file.parent.name == "data")
        folders = install.entities or [folder for folder in above if _holds_identity(folder)]
        self._folders = {folder: _name_of(folder) for folder in folders}
        self._names = set(self._folders.values())

    def learn(self, entity_paths: Iterable[str]) -> None:
        """Register the personas that a database names in its `entity_path` column. Their number
        decides whether each persona gets a separate namespace.
        """
        self._names |= {name for path in entity_paths if (name := self._name_in(path))}

    def is_entity(self, author: str) -> bool:
        return _as_namespace(author) in self._names or _as_namespace(author) == self._chosen

    def of_file(self, path: Path) -> str:
        owners = (name for folder, name in self._folders.items() if path.is_relative_to(folder))
        return self._namespace(next(owners, None))

    def of_row(self, entity_path: str, default: str) -> str:
        name = self._name_in(entity_path)
        return self._namespace(name) if name else default

    def _name_in(self, entity_path: str) -> str | None:
        last = PureWindowsPath(entity_path).name
        known = (name for folder, name in self._folders.items() if folder.name == last)
        return next(known, _as_namespace(last)) if last else None

    def _namespace(self, name: str | None) -> str:
        if len(self._names) > 1:
            return name or namespace_or_default(self._chosen)
        return namespace_or_default(self._chosen or next(iter(self._names), None))


def _holds_identity(folder: Path) -> bool:
    """Return whether a directory is the folder of a persona (entity).

    Having a `data` directory is not enough, since a stray copy of a database may lie in one.
    """
    signs = (*_SURE_SIGNS, "identity.md")
    return folder.parent.name == "entities" or any((folder / name).exists() for name in signs)


def _name_of(entity: Path) -> str:
    owner = head(entity / ".entity_owner").decode(errors="replace").strip()
    return _as_namespace(owner or entity.name)


def _as_namespace(name: str) -> str:
    plain = re.sub(r"\s+", "-", name.lower())
    return plain if is_namespace(plain) else slug(name)[-MAX_NAMESPACE_LENGTH:]
