"""Keeps `pps learn` from reading a memory folder (the synced folder in which pps-sync stores notes
and logs) as if it were source code.

Agents of every namespace can search a project's code, so reading the folder as code would expose
one namespace's notes to the others.
"""

import os
from pathlib import Path

from pps_sync.errors import InvalidInput
from pps_sync.folder.layout import entity_path
from pps_sync.folder.root import MARKER


def memory_folder_of(directory: Path, ours: Path | None = None) -> Path | None:
    """Return the memory folder that contains `directory`, or None.

    A git checkout kept inside a memory folder counts as code and gives None, unless it is under
    entities/.
    """
    is_checkout = False
    for above in (directory, *directory.parents):
        if above == ours or os.path.lexists(above / MARKER):
            inside = f"{directory.relative_to(above).as_posix().lower()}/"
            is_entitys = inside.startswith(entity_path("") + "/")
            return None if is_checkout and not is_entitys else above
        is_checkout = is_checkout or os.path.lexists(above / ".git")
    return None


def check_is_code(directory: Path, ours: Path) -> None:
    if folder := memory_folder_of(directory, ours):
        place = "a memory folder" if folder == directory else f"in the memory folder {folder}"
        raise InvalidInput(
            f"{directory} is {place}, which is not read as code; give the path of a repository"
        )
