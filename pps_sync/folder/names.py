"""Makes and checks names that every sync provider and file system accepts."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from hashlib import sha256

from pps_sync.errors import InvalidInput
from pps_sync.formats.lazy_pattern import LazyPattern

MAX_NAMESPACE_LENGTH = 40
MAX_SLUG_LENGTH = 60

_NAMESPACE = LazyPattern(rf"[a-z0-9_-]{{1,{MAX_NAMESPACE_LENGTH}}}")
_REFUSED = LazyPattern(r"^(?:tmp|dropbox|onedrive|con|prn|aux|nul|(?:com|lpt)\d)$|_vti_|_conflict-")
_LOOKS_LIKE_A_COPY = LazyPattern(r"conflict(?=-|ed)")

# The longest file name that is accepted, in bytes. File systems allow 255, but a sync tool adds up
# to 55 bytes when it names a conflict copy.
_MOST_NAME_BYTES = 200
# The longest path inside the synced folder that is accepted, in characters. OneDrive allows 400,
# but that includes the path to the folder itself.
_MOST_PATH_LENGTH = 380

_RULES = [
    (LazyPattern(pattern, re.IGNORECASE), reason)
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


def is_namespace(name: object) -> bool:
    return isinstance(name, str) and bool(_NAMESPACE.fullmatch(name)) and not _REFUSED.search(name)


def namespace_or_default(name: str | None) -> str:
    """Return `name` if it is a legal namespace, or "personal" if it is None or illegal."""
    return name if name is not None and is_namespace(name) else "personal"


def check_namespace(name: str) -> str:
    if is_namespace(name):
        return name
    if isinstance(name, str) and _NAMESPACE.fullmatch(name):
        raise InvalidInput(
            f"{name!r} cannot be a namespace, because some sync services or systems refuse "
            "a folder of that name; choose another"
        )
    raise InvalidInput(
        f"{name!r:.60} cannot be a namespace; use 1 to {MAX_NAMESPACE_LENGTH} lower-case "
        "letters a-z, digits, '-' or '_'"
    )


def slug(title: str) -> str:
    """Make a safe file name, without an extension, from a title.

    Unless the title is plain lower-case words, the name drops information such as case or
    punctuation. A hash of the title is then added, so that different titles get different names.
    """
    title = unicodedata.normalize("NFC", title)
    letters = unicodedata.normalize("NFKD", title.casefold())
    letters = "".join(letter for letter in letters if not unicodedata.combining(letter))
    words = "-".join(re.findall(r"[a-z0-9]+", letters))
    words = _LOOKS_LIKE_A_COPY.sub("conflict_", words).replace("_-", "_")
    words = words[:MAX_SLUG_LENGTH].strip("-")
    if words and words.replace("-", " ") == title and not _REFUSED.search(words):
        return words
    digest = sha256(title.encode(errors="surrogatepass")).hexdigest()[:10]
    return f"{words or 'untitled'}--{digest}"


def refusal(path: str) -> str | None:
    """Return the reason why some provider would refuse a path's last component, or None."""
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
    """Return the groups of sibling paths that differ only in case or Unicode normalisation."""
    groups = defaultdict(list)
    for path in sorted(paths):
        parent, _, name = path.rpartition("/")
        folded = unicodedata.normalize("NFD", name).lower()
        groups[parent, folded].append(path)
    return [group for group in groups.values() if len(group) > 1]
