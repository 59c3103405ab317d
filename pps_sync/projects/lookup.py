"""Resolves a name or a path to a project, and finds the project's repository on this device."""

import os
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.formats.text import scrub
from pps_sync.projects.git import checkout_of
from pps_sync.projects.identity import Identities, safe_name
from pps_sync.projects.snapshots import Snapshots
from pps_sync.store.store import Store

Where = str | Path | None  # a project's name, a path in its repository, or the working directory


class Lookup:
    def __init__(self, store: Store, snapshots: Snapshots) -> None:
        self._store, self._snapshots = store, snapshots

    def find(self, where: Where, *, create: bool, or_only: bool) -> str:
        try:
            name = self._snapshots.find(where)
        except NotFound:
            if not where and or_only and len(names := self._snapshots.documented()) == 1:
                return names[0]
            if create and (new := self._new_name(where)):
                return new
            raise
        # A note or an event may give its project a name that is not a legal folder name.
        return safe_name(name) if create and name not in self._snapshots.documented() else name

    def captured_as(self, where: Where) -> str | None:
        """Return the project under which conversations in the directory `where` are stored, even if
        `pps learn` has never read its code.
        """
        if where not in self._snapshots.names() and (folder := self._folder_of(where)):
            return Identities(self._store).of(folder).project
        with suppress(NotFound):
            return self._snapshots.find(where)
        return None

    def to_learn(self, where: Where) -> tuple[Path, str | None]:
        """Return the repository for `pps learn` to read, and its project's name if `where` named a
        project.
        """
        names = self._snapshots.names()
        folder = None if where in names else self._folder_of(where)
        if where and folder:
            return folder, None
        with suppress(NotFound):
            name = self._snapshots.find(where)
            if root := self.repository(name, where):
                return root, name
        # A command can be run from any directory, so accept the working one only if it is in a
        # checkout.
        if folder and (top := checkout_of(folder)):
            return top, None
        asked = f"{str(where)!r:.200}" if where else "the working directory"
        raise NotFound(f"{asked} is not a repository on this device; give the path of one")

    def repository(self, project: str, *hints: Where) -> Path | None:
        """Return the project's top directory on this device, if one of the given paths or the
        working directory is inside it, or else None.
        """
        for start in filter(None, map(self._folder_of, [*filter(None, hints), None])):
            root, top = None, checkout_of(start)
            for folder in (start, *start.parents):
                if not self._holds(project, folder):
                    break
                root = folder
                if folder == top:
                    break
            if root:
                return root
        return None

    def relative(self, project: str, files: Sequence[str]) -> list[str]:
        given = (scrub(file).strip() for file in files)
        return list(dict.fromkeys(self._relative(project, file) for file in given if file))

    def _relative(self, project: str, file: str) -> str:
        path = posixpath.normpath(file.replace("\\", "/"))
        if os.path.isabs(file) and "\0" not in file:
            real = Path(os.path.realpath(os.path.dirname(file)), os.path.basename(file))
            nearest = next((parent for parent in real.parents if os.path.isdir(parent)), None)
            if root := self.repository(project, nearest):
                with suppress(ValueError):
                    path = real.relative_to(root).as_posix()
        if PureWindowsPath(path).anchor or ".." in path.split("/"):
            raise InvalidInput(
                f"{file!r:.200} is not in the repository of {project}; "
                "give its path from the repository's root"
            )
        return path

    def _holds(self, project: str, folder: Path) -> bool:
        try:
            return self._snapshots.find(folder) == project
        except NotFound:  # the project may be new, with its first file about to be written
            return self._new_name(folder) == project

    def _new_name(self, where: Where) -> str | None:
        folder = self._folder_of(where)
        if folder is None:
            is_name = isinstance(where, str) and where.strip() and not {"/", "\\"} & set(where)
            return self._store.census.current_name(safe_name(str(where))) if is_name else None
        return Identities(self._store).working_in(folder if where else ".").project

    def _folder_of(self, where: Where) -> Path | None:
        """Return the directory that `where` names, or its parent if it names a file. Return None if
        there is no such path.
        """
        with suppress(OSError, RuntimeError, ValueError):
            path = Path(self._store.absolute(where or ".")).resolve(strict=True)
            return path if path.is_dir() else path.parent
        return None
