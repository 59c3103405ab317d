"""Finds the files that hold an export's conversations, and checks that none is missing."""

import json
import logging
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from pps_sync.errors import PpsError
from pps_sync.formats.loose_json import list_at, object_at, text_at
from pps_sync.transfer.importers.reading.files import head, walk

UNFINISHED = (".crdownload", ".part", ".partial", ".download")
MAX_EXPANDED = 20 << 30
MAX_RATIO, ANY_RATIO_BELOW = 500, 64 << 20

_PART = re.compile(r"Conversations__.*\.zip")  # one part of an export from OpenAI's Privacy Portal
_SHARD = re.compile(
    rf"conversations(?:-\d+)?\.json|conversations-\d+\.zip|data-.*batch-\d+\.zip|{_PART.pattern}"
)
_NUMBER = re.compile(r"(?:^|/)conversations-(\d{1,4})(?:\.json$|\.zip$|/conversations\.json$)")
_MANIFEST = re.compile(r"(?:export_)?manifest.*\.json")
_CONVERSATION = re.compile(rb'(?<!\\)"(?:chat_messages"\s*:|mapping"\s*:\s*\{)')
_LARGEST_MANIFEST = 16 << 20
_ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)

log = logging.getLogger("pps_sync")


class Shard(NamedTuple):
    file: Path
    size: int
    member: zipfile.ZipInfo | None = None
    origin: str = ""  # if `file` is a temporary copy of a zip inside a zip, its original name

    @property
    def name(self) -> str:
        file = self.origin or str(self.file)
        return f"{file}/{self.member.filename}" if self.member else file

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open this file of the export for reading, whether it is on disk or inside a zip.

        A zip member cannot expand past its declared `size`, because zipfile stops there and checks
        the CRC. So the earlier check of sizes against zip bombs holds.
        """
        if self.member is None:
            with self.file.open("rb") as stream:
                yield stream
        else:
            with _archive(self.file, self.origin) as archive, archive.open(self.member) as member:
                yield member


def recognises(path: Path) -> bool:
    if path.is_dir():
        return any(_is_shard(name) or _is_download_list(path / name) for name in _names_in(path))
    is_json = head(path).lstrip()[:1] in (b"[", b"{")
    has_conversations = is_json and bool(_CONVERSATION.search(head(path)))
    return _is_shard(path.name) or _is_zip(path) or _is_download_list(path) or has_conversations


def shards_of(path: Path, scratch: Path) -> list[Shard]:
    """Return the files (shards) that hold the conversations of the export at `path`. A zip inside a
    zip is unpacked into `scratch`.
    """
    if path.is_dir() or _is_download_list(path):
        top = path if path.is_dir() else path.parent
        names = _names_in(top)
        manifests = [top / name for name in names if _is_manifest(name)]
        _check_complete(top, names, [Shard(file, file.stat().st_size) for file in manifests])
        files = [top / name for name in names if _is_shard(name)]
    else:
        files = [path]
        if _NUMBER.search(path.name) and len(list(path.parent.glob("conversations-[0-9]*"))) > 1:
            log.warning("%s is one of several shards; give their folder to import all", path.name)
    parts = [file for file in files if _is_part(file.name)]
    shards = _among(path, [m for part in parts for m in _members(part)]) if parts else []
    for file in files:
        if file not in parts:
            shards += (
                _in_zip(file, scratch) if _is_zip(file) else [Shard(file, file.stat().st_size)]
            )
    if not shards:
        raise PpsError(f"{path} comes with no conversations; download them into its folder")
    return shards


def _in_zip(file: Path, scratch: Path) -> list[Shard]:
    members = _members(file)
    parts = [member for member in members if _is_part(member.name)]
    _check_safe(file, parts)
    for part in parts:
        descriptor, unpacked = tempfile.mkstemp(dir=scratch)
        with open(descriptor, "wb") as target, part.open() as source:
            shutil.copyfileobj(source, target)
        members += _members(Path(unpacked), part.name)
    return _among(file, members)


def _members(file: Path, origin: str = "") -> list[Shard]:
    with _archive(file, origin) as archive:
        members = {member.filename: member for member in archive.infolist()}
    return [
        Shard(file, member.file_size, member, origin)
        for name, member in sorted(members.items())
        if not name.startswith("__MACOSX/")
    ]


def _among(place: Path, members: list[Shard]) -> list[Shard]:
    """Pick the conversation files (shards) out of an export's zip members, and check that they are
    safe and complete.
    """
    shards = [each for each in members if _is_shard(each.name) and each.name.endswith(".json")]
    if not shards:
        raise PpsError(
            f"{place} holds no conversations.json, so it is not a Claude or ChatGPT export; "
            "for anything else, unpack it and give the folder"
        )
    manifests = [each for each in members if _is_manifest(each.name)]
    _check_safe(place, shards + manifests)
    _check_complete(place, [each.member.filename for each in members if each.member], manifests)
    return shards


def _check_safe(file: Path, shards: list[Shard]) -> None:
    members = [shard.member for shard in shards if shard.member]
    expanded = sum(member.file_size for member in members)
    on_disk = sum(each.stat().st_size for each in {shard.file for shard in shards})
    packed = min(sum(member.compress_size for member in members), on_disk)
    if expanded > min(MAX_EXPANDED, max(ANY_RATIO_BELOW, packed * MAX_RATIO)):
        raise PpsError(
            f"{file} would expand from {packed:,} to {expanded:,} bytes, past the limit of "
            f"{MAX_RATIO} times its size or {MAX_EXPANDED >> 30} GiB; if you trust it, unpack it "
            "and give the folder"
        )
    for member in members:
        # With other compression methods, zipfile expands a whole block without any size limit.
        is_plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if member.flag_bits & 1 or not is_plain:
            raise PpsError(
                f"{file} is encrypted or unusually packed; unpack it and give the folder"
            )


def _check_complete(place: Path, names: list[str], manifests: list[Shard]) -> None:
    for name in names:
        if _is_shard(name) and name.endswith(UNFINISHED):
            raise PpsError(f"{place / name} is an unfinished download; let it finish, or remove it")
    held = {int(found[1]) for name in names if (found := _NUMBER.search(name))}
    listed = {
        int(found[1])
        for manifest in manifests
        for name in _listed_in(manifest)
        if (found := _NUMBER.search(name))
    }
    is_unpacked_whole = not held and any(map(_is_shard, names))
    missing = sorted(set(range(max(held | listed, default=-1) + 1)) - held)
    if missing and not (is_unpacked_whole and missing == [0]):
        shown = ", ".join(f"conversations-{number:03}" for number in missing[:5])
        raise PpsError(
            f"{place} is missing the shard{'s' * (len(missing) > 1)} {shown}; download the rest "
            "of the export, or give the shards that you have one at a time"
        )


def _listed_in(manifest: Shard) -> list[str]:
    """Return the file names in a manifest: Claude's zips to download, or the files in ChatGPT's
    zip.
    """
    with manifest.open() as stream:
        try:
            listing = json.loads(stream.read(_LARGEST_MANIFEST))
        # The manifest is used only to notice missing files of the export, so a damaged one does not
        # stop the import.
        except (ValueError, RecursionError):
            return []
    sharded = list_at(object_at(object_at(listing, "logical_files"), "conversations.json"), "files")
    return [*(text_at(f, "filename") for f in list_at(listing, "data_files")), *map(str, sharded)]


@contextmanager
def _archive(file: Path, origin: str = "") -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file) as archive:
            yield archive
    except _ZIP_DAMAGE as error:
        if not head(file).startswith(b"PK"):
            cause = "is not a zip, but perhaps a web page saved in its place"
        elif zipfile.is_zipfile(file):
            cause = f"is a damaged zip ({error})"
        else:
            cause = "is a zip that is cut short"
        raise PpsError(f"{origin or file} {cause}; download it again") from error


def _names_in(top: Path) -> list[str]:
    return [file.relative_to(top).as_posix() for file in walk(top, depth=1) if file.is_file()]


def _is_shard(name: str) -> bool:
    path = PurePosixPath(name)
    return bool(_SHARD.fullmatch(path.stem if path.suffix in UNFINISHED else path.name))


def _is_part(name: str) -> bool:
    return bool(_PART.fullmatch(PurePosixPath(name).name))


def _is_manifest(name: str) -> bool:
    return bool(_MANIFEST.fullmatch(PurePosixPath(name).name))


def _is_download_list(file: Path) -> bool:
    return _is_manifest(file.name) and b'"data_files"' in head(file)


def _is_zip(file: Path) -> bool:
    return file.suffix.lower() == ".zip" or head(file).startswith(b"PK\3\4")
