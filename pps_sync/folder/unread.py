"""The files in the folder that are not read as memory, though .ppsignore does not list them."""

import os
from collections.abc import Container, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pps_sync.folder.ignore import Ignores
from pps_sync.folder.layout import classify
from pps_sync.folder.root import MARKER


class Unread(NamedTuple):
    path: str
    why: str  # its extension, or why an editor sets it aside
    is_set_aside: bool = False  # else it would have been read


def unread_files(root: Path, indexed: Container[str] = ()) -> Iterator[Unread]:
    """It passes over what is `indexed`, and what cannot be listed, which the index reports."""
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
            elif reason := ignores.sets_aside(path):
                yield Unread(path, reason, True)
