"""Checks that the synced folder is available, and gives safe access to the paths in it."""

import errno
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath

import msgspec

from pps_sync.errors import FileChanged, FolderUnavailable, InvalidInput
from pps_sync.folder import durable
from pps_sync.home.files import make_directory, write_atomically
from pps_sync.home.home import real_path
from pps_sync.home.state import State

FORMAT = 1
MARKER = "pps-format.json"
MARKER_BYTES = b'{"format": 1}\n'

_MARKER_OR_COPY = re.compile(r"\.?pps-format.*\.json(?:\..+)?")
_SYSTEM_LITTER = ("lost+found", "desktop.ini", "Thumbs.db")


class _Marker(msgspec.Struct):
    format: float


def macos_remedy(error: OSError) -> str | None:
    """Return the remedy if the error came from macOS's privacy settings, or else None."""
    if error.errno == errno.EPERM and sys.platform == "darwin":
        return (
            f"allow your terminal, your agent or {os.path.realpath(sys.executable)} "
            "to use the folder, under Privacy & Security in System Settings"
        )
    return None


class Folder:
    """Reads and writes files in the synced folder. Its methods take relative paths with `/`."""

    def __init__(self, root: Path, state: Path, device: str) -> None:
        self.root = real_path(root)
        self.state = State(state)
        self.device = device

    def initialise(self) -> bool:
        """Create the memory folder, or start using an existing folder. Return whether the folder
        was new or empty."""
        with self.reporting("create"):
            if os.path.lexists(self.root) and not self.root.is_dir():
                raise InvalidInput(f"{self.root} is not a directory; name a folder")
            self.root.mkdir(parents=True, exist_ok=True)
            was_empty = self._is_empty()
            self._refuse_newer_format()
            self._ensure_marker()
        return was_empty

    def absence(self) -> str | None:
        """Return a message that says why the folder seems unmounted, or None if it is available."""
        try:
            if self._has_marker():
                self._remember(self.state.saw_marker)
                return None
            if self.state.saw_marker.exists():
                reason = f"has lost its {MARKER}"
            elif self.state.saw_files.exists() and self._is_empty():
                reason = "is suddenly empty"
            else:
                return None
        except (FileNotFoundError, NotADirectoryError):
            reason = "is missing"
        except PermissionError as error:
            remedy = macos_remedy(error) or "check its access"
            return f"{self.root} cannot be read ({error.strerror}); {remedy}"
        except OSError as error:
            reason = f"cannot be read ({error.strerror})"
        return (
            f"{self.root} {reason}; mount or restore it, "
            "or run `pps init` on it to use it as it is now"
        )

    def expect_files(self) -> None:
        """Remember that the folder has held files, so that an empty root is taken as unmounted."""
        self._remember(self.state.saw_files)

    def accept_emptiness(self) -> None:
        """Forget that the folder has held files, so that being empty no longer counts as unmounted.
        If its marker file is gone too, writes are refused until `initialise`.
        """
        self.state.saw_files.unlink(missing_ok=True)

    def format_problem(self) -> str | None:
        formats = self._formats()
        if newer := self._newer_format(formats):
            return newer
        if MARKER in formats and formats[MARKER] is None:
            return f"{MARKER} cannot be read; make it hold {MARKER_BYTES.decode().strip()}"
        return None

    def check_writable(self) -> None:
        if absence := self.absence():
            raise FolderUnavailable(absence)
        self._refuse_newer_format()
        with self.reporting("write", MARKER):
            self._ensure_marker()

    def read(self, rel: str) -> bytes | None:
        with self.reporting("read", rel):
            if durable.is_evicted(path := self.locate(rel)):  # opening it could block for ever
                raise FolderUnavailable(f"{rel} is only in the cloud; download it, then try again")
            return durable.read_file(path)

    def exists(self, rel: str) -> bool:
        """Return whether the path exists, counting a file that is only in the cloud."""
        with self.reporting("read", rel):
            return os.path.lexists(path := self.locate(rel)) or durable.is_evicted(path)

    def write(self, rel: str, data: bytes, *, expected: bytes | None) -> None:
        """Write a file if it still holds `expected`; None means that it must not exist."""
        with self.reporting("write", rel):
            path = self.locate(rel)
            self.check_writable()
            self.make_parents(path)
            with self.state.lock("write"):
                durable.replace_file(path, data, expected=expected)

    def remove(self, rel: str, *, expected: bytes | None) -> None:
        """Remove a file if its content is still `expected`. If `expected` is None, remove the file
        whatever its content."""
        with self.reporting("remove", rel):
            path = self.locate(rel)
            self.check_writable()
            with self.state.lock("write"):
                durable.remove_file(path, expected=expected)

    def move(self, src: str, dst: str) -> None:
        with self.reporting("move", src):
            source, target = self.locate(src), self.locate(dst)
            self.check_writable()
            self.make_parents(target)
            with self.state.lock("write"):
                durable.move_file(source, target)

    def locate(self, rel: str) -> Path:
        """Return the absolute path for `rel`. Raise InvalidInput if it could leave the folder."""
        parts = rel.split("/")
        if {"", ".", ".."} & set(parts) or "\\" in rel or "\0" in rel or PurePath(rel).drive:
            raise InvalidInput(
                f"{rel!r} is not a path inside the folder; give a relative one with '/' and no '..'"
            )
        path = self.root
        for part in parts:
            path /= part
            if path.is_symlink():
                raise InvalidInput(
                    f"{path} is a symbolic link, which is not followed; replace it with its target"
                )
        return path

    def make_parents(self, path: Path) -> None:
        """Create the directories between the synced folder's root and `path`.

        The root itself is never created. If it is missing, its disk is probably unmounted, and
        files written to a new directory in its place would not sync.
        """
        for directory in reversed(path.relative_to(self.root).parents[:-1]):
            make_directory(self.root / directory)

    @contextmanager
    def reporting(self, verb: str, rel: str = "") -> Iterator[None]:
        """Convert an OSError in the block to FolderUnavailable, with the path and the remedy."""
        try:
            yield
        except OSError as error:
            remedy = macos_remedy(error) or "check the path, its permissions and the free space"
            raise FolderUnavailable(
                f"cannot {verb} {self.root / rel} ({error.strerror or error}); "
                f"{remedy}, then try again"
            ) from error
        except UnicodeEncodeError:
            raise InvalidInput(f"{rel!r} cannot be a file name here; choose another") from None

    @contextmanager
    def reporting_home(self) -> Iterator[None]:
        """Convert an OSError in the block to FolderUnavailable, naming the state directory."""
        try:
            yield
        except OSError as error:
            raise FolderUnavailable(
                f"cannot write to {self.state.directory} ({error.strerror or error}); "
                "check its permissions and the free space, then try again"
            ) from error

    def _has_marker(self) -> bool:
        return os.path.lexists(self.root / MARKER) or bool(self._marker_names())

    def _marker_names(self) -> list[str]:
        return [name for name in os.listdir(self.root) if _MARKER_OR_COPY.fullmatch(name)]

    def _is_empty(self) -> bool:
        """Return whether the synced folder has no content. Hidden files and system files such as
        Thumbs.db do not count, but a hidden `.icloud` placeholder does, since it stands for a real
        file.
        """
        return all(
            name in _SYSTEM_LITTER or (name.startswith(".") and not name.endswith(".icloud"))
            for name in os.listdir(self.root)
        )

    def _ensure_marker(self) -> None:
        if not self._has_marker():
            with suppress(FileChanged):  # another process wrote the same bytes first
                durable.replace_file(self.root / MARKER, MARKER_BYTES, expected=None)
        self._remember(self.state.saw_marker)

    def _formats(self) -> dict[str, float | None]:
        """Return the format version stated in the folder's marker file or, if that is missing, in
        its conflict copies, keyed by file name.
        """
        names = [MARKER]
        formats: dict[str, float | None] = {}
        with suppress(OSError):
            if not os.path.lexists(self.root / MARKER):
                names = self._marker_names()
            for name in names:
                if not durable.is_evicted(self.root / name):
                    formats[name] = _read_format(self.root / name)
        return formats

    def _newer_format(self, formats: dict[str, float | None]) -> str | None:
        newest = max((number or FORMAT for number in formats.values()), default=FORMAT)
        if newest <= FORMAT:
            return None
        return (
            f"{self.root} has format {newest:g}, and this version writes only format {FORMAT}; "
            "upgrade pps-sync"
        )

    def _refuse_newer_format(self) -> None:
        if newer := self._newer_format(self._formats()):
            raise FolderUnavailable(newer)

    def _remember(self, flag: Path) -> None:
        # Ignore a failure to write the flag, so that memory can still be read when the disk is
        # full. The next call tries again.
        with suppress(OSError):
            if not flag.exists():
                self.state.directory.mkdir(parents=True, exist_ok=True)
                write_atomically(flag, b"")


def _read_format(path: Path) -> float | None:
    try:
        data = durable.read_file(path) or b""
        if data == MARKER_BYTES:
            return FORMAT
        from pps_sync.formats.text import decode_text

        return msgspec.json.decode(decode_text(data).text, type=_Marker, strict=False).format
    except (OSError, msgspec.DecodeError, ValueError, RecursionError):
        return None
