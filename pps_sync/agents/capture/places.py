"""Finds the project of each turn of a conversation, and the directories that are never captured."""

import os
from collections.abc import Iterable
from functools import cache
from typing import Any

from pps_sync.formats.events import DEFAULT_NAMESPACE
from pps_sync.projects.exclusion import Exclusion
from pps_sync.projects.identity import Identities, pure_path
from pps_sync.projects.identity import ProjectLocation as ProjectLocation
from pps_sync.store.store import Store


class Places:
    """Finds the project and root directory (the "place") of the turns in a hook call or import.

    Results are cached and never refreshed, so make a new instance for each hook call or import.
    """

    def __init__(self, store: Store) -> None:
        self.identities = Identities(store)
        self.of = self.identities.of
        self.is_excluded = cache(Exclusion(store, self.identities).covers)

    def follow(
        self, directories: Iterable[str], was_repository: bool = False, remote: str | None = None
    ) -> list[ProjectLocation]:
        """Return the project and root of each turn of a conversation, given their directories.

        A conversation that moves into a repository belongs there from then on. Moving to a
        directory outside any repository changes the project only if it had none. `was_repository`
        and `remote` describe the directory where it began.
        """
        places: list[ProjectLocation] = []
        first = ""
        for directory in directories:
            first = first or directory
            is_first = directory == first
            new = self.of(directory, was_repository, remote) if is_first else self.of(directory)
            stays = places and not new.is_repository and (places[-1].project or not directory)
            places.append(places[-1] if stays else new)
        return places

    def identity_events(
        self, places: Iterable[ProjectLocation], ns: str = DEFAULT_NAMESPACE
    ) -> list[dict[str, Any]]:
        """Return the new events that record which project each directory belongs to."""
        return self.identities.events(places, ns)

    def inside(self, file: str, cwd: str, place: ProjectLocation) -> str | None:
        """Return a file's path relative to its project's root, or None if it lies outside.

        The root may be that of any worktree of the project.
        """
        path = pure_path(cwd) / file if cwd else pure_path(file)
        own = self.of(str(path.parent))
        root = own.root if own.project and own.project == place.project else place.root
        if root and path.is_relative_to(root):
            path = path.relative_to(root)
        inside = os.path.normpath(path.as_posix()).replace(os.sep, "/")
        return None if path.anchor or inside.startswith("../") else inside
