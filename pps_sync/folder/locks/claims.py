"""Creates, renews and removes this device's lock files (claims), which lock a namespace or one
day's fact extraction.
"""

import os
from contextlib import suppress
from typing import Protocol

from pps_sync.errors import FileChanged, LockHeld, PpsError
from pps_sync.folder.locks.survey import (
    LockClaim,
    LockFile,
    Survey,
    claim_path,
    day_path,
    holder_of,
)
from pps_sync.formats.claims import Claim, encode_claim, encode_day_lock
from pps_sync.formats.times import iso


class Lease(Protocol):
    """Manages this device's lock file (claim) for one lock. `confirm` and `renew` raise LockHeld if
    the lock has been lost.
    """

    path: str

    def refuse_if_held(self, survey: Survey) -> None: ...
    def make(self, survey: Survey) -> None: ...
    def confirm(self, survey: Survey) -> None: ...
    def renew(self, survey: Survey) -> None: ...
    def withdraw(self, survey: Survey) -> bool: ...


def held_by(claim: LockClaim) -> LockHeld:
    what = f"{claim.ns} {claim.day}" if claim.day else claim.ns
    who = f"this device ({claim.device})" if claim.ours else claim.device
    since = "" if claim.since is None else f" since {iso(claim.since)}"
    context = f" for {claim.context!r}" if claim.context else ""
    remedy = "wait until it is released or goes stale"
    if claim.ours and claim.pid:
        remedy = f"wait for process {claim.pid}, or end it"
    elif claim.ours and not claim.day:
        remedy = f"end it with `pps lock release {claim.ns}`, or keep it with `acquire --renew`"
    return LockHeld(f"{what} is locked by {who}{since}{context} ({claim.path}); {remedy}")


def remove_stale_file(survey: Survey, seen: LockFile) -> bool:
    """Remove a stale lock file and return True, unless it has changed or cannot be removed."""
    with suppress(PpsError):
        survey.folder.remove(seen.claim.path, expected=seen.data)
        return True
    return False


class NamespaceLease:
    def __init__(self, ns: str, device: str, context: str = "", pid: int | None = None) -> None:
        self.path = claim_path(ns, device)
        self._ns, self._device, self._context, self._pid = ns, device, context, pid
        self._id = os.urandom(8).hex()

    def refuse_if_held(self, survey: Survey) -> None:
        if holder := holder_of(survey.claims(self._ns)):
            raise held_by(holder)

    def make(self, survey: Survey) -> None:
        self.withdraw(survey, replacing=True)
        survey.ledger.record_claim(self.path, self._id)
        self._write(survey, survey.now, self._context, survey.folder.read(self.path))
        for seen in survey.claims(self._ns):
            # Now that we have the lock, delete other devices' lock files that have gone stale. A
            # device with a slow clock would otherwise find its file still there, and believe that
            # it still has the lock.
            if seen.claim.why in ("expired", "unchanged"):
                remove_stale_file(survey, seen)

    def adopt(self, survey: Survey) -> bool:
        """Take over a lock file that an earlier `acquire` on this device left and that is still
        valid. Return whether there was one.
        """
        own = self.own(survey)
        if own is None or not own.claim.live or own.claim.pid:
            return False
        self._id = own.id
        return True

    def confirm(self, survey: Survey) -> None:
        self._confirmed(survey)

    def renew(self, survey: Survey) -> None:
        own = self._confirmed(survey)
        self._write(survey, own.claim.since, self._context or own.claim.context, own.data)

    def withdraw(self, survey: Survey, *, replacing: bool = False) -> bool:
        own = self.own(survey)
        survey.ledger.withdraw(self.path)
        # When our lock file is about to be replaced, it is normally left for the new one to
        # overwrite. But overwriting first compares the old content, which cannot be read if it is
        # only in the cloud. So in that case the file is removed.
        if own and (not replacing or own.data is None):
            survey.folder.remove(self.path, expected=None)
        return own is not None

    def own(self, survey: Survey) -> LockFile | None:
        return next((seen for seen in survey.claims(self._ns) if seen.claim.ours), None)

    def _confirmed(self, survey: Survey) -> LockFile:
        lock_files = survey.claims(self._ns)
        holder = holder_of(lock_files)
        if holder and not holder.ours:
            raise held_by(holder)
        for seen in lock_files:
            if seen.claim is holder and seen.id == self._id:
                return seen
        raise _gone(self.path)

    def _write(self, survey: Survey, since: int | None, context: str, old: bytes | None) -> None:
        claim = Claim(self._device, survey.now, since, context, self._id, self._pid)
        _replace(survey, self.path, encode_claim(claim), old)


class DayLease:
    """Manages the lock file that the Unseen app takes while it extracts one day's facts. Unlike our
    own lock files, it is one file shared by all devices.
    """

    def __init__(self, ns: str, day: str, host: str) -> None:
        self.path = day_path(ns, day)
        self._ns, self._day, self._host = ns, day, host
        self._data: bytes | None = None

    def refuse_if_held(self, survey: Survey) -> None:
        seen = survey.day_lock(self._ns, self._day)
        if seen and seen.claim.live:
            raise held_by(seen.claim)
        # `make` may replace the file only if it still holds these bytes
        self._data = seen.data if seen else None

    def make(self, survey: Survey) -> None:
        data = encode_day_lock(self._host, survey.now)
        survey.ledger.note_day_lock(self.path, data)
        survey.ledger.record_claim(self.path, "")
        _replace(survey, self.path, data, self._data)
        self._data = data

    def confirm(self, survey: Survey) -> None:
        seen = survey.day_lock(self._ns, self._day)
        if seen is None or not seen.claim.live:
            raise _gone(self.path)
        if seen.data != self._data:
            raise held_by(seen.claim)

    def renew(self, survey: Survey) -> None:
        self.confirm(survey)
        self.make(survey)

    def withdraw(self, survey: Survey) -> bool:
        survey.ledger.withdraw(self.path)
        seen = survey.day_lock(self._ns, self._day)
        if seen is None or not seen.claim.ours:
            return False
        with suppress(FileChanged):
            survey.folder.remove(self.path, expected=seen.data)
        return True


def _replace(survey: Survey, path: str, data: bytes, old: bytes | None) -> None:
    try:
        survey.folder.write(path, data, expected=old)
    except FileChanged:
        raise LockHeld(
            f"{path} has just changed, or is only in the cloud; try again, or download it"
        ) from None


def _gone(path: str) -> LockHeld:
    return LockHeld(f"the claim {path} was removed or went stale; take the lock again")
