"""Manages generations, each of which is one complete set of indices.

Rebuilding starts a new generation, so that no file is deleted under a reader. Each version of the
catalog's schema has its own generation, so that two installed versions of pps-sync can share one
local data directory (PPS_HOME).
"""

import os
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from io import FileIO
from pathlib import Path
from typing import TYPE_CHECKING

from pps_sync.errors import IndexDamaged
from pps_sync.folder.private_list import Patterns
from pps_sync.formats.times import DAY_MS
from pps_sync.home.files import retry_while_busy
from pps_sync.home.state import OsLock, State
from pps_sync.index.catalog import schema
from pps_sync.index.catalog.reader import Catalog
from pps_sync.index.catalog.writer import Writer

if TYPE_CHECKING:
    from pps_sync.index.catalog.provenance import SharedFindings
    from pps_sync.index.catalog.public import Viewer
    from pps_sync.index.keywords.bm25 import Analyses
    from pps_sync.index.keywords.index import Keywords

_PREFIX = f"v{schema.VERSION}-"
_CURRENT = f"{_PREFIX}current"  # the file that names this version's indices
_LETTING_GO_SECONDS = 3
_KEPT_UNUSED_MS = 7 * DAY_MS  # how long another version's unused indices are kept
# A catalog smaller than this many bytes is checked for damage in full, daily and after any outside
# change. In a larger catalog, damage is found only when the damaged part is read.
_CHECKED_WHOLE_BELOW = 6_000_000


class Generation:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        path = directory / "catalog.sqlite"
        self._identity = _identity(path)
        self._keywords: Keywords | None = None
        self.catalog, self.writer = Catalog(path), Writer(path)
        self._public: dict[Viewer, _Public] = {}
        self._opening = threading.Lock()
        try:
            if path.stat().st_size < _CHECKED_WHOLE_BELOW and not _is_marked_checked(path):
                self.catalog.verify()
                _mark_checked(path)
        except BaseException:
            self.close()
            raise

    @property
    def whole(self) -> "Generation":
        """Return the unfiltered indices. Use them to maintain vectors, never to answer an agent."""
        return self

    @property
    def keywords(self) -> "Keywords":
        """Return the keyword index. It is opened on first use, since many hooks never search."""
        whole = self.whole
        if whole._keywords is None:
            from pps_sync.index.keywords.index import Keywords

            with whole._opening:
                whole._keywords = whole._keywords or Keywords(self.directory / "keywords")
        return whole._keywords

    def refresh_keywords(self) -> None:
        """Let the keyword index, if it is open, see what any process has committed."""
        if self._keywords is not None:
            self._keywords.refresh()

    @contextmanager
    def public(self, patterns: Patterns, viewer: "Viewer") -> Iterator["Generation"]:
        """Yield the same indices, with a catalog that lacks the records hidden from `viewer`."""
        with self._opening:
            public = self._public[viewer] = self._public.get(viewer) or _Public(self, viewer)
        with public.screened(patterns):
            yield public

    def close(self) -> None:
        for public in list(self._public.values()):
            public.catalog.close()
        was_checked = _is_marked_checked(self.catalog.path)
        self.writer.close()
        self.catalog.close()
        if was_checked:  # Closing made SQLite copy its journal into the file, which is no damage.
            _mark_checked(self.catalog.path)
        if self._keywords is not None:
            self._keywords.close()

    @cached_property
    def analyses(self) -> "Analyses":
        from pps_sync.index.keywords.bm25 import Analyses

        return Analyses(self.catalog)

    @cached_property
    def _findings(self) -> "SharedFindings":
        from pps_sync.index.catalog.provenance import SharedFindings

        return SharedFindings()

    def is_current(self) -> bool:
        root, name = os.path.split(self.directory)
        return current_name(root) == name and _identity(self.catalog.path) == self._identity


class _Public(Generation):
    def __init__(self, whole: Generation, viewer: "Viewer") -> None:
        from pps_sync.index.catalog.public import PublicCatalog

        self.directory, self._whole = whole.directory, whole
        self.catalog = catalog = PublicCatalog(whole.catalog, viewer, whole._findings)
        self.screened = catalog.screened

    @property
    def whole(self) -> Generation:
        return self._whole


def _mark_checked(catalog: Path) -> None:
    """Record that the catalog is intact, by setting its modification time to the start of the day.

    Any write to the file removes this mark, and so does midnight.
    """
    with suppress(OSError):
        os.utime(catalog, (time.time(), _start_of_day()))


def _is_marked_checked(catalog: Path) -> bool:
    try:
        return catalog.stat().st_mtime == _start_of_day()
    except OSError:
        return False


def _start_of_day() -> float:
    now = time.time()
    return now - now % (DAY_MS // 1000)


def _identity(catalog: Path) -> int:
    try:
        return catalog.stat().st_ino
    except OSError as error:
        raise IndexDamaged("the catalog is missing") from error


def current_name(root: Path | str) -> str | None:
    """Return the name of the current generation. Every query calls this, so it avoids pathlib."""
    try:
        with retry_while_busy(lambda: FileIO(f"{root}/{_CURRENT}")) as file:
            name = file.readall().decode("ascii")
    except (OSError, ValueError):
        return None
    return name if name.startswith(_PREFIX) and name[len(_PREFIX) :].isalnum() else None


def start_generation(root: Path, *, replacing: str | None) -> str:
    """Create a directory of empty indices, make it the current one, and return its name.

    `replacing` names the directory that the caller found to be current. If another process has
    already replaced it, return the name of that replacement instead.
    """
    from pps_sync.index.keywords.index import Keywords

    root.mkdir(parents=True, exist_ok=True)
    with OsLock(root / "generation.lock"):
        name = current_name(root)
        if name is not None and name != replacing:
            return name
        name = _PREFIX + secrets.token_hex(6)
        (root / name).mkdir()
        schema.create(root / name / "catalog.sqlite")
        Keywords.create(root / name / "keywords")
        (root / "next").write_text(name, encoding="ascii")
        retry_while_busy(lambda: os.replace(root / "next", root / _CURRENT))
    remove_replaced(root)
    return name


def replaced(root: Path) -> list[Path]:
    """List the index directories of this version that a rebuild has replaced. On Windows they
    cannot be deleted while a process has them open.
    """
    name = current_name(root)
    own = root.glob(f"{_PREFIX}*") if name else ()
    return [old for old in own if old.name != name and old.is_dir()]


def remove_replaced(root: Path, *, patient: bool = False) -> list[Path]:
    """Delete the index directories (generations) that a rebuild has replaced, and list any that
    remain.

    With `patient`, retry for a few seconds so that a background process can close their files.
    """
    deadline = time.monotonic() + _LETTING_GO_SECONDS * patient
    while replaced(root):
        # The lock keeps us from deleting an index directory (generation) that is still being
        # created.
        with OsLock(root / "generation.lock"):
            for old in replaced(root):
                _remove(old)
            left = replaced(root)
        if not left or time.monotonic() >= deadline:
            return left
        time.sleep(0.1)
    return []


def remove_other_versions(state: State) -> bool:
    """Delete the indices of every other pps-sync version, since this version cannot purge text from
    them. Return False if any remain.
    """
    for directory in _other_versions(state):
        _remove(directory)
    return not _other_versions(state)


def remove_unused_versions(state: State, now: int) -> None:
    """Delete the indices of other versions that have not been opened or written for a week."""
    for directory in _other_versions(state):
        with suppress(OSError):  # the other version may be replacing it just now
            # Even reading creates SQLite's journal files, so the times show any use.
            used = max(path.stat().st_mtime for path in (directory, *directory.iterdir()))
            if now - 1000 * used > _KEPT_UNUSED_MS:
                _remove(directory)


def _remove(directory: Path) -> None:
    """Delete as much of a directory as can be deleted now."""
    import shutil  # slow to import, and seldom needed

    shutil.rmtree(directory, ignore_errors=True)


def _other_versions(state: State) -> list[Path]:
    others = (path for path in state.index.glob("*") if not path.name.startswith(_PREFIX))
    return [path for path in (*others, *state.earlier_index.glob("*")) if path.is_dir()]


_ROWS_AT_ONCE = 5_000


def verify_fully(indices: Generation) -> None:
    """Raise IndexDamaged unless every page, record and keyword file passes its check."""
    from pps_sync.index.keywords.verify import _MEMO, verify_segments

    catalog, reached = indices.catalog, 0
    catalog.verify()
    catalog.problems()
    while rows := catalog.numbered("row > ? ORDER BY row LIMIT ?", [reached, _ROWS_AT_ONCE]):
        reached = max(rows)
    keywords = indices.directory / "keywords"
    # Without this record of earlier checks, large unchanged files are checked again too.
    (keywords / _MEMO).unlink(missing_ok=True)
    verify_segments(keywords, remember=True)
