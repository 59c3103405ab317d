"""Finds API keys in the environment or the OS keyring, and masks them in messages."""

import os
import re

from pps_sync.errors import WriterUnavailable
from pps_sync.formats.credentials import MASK, mask_credentials
from pps_sync.formats.text import scrub

KEYRING_SERVICE = "pps-sync"

_SECRET_NAME = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)$")
_KEY_OPTION = re.compile(
    r"""(?i)\s--?[\w-]{0,30}(?:key|token|secret|password)[= ]+["']?([^\s"']+)"""
)
_SHORTEST_SECRET = 8  # shorter values are not masked, since they would match ordinary words


def find_key(name: str) -> str | None:
    key = os.environ.get(name, "").strip() or _from_keyring(name).strip()
    # Refuse a key that has a space or a non-ASCII character now. The HTTP library would refuse it
    # later, with an error message that reveals the key.
    if not re.fullmatch(r"[!-~]*", key):
        raise WriterUnavailable(f"{name} has a space or a non-ASCII character in it; set it again")
    return key or None


def key_remedy(name: str) -> str:
    return f"set {name}, or store it with `keyring set {KEYRING_SERVICE} {name}`"


def keys_in_command(line: str) -> list[str]:
    """Return the values of options such as `--key` in a command line."""
    return _KEY_OPTION.findall(line)


def without_values(text: str, *keys: str | None) -> str:
    """Mask the exact values of `keys`, and of environment variables whose names end in KEY, TOKEN,
    SECRET or PASSWORD.

    Unlike `without_keys`, this does not look for other text that resembles a secret. So it can be
    applied to JSON without breaking the syntax.
    """
    ours = [value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name)]
    for secret in sorted(filter(None, [*keys, *ours]), key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, MASK)
    return text


def without_keys(text: str, *keys: str | None) -> str:
    """Mask a message: the given keys however short, and anything that looks like a credential."""
    text = without_values(text, *keys, *keys_in_command(text))
    for key in filter(None, keys):
        text = re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", MASK, text)
    return mask_credentials(text)


def quotable(text: str, *keys: str | None) -> str:
    """Shorten another program's output to one line for a message, with keys masked."""
    line = " ".join(without_keys(scrub(text), *keys).split())
    return "".join(filter(str.isprintable, line[:300]))


def _from_keyring(name: str) -> str:
    try:
        import keyring

        return keyring.get_password(KEYRING_SERVICE, name) or ""
    except Exception:  # each keyring backend raises its own errors when absent, locked or headless
        return ""
