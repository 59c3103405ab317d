"""Lists the memory folder's files with their sizes and times, without opening them, so that
indexing can tell which files have changed.
"""

import os
import stat
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from pps_sync.folder.ignore import IGNORE_FILE, Ignores
from pps_sync.folder.layout import LOG_DIR, WAITING, classify
from pps_sync.folder.placeholders import evicted_name, is_evicted, placeholder_names
from pps_sync.folder.root import Folder, macos_remedy
from pps_sync.folder.spelling import Spellings
from pps_sync.formats.text import scrub

EVICTED = "is only in the cloud, so what was indexed is kept; mark the folder to stay downloaded"
_SYMLINK = "is a symbolic link, which is not followed; move the real thing into the folder"
_BAD_NAME = "has a name that is not valid UTF-8, so it is skipped; rename it"
_TOO_DEEP = "lies over 100 folders deep, so it is skipped; move it up"
_LOGS = f"{LOG_DIR}/"


class Present(NamedTuple):
    """Describes a file that is on disk. Its signature changes whenever the file does."""

    # None if modified so recently that another write might leave the same timestamp.
    signature: str | None
    size: int


class InCloud(NamedTuple):
    """Holds the size and time of a cloud-only file, as its placeholder reports them."""

    size: int | None
    modified: int


class Unreadable(NamedTuple):
    """Describes a path that exists or may exist, but cannot be read.

    What was indexed at or below it stays in the index, unless `is_skipped`.
    """

    reason: str
    is_skipped: bool = False
    in_cloud: InCloud | None = None


Observation = Present | Unreadable


def unreadable(error: OSError) -> Unreadable:
    cause, remedy = error.strerror or error, macos_remedy(error) or "check its access"
    return Unreadable(f"cannot be read ({cause}), so what was indexed is kept; {remedy}")


def locate(folder: Folder, path: str) -> str:
    top, _, rest = path.partition("/")
    return f"{folder.state.waiting}/{rest}" if top == WAITING else f"{folder.root}/{path}"


def scan(folder: Folder, under: Iterable[str] | None = None) -> dict[str, Observation]:
    """Observe every memory file, or only the files at or below the given paths. The path "" is the
    root."""
    try:
        scanner = _Scanner(folder, Ignores(folder.root))
    # The ignore rules are unreadable, so scan nothing, or excluded notes could be indexed.
    except OSError as error:
        return {"": unreadable(error), IGNORE_FILE: unreadable(error)}
    if under is None:
        scanner.walk("")
        scanner.walk(f"{WAITING}/")
        for problem in scanner.ignores.problems.values():
            where = f"line {problem.line}: " if problem.line else ""
            scanner.seen[problem.path] = Unreadable(where + problem.message, True)
    else:
        for path in under:
            scanner.descend_to(path)
    return scanner.seen


class _Scanner:
    """Walks directories, and collects an observation of each memory file in `seen`."""

    def __init__(self, folder: Folder, ignores: Ignores) -> None:
        self._folder = folder
        self._now = time.time_ns()
        self._walked = {"": True, WAITING: True}
        self._spellings = Spellings()
        self.ignores = ignores
        self.seen: dict[str, Observation] = {}

    def walk(self, prefix: str) -> None:
        try:
            with os.scandir(locate(self._folder, prefix)) as listing:
                entries = list(listing)
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            self.seen[prefix[:-1]] = unreadable(error)
            return
        for entry in entries:
            if prefix or entry.name != WAITING:
                self._visit(prefix, entry.name, entry)

    def descend_to(self, path: str) -> None:
        # After a rename by case alone, the old name may still open the file.
        path = self._spellings.below(self._folder.root, path)
        parent, _, name = path.rpartition("/")
        if path == WAITING:
            self.walk(f"{WAITING}/")
        elif self._is_walked(parent):
            for candidate in (name, *placeholder_names(name)):
                if path not in self.seen:
                    self._visit(f"{parent}/" if parent else "", candidate, None)

    def _is_walked(self, directory: str) -> bool:
        """Tell whether a full walk would enter this directory."""
        if directory not in self._walked:
            self._walked[directory] = (
                self._is_walked(directory.rpartition("/")[0])
                and directory.count("/") < 100
                and not self.ignores.excludes(directory, is_dir=True)
                and not os.path.islink(locate(self._folder, directory))
            )
        return self._walked[directory]

    def _visit(self, prefix: str, name: str, entry: "os.DirEntry[str] | None") -> None:
        path = prefix + name
        # Most files are logs or Markdown, and this test spares them the slower ones.
        is_usual = name.endswith(".jsonl" if prefix == _LOGS else ".md")
        if not is_usual and (real_name := evicted_name(name)):
            real = scrub(prefix + real_name)
            is_there = entry is not None or os.path.lexists(locate(self._folder, path))
            if is_there and classify(real) and not self.ignores.excludes(real):
                self.seen.setdefault(real, Unreadable(EVICTED, in_cloud=self._stub_details(path)))
            return
        try:
            info = (
                entry.stat(follow_symlinks=False) if entry else os.lstat(locate(self._folder, path))
            )
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            if not self.ignores.excludes(path):
                self.seen[scrub(path)] = unreadable(error)
            return
        kind = stat.S_IFMT(info.st_mode)
        is_link = kind == stat.S_IFLNK
        is_dir = os.path.isdir(locate(self._folder, path)) if is_link else kind == stat.S_IFDIR
        if not (is_dir or is_usual or classify(path)) or self.ignores.excludes(path, is_dir=is_dir):
            return
        if not path.isascii() and scrub(path) != path:
            self.seen[scrub(path)] = Unreadable(_BAD_NAME, True)
        elif is_link:
            self.seen[path] = Unreadable(_SYMLINK, True)
        elif is_evicted(info):
            self.seen[path] = Unreadable(EVICTED, in_cloud=InCloud(info.st_size, info.st_mtime_ns))
        elif is_dir and path.count("/") >= 100:
            self.seen[path] = Unreadable(_TOO_DEEP, True)
        elif is_dir:
            self.walk(f"{path}/")
        elif kind == stat.S_IFREG:
            self.seen[path] = Present(self._signature(info), info.st_size)

    def _stub_details(self, path: str) -> InCloud | None:
        """Describe the cloud file behind a placeholder (stub), or None if we cannot download it.

        Only iCloud's stubs can be downloaded without changing the folder, and only on a Mac.
        """
        if sys.platform == "darwin" and path.endswith(".icloud"):
            with suppress(OSError):
                return InCloud(None, os.lstat(locate(self._folder, path)).st_mtime_ns)
        return None

    def _signature(self, info: os.stat_result) -> str | None:
        # If the file was written within the last tick of the file system's clock, a second write
        # could leave the same timestamp and go unnoticed. So give no signature, which makes the
        # next scan read the file again.
        changed = info.st_mtime_ns if os.name == "nt" else info.st_ctime_ns
        tick = 25_000_000 if changed % 10_000_000 else 2_500_000_000
        if abs(self._now - changed) < tick:
            return None
        return f"{info.st_size}:{info.st_mtime_ns}:{info.st_ctime_ns}"
