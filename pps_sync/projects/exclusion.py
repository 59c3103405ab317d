"""Decides whether the user has excluded a directory or project, so that agent sessions there are
not recorded.
"""

import os
import re
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from pps_sync.home.exclusions import read_entries
from pps_sync.projects.git import Checkout, checkout_of, home_directory, normal_remote
from pps_sync.projects.identity import JOINER, Identities, pure_path, safe_name
from pps_sync.store.store import Store

MARKERS = (".ppsexclude", ".ppsexclude.txt")  # Notepad appends .txt when it saves a file


class Exclusion:
    """Decides whether a directory is kept out of the memory, by a `.ppsexclude` file or the setting
    `capture_exclude`. Letter case never matters.
    """

    def __init__(self, store: Store, identities: Identities) -> None:
        self._store, self._identities = store, identities
        entries = read_entries(store.settings.capture_exclude)
        self._paths = [entry for entry in entries if pure_path(entry).anchor]
        self._names = [normal_remote(e) or e for e in entries if not pure_path(e).anchor]

    def covers(self, directory: str, project: str | None = None) -> bool:
        """Return whether the user has excluded this absolute path from memory, or has excluded the
        `project` that the path belongs to."""
        directory = directory.replace("\0", "")
        paths, checkouts = [directory] if directory else [], []
        if os.path.isabs(directory):
            real = Path(os.path.realpath(directory))
            checkouts = _checkouts_around(real)
            paths += [str(real), *(str(c.main / real.relative_to(c.top)) for c in checkouts)]
            if any(map(_is_marked, set(paths))):
                return True
        if not self._paths and not self._names:
            return False
        if any(map(self._has_path, set(paths))):
            return True
        remotes = [_parts(checkout.remote) for checkout in checkouts if checkout.remote]
        if any(_occurs(_parts(name), remote) for name in self._names for remote in remotes):
            return True
        places = map(self._identities.of, [str(c.top) for c in checkouts] or [directory])
        projects = {project, *(name for p in places for name in (p.project, *p.around))}
        return any(map(self._has_project, filter(None, projects)))

    def _has_path(self, path: str) -> bool:
        parts, home = _parts(path), _parts(str(home_directory()))
        for entry in self._paths:
            if any(_starts(_parts(form), parts) for form in (entry, os.path.realpath(entry))):
                return True
        # Compare the excluded names only with the part of the path below the home directory.
        # Otherwise excluding a project called "ana" would exclude everything in /home/ana.
        below = parts[len(home) :] if parts[: len(home)] == home else parts
        return any(_occurs(_parts(name), below) for name in self._names)

    def _has_project(self, project: str) -> bool:
        names = self._store.census.stored_names(project)
        for entry in filter(None, map(_parts, self._names)):
            for pattern in (JOINER.join(entry), safe_name("/".join(entry))):
                if any(fnmatchcase(JOINER + name, f"*{JOINER}{pattern}") for name in names):
                    return True
        # Excluding a repository by its path also excludes its other clones.
        tops = (entry for entry in self._paths if os.path.exists(os.path.join(entry, ".git")))
        return any(self._identities.of(top).project == names[0] for top in tops)


def _checkouts_around(path: Path) -> list[Checkout]:
    found = []
    while (top := checkout_of(path)) and top != top.parent:
        found.append(Checkout(top))
        path = top.parent
    return found


def _is_marked(path: str) -> bool:
    folders = (Path(path), *Path(path).parents)
    return any(os.path.lexists(folder / marker) for folder in folders for marker in MARKERS)


def _parts(path: str) -> list[str]:
    """Split a path or pattern into case-folded parts, dropping a final `*` or `**`."""
    parts = re.split(r"[\\/]", unicodedata.normalize("NFC", path.casefold()))
    parts = [part for part in parts if part.strip() not in ("", ".")]
    while len(parts) > 1 and parts[-1] in ("*", "**"):
        parts.pop()
    return parts


def _starts(pattern: Sequence[str], parts: Sequence[str]) -> bool:
    """Tell whether a path begins with the pattern. `**` stands for any number of folders."""
    if not pattern or not parts:
        return not pattern
    if pattern[0] == "**":
        return _starts(pattern[1:], parts) or _starts(pattern, parts[1:])
    is_same = parts[0] == pattern[0] or fnmatchcase(parts[0], pattern[0])
    return is_same and _starts(pattern[1:], parts[1:])


def _occurs(pattern: Sequence[str], parts: Sequence[str]) -> bool:
    return bool(pattern) and _starts(["**", *pattern], parts)
