"""Holds the doctor's checks of the folder, the log, the indices, locks, clocks and conflicts."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

import msgspec

from pps_sync.engine.scan import EVICTED
from pps_sync.folder import durable, placeholders
from pps_sync.folder.ignore import Ignores
from pps_sync.folder.layout import LOG_DIR, WAITING, classify, device_of
from pps_sync.folder.locks.holding import Locks
from pps_sync.folder.names import collisions, refusal
from pps_sync.folder.root import MARKER, Folder
from pps_sync.formats.git_markers import conflict_confirmed_by
from pps_sync.formats.text import scrub, text_of
from pps_sync.formats.times import iso
from pps_sync.layers.crystals import chain_breaks
from pps_sync.store.store import Store
from pps_sync.upkeep import recovery, rescue

Area = Literal[
    "folder", "log", "indices", "locks", "clock", "names", "conflicts", "secrets", "clients"
]
Severity = Literal["error", "warning", "note"]

FIX = "run `pps doctor --fix`"


class Finding(msgspec.Struct, frozen=True):
    """Describes one problem that `pps doctor` found, with its remedy. The severity "error" means
    that the memory folder is unusable.
    """

    area: Area
    severity: Severity
    path: str | None  # relative to the folder
    message: str
    remedy: str
    fixable: bool = False  # True if `doctor(fix=True)` can repair it
    fixed: bool = False


def from_message(area: Area, severity: Severity, path: str | None, message: str) -> Finding:
    """Make a finding from an error's or problem's message, which ends in "; " and the remedy."""
    trouble, _, remedy = message.rpartition("; ")
    if not trouble:
        trouble, remedy = message, "correct it, then run `pps doctor` again"
    return Finding(area, severity, path, trouble, remedy)


_OUR_TEMPORARY = re.compile(r"\.~[0-9a-f]{16}\.tmp")
_ABANDONED_AFTER_MS = 86_400_000


def check_root(store: Store) -> Iterator[Finding]:
    folder = store.folder
    if absence := folder.absence():
        yield from_message("folder", "error", ".", absence)
    elif problem := folder.format_problem():
        yield from_message("folder", "error", MARKER, problem)
    elif not os.access(folder.root, os.W_OK):
        yield Finding("folder", "error", ".", "cannot be written", "check its permissions")
    elif not (os.path.lexists(folder.root / MARKER) or durable.is_evicted(folder.root / MARKER)):
        message = "is missing, so pps cannot tell an unmounted folder from an emptied one"
        yield Finding("folder", "note", MARKER, message, "run `pps init` on the folder")


def check_waiting(store: Store) -> Iterator[Finding]:
    if any(store.state.waiting.glob("*.jsonl")):
        message = "some events wait in this device's home, where no other device sees them"
        is_back = not store.folder.absence()
        remedy = FIX if is_back else "bring the folder back, and they are moved into it"
        yield Finding("folder", "warning", WAITING, message, remedy, fixable=is_back)


def check_problems(store: Store) -> Iterator[Finding]:
    problems = store.files.problems() + store.files.idle_private_lines()
    if evicted := [problem.path for problem in problems if problem.message == EVICTED]:
        others = f", like {len(evicted) - 1:,} more" if len(evicted) > 1 else ""
        message = f"is only in the cloud{others}; what was indexed is kept"
        remedy = "mark the folder to stay downloaded"
        yield Finding("folder", "warning", evicted[0], message, remedy)
    for problem in problems:
        if problem.message != EVICTED:
            where = f"line {problem.line}: " if problem.line else ""
            yield from_message("folder", "warning", problem.path, where + problem.message)


def check_entries(store: Store) -> Iterator[Finding]:
    paths, abandoned = _survey(store)
    for path in abandoned:
        message = "is a temporary file left by a write that was cut short"
        yield Finding("folder", "note", scrub(path), message, FIX, fixable=True)
    for path in paths:
        if reason := refusal(path):
            yield Finding("names", "warning", scrub(path), reason, "rename it")
    for first, *others in collisions(paths):
        message = f"is the same name as {', '.join(others)} on macOS, Windows or Dropbox"
        yield Finding("names", "warning", scrub(first), scrub(message), "rename all but one")


def remove_abandoned(store: Store) -> None:
    for path in _survey(store)[1]:
        store.folder.remove(path, expected=None)


def _survey(store: Store) -> tuple[list[str], list[str]]:
    """Return two lists: the paths that are not ignored, and our abandoned temporary files."""
    paths, abandoned = [], []
    oldest_in_use = store.clock() - _ABANDONED_AFTER_MS
    for path, info in _walk(store.folder):
        if not _OUR_TEMPORARY.fullmatch(path.rpartition("/")[2]):
            paths.append(path)
        elif info.st_mtime * 1000 < oldest_in_use:
            abandoned.append(path)
    return sorted(paths), sorted(abandoned)


def _walk(folder: Folder) -> Iterator[tuple[str, os.stat_result]]:
    """Walk the folder, skipping unreadable paths, since indexing already reports them."""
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


_TOLERATED_SKEW_MS = 300_000
_SET_THE_CLOCK = "check the clock there and on this device"


def check_integrity(store: Store) -> Iterator[Finding]:
    if not store.census.verify():
        message = "an index was damaged, and has been rebuilt from the folder"
        remedy = "if it happens again, check this device's disk"
        yield Finding("indices", "warning", None, message, remedy, fixable=True, fixed=True)


def check_vectors(store: Store) -> Iterator[Finding]:
    pending = store.census.vectors_pending()
    store.model.self_test()
    if problem := store.model.problem:
        yield from_message("indices", "warning", None, f"search is by keyword only: {problem}")
    elif pending:
        message = f"vectors still to make: {pending:,}"
        yield Finding("indices", "note", None, message, "run `pps index`")


def check_graph(store: Store) -> Iterator[Finding]:
    from pps_sync.index.vectors.hnsw import obstacle
    from pps_sync.index.vectors.index import EXACT_UP_TO, GRAPH_UP_TO

    if store.model.embedder is not None and (reason := obstacle(store.state.vectors)):
        cost = (
            f"search by meaning works, but without the graph that helps it from {EXACT_UP_TO:,} to "
            f"{GRAPH_UP_TO:,} vectors"
        )
        yield from_message("indices", "note", None, f"{cost}: {reason}")


def check_home(store: Store) -> Iterator[Finding]:
    for copy in store.home.redirected_copies():
        message = f"Windows keeps what a packaged app writes to {store.home.path} apart, in {copy}"
        remedy = "close your agents, then move the home to .pps-sync in your user folder"
        yield Finding("indices", "warning", None, message, remedy)


def check_log(store: Store) -> Iterator[Finding]:
    if missing := recovery.missing_events(store):
        message = f"lacks {len(missing):,} of the events that this device wrote lately"
        remedy = "run `pps log recover`, unless you deleted them on purpose"
        yield Finding("log", "warning", LOG_DIR, message, remedy)


def check_purges(store: Store) -> Iterator[Finding]:
    """Report each file that still holds purged text, or whose history on this device may."""
    if not store.events.purge_requests():
        return
    from pps_sync.upkeep.purge import check as purge_check

    for path in purge_check.still_held(store):
        if fixable := purge_check.may_clean(store, path):
            remedy = FIX
        elif device := device_of(path):
            remedy = (
                f"run `pps doctor --fix` on {device} and let it sync, or if that device is retired "
                f"run `pps devices take-over {device}` here"
            )
        else:
            remedy = "no device owns this file, so repeat `pps forget ID --purge`, or edit it"
        yield Finding("log", "warning", path, "still holds purged text", remedy, fixable=fixable)
    for one in purge_check.back_in_notes(store):
        remedy = f"unless you meant it to, run `{one.remedy}`"
        yield Finding("log", "warning", one.path, one.why, remedy)
    for one in purge_check.unfinished(store):
        yield Finding("log", "warning", one.path, one.why, f"run `{one.remedy}` here")


def check_locks(store: Store) -> Iterator[Finding]:
    if store.folder.absence():
        return
    locks = Locks(store.folder, store.settings, store.clock)
    for path in locks.stale_files():
        yield Finding(
            "locks", "note", path, "is a lock file that is no longer in use", FIX, fixable=True
        )
    for claim in locks.status().claims:
        if claim.t is not None and claim.t > store.clock() + _TOLERATED_SKEW_MS:
            message = f"{claim.device} dated this claim in the future, {iso(claim.t)}"
            yield Finding("clock", "warning", claim.path, message, _SET_THE_CLOCK)


def check_event_times(store: Store) -> Iterator[Finding]:
    ahead = store.census.dated_after(store.clock() + _TOLERATED_SKEW_MS)
    furthest = {device_of(path): (path, t) for path, t in ahead.items()}
    for device, (path, t) in furthest.items():
        message = f"{device or 'its writer'} dated events in the future, up to {iso(t)}"
        yield Finding("clock", "warning", path, message, _SET_THE_CLOCK)


def check_crystals(store: Store) -> Iterator[Finding]:
    for problem in chain_breaks(store):
        yield from_message("folder", "warning", problem.path, problem.message)


def check_conflicts(store: Store) -> Iterator[Finding]:
    from pps_sync.layers.notes.conflicts import Conflicts

    redundant = set(rescue.redundant_copies(store))
    troubled = {problem.path for problem in store.files.problems()}
    for path in store.files.copies():
        place = classify(path)
        if place is None or place.reader not in ("log", "facts"):
            continue
        if path in redundant:
            message = "is a conflict copy whose content is all safe elsewhere"
            yield Finding("conflicts", "note", path, message, FIX, fixable=True)
        elif path in troubled:
            message = "is a conflict copy that cannot be read in full, so it is kept"
            yield Finding("conflicts", "warning", path, message, "correct its problems first")
        else:
            message = "is a conflict copy with content that no other file holds"
            yield Finding("conflicts", "warning", path, message, FIX, fixable=True)
    for conflict in Conflicts(store).list():
        message = (
            "holds git's conflict markers" if conflict.kind == "git" else "has conflict copies"
        )
        yield Finding("conflicts", "warning", conflict.path, message, "see `pps conflicts`")
    for note in store.documents.visible(None):
        if "<<<<<<<" in note.text and "conflict_markers" not in note.fields:
            earlier = [text_of(version.data) for version in store.files.history.of(note.path)]
            if line := conflict_confirmed_by(note.text, earlier):
                message = f"line {line} seems to hold git's conflict markers, inside a code fence"
                remedy = "keep the right lines in an editor; pps reads fenced markers as an example"
                yield Finding("conflicts", "warning", note.path, message, remedy)
