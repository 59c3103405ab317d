"""Keeps the indices current while files change, and runs periodic jobs such as embedding."""

import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pps_sync.engine.dirty import EVERYTHING, DirtyPaths
from pps_sync.engine.engine import Engine
from pps_sync.engine.notifications import Notifications
from pps_sync.engine.scan import locate

_CHECK_SECONDS = 1.0
_POLL_SECONDS = 1.0
_RETRY_SECONDS = 30.0  # between attempts to get notifications back, while polling
_SAVE_SECONDS = 0.3  # an editor may leave a note empty or absent this long while saving it

log = logging.getLogger("pps_sync")


class Job(NamedTuple):
    """Describes periodic work, which the background indexer (watcher) runs on a separate thread
    from indexing."""

    run: Callable[[], object]
    every_seconds: float
    on_change: bool = False  # also run the job soon after any file changes


class Watcher:
    """Indexes a folder's changes on a background thread, prompted by notifications or polling."""

    def __init__(
        self,
        engine: Engine,
        jobs: Sequence[Job] = (),
        *,
        poll: bool = False,
        vectors: bool = True,
        on_change: Callable[[list[str]], None] | None = None,
    ) -> None:
        self._engine, self._on_change = engine, on_change
        self._must_poll = poll or engine.settings.watch_polling
        self._jobs = [*jobs, Job(self._embed, 60, True)] if vectors else list(jobs)
        self._nudges = [threading.Event() for _ in self._jobs]
        self._dirty = DirtyPaths()
        self._notifications = Notifications(engine.folder.root, self._mark)
        self._wake, self._stopping = threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None
        self._next_scan = self._next_attempt = 0.0
        self._is_polling = self._must_poll
        self._is_indexing = False
        self._failures: dict[object, str] = {}
        self.ready = threading.Event()  # set once the first scan is done

    def start(self) -> "Watcher":
        self._thread = threading.Thread(target=self._run, name="pps-watch", daemon=True)
        self._thread.start()
        self._engine.is_watcher_idle = self._is_idle
        return self

    def stop(self) -> None:
        """Index the changes that are still pending, then stop watching the folder."""
        self._stopping.set()
        self._wake.set()
        if self._thread is not None and self._thread is not threading.current_thread():
            self._thread.join()

    def is_running(self) -> bool:
        return not self._stopping.is_set()

    def _is_idle(self) -> bool:
        """Tell whether notifications work, and every change that they reported is indexed."""
        is_listening = self.is_running() and not self._is_polling and not self._failures
        is_busy = self._dirty.next_due() is not None or self._is_indexing or not self.ready.is_set()
        return is_listening and not is_busy and self._notifications.is_working()

    def __enter__(self) -> "Watcher":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _mark(self, paths: list[str]) -> None:
        self._dirty.add(paths, time.monotonic())
        self._wake.set()

    def _run(self) -> None:
        workers = [
            threading.Thread(target=self._work, args=pair, name="pps-job", daemon=True)
            for pair in zip(self._jobs, self._nudges, strict=True)
        ]
        self._attempt(self._step)
        self.ready.set()
        for worker in workers:
            worker.start()
        while not self._stopping.is_set():
            due = self._dirty.next_due()
            self._wake.wait(_CHECK_SECONDS if due is None else due - time.monotonic())
            self._wake.clear()
            self._is_indexing = True
            self._attempt(self._step)
            self._is_indexing = False
        self._notifications.stop()
        # A final full scan, since the last write may not have been notified yet.
        self._attempt(lambda: self._reconcile(None))
        for nudge in self._nudges:
            nudge.set()
        for worker in workers:
            worker.join(10)

    def _step(self) -> None:
        now = time.monotonic()
        self._supervise(now)
        self._engine.close_replaced_files()
        fresh, paths = self._dirty.take_due(now)
        if self._engine.fetcher.has_news():  # a finished download may cause no notification
            paths.add(EVERYTHING)
        for path in fresh:
            if path != EVERYTHING and self._may_be_mid_save(path):
                self._dirty.postpone(path, now + _SAVE_SECONDS)
            else:
                paths.add(path)
        if EVERYTHING in paths or now >= self._next_scan:
            self._next_scan = now + 5  # when to retry if the scan fails
            self._reconcile(None)
            took = time.monotonic() - now
            pause = _POLL_SECONDS + 10 * min(took, 1) if self._is_polling else float("inf")
            self._next_scan = now + min(pause, self._engine.settings.rescan_seconds)
        elif paths:
            planned, self._next_scan = self._next_scan, min(self._next_scan, now + 5)
            self._reconcile(paths)
            self._next_scan = planned

    def _may_be_mid_save(self, path: str) -> bool:
        try:
            return os.lstat(locate(self._engine.folder, path)).st_size == 0
        except OSError:
            return True

    def _supervise(self, now: float) -> None:
        """Restart file notifications if they are not working, and poll while that fails."""
        if self._must_poll or now < self._next_attempt or self._notifications.is_working():
            return
        self._next_scan = now  # rescan now, since changes were missed while notifications were down
        try:
            self._notifications.start()
            self._is_polling = False
        except OSError as error:
            is_missing = isinstance(error, FileNotFoundError)
            if not self._is_polling and not is_missing:
                log.warning("no change notifications (%s), so polling instead", error)
            self._is_polling = True
            self._next_attempt = now + (_CHECK_SECONDS if is_missing else _RETRY_SECONDS)

    def _reconcile(self, paths: set[str] | None) -> None:
        changed = self._engine.reconcile(paths)
        # Wake the background jobs, such as embedding, even if we found no change at the notified
        # paths. Another process may have indexed the change first, leaving the jobs' work undone.
        for job, nudge in zip(self._jobs, self._nudges, strict=True):
            if job.on_change and (changed or paths):
                nudge.set()
        if changed and self._on_change is not None:
            self._on_change(changed)

    def _work(self, job: Job, nudge: threading.Event) -> None:
        while not self._stopping.is_set():
            self._attempt(job.run)
            nudge.wait(job.every_seconds)
            nudge.clear()

    def _embed(self) -> None:
        self._engine.embed(lambda: not self._stopping.is_set(), gently=True)
        self._engine.model.release_memory()

    def _attempt(self, action: Callable[[], object]) -> None:
        """Run `action`, and log a failure instead of raising it. A failure that repeats is logged
        once."""
        try:
            action()
            self._failures.pop(action, None)
        except Exception as error:
            if self._failures.get(action) != str(error):
                log.warning("%s (the watcher will try again)", error)
                log.debug("details", exc_info=True)
            self._failures[action] = str(error)
