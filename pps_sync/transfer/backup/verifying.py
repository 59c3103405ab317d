"""Reads a backup, and checks every name, size and checksum in it."""

import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path

import msgspec

from pps_sync.errors import NotFound, PpsError
from pps_sync.transfer.backup import archive
from pps_sync.transfer.backup.archive import MANIFEST, Entry, Manifest

# To refuse a zip bomb, the unpacked manifest may be at most this many bytes larger than the whole
# archive. `pps backup` stores it uncompressed, so it is normally smaller, but someone may have
# zipped the archive again with compression.
_MANIFEST_SLACK = 16 << 20
# zipfile raises several types of error for bad input. RuntimeError covers encryption and unknown
# features.
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, ValueError)
_DAMAGE_OR_UNSUPPORTED = (*_DAMAGE, OverflowError, RuntimeError)


class _Version(msgspec.Struct):
    format: int


@contextmanager
def open_backup(file: Path) -> Iterator["Backup"]:
    if not file.is_file():
        raise NotFound(f"{file} is not a file; name an archive that `pps backup` wrote")
    with file.open("rb") as stream, ExitStack() as stack:
        begins_as_zip = stream.read(2) == b"PK"
        try:
            zipped = stack.enter_context(zipfile.ZipFile(stream))
        except _DAMAGE_OR_UNSUPPORTED as error:
            if begins_as_zip:
                raise _damaged(file, "it is cut short, or its list of files is broken") from error
            raise _foreign(file, "it is not a ZIP archive") from error
        yield Backup(file, zipped)


class Backup:
    """Reads an open backup. Names and sizes are checked at once, and content as it is read."""

    def __init__(self, file: Path, zipped: zipfile.ZipFile) -> None:
        self._file, self._zipped = file, zipped
        size = file.stat().st_size
        self.manifest = self._read_manifest(size + _MANIFEST_SLACK)
        self.size = sum(entry.size for entry in self.manifest.files)
        if self.size > archive.most_expanded(size):
            raise PpsError(
                f"{file} would expand to {self.size:,} bytes, past the limit of "
                f"{archive.FREE_BYTES >> 20} MiB plus {archive.MOST_RATIO} times its own size; "
                "`pps backup` writes no such archive, so use another copy"
            )
        self.entries = self._match_members()

    def read(self, entry: Entry) -> Iterator[bytes]:
        """Yield a file's content in chunks, and raise at the end if its checksum does not match."""
        digest, size = sha256(), 0
        for chunk in self._chunks(entry.name):
            digest.update(chunk)
            size += len(chunk)
            yield chunk
        if (size, digest.hexdigest()) != (entry.size, entry.sha256):
            raise _damaged(self._file, f"{entry.name!r} does not match its checksum")

    def _chunks(self, name: str) -> Iterator[bytes]:
        member = self._zipped.getinfo(name)
        # For stored and deflated members, zipfile stops at the declared size. With other methods it
        # expands without limit, which a zip bomb could exploit.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _damaged(self._file, f"{name!r} is compressed by another method than deflate")
        try:
            with self._zipped.open(member) as stream:
                while chunk := stream.read(archive.CHUNK):
                    yield chunk
        except _DAMAGE_OR_UNSUPPORTED as error:
            raise _damaged(self._file, f"{name!r} cannot be read: {error}") from error

    def _read_manifest(self, most_bytes: int) -> Manifest:
        if MANIFEST not in self._zipped.namelist():
            raise _foreign(self._file, f"it has no {MANIFEST}")
        if self._zipped.getinfo(MANIFEST).file_size > most_bytes:
            raise _damaged(self._file, f"{MANIFEST} expands past the limit of {most_bytes:,} bytes")
        data = b"".join(self._chunks(MANIFEST))
        try:
            if (found := msgspec.json.decode(data, type=_Version).format) > archive.FORMAT:
                raise PpsError(
                    f"{self._file} has backup format {found}, and this version reads up to "
                    f"format {archive.FORMAT}; upgrade pps-sync"
                )
            return msgspec.json.decode(data, type=Manifest)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise _damaged(self._file, f"{MANIFEST}: {error}") from error

    def _match_members(self) -> dict[str, Entry]:
        members = [member for member in self._zipped.infolist() if not member.is_dir()]
        unlisted = {member.filename: member for member in members}
        if len(unlisted) < len(members):
            raise _damaged(self._file, "two of its files have one name")
        del unlisted[MANIFEST]
        entries = {}
        for entry in self.manifest.files:
            path, member = archive.path_of(entry.name), unlisted.pop(entry.name, None)
            if path is None:
                raise _damaged(self._file, f"{entry.name!r} is not a safe path")
            if member is None:
                raise _damaged(self._file, f"{entry.name!r} is missing, or listed twice")
            if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG):
                raise _damaged(self._file, f"{entry.name!r} is a link or a device, not a file")
            if member.file_size != entry.size:
                raise _damaged(self._file, f"{entry.name!r} does not have its listed size")
            entries[path] = entry
        if unlisted:
            raise _damaged(self._file, f"{min(unlisted)!r} is not listed in {MANIFEST}")
        return entries


def _damaged(file: Path, cause: str) -> PpsError:
    return PpsError(
        f"{file} is damaged or was altered ({cause}), so nothing was restored; "
        "copy it again, or use another backup"
    )


def _foreign(file: Path, cause: str) -> PpsError:
    return PpsError(f"{file} is not a backup ({cause}); name one that `pps backup` wrote")
