"""Reads the lock files and decides whether each is live or stale. It never writes to the folder."""

import os
import re
from contextlib import suppress
from typing import Literal, NamedTuple

import msgspec

from pps_sync.errors import FolderUnavailable
from pps_sync.folder import durable, placeholders
from pps_sync.folder.locks.ledger import LockLedger, fingerprint
from pps_sync.folder.names import is_namespace
from pps_sync.folder.root import Folder
from pps_sync.formats.claims import Claim, is_fragment, read_claim

Staleness = Literal["expired", "unchanged", "dead", "released", "copy", "unreadable"]

_LARGEST_FILE = 65_536
_STEM = re.compile(r"([a-z0-9_-]+).*\.lock(?:\..+)?")
_PROPER_NAME = re.compile(r"[a-z0-9_-]+(?:\.([a-z0-9_-]+))?\.lock")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


class LockClaim(msgspec.Struct, frozen=True):
    ns: str
    day: str | None  # set if the file locks only one day's fact extraction, and not its namespace
    path: str
    device: str | None
    since: int | None
    t: int | None
    context: str
    pid: int | None
    ours: bool
    live: bool
    why: Staleness | None  # why the lock file no longer counts; None while it is valid
    # Two devices can both write a valid lock file before they sync, and the older file wins. In a
    # status report, the newer file's `lost_to` names the device that won.
    lost_to: str | None = None


class LockFile(NamedTuple):
    claim: LockClaim
    data: bytes | None
    id: str
    is_removable: bool


def claim_path(ns: str, device: str) -> str:
    return f"locks/{ns}.{device}.lock"


def day_path(ns: str, day: str) -> str:
    return f"memory/facts/{ns}/{day}.lock"


def holder_of(lock_files: list[LockFile]) -> LockClaim | None:
    """Return the lock's holder, which is the oldest lock file that is still valid. The order
    depends only on the files, so devices agree on it.
    """
    live = (seen.claim for seen in lock_files if seen.claim.live)
    return min(live, key=lambda claim: (claim.since or 0, claim.path), default=None)


class Survey:
    """Reads the folder's lock files and judges them as of the time `now`."""

    def __init__(self, folder: Folder, ledger: LockLedger, now: int, stale_ms: int) -> None:
        if absence := folder.absence():
            raise FolderUnavailable(absence)
        self.folder, self.ledger, self.now, self._stale_ms = folder, ledger, now, stale_ms

    def claims(self, ns: str | None) -> list[LockFile]:
        found = (
            self._inspect(f"locks/{name}", stem[1], None)
            for name in self._names("locks")
            if (stem := _STEM.fullmatch(name)) and ns in (None, stem[1])
        )
        return [seen for seen in found if seen]

    def day_lock(self, ns: str, day: str) -> LockFile | None:
        return self._inspect(day_path(ns, day), ns, day)

    def day_locks(self, ns: str | None) -> list[LockFile]:
        found = (
            self._inspect(f"memory/facts/{space}/{name}", space, day[0])
            for space in self._names("memory/facts")
            if is_namespace(space) and ns in (None, space)
            for name in self._names(f"memory/facts/{space}")
            if _STEM.fullmatch(name) and (day := _DAY.match(name))
        )
        return [seen for seen in found if seen]

    def _names(self, directory: str) -> list[str]:
        with self.folder.reporting("list", directory):
            try:
                names = os.listdir(self.folder.root / directory)
            except (FileNotFoundError, NotADirectoryError):
                return []
        return sorted({placeholders.evicted_name(name) or name for name in names})

    def _inspect(self, path: str, ns: str, day: str | None) -> LockFile | None:
        file, data, modified = self.folder.root / path, None, 0
        with suppress(OSError):
            if not durable.is_evicted(file) and not file.is_symlink():
                if not file.exists():
                    return None
                if (status := file.stat()).st_size <= _LARGEST_FILE:
                    data, modified = durable.read_file(file), status.st_mtime_ns
        claim = read_claim(data or b"")
        version = fingerprint(path, data or b"")
        # A lock file counts as stale once this device has seen it unchanged for too long. If the
        # file states no time, a newly taken lock has the same bytes as an old one, so the
        # modification time is added to tell them apart.
        if claim is None or claim.t is None:
            version += f"@{modified}"
        is_unchanged = self.ledger.unchanged_for(version, self.now) > self._stale_ms
        if day:
            ours = self.ledger.wrote_day_lock(path, data or b"")
        else:
            ours = path == claim_path(ns, self.folder.device)
        why: Staleness | None
        if claim is None:
            why, claim = "unreadable", Claim("", None, None, "")
            is_removable = data is not None and (ours or (is_unchanged and is_fragment(data)))
        else:
            why = self._ended(path, claim, ours, bool(day)) or self._aged(claim, is_unchanged)
            is_removable = why is not None
        shown = LockClaim(
            ns=ns,
            day=day,
            path=os.fsencode(path).decode(errors="replace"),
            device=claim.device or None,
            since=claim.since,
            t=claim.t,
            context=claim.context,
            pid=claim.pid,
            ours=ours,
            live=why is None,
            why=why,
        )
        return LockFile(shown, data, claim.id, is_removable)

    def _ended(self, path: str, claim: Claim, ours: bool, is_day: bool) -> Staleness | None:
        # Sync tools leave conflict copies of a lock file behind long after it is released, so a
        # copy never counts as holding the lock.
        name = _PROPER_NAME.fullmatch(path.rpartition("/")[2])
        if not name or name[1] not in (None, claim.device):
            return "copy"
        if ours and self.ledger.claim_id(path) != ("" if is_day else claim.id):
            return "released"
        if ours and (is_day or claim.pid) and not self.ledger.is_running(path):
            return "dead"
        return None

    def _aged(self, claim: Claim, is_unchanged: bool) -> Staleness | None:
        if claim.t is not None and self.now - claim.t > self._stale_ms:
            return "expired"
        return "unchanged" if is_unchanged else None
