"""Reads source files through a local cache, so that only changed files are parsed."""

import os
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import msgspec
import xxhash

from pps_sync.errors import PpsError, adding_extra
from pps_sync.home.files import write_atomically
from pps_sync.projects.learning.outline import PARSER_PACKAGES, Outline

MAX_BYTES = 2**20
_CACHE_FILE = "outlines.msgpack"
_COARSEST_TICK_NS = 2 * 10**9
_MINIFIED_LINE = 1_000
_INSTALL = adding_extra("code")


class Source(msgspec.Struct, frozen=True, array_like=True):
    stamp: str = ""
    digest: str = ""
    skipped: str = ""  # why the file has no outline, such as "binary"; empty if it was parsed
    encoded_outline: bytes = b""  # kept encoded, so that a run with no changes decodes nothing

    def outline(self) -> Outline:
        return msgspec.msgpack.decode(self.encoded_outline, type=Outline)


class Cache(msgspec.Struct, frozen=True):
    maker: str
    sources: dict[str, Source] = {}
    outcome: str = ""  # a hash of the last run's inputs and result, to detect that nothing changed


def digest_of(value: object) -> str:
    return xxhash.xxh3_64_hexdigest(msgspec.msgpack.encode(value))


def stamp_of(status: os.stat_result) -> str:
    """Return a string of a file's size, times and inode, by which a later run can tell that the
    file is unchanged without reading it.

    Return "" if the file changed in the last two seconds. Some file systems store times that
    coarsely, so another write now might not change them.
    """
    if abs(time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns)) < _COARSEST_TICK_NS:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def empty_cache() -> Cache:
    """Return an empty parse cache, tagged with a hash of the modification times of the installed
    parsing code. After an upgrade the tag differs, so the saved cache is discarded.
    """
    files = sorted(Path(__file__).parent.rglob("*.py"))
    for package in PARSER_PACKAGES:
        spec = find_spec(package)
        if spec is None or spec.origin is None:
            raise PpsError(f"learning code needs tree-sitter and its grammars; {_INSTALL}")
        files.append(Path(spec.origin))
    return Cache(digest_of([file.stat().st_mtime_ns for file in files]))


def load_cache(folder: Path) -> Cache:
    empty = empty_cache()
    with suppress(OSError, msgspec.DecodeError):
        data = (folder / _CACHE_FILE).read_bytes()
        if data[:8] == xxhash.xxh3_64_digest(data[8:]):
            cache = msgspec.msgpack.decode(data[8:], type=Cache)
            if cache.maker == empty.maker:
                return cache
    return empty


def save_cache(folder: Path, cache: Cache) -> None:
    data = msgspec.msgpack.encode(cache)
    with suppress(OSError):  # failing to save the cache only makes the next run slower
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / _CACHE_FILE, xxhash.xxh3_64_digest(data) + data, durable=False)


def read_code(file: Path) -> tuple[bytes, str]:
    """Return a file's bytes and digest, without BOM or CRLF so that Windows checkouts match."""
    data = file.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    return data, xxhash.xxh3_64_hexdigest(data)


def read_source(
    repo: Path, path: str, status: os.stat_result, known: Source | None
) -> tuple[Source, bool]:
    """Return a file's up-to-date cache entry, and whether it had to be parsed."""
    stamp = stamp_of(status)
    if known and stamp and stamp == known.stamp:
        return known, False
    if status.st_size > MAX_BYTES:
        return Source(stamp, skipped="huge"), False
    try:
        data, digest = read_code(repo / path)
    except OSError:
        return known or Source(skipped="unreadable"), False
    if known and digest == known.digest:
        return msgspec.structs.replace(known, stamp=stamp), False
    if b"\0" in data:
        return Source(stamp, digest, "binary"), False
    if _is_minified(path, data):
        return Source(stamp, digest, "minified"), False
    try:
        from pps_sync.projects.learning.parsing import parse_outline

        outline = parse_outline(path, data)
    except ImportError as error:
        raise PpsError(f"tree-sitter and its grammars do not load ({error}); {_INSTALL}") from error
    if outline is None:
        return Source(stamp, digest, "syntax_error"), True
    return Source(stamp, digest, encoded_outline=msgspec.msgpack.encode(outline)), True


def _is_minified(path: str, data: bytes) -> bool:
    if path.endswith((".min.js", "-min.js", ".min.mjs", ".min.cjs")):
        return True
    in_long_lines = sum(len(line) for line in data.split(b"\n") if len(line) > _MINIFIED_LINE)
    return in_long_lines > 0.8 * len(data)
