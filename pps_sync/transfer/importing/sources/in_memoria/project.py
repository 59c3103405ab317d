"""Which project a database is about. In Memoria knows it only by paths on one machine."""

import posixpath
from pathlib import Path, PureWindowsPath

from pps_sync.layers.projects.identity import identify, safe_name
from pps_sync.transfer.importing.reading.database import Database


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
        self.repository = self._repository(db.path.parent)
        if self.repository:
            self.name = identify(self.repository).name
        else:
            self.name = safe_name(PureWindowsPath(self._roots[0]).name or "root")

    def _repository(self, beside: Path) -> Path | None:
        """The database normally lies in it, but may have been copied out."""
        names = {PureWindowsPath(root).name for root in self._roots}
        if not names or beside.name in names or (beside / ".git").exists():
            return beside
        return next((path for path in map(Path, self._roots) if path.is_dir()), None)

    def relative(self, file: str) -> str:
        """From the repository's root, with `/`. Of a path outside it, only the name is kept."""
        path = _normal(file)
        if not _is_absolute(path):
            return path
        here = [self.repository.as_posix()] if self.repository else []
        for root in sorted([*self._roots, *here], key=len):
            if path.lower().startswith(prefix := root.rstrip("/").lower() + "/"):
                return path[len(prefix) :]
        return posixpath.basename(path)


def _normal(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/")) if path else ""


def _is_absolute(path: str) -> bool:
    return bool(PureWindowsPath(path).anchor)
