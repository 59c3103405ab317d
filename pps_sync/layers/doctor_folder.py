"""The doctor's checks of the folder itself: its presence, its files and their names."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from pps_sync.engine.engine import Engine
from pps_sync.engine.scan import EVICTED
from pps_sync.folder import durable, placeholders, portability
from pps_sync.folder.ignore import Ignores
from pps_sync.folder.layout import WAITING
from pps_sync.folder.root import MARKER, Folder
from pps_sync.formats.text import scrub
from pps_sync.layers.doctor_findings import FIX, Finding, from_message

_OUR_TEMPORARY = re.compile(r"\.~[0-9a-f]{16}\.tmp")
_ABANDONED_AFTER_MS = 86_400_000


def check_root(engine: Engine) -> Iterator[Finding]:
    folder = engine.folder
    if absence := folder.absence():
        yield from_message("folder", "error", ".", absence)
    elif problem := folder.format_problem():
        yield from_message("folder", "error", MARKER, problem)
    elif not os.access(folder.root, os.W_OK):
        yield Finding("folder", "error", ".", "cannot be written", "check its permissions")
    elif not (os.path.lexists(folder.root / MARKER) or durable.is_evicted(folder.root / MARKER)):
        message = "is missing; it is how an unmounted folder is told from an emptied one"
        yield Finding("folder", "note", MARKER, message, "run `pps init` on the folder")


def check_waiting(engine: Engine) -> Iterator[Finding]:
    if any(engine.folder.waiting_dir.glob("*.jsonl")):
        message = "some events wait in this device's home, where no other device sees them"
        is_back = not engine.folder.absence()
        remedy = FIX if is_back else "bring the folder back, and they are moved into it"
        yield Finding("folder", "warning", WAITING, message, remedy, fixable=is_back)


def check_problems(engine: Engine) -> Iterator[Finding]:
    problems = engine.read(lambda indices: indices.catalog.problems())
    if evicted := [problem.path for problem in problems if problem.message == EVICTED]:
        others = f", like {len(evicted) - 1:,} more" if len(evicted) > 1 else ""
        message = f"is only in the cloud{others}; what was indexed is kept"
        remedy = "mark the folder to stay downloaded"
        yield Finding("folder", "warning", evicted[0], message, remedy)
    for problem in problems:
        if problem.message != EVICTED:
            where = f"line {problem.line}: " if problem.line else ""
            yield from_message("folder", "warning", problem.path, where + problem.message)


def check_entries(engine: Engine) -> Iterator[Finding]:
    paths, abandoned = _survey(engine)
    for path in abandoned:
        message = "is a temporary file left by a write that was cut short"
        yield Finding("folder", "note", scrub(path), message, FIX, fixable=True)
    for path in paths:
        if reason := portability.refusal(path):
            yield Finding("names", "warning", scrub(path), reason, "rename it")
    for first, *others in portability.collisions(paths):
        message = f"is the same name as {', '.join(others)} on macOS, Windows or Dropbox"
        yield Finding("names", "warning", scrub(first), scrub(message), "rename all but one")


def remove_abandoned(engine: Engine) -> None:
    for path in _survey(engine)[1]:
        with engine.folder.reporting("remove", path):
            durable.remove_file(engine.folder.root / path)


def _survey(engine: Engine) -> tuple[list[str], list[str]]:
    """The paths that are not ignored, and our temporary files that no write still needs."""
    paths, abandoned = [], []
    oldest_in_use = engine.clock() - _ABANDONED_AFTER_MS
    for path, info in _walk(engine.folder):
        if not _OUR_TEMPORARY.fullmatch(path.rpartition("/")[2]):
            paths.append(path)
        elif info.st_mtime * 1000 < oldest_in_use:
            abandoned.append(path)
    return sorted(paths), sorted(abandoned)


def _walk(folder: Folder) -> Iterator[tuple[str, os.stat_result]]:
    """What cannot be read is passed over: the index has already made it a problem."""
    try:
        ignores = Ignores(folder.root)
    except OSError:
        return
    prefixes = [""]
    while prefixes:
        prefix = prefixes.pop()
        with suppress(OSError), os.scandir(folder.root / prefix) as listing:
            for entry in listing:
                with suppress(OSError):
                    path, info = prefix + entry.name, entry.stat(follow_symlinks=False)
                    is_dir = entry.is_dir(follow_symlinks=False)
                    is_ours = not is_dir and _OUR_TEMPORARY.fullmatch(entry.name)
                    if is_ours or not ignores.excludes(path, is_dir=is_dir):
                        yield path, info
                        if is_dir and not placeholders.is_evicted(info):
                            prefixes.append(f"{path}/")
