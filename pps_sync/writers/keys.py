"""API keys: from the environment or the OS keyring, and out of every message."""

import os
import re

from pps_sync.errors import WriterUnavailable
from pps_sync.formats.credentials import MASK, mask_credentials
from pps_sync.formats.text import scrub

KEYRING_SERVICE = "pps-sync"

_SECRET_NAME = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)$")
_SHORTEST_SECRET = 8  # a shorter value would mask ordinary words


def find_key(name: str) -> str | None:
    key = os.environ.get(name, "").strip() or _from_keyring(name).strip()
    if not re.fullmatch(r"[!-~]*", key):  # an HTTP library's own complaint would quote it
        raise WriterUnavailable(f"{name} has a space or a non-ASCII character in it; set it again")
    return key or None


def key_remedy(name: str) -> str:
    return f"set {name}, or store it with `keyring set {KEYRING_SERVICE} {name}`"


def without_keys(text: str, key: str | None = None) -> str:
    secrets = [
        value.strip()
        for name, value in os.environ.items()
        if _SECRET_NAME.search(name) and len(value.strip()) >= _SHORTEST_SECRET
    ]
    for secret in sorted(filter(None, [key, *secrets]), key=len, reverse=True):
        text = text.replace(secret, MASK)
    return mask_credentials(text)


def quotable(text: str, key: str | None = None) -> str:
    """Another program's words, fit for one line of a message."""
    line = " ".join(without_keys(scrub(text), key).split())
    return "".join(filter(str.isprintable, line[:300]))


def _from_keyring(name: str) -> str:
    try:
        import keyring

        return keyring.get_password(KEYRING_SERVICE, name) or ""
    except Exception:  # absent, locked or without a desktop: each store fails in its own way
        return ""
