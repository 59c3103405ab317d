"""Holds one folder's indices: keeps them current, and rebuilds them when they are damaged."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from pps_sync.engine.embedding import Model
from pps_sync.engine.reconcile import Progress, Reconciliation
from pps_sync.errors import FolderUnavailable, IndexDamaged, PpsError
from pps_sync.folder.layout import classify
from pps_sync.folder.log.writer import LogWriter
from pps_sync.folder.root import Folder
from pps_sync.formats.records import Record
from pps_sync.home import Home
from pps_sync.home.clock import Clock
from pps_sync.home.name_lists import read_names, write_names
from pps_sync.index.catalog.rows import Row
from pps_sync.index.generation import Generation, current_name, start_generation

if TYPE_CHECKING:
    from pps_sync.home.versions import VersionStore

T = TypeVar("T")

_PREVIEW_SECONDS = 0.25  # how long files read for ourselves serve before the lock is tried again

log = logging.getLogger("pps_sync")


class Engine:
    """Safe to share between threads. Layers read with `read` and its short forms."""

    def __init__(self, folder: Folder, home: Home, clock: Clock) -> None:
        self.folder, self.home, self.clock = folder, home, clock
        self.settings = settings = home.settings
        self.writer = LogWriter(folder, clock, shared_log=settings.shared_log)
        self.model = Model(
            settings.model, home.path / "models", folder.state, settings.vector_events
        )
        self.progress: Progress | None = None
        self._root = folder.state / "index"
        self._indices: Generation | None = None
        self._opening = threading.RLock()
        self._catching_up = threading.RLock()
        self._needs_full_pass = True
        self._written: set[str] = set()
        self._previewed: set[str] = set()
        self._previewed_at = 0.0
        self._absence: str | None = None
        self.intact_logs: set[object] = set()  # spares recovery from reading them again

    @cached_property
    def versions(self) -> "VersionStore":
        from pps_sync.home.versions import VersionStore

        days, megabytes = self.settings.history_days, self.settings.history_megabytes
        return VersionStore(self.folder.state / "history.sqlite", days=days, megabytes=megabytes)

    def _remember(self, changes: list[tuple[str, bytes | None]]) -> None:
        self.versions.remember(changes, self.clock())

    def own_tags(self) -> set[str]:
        """This device, and the retired ones whose files it has taken over."""
        return {self.folder.device, *read_names(self.folder.state / "taken-over.txt")}

    def take_over(self, tag: str) -> None:
        listed = self.folder.state / "taken-over.txt"
        write_names(listed, read_names(listed) | {tag})

    def purged_ids(self) -> set[str]:
        return read_names(self.folder.state / "purged.txt")

    # Reading

    def read(self, question: Callable[[Generation], T]) -> T:
        """Answer from current indices. `question` may run twice, so it must not write."""

        def answer(indices: Generation) -> T:
            self._catch_up(indices)
            return question(indices)

        return self._healing(answer)

    def select(self, where: str, parameters: Sequence[Any] = ()) -> list[Record]:
        return self.read(lambda indices: indices.catalog.select(where, parameters))

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        return self.read(lambda indices: indices.catalog.query(sql, parameters))

    def get(self, id: str) -> Record | None:
        return self.read(lambda indices: indices.catalog.get(id))

    def copies(self, id: str) -> list[Record]:
        return self.read(lambda indices: indices.catalog.copies(id))

    def look_again(self) -> None:
        """Have the next read scan the whole folder first."""
        self._needs_full_pass = True

    # Writing. What is written here is indexed by the next read, or on closing.

    def append(
        self, events: list[dict[str, Any]], *, verbatim: bool = False
    ) -> list[dict[str, Any]]:
        touched: set[str] = set()
        try:
            return self.writer.append(events, verbatim=verbatim, touched=touched)
        finally:
            self.touch(touched)

    def write_file(self, path: str, data: bytes, *, expected: bytes | None) -> None:
        self._keep_version(path, expected)
        self.folder.write(path, data, expected=expected)
        self._keep_version(path, data)
        self.touch([path])

    def remove_file(self, path: str, *, expected: bytes | None) -> None:
        self._keep_version(path, expected)
        self.folder.remove(path, expected=expected)
        self.touch([path])

    def _keep_version(self, path: str, data: bytes | None) -> None:
        """What we replace may never have been indexed, and must still be there to restore."""
        place = classify(path)
        if data is not None and place is not None and place.reader == "note":
            self._remember([(path, data)])

    def move_file(self, source: str, target: str) -> None:
        self.folder.move(source, target)
        self.touch([source, target])

    def touch(self, paths: Iterable[str]) -> None:
        with self._opening:
            self._written.update(paths)

    # Indexing

    def reconcile(self, paths: Collection[str] | None = None) -> list[str]:
        """Bring the keyword index up to date, waiting for the lock; returns what changed."""

        def apply(indices: Generation) -> list[str]:
            work = self._begin(indices, paths)
            work.run(wait=True, progress=self.progress)
            if paths is None:
                self._needs_full_pass = False
            self._previewed_at = 0.0
            return work.changed

        return self._healing(apply)

    def embed(self, keep_going: Callable[[], bool] = lambda: True) -> int:
        """Work off the backlog of vectors; returns how many texts went to the model."""
        return self.read(lambda indices: self.model.fill(indices, self.progress, keep_going))

    def start_over(self) -> None:
        with self._opening:
            self._replace(current_name(self._root))

    def close(self) -> None:
        if self._written and current_name(self._root) is not None:
            try:
                if self._healing(lambda indices: indices.catalog.meta("complete")):
                    self._needs_full_pass = False
                    self.read(lambda indices: None)
            except PpsError as error:  # the write itself is safe, and must not seem to have failed
                log.warning("saved, but not indexed yet: %s", error)
        with self._opening:
            if self._indices is not None:
                self._indices.catalog.close()
            self._indices, self._needs_full_pass = None, True

    def _begin(self, indices: Generation, paths: Collection[str] | None) -> Reconciliation:
        try:
            if self.writer.deliver_waiting():
                paths = None
        except FolderUnavailable as error:
            log.warning("some events still wait in this device's home: %s", error)
        work = Reconciliation(self.folder, indices, self.model.cutter(), paths, self._remember)
        if work.absence and work.absence != self._absence:
            log.warning("%s. Until then nothing is removed from the index.", work.absence)
        self._absence = work.absence
        return work

    def _catch_up(self, indices: Generation) -> None:
        """Take in our own writes, and at first the whole folder, never waiting for the lock."""
        with self._catching_up:
            retry = self._previewed and time.monotonic() - self._previewed_at > _PREVIEW_SECONDS
            if not (self._needs_full_pass or self._written or retry):
                indices.keywords.refresh()
                return
            with self._opening:
                written, self._written = self._written, set()
            paths = written | self._previewed
            try:
                work = self._begin(indices, None if self._needs_full_pass else paths)
                is_done = work.run(wait=False, progress=self.progress)
                updates = [] if is_done else work.preview(first=paths)
                if updates or self._previewed:
                    indices.catalog.show_uncommitted(updates)
            except BaseException:
                self.touch(written)
                raise
            self._previewed = {update.state.path for update in updates}
            self._previewed_at, self._needs_full_pass = time.monotonic(), False

    def _healing(self, action: Callable[[Generation], T]) -> T:
        failures = 0
        while True:
            name = current_name(self._root)
            try:
                return action(self._open(name))
            except IndexDamaged as error:
                failures += 1
                if failures == 3:
                    raise PpsError(f"{error}; delete {self._root}, then run `pps index`") from error
                with self._opening:
                    if name is not None and name == current_name(self._root):
                        log.warning("rebuilding a damaged index from the folder (%s)", error)
                    self._replace(name)
            except OSError as error:
                if name == current_name(self._root) or name is None:
                    raise PpsError(
                        f"cannot keep the index in {self.folder.state} ({error}); "
                        "check its access and free space"
                    ) from error

    def _open(self, name: str | None) -> Generation:
        with self._opening:
            if self._indices is None or not self._indices.is_current():
                self._indices = None
                name = name or start_generation(self._root, replacing=None)
                self._indices, self._needs_full_pass = Generation(self._root / name), True
            return self._indices

    def _replace(self, name: str | None) -> None:
        self._indices = None
        start_generation(self._root, replacing=name)
