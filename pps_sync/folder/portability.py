"""Finds names that would not reach every device. Pure: it looks only at the paths it is given."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

_MOST_NAME_BYTES = 200  # of the usual 255, since a conflict copy's name is up to 55 longer
_MOST_PATH_LENGTH = 380  # of OneDrive's 400, which include the way to the folder

_RULES = [
    (re.compile(pattern, re.IGNORECASE), reason)
    for pattern, reason in (
        (r'[<>:"\\|?*\x00-\x1f]', "holds a character that Windows and OneDrive refuse"),
        (r"^ |[ .]\Z", "has a space at an end or a final dot, which OneDrive refuses"),
        (r"^(con|prn|aux|nul|com\d|lpt\d)(\.|\Z)", "is a name that Windows keeps for a device"),
        (r"_vti_|^\.lock\Z", "is a name that OneDrive refuses"),
        (r"^(tmp|dropbox|onedrive)\Z|\.tmp\Z|\.nosync", "is a name that iCloud does not sync"),
        (r"_conflict-", "is a name that Nextcloud does not sync"),
        (r"[\ud800-\udfff]", "is not valid UTF-8, which Syncthing and macOS refuse"),
    )
]


def refusal(path: str) -> str | None:
    """Why some provider would refuse the last part of a relative path, if one would."""
    parent, _, name = path.rpartition("/")
    for pattern, reason in _RULES:
        if pattern.search(name):
            return reason
    if len(name.encode()) > _MOST_NAME_BYTES:
        return "has a name so long that a conflict copy of it may not fit"
    if len(path) > _MOST_PATH_LENGTH >= len(parent):
        return "has a path that is near or over OneDrive's limit of 400 characters"
    return None


def collisions(paths: Iterable[str]) -> list[list[str]]:
    """Groups of siblings that are one name where case or Unicode normalisation is ignored."""
    groups = defaultdict(list)
    for path in sorted(paths):
        parent, _, name = path.rpartition("/")
        folded = unicodedata.normalize("NFD", name).lower()
        groups[parent, folded].append(path)
    return [group for group in groups.values() if len(group) > 1]
