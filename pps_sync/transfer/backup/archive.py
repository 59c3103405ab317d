"""Defines the backup format, which docs/internals/backup-format.md describes.

Every later version must still be able to read it.
"""

import os
import re
from typing import Annotated
from urllib.parse import quote, unquote

import msgspec
from msgspec import Meta

FORMAT = 1
MANIFEST = "pps-backup.json"
CHUNK = 1 << 20

# To refuse zip bombs, an archive may expand to at most FREE_BYTES plus MOST_RATIO times its own
# size.
FREE_BYTES = 256 << 20
MOST_RATIO = 100

_PLAIN, _ESCAPED = "folder/", "escaped/"
_UNFIT_FOR_ZIP = re.compile(r"[\\\x00-\x1f\ud800-\udfff]|^[A-Za-z]:")
_UNFIT_FOR_WINDOWS = re.compile(
    r'[<>:"\\|?*\x00-\x1f\ud800-\udfff]|[ .]\Z'
    r"|^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\.|\Z)",
    re.IGNORECASE,
)


class Entry(msgspec.Struct, frozen=True, gc=False):
    name: str
    size: Annotated[int, Meta(ge=0)]
    sha256: str
    mtime_ns: int
    mode: Annotated[int, Meta(ge=0, le=0o777)]


class Omission(msgspec.Struct, frozen=True):
    """Reports a file that was left out of a backup, or that kept changing while it was copied.
    `message` gives the reason and what the user can do about it.
    """

    path: str
    message: str


class Manifest(msgspec.Struct, frozen=True):
    format: int
    created: str
    files: list[Entry]
    problems: list[Omission] = []


def most_expanded(archive_bytes: int) -> int:
    return FREE_BYTES + MOST_RATIO * archive_bytes


def member_name(path: str) -> str:
    if _UNFIT_FOR_ZIP.search(path):
        return _ESCAPED + quote(path, errors="surrogateescape")
    return _PLAIN + path


def path_of(member: str) -> str | None:
    """Return the path in the folder that an archive member unpacks to.

    Return None if the name is unsafe, or is not one that `pps backup` would write.
    """
    if member.startswith(_ESCAPED):
        path = unquote(member.removeprefix(_ESCAPED), errors="surrogateescape")
    else:
        path = member.removeprefix(_PLAIN)
    # Refuse any path through `.git`, because a crafted archive could put a hook script there, which
    # git would then run.
    is_unsafe = "\0" in path or {"", ".", "..", ".git"} & set(path.lower().split("/"))
    return None if is_unsafe or member_name(path) != member else path


def fits_system(path: str, system: str = os.name) -> bool:
    """Return whether a path is a valid file name on this operating system.

    Windows forbids some characters, and treats names such as `NUL` as devices.
    """
    return system != "nt" or not any(map(_UNFIT_FOR_WINDOWS.search, path.split("/")))
