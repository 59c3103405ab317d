"""Resolves a note's name to a path, and checks that a namespace may use that path."""

import os
import unicodedata
from contextlib import suppress
from pathlib import Path

from pps_sync.errors import InvalidInput
from pps_sync.folder.ignore import Ignores
from pps_sync.folder.layout import KNOWLEDGE_DIR, MARKDOWN, classify, is_config_or_cache
from pps_sync.folder.names import check_namespace, refusal, slug
from pps_sync.folder.root import Folder
from pps_sync.formats.kinds import LESSON
from pps_sync.home.home import real_path

_MACHINE_FOLDERS = ("memory", "locks")


def note_path(folder: Folder, given: str, ns: str, *, to_write: bool = True) -> str:
    """Return the path for a note's name, as spelled on disk. The note need not exist yet.

    The lessons in memory/ count as notes only for reading.
    """
    check_namespace(ns)
    name = given.strip()
    if not name:
        raise InvalidInput("the note's name is blank; give one such as `ferry times`")
    has_extension = name.lower().endswith((*MARKDOWN, ".txt"))
    path = name if has_extension else f"{name}.md"
    if "/" in name or name.startswith("."):
        path = path.removeprefix("./")
    elif not (has_extension and os.path.lexists(folder.root / name)):
        path = f"{KNOWLEDGE_DIR}/{slug(name) + '.md' if refusal(path) else path}"
    # Checked before looking at the disk, so that no error reveals which files exist.
    _check_access(path, ns, to_write)
    path = _as_on_disk(folder.root, path)
    check_not_ignored(folder, path)
    with folder.reporting("read", path):
        folder.locate(path)
    return path


def check_new_path(folder: Folder, path: str) -> None:
    parts = path.split("/")
    for depth in range(1, len(parts) + 1):
        above = "/".join(parts[:depth])
        if (reason := refusal(above)) and not os.path.lexists(folder.root / above):
            raise InvalidInput(f"{above!r:.80} {reason}; choose another name")
    place = classify(path)
    if place is not None and place.is_copy:
        raise InvalidInput(f"{path!r} looks like the name of a conflict copy; choose another name")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _check_access(path: str, ns: str, to_write: bool) -> None:
    """Raise InvalidInput unless `path` is a note that the namespace may read, or write."""
    # Normalise the path, since some file systems ignore case and a name's final dots and spaces.
    parts = [part.rstrip(". ") for part in _folded(path).split("/")]
    place = classify("/".join(parts))
    if (
        "" in parts
        or place is None
        or place.reader != "note"
        or place.ns not in (None, ns)
        or (parts[0] in _MACHINE_FOLDERS and (to_write or place.kind != LESSON))
        or is_config_or_cache(place.original)
    ):
        raise InvalidInput(
            f"{path!r:.120} is not a note of the namespace {ns}; give a name, or the relative path "
            f"of Markdown that is shared (such as in knowledge/) or in entities/{ns}/, "
            "outside config/ and cache/"
        )


def check_not_ignored(folder: Folder, path: str) -> None:
    with folder.reporting("read", ".ppsignore"):
        ignores = Ignores(folder.root)
    parts = path.split("/")
    for depth in range(1, len(parts) + 1):
        if ignores.excludes("/".join(parts[:depth]), is_dir=depth < len(parts)):
            raise InvalidInput(f"{path!r:.120} is hidden or ignored; choose another path")


def _as_on_disk(root: Path, path: str) -> str:
    """Respell a path to match existing names that differ only in case or Unicode form.

    Creating a second spelling would make two files that collide on another device.
    """
    parts: list[str] = []
    for part in path.split("/"):
        parent = root.joinpath(*parts)
        alike: list[str] = []
        with suppress(OSError, ValueError):
            if not parent.is_symlink() and not os.path.lexists(parent / part):
                alike = [name for name in os.listdir(parent) if _folded(name) == _folded(part)]
        parts.append(min(alike, default=part))
    return "/".join(parts)


def relative_path(folder: Folder, given: str | Path) -> str:
    """Return a path relative to the folder, given a relative one or an absolute one inside it."""
    root = folder.root
    if "\0" not in str(given):
        path = Path(os.path.normpath(root / given))
        if not path.is_relative_to(root):
            path = real_path(path.parent) / path.name
        if path != root and path.is_relative_to(root):
            return path.relative_to(root).as_posix()
    raise InvalidInput(f"{str(given)!r} is not a file inside {root}; give a note's path")


def meant_paths(folder: Folder, given: str | Path) -> list[str]:
    """List the paths that a person may mean: as given, or a bare name as `pps note` takes it."""
    path = relative_path(folder, given)
    named = [path] if path.lower().endswith(MARKDOWN) else [path, f"{path}.md"]
    if "/" not in str(given):
        named += [f"{KNOWLEDGE_DIR}/{name}" for name in named]
    return [spelling for name in named for spelling in spellings(name)]


def spellings(path: str) -> list[str]:
    """Return a path as given and in both Unicode forms, as systems store accents differently."""
    forms = unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path)
    return list(dict.fromkeys([path, *forms]))


def is_visible_note(path: str, ns: str | None) -> bool:
    place = classify(path)
    return place is not None and place.reader == "note" and (ns is None or place.ns in (None, ns))
