"""Holds one folder's indices: keeps them current, and rebuilds them when they are damaged."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeVar

from pps_sync.engine.embedding import Model
from pps_sync.engine.fetching import Fetcher
from pps_sync.engine.reading import Mentions
from pps_sync.engine.reconcile import Meanwhile, Progress, Reconciliation, WhenKeywords
from pps_sync.errors import IndexDamaged, PpsError
from pps_sync.folder.layout import LOG_DIR, WAITING
from pps_sync.folder.private_list import PrivateList
from pps_sync.folder.root import Folder
from pps_sync.formats.records import Record
from pps_sync.home import Home
from pps_sync.home.clock import Clock
from pps_sync.home.state import MODELS
from pps_sync.home.versions import VersionStore
from pps_sync.index.catalog.rows import Row
from pps_sync.index.generation import (
    Generation,
    current_name,
    remove_other_versions,
    remove_replaced,
    remove_unused_versions,
    start_generation,
)

T = TypeVar("T")

PARTIAL = "another process is still indexing, so some files are not included yet"

# While another process holds the index lock, we read changed files into temporary tables instead of
# waiting. Queries use those tables for this long before we try the lock again.
_PREVIEW_SECONDS = 0.25

log = logging.getLogger("pps_sync")


@dataclass
class _Budget:
    """Limits the indexing that one thread's queries do before they answer, as in a hook.

    `bytes_left` is how much more they may index. `scans_done` is the number of the last folder scan
    that they need not repeat.
    """

    bytes_left: int
    scans_done: int = 0


class Engine:
    """Answers reads from one folder's indices, after bringing them up to date.

    Safe to share between threads. It never writes to the folder.
    """

    def __init__(self, folder: Folder, home: Home, clock: Clock) -> None:
        self.folder, self.home, self.clock = folder, home, clock
        self.settings = settings = home.settings
        state = folder.state
        self.model = Model(settings, home.path / MODELS, state.vectors)
        self.versions = VersionStore(
            state.history, days=settings.history_days, megabytes=settings.history_megabytes
        )
        self.private_list = PrivateList(folder)
        self.fetcher = Fetcher(folder, clock)
        self.progress: Progress | None = None
        # Called before each indexing run; returns True if it changed any file.
        self.before_indexing: Callable[[], bool] = lambda: False
        # True if a watcher (the thread that indexes files as they change) has indexed every change,
        # so that a scan would find nothing.
        self.is_watcher_idle: Callable[[], bool] = lambda: False
        # True if the last read lacked files that another process is still indexing.
        self.is_partial = False
        self._root = state.index
        self._indices: Generation | None = None
        self._readers: Counter[Generation] = Counter()
        self._retired: set[Generation] = set()  # replaced indices, which their last reader closes
        self._opening = threading.Condition()
        self._catching_up = threading.RLock()
        # Count the full scans requested and done, so that a request made during a scan causes
        # another scan.
        self._scans_asked, self._scans_done = 1, 0
        self._touched: set[tuple[str, bytes]] = set()
        self._previewed: set[str] = set()
        self._previewed_at = 0.0
        self._mentions = Mentions()
        self._was_locked_out = False  # whether the last read left work that needed a busy lock
        self._deferred_keywords: dict[int, WhenKeywords] = {}  # by thread; see `deferring_keywords`
        self._budgets: dict[int, _Budget] = {}  # by thread; see `within_budget`
        self._absence: str | None = None

    # Reading

    def read(self, question: Callable[[Generation], T]) -> T:
        """Call `question` with the current indices, and return its answer.

        If the indices prove damaged, they are rebuilt and `question` is called again, so `question`
        must not write.
        """

        def answer(indices: Generation) -> T:
            self._catch_up(indices)
            return question(indices)

        return self._rebuilding_if_damaged(answer)

    def select(self, where: str, parameters: Sequence[Any] = ()) -> list[Record]:
        return self.read(lambda indices: indices.catalog.select(where, parameters))

    def query(self, sql: str, parameters: Sequence[Any] | dict[str, Any] = ()) -> list[Row]:
        return self.read(lambda indices: indices.catalog.query(sql, parameters))

    def request_scan(self) -> int:
        """Have the next read scan the whole folder first, and return that scan's number."""
        with self._opening:
            self._scans_asked += 1
            return self._scans_asked

    def touch(self, paths: Iterable[str], mentioning: Sequence[bytes] = (b"",)) -> None:
        """Make the next read see the files at or below `paths`, even while another process indexes.

        If much is still to be indexed, only the logs below `paths` that contain one of the byte
        strings in `mentioning` are sure to be read.
        """
        with self._opening:
            self._touched.update(product(paths, mentioning))

    # Indexing

    def reconcile(
        self, paths: Collection[str] | None = None, *, meanwhile: Meanwhile | None = None
    ) -> list[str]:
        """Index `paths` or the whole folder, waiting for the lock, and list the changed paths.

        `meanwhile` is as for `Reconciliation.run`.
        """

        def apply(indices: Generation) -> list[str]:
            asked = self._scans_asked
            work = self._begin(indices, paths)
            work.run(wait=True, progress=self.progress, meanwhile=meanwhile)
            if paths is None:
                self._scans_done = asked
                self._mentions.clear()
                remove_unused_versions(self.folder.state, self.clock())
            self._previewed_at = 0.0
            return work.changed

        return self._rebuilding_if_damaged(apply)

    @contextmanager
    def deferring_keywords(self, when: WhenKeywords) -> Iterator[None]:
        """Postpone this thread's commits to the keyword index, which take 20 ms each."""
        before = self._deferred_keywords.get(thread := threading.get_ident())
        self._deferred_keywords[thread] = when
        try:
            yield
        finally:
            if before:
                self._deferred_keywords[thread] = before
            else:
                del self._deferred_keywords[thread]

    @contextmanager
    def within_budget(
        self, size: int, keywords: WhenKeywords, *, may_scan: bool = True
    ) -> Iterator[None]:
        """Limit how much this thread's queries index before they answer, so that a caller such as a
        hook stays quick. They index the files that they need, plus `size` more bytes.

        Other changes are left to background indexing (the watcher), or to the next read without a
        budget. With `may_scan`, the first read scans the folder, unless the watcher knows that
        nothing has changed.
        """
        if may_scan and not self.is_watcher_idle():
            self.request_scan()
        self._budgets[threading.get_ident()] = _Budget(size, 0 if may_scan else self._scans_asked)
        try:
            with self.deferring_keywords(keywords):
                yield
        finally:
            del self._budgets[threading.get_ident()]

    def embed(self, keep_going: Callable[[], bool] = lambda: True, *, gently: bool = False) -> int:
        """Make the missing vectors, and return how many texts went to the model."""
        return self.read(
            lambda indices: self.model.fill(indices, self.progress, keep_going, gently=gently)
        )

    def scrub(self, ids: Collection[str]) -> bool:
        """Remove every trace of purged records from the indices; False if that must be repeated."""
        from pps_sync.engine.scrubbing import remove_old_segments, scrub

        def apply(indices: Generation) -> bool:
            state = self.folder.state
            with state.lock("index"), (lock := state.lock("keywords")):
                is_compact = scrub(indices, ids)
            return remove_old_segments(indices, lock) and is_compact

        self.reconcile({path for path, _ in self._touched.copy()} | self._previewed)
        is_done = self._rebuilding_if_damaged(apply)
        if any(self.folder.state.vectors.glob("*/*")):
            self.read(self.model.drop_unused)
        is_done &= remove_other_versions(self.folder.state)
        return not remove_replaced(self._root, patient=True) and is_done

    def close_replaced_files(self) -> None:
        """Close index files that another process has replaced, so that Windows can delete them."""
        with self._opening:
            indices = self._indices
            if indices is not None and indices.directory.name != current_name(self._root):
                self._retire()
        if self._indices is not None:
            self._rebuilding_if_damaged(Generation.refresh_keywords)

    def start_over(self) -> None:
        """Discard the indices and create empty indices, which the next read fills from the
        folder."""
        with self._opening:
            self._replace(current_name(self._root))

    def close(self) -> None:
        """Index the pending writes, wait for other threads' reads, and close the index files."""
        if self._touched and current_name(self._root) is not None:
            try:
                if self._rebuilding_if_damaged(lambda indices: indices.catalog.meta("complete")):
                    self._scans_done = self._scans_asked
                    self.read(lambda indices: None)
            # The data is safely written, so an indexing error must not look like a failed write.
            except PpsError as error:
                log.warning("saved, but not indexed yet: %s", error)
        self.model.wait_until_loaded()
        with self._opening:
            self._retire()
            self._opening.wait_for(lambda: not self._retired)

    def _begin(self, indices: Generation, paths: Collection[str] | None) -> Reconciliation:
        """Scan `paths`, or the whole folder if None, and plan the indexing without running it."""
        if self.before_indexing():
            paths = None if paths is None else {*paths, LOG_DIR, WAITING}
        # Read .ppsprivate now, so that its cached list still hides private notes if the folder is
        # later unmounted.
        self.private_list.current()
        work = Reconciliation(
            self.folder,
            indices,
            self.model.length_check,
            paths,
            self._remember,
            self._mentions,
            keywords=self._deferred_keywords.get(threading.get_ident(), "now"),
            may_recut=threading.get_ident() not in self._budgets,
        )
        if work.absence and work.absence != self._absence:
            log.warning("%s. Until then nothing is removed from the index.", work.absence)
        self._absence = work.absence
        self.fetcher.request(work.in_cloud)
        return work

    def _remember(self, changes: list[tuple[str, bytes | None]]) -> None:
        self.versions.remember(changes, self.clock())

    def _catch_up(self, indices: Generation) -> None:
        """Index the paths given to `touch`, and on the first read the whole folder, before a read.

        If another process holds the index lock, we do not wait: we read the changed files into
        temporary tables that only this process sees (a preview).
        """
        with self._catching_up:
            if self.fetcher.has_news():
                self.request_scan()
            budget = self._budgets.get(threading.get_ident())
            is_old = time.monotonic() - self._previewed_at > _PREVIEW_SECONDS
            is_retry = (
                is_old
                and not budget
                and bool(self._previewed or self.is_partial or self._was_locked_out)
            )
            asked = self._scans_asked
            must_scan = asked > max(self._scans_done, budget.scans_done if budget else 0)
            if not (must_scan or self._touched or is_retry):
                indices.refresh_keywords()
                return
            with self._opening:
                touched, self._touched = self._touched, set()
            needed = touched | {(path, b"") for path in self._previewed}
            is_full, is_cut = must_scan or (self.is_partial and not budget), False
            try:
                work = self._begin(indices, None if is_full else {path for path, _ in needed})
                if budget:
                    cost, is_cut = work.limit(needed, budget.bytes_left)
                    budget.bytes_left -= cost
                is_done = work.run(wait=False, progress=self.progress)
                updates, is_partial = ([], False) if is_done else work.preview(needed)
                if updates or self._previewed:
                    indices.catalog.show_uncommitted(updates)
            except BaseException:
                with self._opening:
                    self._touched |= touched
                raise
            self._previewed, self._previewed_at = {u.state.path for u in updates}, time.monotonic()
            self._was_locked_out = not is_done
            if is_full:
                self._scans_done = asked
                if is_done and not is_cut:
                    self._mentions.clear()
            if budget and is_cut:
                budget.scans_done = self.request_scan()
            elif is_full or not budget:
                if is_partial and not self.is_partial:
                    log.warning(PARTIAL)
                self.is_partial = is_partial

    def _rebuilding_if_damaged(self, action: Callable[[Generation], T]) -> T:
        """Run `action` on the indices. If the indices are damaged, replace them and run `action`
        again."""
        failures = 0
        while True:
            name = current_name(self._root)
            try:
                with self._using(name) as indices:
                    return action(indices)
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
                        f"cannot keep the index in {self._root} ({error}); "
                        "check its access and free space"
                    ) from error

    @contextmanager
    def _using(self, name: str | None) -> Iterator[Generation]:
        """Open the current indices and count us as a reader, so that `close` waits for us."""
        with self._opening:
            if self._indices is None or not self._indices.is_current():
                self._retire()
                name = name or start_generation(self._root, replacing=None)
                self._indices = Generation(self._root / name)
                self.request_scan()
            indices = self._indices
            self._readers[indices] += 1
        try:
            yield indices
        finally:
            with self._opening:
                self._readers -= Counter([indices])
                if indices in self._retired:
                    self._close_if_unread(indices)
                self._opening.notify_all()

    def _replace(self, name: str | None) -> None:
        self._retire()
        start_generation(self._root, replacing=name)

    def _retire(self) -> None:
        indices, self._indices = self._indices, None
        if indices is not None:
            self._retired.add(indices)
            self._close_if_unread(indices)

    def _close_if_unread(self, indices: Generation) -> None:
        if indices not in self._readers:
            self._retired.remove(indices)
            indices.close()
            with suppress(OSError):
                remove_replaced(self._root)
