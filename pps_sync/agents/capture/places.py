"""Which project a conversation's directories belong to, and which are never captured."""

import os
import re
from collections.abc import Callable, Collection, Iterable
from functools import cache
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple, Protocol

from pps_sync.formats.records import project_key
from pps_sync.projects import identity
from pps_sync.store.store import Store

_WORKTREE = re.compile(r"[\\/](?:\.claude[\\/]|\.)worktrees[\\/][^\\/]+")


class Naming(Protocol):
    """How repositories are named. projects/identity.py is one."""

    def repository_at(self, directory: Path) -> tuple[str, Path] | None: ...

    def name_for_missing(self, folder: str, known: Callable[[], Collection[str]]) -> str: ...


class Place(NamedTuple):
    project: str | None
    root: str  # the repository's top, else the directory itself
    around: tuple[str, ...] = ()  # the enclosing projects, the nearest first
    is_repository: bool = False


class Places:
    def __init__(self, store: Store, naming: object = None) -> None:
        self._store = store
        self._naming: Naming = identity
        listed = (store.settings.capture_exclude or "").split(",")
        self._excluded = [entry.strip() for entry in listed if entry.strip()]
        self.of = cache(self._of)
        self.is_excluded = cache(self._is_excluded)

    def _of(self, directory: str, was_repository: bool = False, remote: str | None = None) -> Place:
        """A repository that is gone is known only by the name of its directory."""
        if os.path.isabs(directory) and (found := self._naming.repository_at(Path(directory))):
            name, top = found
            # As the client spells it, which may be through a link.
            spelled = (p for p in (Path(directory), *Path(directory).parents) if _real(p) == top)
            root = str(next(spelled, top))
            worktree = _WORKTREE.match(directory, len(root))  # deleted, or it would be the top
            return Place(name, directory[: worktree.end()] if worktree else root, (), True)
        folder = _pure(directory).name.strip()
        if was_repository and folder and not os.path.isdir(directory):
            name = self._naming.name_for_missing(folder, self._store.census.projects)
            return Place(name, directory, (), True)
        return Place(None, directory)

    def follow(
        self, directories: Iterable[str], was_repository: bool = False, remote: str | None = None
    ) -> list[Place]:
        """Give the place of each turn of a conversation, from the turns' directories in order."""
        places: list[Place] = []
        for directory in directories:
            if not places:
                places.append(self.of(directory, was_repository, remote))
            else:
                new = self.of(directory)
                places.append(new if new.is_repository else places[-1])
        return places

    def identity_events(self, places: Iterable[Place]) -> list[dict[str, Any]]:
        """Give the events that record which projects these places are, unless they are stored."""
        return []

    def _is_excluded(self, directory: str, project: str | None = None) -> bool:
        if not self._excluded or not directory:
            return False
        name = project or self.of(directory).project or ""
        for entry in self._excluded:
            if os.path.isabs(path := os.path.expanduser(entry)):
                if _real(Path(directory)).is_relative_to(_real(Path(path))):
                    return True
                # Its other worktrees too, if the entry is a repository's top.
                place = self.of(path)
                if name == place.project and Path(place.root) == Path(path):
                    return True
            elif f"--{name}".endswith(f"--{project_key(entry.replace('/', '--'))}"):
                return True
        return False

    def inside(self, file: str, cwd: str, place: Place) -> str | None:
        """A file's path from the top of the project, in whichever worktree; None if outside."""
        path = _pure(cwd) / file if cwd else _pure(file)
        own = self.of(str(path.parent))
        root = own.root if own.project and own.project == place.project else place.root
        if root and path.is_relative_to(root):
            path = path.relative_to(root)
        inside = os.path.normpath(path.as_posix()).replace(os.sep, "/")
        return None if path.anchor or inside.startswith("../") else inside


def _pure(path: str) -> PurePath:
    """A path of this system or of another, since transcripts travel."""
    return PureWindowsPath(path) if re.match(r"[A-Za-z]:[\\/]|\\\\", path) else PurePosixPath(path)


def _real(path: Path) -> Path:
    return path if "\0" in str(path) else Path(os.path.realpath(path))
