"""Names that every sync provider and file system accepts."""

import re
import unicodedata
from hashlib import sha256

from pps_sync.errors import InvalidInput

MAX_NAMESPACE_LENGTH = 40
MAX_SLUG_LENGTH = 60

_NAMESPACE = re.compile(rf"[a-z0-9_-]{{1,{MAX_NAMESPACE_LENGTH}}}")
_REFUSED = re.compile(r"^(?:tmp|dropbox|onedrive|con|prn|aux|nul|(?:com|lpt)\d)$|_vti_|_conflict-")
_LOOKS_LIKE_A_COPY = re.compile(r"conflict(?=-|ed)")


def is_namespace(name: object) -> bool:
    return isinstance(name, str) and bool(_NAMESPACE.fullmatch(name)) and not _REFUSED.search(name)


def namespace_or_default(name: str | None) -> str:
    """`name` if it is a legal namespace, else "personal". A record's own may be neither."""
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
    """A file name for a title. It ends in a hash unless the title is plain lower-case words."""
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
