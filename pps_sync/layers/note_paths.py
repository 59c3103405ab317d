"""Which note a caller means by a path, and whether their namespace may see it."""

import os
import unicodedata
from pathlib import Path

from pps_sync.engine.engine import Engine
from pps_sync.errors import InvalidInput
from pps_sync.folder.layout import MARKDOWN, classify
from pps_sync.home.home import real_path


def relative_path(engine: Engine, given: str | Path) -> str:
    """`given` is relative to the folder, or absolute inside it."""
    root = engine.folder.root
    if "\0" not in str(given):
        path = Path(os.path.normpath(root / given))
        if not path.is_relative_to(root):
            path = real_path(path.parent) / path.name
        if path != root and path.is_relative_to(root):
            return path.relative_to(root).as_posix()
    raise InvalidInput(f"{str(given)!r} is not a file inside {root}; give a note's path")


def meant_paths(engine: Engine, given: str | Path) -> list[str]:
    """The paths that a person may mean: as given, or by a bare name as `pps note` takes it."""
    path = relative_path(engine, given)
    named = [path] if path.lower().endswith(MARKDOWN) else [path, f"{path}.md"]
    if "/" not in str(given):
        named += [f"knowledge/{name}" for name in named]
    return [spelling for name in named for spelling in spellings(name)]


def spellings(path: str) -> list[str]:
    """An accented name looks the same composed or not, and systems differ in which they store."""
    forms = unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path)
    return list(dict.fromkeys([path, *forms]))


def is_visible_note(path: str, ns: str | None) -> bool:
    place = classify(path)
    return place is not None and place.reader == "note" and (ns is None or place.ns in (None, ns))
