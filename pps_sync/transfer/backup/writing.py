"""Writes the folder to one ZIP archive, while people and programs go on writing to it."""

import os
import shutil
import stat
import time
import zipfile
from contextlib import suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import msgspec

from pps_sync.errors import FileChanged, FolderUnavailable, InvalidInput, PpsError
from pps_sync.folder.durable import move_file
from pps_sync.folder.layout import LOG_DIR
from pps_sync.folder.root import Folder
from pps_sync.formats.text import scrub
from pps_sync.formats.times import iso
from pps_sync.home.files import sync_file
from pps_sync.home.home import real_path
from pps_sync.store.store import Store
from pps_sync.transfer.backup import archive
from pps_sync.transfer.backup.archive import Entry, Manifest, Omission
from pps_sync.transfer.backup.collecting import (
    KEPT_CHANGING,
    Copy,
    Unreadable,
    copy_steadily,
    survey,
)

# How many times the folder may be scanned for one backup. Later passes pick up files that were
# renamed, or briefly missing during a save, in the previous pass.
_PASSES = 4
_SPOOL_BYTES = 16 << 20
# the file times that ZIP can store: 1980 to 2107, less two days for time zones
_ZIP_SECONDS = (315_705_600, 4_354_646_400)


class BackupReport(msgspec.Struct, frozen=True):
    file: str
    files: int
    bytes: int  # before compression
    problems: list[Omission]


def write_backup(store: Store, file: Path) -> BackupReport:
    _require_mounted(store.folder)
    target = _checked_target(file, store.folder.root)
    temporary = target.with_name(f".~{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as out:
            with (
                zipfile.ZipFile(out, "w") as zipped,
                SpooledTemporaryFile(_SPOOL_BYTES, dir=str(target.parent)) as spool,
            ):
                manifest = _Packer(store, zipped, out, spool).pack()
            out.flush()
            sync_file(out.fileno())
        _require_mounted(store.folder)
        move_file(temporary, target)
    except OSError as error:
        raise PpsError(
            f"cannot write {target} ({error.strerror or error}), so there is no backup; "
            "check its directory's permissions and free space"
        ) from error
    finally:
        with suppress(OSError):
            temporary.unlink()
    size = sum(entry.size for entry in manifest.files)
    return BackupReport(scrub(str(target)), len(manifest.files), size, manifest.problems)


def _require_mounted(folder: Folder) -> None:
    if absence := folder.absence():
        raise FolderUnavailable(f"no backup was made: {absence}")


def _checked_target(file: Path, root: Path) -> Path:
    target = real_path(file)
    if target.is_dir():
        raise InvalidInput(f"{target} is a directory; name a file, such as {target / 'memory.zip'}")
    if os.path.lexists(target):
        raise FileChanged(f"{target} already exists and was left alone; choose another name")
    if not target.parent.is_dir():
        raise InvalidInput(f"{target.parent} is not a directory; create or mount it first")
    if any(above.samefile(root) for above in target.parents):
        raise InvalidInput(
            f"{target} lies inside the folder, and would be lost with it; name a place outside"
        )
    return target


class _Packer:
    def __init__(
        self, store: Store, zipped: zipfile.ZipFile, out: IO[bytes], spool: IO[bytes]
    ) -> None:
        self._store, self._zipped, self._out, self._spool = store, zipped, out, spool
        self._entries: dict[str, Entry] = {}
        self._problems: dict[str, str] = {}
        self._expanded = 0

    def pack(self) -> Manifest:
        began, root = self._store.clock(), self._store.folder.root
        # Back up the locally queued events before the folder. An event leaves the queue only after
        # it reaches the folder, so in this order it cannot be missed in both places.
        self._add_waiting()
        for _ in range(_PASSES):
            paths, left_out = survey(root)
            new = [path for path in paths if path not in self._entries]
            new = [path for path in new if path not in self._problems]
            if not new:
                break
            for done, path in enumerate(new, 1):
                if copy := self._copy(root / path, path):
                    self._add(path, copy)
                self._store.progress("Backing up", done, len(new))
        if not self._entries:
            raise FolderUnavailable(
                f"no backup was made: {root} holds no file that can be read; "
                "check that it is mounted and downloaded"
            )
        problems = {path: why for path, why in left_out.items() if path not in self._entries}
        listed = [Omission(scrub(p), why) for p, why in sorted((problems | self._problems).items())]
        manifest = Manifest(archive.FORMAT, iso(began), list(self._entries.values()), listed)
        text = msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n"
        self._zipped.writestr(_member(archive.MANIFEST, began / 1000, 0o644), text)
        return manifest

    def _add_waiting(self) -> None:
        """Add the events that were queued locally while the folder was unavailable. They become log
        files whose numbers are too high to clash with real log files."""
        folder = self._store.folder
        for source in sorted(folder.state.waiting.glob("[!.]*.jsonl")):
            if copy := self._copy(source, str(source)):
                number = 100_000 + int(copy.sha256, 16) % 900_000
                self._add(f"{LOG_DIR}/{source.stem}.{folder.device}.{number}.jsonl", copy)

    def _copy(self, source: Path, path: str) -> Copy | None:
        try:
            copy = copy_steadily(source, self._spool)
        except Unreadable as error:
            self._problems[path] = str(error)
            return None
        if copy and not copy.is_steady:
            self._problems[path] = KEPT_CHANGING
        return copy

    def _add(self, path: str, copy: Copy) -> None:
        name, mode = archive.member_name(path), copy.status.st_mode & 0o777
        member = _member(name, copy.status.st_mtime, mode)
        member.file_size = copy.size  # tells zipfile whether it needs ZIP64
        self._expanded += copy.size
        # Restore refuses an archive that expands too much. If compressing this file could break
        # that limit, store it uncompressed.
        if self._expanded <= archive.most_expanded(self._out.tell()):
            member.compress_type = zipfile.ZIP_DEFLATED
        self._spool.seek(0)
        with self._zipped.open(member, "w") as stream:
            shutil.copyfileobj(self._spool, stream, archive.CHUNK)
        self._entries[path] = Entry(name, copy.size, copy.sha256, copy.status.st_mtime_ns, mode)


def _member(name: str, seconds: float, mode: int) -> zipfile.ZipInfo:
    earliest, latest = _ZIP_SECONDS
    member = zipfile.ZipInfo(name, time.localtime(min(max(seconds, earliest), latest))[:6])
    member.external_attr = (stat.S_IFREG | mode) << 16
    return member
