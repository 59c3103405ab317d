"""Decides which note an ambiguous name such as `Chapter 2.md` is a conflict copy of, if any."""

import os
import unicodedata
from collections.abc import Iterable

from pps_sync.engine.scan import Present, Unreadable, locate, scan
from pps_sync.errors import InvalidInput
from pps_sync.folder.copy_names import is_safe_backup, possible_originals
from pps_sync.folder.layout import PathInfo, classify
from pps_sync.folder.root import Folder
from pps_sync.formats.text import MAX_NOTE_BYTES, decode_text
from pps_sync.index.catalog.reader import Catalog
from pps_sync.index.catalog.updates import FileState


def original_of(folder: Folder, state: FileState, place: PathInfo, data: bytes) -> str:
    """Return the path of the note that this file is a conflict copy of, or else its own path.

    An ambiguous name counts as a copy only if the other note exists and `data` resembles it.
    """
    if place.is_copy:
        return place.original
    for path in reversed(possible_originals(state.path)):
        if not os.path.lexists(locate(folder, path)) and path != state.original:
            continue
        seen = scan(folder, [path]).get(path)
        name = unicodedata.normalize("NFC", path)
        if isinstance(seen, Unreadable) and not seen.is_skipped and name == state.original:
            return name  # the original cannot be read now, so keep the earlier decision
        is_there = isinstance(seen, Present) and seen.size <= MAX_NOTE_BYTES
        if is_there and (is_safe_backup(state.path) or _is_version_of(folder, path, data)):
            return name
    return place.original


def _is_version_of(folder: Folder, path: str, data: bytes) -> bool:
    from pps_sync.formats.likeness import are_versions

    try:
        with open(locate(folder, path), "rb") as stream:
            return are_versions(decode_text(stream.read()).text, decode_text(data).text)
    except (OSError, InvalidInput):
        return False


def dependent_on(catalog: Catalog, changed: Iterable[str]) -> set[str]:
    """Return the indexed notes that must be checked again because the `changed` notes changed.

    Whether `Chapter 2.md` counts as a conflict copy depends on `Chapter.md` existing and being
    similar, so a change to the second file can change how the first is treated.
    """
    found = set()
    for path in changed:
        place = classify(path)
        if place is not None and place.reader == "note":
            # Look up names that extend the stem. A copy's suffix starts with a space, "(" or "-",
            # which all sort before ".".
            stem = path.rpartition(".")[0]
            near = catalog.query(
                "SELECT path FROM files WHERE path > ?1 AND path < ?1 || '.'", [stem]
            )
            found |= {other for (other,) in near if path in possible_originals(other)}
    return found
