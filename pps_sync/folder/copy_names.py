"""Recognises the names that sync tools give to conflict copies."""

import re
from functools import cache

_WORDS = "onflict|onflikt|conflit|clash|競合|問題のあるコピー|충돌|冲突|衝突|конфликт"
_UNDATED = (
    "(?:case|unicode(?: encoding)?|normalization|white ?space|selective sync|shared folder"
    "|view-only) conflicts?|conflicted copy|skiftlägeskonflikt|schreibschutzkonflikte?"
    "|konflikt durch selektive synchronisierung"
)
# matches text inside a conflict marker's brackets, where a computer's name may add a nested pair
_INSIDE = r"(?:[^()]|\([^()]*\))"
_DATE = r"\d{4}-?\d\d-?\d\d"
_COUNTER = r"(?: ?\(\d{1,3}\)| \d{1,3})"

_BY_RCLONE = r"\.conflict\d+|\.{1,2}path[12]"
_MARKER = (
    r"(?:\.sync-conflict-\d{8}-\d{6}(?:-[a-z0-9]{7})?"  # Syncthing
    r"|_conflict-\d{8}-\d{6}"  # ownCloud
    rf"|{_BY_RCLONE}"
    rf"| ?\((?={_INSIDE}*?(?:{_WORDS}))(?={_INSIDE}*?{_DATE}){_INSIDE}*\)"  # Dropbox and others
    rf"| ?\((?:{_UNDATED})(?: \d+)?\)"
    r"| ?\[conflict(?: \d+)?\]|_conf\(\d+\)"  # Google Drive
    rf"){_COUNTER}*"
)
_AFTER_EXTENSION = (
    r"(\.(?:md|markdown|txt|jsonl?|lock))(?:\.{1,2}(?:path[12]|[\w-]*conflict[\w-]*))+$"
)
_MAY_BE_MARKED = re.compile(r"[(\[]|onflict|path[12]")
_AMBIGUOUS = re.compile(rf"(?:{_COUNTER}| ?\([^()]*{_DATE}[^()]*\))$")
_SAFE_BACKUP = re.compile(r"-safeBackup-\d{4}\.")


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    repeated = rf"(?<=.)(?:{_MARKER})+(?=(?:\.[a-z]+)?$)"
    return re.compile(_AFTER_EXTENSION, re.IGNORECASE), re.compile(repeated, re.IGNORECASE)


def certain_original(path: str) -> str:
    """Return the path of the file that a sync tool's conflict copy was made from, by removing
    markers such as `.sync-conflict-<date>` from the file and folder names.

    Only markers that no ordinary name would have are removed. Any other path is returned unchanged.
    """
    if not _MAY_BE_MARKED.search(path):
        return path
    after_extension, marker = _patterns()
    *folders, name = path.split("/")
    return "/".join(marker.sub("", part) for part in [*folders, after_extension.sub(r"\1", name)])


def possible_originals(path: str, *, any_host: bool = False) -> list[str]:
    """Return the paths of which a file such as `n 2.md`, `n (1).md` or `n-HOST.md` may be a sync
    tool's conflict copy. The path with the least removed from the name comes first.

    Ordinary files have such names too, so the caller needs further evidence. Unless `any_host` is
    set, a host name must have a capital letter, so that `plan-v2.md` is not taken for a copy.
    """
    folder, slash, name = path.rpartition("/")
    stem, dot, extension = name.rpartition(".")
    stems: list[str] = []
    rest = stem
    while True:
        if ending := _AMBIGUOUS.search(rest):
            rest = rest[: ending.start()]
        elif "-" in rest:
            rest = rest.rpartition("-")[0]
            if not (any_host or any(map(str.isupper, stem[len(rest) :]))):
                continue
        else:
            return [f"{folder}{slash}{stem}{dot}{extension}" for stem in stems if stem]
        stems.append(rest)


def is_by_rclone(path: str) -> bool:
    """Return whether this is a conflict copy made by rclone, which also removes the original."""
    return re.search(_BY_RCLONE, path.rpartition("/")[2]) is not None


def is_safe_backup(path: str) -> bool:
    """Return whether this is a conflict copy made by OneDrive's Linux client.

    Such a name includes the host's, so it does not show exactly which file was copied.
    """
    return _SAFE_BACKUP.search(path) is not None
