"""Elects the resident: the one process that watches a folder and serves others' requests.

Whichever process holds the lock file named "resident" has that role. The others are followers: they
send it their reads, make their own writes, and take its place when it ends.
"""

from __future__ import annotations

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pps_sync.errors import PpsError
from pps_sync.home.home import Home, real_path
from pps_sync.home.state import State
from pps_sync.resident.allocator import Allocator
from pps_sync.resident.client import (
    PACKAGE,
    READ_TIMEOUT,
    Address,
    NoReply,
    Refused,
    TimedOut,
    read_address,
    send,
)
from pps_sync.resident.server import Request, Response, Server
from pps_sync.resident.workers import Workers

if TYPE_CHECKING:
    from pps_sync.engine.watch import Watcher
    from pps_sync.memory import Memory

Handler = Callable[["Memory", Request], Response]

# Seconds to wait for a connection to the resident process. It is long because a process that gives
# up must load its own embedding model.
_CONNECT_TIMEOUT = 3.0
_CLOSE_TIMEOUT = 5.0  # how long to wait for running requests when closing
_ELECTION_INTERVAL = 2.0
# If the resident fails to answer in time this often in a row, this process stops relying on it and
# watches the folder itself.
_MOST_TIMEOUTS = 2
_MOST_REQUESTS = 4  # the most reads that run at once; more would only contend for the interpreter

log = logging.getLogger("pps_sync")


@dataclass
class _Opened:
    """Holds an open Memory, and counts the threads that are using it."""

    memory: Memory
    settings: bytes  # the settings file's content when `memory` was opened
    watcher: Watcher | None = None
    users: int = 0


class Host:
    """Keeps a folder's indices up to date until `close`. Either this process watches the folder, or
    it relies on the resident (another process that already does).

    `handlers` has the function for each request's `op`. `poll`, `vectors` and `on_change` are as
    for `Memory.watch`. `worker` names the module that runs the same handlers in a child process.
    """

    def __init__(
        self,
        folder: Path,
        handlers: Mapping[str, Handler],
        worker: str,
        *,
        poll: bool = False,
        vectors: bool = True,
        on_change: Callable[[list[str]], None] | None = None,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> None:
        self.folder, self._home, self._handlers = real_path(folder), Home(), handlers
        # The address of the resident, if another process has that role.
        self.followed: Address | None = None
        self._poll, self._vectors = poll, vectors
        self._on_change, self._progress = on_change, progress
        self._opening = threading.Condition()
        self._opened: _Opened | None = None
        self._retired: list[_Opened] = []
        if not self.folder.is_dir() and not self._home.knows(self.folder):
            self._open()  # the folder is missing; opening it raises the error that explains this
        self._state = State(self._home.state_dir(self.folder))
        self._server: Server | None = None
        self._workers = Workers(
            [sys.executable, "-P", "-X", "utf8", "-m", worker, str(self.folder)]
        )
        self._source_at_start = _source_stamp()
        self._is_outdated = self._is_closed = False
        self._timeouts = self._elections = 0
        self._request_slots = threading.Semaphore(_MOST_REQUESTS)
        self._wake = threading.Event()
        self._elected = threading.Condition()
        self._supervisor = threading.Thread(target=self._supervise, name="pps-host", daemon=True)
        self._supervisor.start()

    def __enter__(self) -> Host:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._is_closed = True
        self._wake.set()
        self._supervisor.join()

    def is_watched(self) -> bool:
        """Tell whether another process watches the folder, or this one does and has scanned it."""
        opened = self._opened
        return bool(self.followed or (opened and opened.watcher and opened.watcher.ready.is_set()))

    # This process's own requests

    def read(self, op: str, arguments: dict[str, Any]) -> Any:
        """Run a request that is safe to repeat: in the resident if that replies, and otherwise in
        this process."""
        with self._request_slots:
            self._await_elections(1)
            for _ in range(2):
                if (resident := self.followed) is None:
                    break
                try:
                    return self._send(resident, op, arguments, READ_TIMEOUT)
                except (Refused, TimedOut):
                    self._wake.set()
                    break
                # The resident has ended, so wait for another process to take that role and retry.
                except NoReply:
                    elections = self._elections
                    self._wake.set()
                    self._await_elections(elections + 1)
            return self._run_here(op, arguments)

    def write(self, op: str, arguments: dict[str, Any]) -> Any:
        """Run a request that changes the memory, and return its result. It is never retried.

        If another process is the resident, the request runs in a child process, and the resident is
        then asked to rescan the folder.
        """
        self._await_elections(1)
        if (resident := self.followed) is None:
            return self._run_here(op, arguments)
        try:
            return self._workers.run(op, arguments)
        finally:
            # If the resident does not answer, its own file watching finds the change a moment
            # later.
            with suppress(NoReply):
                self._send(resident, "rescan", {}, _CONNECT_TIMEOUT)

    def _run_here(self, op: str, arguments: dict[str, Any]) -> Any:
        with self.memory() as memory:
            return self._handlers[op](memory, Request(op, arguments)).result

    def _send(self, resident: Address, op: str, arguments: dict[str, Any], timeout: float) -> Any:
        reply = send(resident, op, arguments, timeout=timeout, connect_timeout=_CONNECT_TIMEOUT)
        for warning in reply.warnings:
            log.warning("%s", warning)
        return reply.result

    @contextmanager
    def memory(self) -> Iterator[Memory]:
        """Yield this process's own Memory, opened with the current settings.

        If another process is watching the folder, this Memory is closed again when it is idle.
        """
        with self._using() as opened:
            if opened.watcher is None:
                opened.memory.request_scan()
            yield opened.memory

    @contextmanager
    def _using(self) -> Iterator[_Opened]:
        with self._opening:
            opened = self._open()
            opened.users += 1
        try:
            yield opened
        finally:
            with self._opening:
                opened.users -= 1
                self._opening.notify_all()

    def _open(self) -> _Opened:
        from pps_sync.memory import Memory

        settings = self._home.settings_as_saved()
        if self._opened is None or self._opened.settings != settings:
            memory = Memory(self.folder, catch_up=False, progress=self._progress)
            self._retire()
            self._opened = _Opened(memory, settings)
        return self._opened

    def _retire(self) -> None:
        if self._opened is not None:
            self._retired.append(self._opened)
        self._opened = None

    # Other processes' requests

    def _handle(self, request: Request) -> Response:
        opened = self._opened
        if opened and opened.memory.is_without_model:
            raise Refused("it cannot load the model")
        if request.only_if_default and not self._has_default_folder():
            raise Refused("it has another folder")
        if request.op == "follow":
            wanted = request.arguments
            if (wanted["poll"] and not self._poll) or (wanted["vectors"] and not self._vectors):
                raise Refused("it watches with other options")
            return Response(None)
        with self.memory() as memory:
            if request.op == "rescan":
                memory.request_scan()
                return Response(None)
            response = self._handlers[request.op](memory.in_directory(request.cwd), request)
        return response._replace(afterwards=partial(self._if_open, memory, response.afterwards))

    def _has_default_folder(self) -> bool:
        default = Home().settings.folder
        return bool(default and real_path(default) == self.folder)

    def _if_open(self, memory: Memory, work: Callable[[], None]) -> None:
        """Do `work` unless `memory` was closed meanwhile, and keep it open until that is done."""
        with ExitStack() as held:
            with self._opening:
                if self._is_closed or held.enter_context(self._using()).memory is not memory:
                    return
            work()

    # These methods decide which process is the resident. They run on the supervisor's thread.

    def _supervise(self) -> None:
        last_failure, allocator = "", Allocator()
        while not self._is_closed:
            self._wake.clear()
            try:
                self._take_role()
                last_failure = ""
            except Exception as error:
                if str(error) != last_failure:
                    log.warning("%s", error)
                    log.debug("details", exc_info=True)
                last_failure = str(error)
            self._workers.stop_idle()
            allocator.trim_after_work()
            self._wake.wait(_ELECTION_INTERVAL * (not self._is_closed))
        self._stop_serving()
        self._workers.stop_idle(0)
        with self._opening:
            self._opening.wait_for(
                lambda: not (self._opened and self._opened.users), _CLOSE_TIMEOUT
            )
            self._retire()
        self._close_retired(even_in_use=True)

    def _take_role(self) -> None:
        """Decide which process watches the folder, and start watching if this process is chosen.

        If another process is chosen, close this process's Memory once the Memory is idle.
        """
        try:
            self._elect()
        finally:
            with self._elected:
                self._elections += 1
                self._elected.notify_all()
        if self.followed is None:
            self._watch()
        else:
            with self._opening:
                if self._opened and (self._opened.watcher or not self._opened.users):
                    self._retire()
        self._close_retired()

    def _await_elections(self, count: int) -> None:
        with self._elected:
            self._elected.wait_for(lambda: self._elections >= count, 2 * _CONNECT_TIMEOUT)

    def _elect(self) -> None:
        """Decide whether this process is the resident (the folder's one server) or uses another.

        If it can neither become the resident nor use the existing one, it watches the folder for
        itself and serves no other process.
        """
        if self._server and self._server.was_called:
            # If pps-sync was upgraded, this process runs old code and refuses new callers. So it
            # checks after each call, and gives up the role of server.
            self._server.was_called = False
            self._is_outdated = _source_stamp() != self._source_at_start
        if self._server and (self._is_outdated or not self._server.is_reachable()):
            self._stop_serving()
        if self._server or self._is_outdated:
            return
        deadline = time.monotonic() + _CONNECT_TIMEOUT
        while not self._finds_resident():
            try:
                self._server = Server(self._state, str(self.folder), self._handle)
            except OSError as error:
                if isinstance(error, TimeoutError) and time.monotonic() < deadline:
                    time.sleep(0.02)  # another process has the lock, and is about to listen
                    continue
                log.debug("cannot be the resident", exc_info=True)
            self.followed = None
            return

    def _finds_resident(self) -> bool:
        """Tell whether another process serves the folder, and if so decide whether to use it."""
        timeouts, self._timeouts = self._timeouts, 0
        if (resident := read_address(self._state.resident)) is None:
            return False
        try:
            options = {"poll": self._poll, "vectors": self._vectors}
            self._send(resident, "follow", options, _CONNECT_TIMEOUT)
            self.followed = resident
        except TimedOut:
            self._timeouts = timeouts + 1
            self.followed = resident if self._timeouts < _MOST_TIMEOUTS else None
        except Refused as refusal:
            log.debug("not following the resident: %s", refusal)
            self.followed = None
        except NoReply:
            return False
        return True

    def _stop_serving(self) -> None:
        server, self._server = self._server, None
        if server is not None:
            server.close()

    def _watch(self) -> None:
        with self._using() as opened:
            if opened.watcher is None and not self._is_closed:
                opened.watcher = opened.memory.watch(
                    poll=self._poll, vectors=self._vectors, on_change=self._on_change
                )
                if self._vectors:
                    threading.Thread(
                        target=self._warm_up, args=[opened.watcher], daemon=True
                    ).start()

    def _warm_up(self, watcher: Watcher) -> None:
        watcher.ready.wait()
        try:
            if watcher.is_running():
                with self._using() as opened:
                    opened.memory.warm_up()
        except PpsError:  # preloading is optional, and the watcher reports the error
            log.debug("not warmed up", exc_info=True)

    def _close_retired(self, *, even_in_use: bool = False) -> None:
        for opened in self._retired.copy():
            if opened.watcher is not None:
                opened.watcher.stop()
            if even_in_use or not opened.users:
                self._retired.remove(opened)
                opened.memory.close()


def _source_stamp() -> int:
    """Return a number that changes when any source file of this installation is replaced."""
    total, directories = 0, [PACKAGE]
    for directory in directories:
        for entry in os.scandir(directory):
            if entry.name.endswith(".py"):
                total += entry.stat().st_mtime_ns
            elif entry.name != "__pycache__" and entry.is_dir():
                directories.append(entry.path)
    return total
