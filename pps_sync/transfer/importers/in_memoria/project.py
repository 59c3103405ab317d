"""Works out which project a database is about, from the paths that In Memoria recorded.

If one In Memoria server worked on several projects, its database holds the rows of them all.
"""

import posixpath
from pathlib import Path, PureWindowsPath

from pps_sync.projects.identity import identify, safe_name
from pps_sync.transfer.importers.reading.database import Database


class Project:
    def __init__(self, db: Database) -> None:
        tables = sorted(db.tables, key=lambda table: table != "project_metadata")
        paths = (
            row.text("project_path")
            for table in tables
            if "project_path" in db.columns(table)
            for row in db.rows(table)
        )
        self._roots = [root for root in dict.fromkeys(map(_normal, paths)) if _is_absolute(root)]
        # In Memoria normally keeps its database at the top of the repository, so prefer the
        # recorded project path with the same folder name. If the database was copied elsewhere,
        # prefer a recorded path that exists on this device.
        beside = db.path.parent
        named = [root for root in self._roots if _last_part(root) == beside.name.lower()]
        present = [root for root in self._roots if Path(root).is_dir()]
        main = next(iter([*named, *present, *self._roots]), "")
        is_at_home = not main or named or (beside / ".git").exists()
        self.repository = beside if is_at_home else Path(main) if present else None
        self.name = identify(self.repository).name if self.repository else _name_of(main)
        own = [root for root in self._roots if _last_part(root) == _last_part(main)]
        # Maps each project directory that the database records, longest path first, to the name of
        # its project. The value is None if the directory belongs to the database's main project.
        self._others: dict[str, str | None] = {}
        for root in sorted(self._roots, key=len, reverse=True):
            is_own = any(_is_within(root, each) for each in own) or _name_of(root) == self.name
            self._others[root] = None if is_own else _name_of(root)

    def name_at(self, path: str) -> str:
        """Return the name of the project that contains `path`.

        Checkouts with the same directory name or the same remote count as one project.
        """
        names = (name for root, name in self._others.items() if _is_within(_normal(path), root))
        return next(names, None) or self.name

    def relative(self, file: str) -> str:
        """Return a path relative to the repository, with `/`, or its base name if it lies
        outside.
        """
        path = _normal(file)
        if not _is_absolute(path):
            return path
        here = [self.repository.as_posix()] if self.repository else []
        for root in sorted([*self._roots, *here], key=len):
            if path.lower().startswith(prefix := root.rstrip("/").lower() + "/"):
                return path[len(prefix) :]
        return posixpath.basename(path)


def _name_of(root: str) -> str:
    if Path(root).is_dir():
        return identify(Path(root)).name
    return safe_name(PureWindowsPath(root).name or "root")


def _last_part(root: str) -> str:
    return PureWindowsPath(root).name.lower()


def _is_within(path: str, root: str) -> bool:
    return f"{path.lower()}/".startswith(root.rstrip("/").lower() + "/")


def _normal(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/")) if path else ""


def _is_absolute(path: str) -> bool:
    return bool(PureWindowsPath(path).anchor)
