"""Lists the files in the folder that are not read as memory."""

import os
import stat
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pps_sync.folder.ignore import Ignores, is_hidden_or_temporary
from pps_sync.folder.layout import classify
from pps_sync.folder.root import MARKER

_NOT_TEXT = ("image/", "audio/", "video/", "font/", "application/pdf", "application/zip")
_LARGEST_TEXT = 64 << 20


class Unread(NamedTuple):
    path: str
    why: str  # its extension, or the reason why an editor excludes it
    # true if only an editor's exclusion keeps it from being read
    is_excluded_by_editor: bool = False


def unread_files(root: Path, indexed: Container[str] = ()) -> Iterator[Unread]:
    """Yield the files skipped for their type or by an editor's settings, with the reason.

    Files that are in `indexed`, in .ppsignore or in an unreadable directory are left out.
    """
    try:
        ignores = Ignores(root)
    except OSError:
        return
    for directory, folders, names in os.walk(root):
        prefix = f"{Path(directory).relative_to(root).as_posix()}/".removeprefix("./")
        folders[:] = [name for name in folders if not ignores.excludes(prefix + name, is_dir=True)]
        for path in (prefix + name for name in names):
            if path in indexed or ignores.lists(path) or path == MARKER or path.endswith(".lock"):
                continue
            if classify(path) is None:
                yield Unread(path, PurePosixPath(path).suffix.lower() or "no extension")
            elif reason := ignores.editor_exclusion(path):
                yield Unread(path, reason, True)


def unread_texts(root: Path, indexed: Container[str]) -> Iterator[str]:
    """Yield every file that may be text and is not `indexed`, even if .ppsignore lists it.

    Hidden directories and those of tools, such as node_modules, are skipped.
    """
    import mimetypes

    for directory, folders, names in os.walk(root):
        prefix = f"{Path(directory).relative_to(root).as_posix()}/".removeprefix("./")
        folders[:] = [name for name in folders if not is_hidden_or_temporary(name)]
        for path in (prefix + name for name in names if prefix + name not in indexed):
            if not (mimetypes.guess_type(path)[0] or "").startswith(_NOT_TEXT):
                with suppress(OSError):
                    info = os.lstat(root / path)
                    if stat.S_ISREG(info.st_mode) and info.st_size <= _LARGEST_TEXT:
                        yield path
