"""Acquires, holds and releases locks on namespaces, through lock files in the synced folder.

A lock file takes time to sync, so two devices may briefly both hold a lock. The locks therefore
only reduce duplicate work, and must not be relied on to keep data consistent.
"""

from __future__ import annotations

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import date
from typing import TypeVar

import msgspec

from pps_sync.errors import InvalidInput, LockHeld, PpsError
from pps_sync.folder.locks.claims import DayLease, Lease, NamespaceLease, held_by, remove_stale_file
from pps_sync.folder.locks.ledger import open_ledger
from pps_sync.folder.locks.survey import LockClaim, LockFile, Survey, holder_of
from pps_sync.folder.names import check_namespace
from pps_sync.folder.root import Folder
from pps_sync.home.clock import Clock
from pps_sync.home.settings import Settings

T = TypeVar("T")

_RETRY_SECONDS = 0.2
_CHECK_SECONDS = 10.0
# A held lock is renewed at least this often (15 minutes), however high `lock_stale_seconds` is on
# this device. Other devices may have a lower setting, and would treat the lock as stale sooner.
_LONGEST_RENEWAL_MS = 900_000
_LONGEST_CONTEXT = 2000

log = logging.getLogger("pps_sync")


class LockStatus(msgspec.Struct, frozen=True):
    ns: str | None
    # who holds the requested namespace; None if it is free, or if none was requested
    holder: LockClaim | None
    holders: dict[str, LockClaim]  # by namespace
    claims: list[LockClaim]


class HeldLock:
    """Represents a lock that this process holds, and keeps it renewed. A lost lock stays lost."""

    def __init__(self, locks: Locks, lease: Lease) -> None:
        self._survey, self._clock, self._lease = locks._survey, locks._clock, lease
        self._stale_ms = locks._stale_ms
        self._renewal_ms = min(self._stale_ms / 4, _LONGEST_RENEWAL_MS)
        self._renewed = self._clock()
        self._loss: str | None = None
        self._checking = threading.Lock()
        self._ending = threading.Event()

    @property
    def is_lost(self) -> bool:
        """Return whether the lock was lost. This reads the folder, and renews our lock file if it
        is due.
        """
        with self._checking:
            if self._ending.is_set():
                self._loss = self._loss or "it was released"
            self._loss = self._loss or self._renew_or_confirm()
            return self._loss is not None

    def check(self) -> None:
        """Raise LockHeld if the lock was lost."""
        if self.is_lost:
            raise LockHeld(f"the lock was lost: {self._loss}")

    def _renew_or_confirm(self) -> str | None:
        try:
            with self._survey() as survey:
                if abs(survey.now - self._renewed) >= self._renewal_ms:
                    self._lease.renew(survey)
                    self._renewed = survey.now
                else:
                    self._lease.confirm(survey)
        except LockHeld as loss:
            return str(loss)
        # The folder cannot be reached. Other devices respect our lock file until it goes stale, so
        # the lock is not lost before then.
        except PpsError as error:
            if self._clock() - self._renewed > self._stale_ms:
                return f"it could not be renewed: {error}"
        return None

    def _keep_renewed(self) -> None:
        while not self._ending.wait(min(self._renewal_ms / 1000, _CHECK_SECONDS)):
            if self.is_lost and not self._ending.is_set():
                log.warning("the lock was lost: %s", self._loss)
                return

    @contextmanager
    def _renewing(self) -> Iterator[HeldLock]:
        keeper = threading.Thread(target=self._keep_renewed, name="pps-lock", daemon=True)
        keeper.start()
        try:
            yield self
        finally:
            self._ending.set()
            keeper.join()


class Locks:
    """Locks on namespaces, shared between devices through claim files in the folder.

    `context` says what the lock is for, and is shown to others. `wait` is how many seconds to keep
    trying before LockHeld is raised.
    """

    def __init__(self, folder: Folder, settings: Settings, clock: Clock) -> None:
        self._folder, self._clock = folder, clock
        self._stale_ms = settings.lock_stale_seconds * 1000

    def hold(self, ns: str, context: str = "", wait: float = 0) -> AbstractContextManager[HeldLock]:
        """Lock a namespace for a `with` block, against other threads, processes and devices."""
        return self._hold(self._lease(ns, context, os.getpid()), wait)

    def hold_day(
        self, ns: str, day: str | date, wait: float = 0
    ) -> AbstractContextManager[HeldLock]:
        """Take the lock that the Unseen app takes to extract the facts of `day`: a date, or text
        like "2024-05-31".

        It does not lock the namespace.
        """
        from socket import gethostname

        try:
            day = date.fromisoformat(str(day)).isoformat()
        except ValueError:
            raise InvalidInput(f"{day!r:.60} is not a day; use the form 2024-05-31") from None
        return self._hold(DayLease(check_namespace(ns), day, gethostname()), wait)

    def acquire(
        self, ns: str, context: str = "", *, renew: bool = False, wait: float = 0
    ) -> LockClaim:
        """Lock `ns` with a lock file that outlives this process, until `release` or until it goes
        stale.

        With `renew`, this device's existing lock is extended if it is still valid.
        """
        lease = self._lease(ns, context)

        def attempt(survey: Survey) -> LockClaim:
            if renew and lease.adopt(survey):
                lease.renew(survey)
            else:
                with _take(lease, survey):
                    pass
            own = lease.own(survey)
            if own is None:
                raise LockHeld(f"{lease.path} was removed at once by another program; try again")
            return own.claim

        return self._retrying(attempt, wait)

    def release(self, ns: str) -> bool:
        """Release the lock taken by `acquire`. Return False if this device did not hold it."""
        lease = self._lease(ns, "")
        with self._survey() as survey:
            own = lease.own(survey)
            if own and own.claim.live and own.claim.pid:
                raise held_by(own.claim)
            return lease.withdraw(survey)

    def status(self, ns: str | None = None) -> LockStatus:
        """Return the holder of the lock on `ns`, or on each namespace, and every lock file
        found.
        """
        if ns is not None:
            check_namespace(ns)
        with self._survey() as survey:
            claims, day_locks = survey.claims(ns), survey.day_locks(ns)
        holders = {
            name: holder
            for name in sorted({seen.claim.ns for seen in claims})
            if (holder := holder_of([seen for seen in claims if seen.claim.ns == name]))
        }
        shown = [_with_lost_to(seen.claim, holders) for seen in claims]
        shown += [seen.claim for seen in day_locks]
        return LockStatus(ns, holders.get(ns or ""), holders, shown)

    def stale_files(self) -> list[str]:
        """Return the paths that `remove_stale` would remove."""
        with self._survey() as survey:
            return [seen.claim.path for seen in _removable(survey)]

    def remove_stale(self) -> list[str]:
        """Remove stale lock files and conflict copies of lock files, and return the removed
        paths.
        """
        with self._survey() as survey:
            return [
                seen.claim.path for seen in _removable(survey) if remove_stale_file(survey, seen)
            ]

    def _lease(self, ns: str, context: str, pid: int | None = None) -> NamespaceLease:
        if not isinstance(context, str) or len(context) > _LONGEST_CONTEXT:
            raise InvalidInput(
                f"a lock's context must be text of at most {_LONGEST_CONTEXT} characters"
            )
        context = context.encode(errors="replace").decode()
        return NamespaceLease(check_namespace(ns), self._folder.device, context, pid)

    @contextmanager
    def _hold(self, lease: Lease, wait: float) -> Iterator[HeldLock]:
        running = self._retrying(lambda survey: _take(lease, survey), wait)
        try:
            with HeldLock(self, lease)._renewing() as held:
                yield held
        finally:
            # Release the OS lock last. Otherwise another local process could write its lock file
            # first, and we would remove that file as if it were ours.
            with running:
                try:
                    with self._survey() as survey:
                        lease.withdraw(survey)
                        running.close()
                # Failing to remove the lock file does not affect the work done under the lock, and
                # the file will go stale anyway. So only log a warning.
                except PpsError as error:
                    log.warning("%s stays, and will go stale: %s", lease.path, error)

    def _retrying(self, attempt: Callable[[Survey], T], wait: float) -> T:
        if not isinstance(wait, int | float) or not wait >= 0:
            raise InvalidInput(f"cannot wait {wait!r:.60} seconds; give a number from 0 up")
        deadline = time.monotonic() + wait
        while True:
            try:
                with self._survey() as survey:
                    return attempt(survey)
            except LockHeld:
                if (left := deadline - time.monotonic()) <= 0:
                    raise
            time.sleep(min(left, _RETRY_SECONDS))

    @contextmanager
    def _survey(self) -> Iterator[Survey]:
        with open_ledger(self._folder.state.claims) as ledger:
            yield Survey(self._folder, ledger, self._clock(), self._stale_ms)


def _take(lease: Lease, survey: Survey) -> ExitStack:
    """Acquire a lock, or raise LockHeld. This takes an operating system lock against this machine's
    other processes, and then writes the lock file that other devices see.

    Closing the returned ExitStack releases the operating system lock.
    """
    lease.refuse_if_held(survey)
    lock = survey.ledger.take_os_lock(lease.path)
    if lock is None:
        raise LockHeld(f"a process on this device still holds the lock {lease.path}; wait for it")
    with ExitStack() as running:
        running.callback(lock.release)
        try:
            lease.make(survey)
        except BaseException:
            with suppress(PpsError):
                lease.withdraw(survey)
            raise
        return running.pop_all()


def _removable(survey: Survey) -> list[LockFile]:
    return [seen for seen in survey.claims(None) + survey.day_locks(None) if seen.is_removable]


def _with_lost_to(claim: LockClaim, holders: dict[str, LockClaim]) -> LockClaim:
    if not claim.live or (holder := holders[claim.ns]) is claim:
        return claim
    return msgspec.structs.replace(claim, lost_to=holder.device or holder.path)
