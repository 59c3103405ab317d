"""A long-lived process's part: it is the resident, follows it, or works alone beside it."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pps_sync.errors import PpsError
from pps_sync.handover.asking import Unanswered, ask
from pps_sync.handover.card import Card, installed_version, read_card, version_at_start
from pps_sync.handover.errand import Write
from pps_sync.home import Home
from pps_sync.home.home import real_path
from pps_sync.home.state import State, note_silent_resident
from pps_sync.resident.allocator import Allocator
from pps_sync.resident.answers import Answer, Refusal, Request, answer
from pps_sync.resident.seat import Seat

if TYPE_CHECKING:
    from pps_sync.engine.watch import Watcher
    from pps_sync.memory import Memory

_PATIENCE, _LONGEST = 3.0, 60.0  # seconds; see `ask`. Working alone costs this process a model.
_REVIEW_SECONDS = 2.0
_LAST_SECONDS = 5.0  # for the requests that have begun when this process is to end
_REQUESTS_AT_ONCE = 4  # more only contend for the interpreter, and delay the resident's greetings
_SILENCES = 2  # in a row, before this process watches for itself

log = logging.getLogger("pps_sync")


class Interrupted(Exception):
    """The resident wrote for a request and then gave no answer, so it must not be repeated."""

    def __init__(self, writes: list[Write], *, is_certain: bool) -> None:
        self.writes, self.is_certain = writes, is_certain


@dataclass
class _Opened:
    memory: Memory
    settings: bytes  # the file, as it was when `memory` read it
    watcher: Watcher | None = None
    users: int = 0


class Residence:
    """Sees to it that the folder is watched, by this process or another, until `close`.

    `poll`, `vectors` and `on_change` are as for `Memory.watch`.
    """

    def __init__(
        self,
        folder: Path,
        *,
        poll: bool = False,
        vectors: bool = True,
        on_change: Callable[[list[str]], None] | None = None,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> None:
        version_at_start()
        self.folder, self._home = real_path(folder), Home()
        self.followed: Card | None = None  # the resident, while it does this process's work
        self._poll, self._vectors = poll, vectors
        self._on_change, self._progress = on_change, progress
        self._opening = threading.Condition()
        self._opened: _Opened | None = None
        self._retired: list[_Opened] = []
        if not self.folder.is_dir() and not self._home.knows(self.folder):
            self._open()  # it says what is wrong
        self._state = State(self._home.state_dir(self.folder))
        self._seat: Seat | None = None
        self._is_outdated = self._is_closed = False
        self._silences = 0
        self._free_turns = threading.Semaphore(_REQUESTS_AT_ONCE)
        self._wake = threading.Event()
        self._reviewed = threading.Condition()
        self._reviews = 0
        self._keeper = threading.Thread(target=self._keep, name="pps-residence", daemon=True)
        self._keeper.start()

    def __enter__(self) -> Residence:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._is_closed = True
        self._wake.set()
        self._keeper.join()

    def is_watched(self) -> bool:
        """Whether the resident, or this process after its first scan, keeps the indices current."""
        opened = self._opened
        return bool(self.followed or (opened and opened.watcher and opened.watcher.ready.is_set()))

    # Work

    def run(self, request: Request) -> Any:
        """The answer: the resident's if it gives one, else this process's own."""
        with self._free_turns:
            return self._run(request)

    def _run(self, request: Request) -> Any:
        self._await_reviews(1)
        for _ in range(2):
            if (card := self.followed) is None:
                break
            try:
                return ask(card, request, patience=_PATIENCE, longest=_LONGEST)
            except Unanswered as failure:
                consented, reviews = failure.consented, self._reviews
                self._wake.set()
                if failure.is_silence:
                    note_silent_resident(card, _PATIENCE)
                if consented:
                    self._refuse_to_repeat(consented)
                if failure.is_silence or failure.is_refusal:
                    break
                self._await_reviews(reviews + 1)  # it has ended, and one of the others takes over
        return self.run_here(request)

    def run_here(self, request: Request) -> Any:
        with self.memory() as memory:
            return answer(memory, request).value

    def _refuse_to_repeat(self, consented: list[Write]) -> None:
        try:
            with self.memory() as memory:
                made = memory.writes_made(consented)
        except PpsError:  # such as that the resident is stopped, and holds the write's lock
            raise Interrupted(consented, is_certain=False) from None
        if made:
            raise Interrupted(made, is_certain=True)

    @contextmanager
    def memory(self) -> Iterator[Memory]:
        """This process's own Memory, with today's settings. It is closed when no longer needed."""
        with self._using() as opened:
            if opened.watcher is None:
                opened.memory.look_again()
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

    def _answer_caller(self, request: Request) -> Answer:
        opened = self._opened
        if opened and opened.memory.is_without_model:
            raise Refusal("it cannot load the model")
        if request["kind"] == "follow":
            if (request["poll"] and not self._poll) or (request["vectors"] and not self._vectors):
                raise Refusal("it watches with other options")
            return Answer(True)
        with self.memory() as memory:
            given = answer(memory, request)
        return given._replace(afterwards=partial(self._if_still_open, memory, given.afterwards))

    def _if_still_open(self, memory: Memory, work: Callable[[], None]) -> None:
        with ExitStack() as held:
            with self._opening:
                if self._is_closed or held.enter_context(self._using()).memory is not memory:
                    return
            work()

    # Which part this process has. All of this runs on the keeper's thread.

    def _keep(self) -> None:
        last_failure, allocator = "", Allocator()
        while not self._is_closed:
            self._wake.clear()
            try:
                self._review()
                last_failure = ""
            except Exception as error:
                if str(error) != last_failure:
                    log.warning("%s", error)
                    log.debug("details", exc_info=True)
                last_failure = str(error)
            allocator.trim_after_work()
            self._wake.wait(_REVIEW_SECONDS * (not self._is_closed))
        self._leave_seat()
        with self._opening:
            self._opening.wait_for(lambda: not (self._opened and self._opened.users), _LAST_SECONDS)
            self._retire()
        self._close_retired(even_in_use=True)

    def _review(self) -> None:
        try:
            must_watch = self._choose_part()
        finally:
            with self._reviewed:
                self._reviews += 1
                self._reviewed.notify_all()
        if must_watch:
            self._watch()
        elif self.followed:
            with self._opening:
                if self._opened and (self._opened.watcher or not self._opened.users):
                    self._retire()
        self._close_retired()

    def _await_reviews(self, count: int) -> None:
        with self._reviewed:
            self._reviewed.wait_for(lambda: self._reviews >= count, 2 * _PATIENCE)

    def _choose_part(self) -> bool:
        """Take the seat or follow its holder; True if this process must watch."""
        if self._seat and self._seat.has_met_another_version:
            # After an upgrade no new process can use this one, so it makes way.
            self._seat.has_met_another_version = False
            self._is_outdated = installed_version() != version_at_start()
        if self._seat and (self._is_outdated or not self._seat.is_reachable()):
            self._leave_seat()
        if self._seat or self._is_outdated:
            return True
        deadline = time.monotonic() + _PATIENCE
        while (must_watch := self._approach_resident()) is None:
            try:
                self._seat = Seat(self._state, str(self.folder), self._answer_caller)
            except OSError as error:
                if isinstance(error, TimeoutError) and time.monotonic() < deadline:
                    time.sleep(0.02)  # its new holder is about to listen
                    continue
                log.debug("cannot be the resident", exc_info=True)
            self.followed = None
            return True
        return must_watch

    def _approach_resident(self) -> bool | None:
        """Whether this process must watch beside it; None if there is none."""
        silences, self._silences = self._silences, 0
        card = read_card(self._state.resident)
        try:
            if card is not None:
                request = {"kind": "follow", "poll": self._poll, "vectors": self._vectors}
                ask(card, request, patience=_PATIENCE, longest=0)
            self.followed = card
            return None if card is None else False
        except Unanswered as failure:
            if failure.is_silence:
                self._silences = silences + 1
                self.followed = card if self._silences < _SILENCES else None
                return self.followed is None
            if not failure.is_refusal:
                return None
            log.debug("not following the resident: %s", failure)
            self.followed = None
            return True
        finally:
            note_silent_resident(card if self._silences else None, _PATIENCE)

    def _leave_seat(self) -> None:
        seat, self._seat = self._seat, None
        if seat is not None:
            seat.leave()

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
        except PpsError:  # the watcher reports it
            log.debug("not warmed up", exc_info=True)

    def _close_retired(self, *, even_in_use: bool = False) -> None:
        for opened in self._retired.copy():
            if opened.watcher is not None:
                opened.watcher.stop()
            if even_in_use or not opened.users:
                self._retired.remove(opened)
                opened.memory.close()
