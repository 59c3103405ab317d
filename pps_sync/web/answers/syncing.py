"""Answers the requests for the folder's overview, sync health and resolving conflicts."""

from hashlib import sha256

import msgspec

from pps_sync.errors import FileChanged, FolderUnavailable
from pps_sync.layers.notes.conflicts import Conflict
from pps_sync.memory import Memory
from pps_sync.web.differences import side_by_side

_CONFLICTS = 20
_PROBLEMS = 200


def overview(memory: Memory) -> object:
    return {
        "name": memory.folder.name,
        "shelves": memory.browsing.shelves(),
        "conflicts": len(memory.conflicts.list()),
        "trouble": memory.browsing.contents.warnings(),
        "is_partial": memory.is_partial,
    }


def health(memory: Memory) -> object:
    status, conflicts = memory.status(), memory.conflicts.list()
    return {
        "status": msgspec.structs.replace(status, problems=status.problems[:_PROBLEMS]),
        "problem_count": len(status.problems),
        "devices": memory.devices.list(),
        "conflicts": [_compared(conflict) for conflict in conflicts[:_CONFLICTS]],
        "conflict_count": len(conflicts),
    }


def locks(memory: Memory) -> object:
    """List the claims on locks, or return None while the folder is away."""
    try:
        return memory.locks.status().claims
    except FolderUnavailable:
        return None


def preview(memory: Memory, path: str, shown: str, choices: dict[int, int | str]) -> object:
    return memory.conflicts.preview(_as_shown(memory, path, shown), choices=choices)


def resolve(
    memory: Memory,
    path: str,
    shown: str,
    keep: int | None = None,
    keep_both: bool = False,
    choices: dict[int, int | str] | None = None,
) -> object:
    conflict = _as_shown(memory, path, shown)
    return memory.conflicts.resolve(conflict, keep=keep, keep_both=keep_both, choices=choices)


def separate(memory: Memory, path: str, shown: str) -> object:
    return memory.conflicts.separate(_as_shown(memory, path, shown))


def _as_shown(memory: Memory, path: str, shown: str) -> Conflict:
    """Return a note's conflict, after checking that the conflict's hash matches `shown`, the hash
    of the conflict that the user saw."""
    conflict = memory.conflicts.get(path)
    if _seal(conflict) != shown:
        raise FileChanged(f"{path} changed since it was shown, so nothing was resolved; look again")
    return conflict


def _compared(conflict: Conflict) -> object:
    first, *others = conflict.versions
    return {
        "path": conflict.path,
        "kind": conflict.kind,
        "is_guess": any(side.guessed for side in conflict.versions),
        "seal": _seal(conflict),
        "versions": [{"number": side.number, "path": side.path} for side in conflict.versions],
        # A copy whose original is gone is compared with an empty text.
        "comparisons": [side_by_side(first.text, side.text) for side in others]
        or [side_by_side("", first.text)],
    }


def _seal(conflict: Conflict) -> str:
    return sha256(msgspec.json.encode(conflict)).hexdigest()
