"""Finds secrets, such as passwords and API keys, in text and replaces them with `[masked]`.

It takes linear time, and masking a text twice changes nothing more. The rules in `formats/secrets/`
recognise a secret by its format (`ghp_...`), by a label beside it (`password: ...`), or by its
position (after `mysql -p`).
"""

from collections.abc import Iterable

from pps_sync.formats.secrets.keys import find_keys
from pps_sync.formats.secrets.labels import find_labelled
from pps_sync.formats.secrets.positions import find_positioned
from pps_sync.formats.secrets.values import MASK, Secret, is_distinctive

__all__ = [
    "MASK",
    "Secret",
    "find_secrets",
    "is_distinctive",
    "mask_command",
    "mask_credentials",
    "mask_places",
]


def find_secrets(text: str, *, is_command: bool = False) -> list[Secret]:
    """Return the start and end offsets of each secret in a text, in order. No two spans overlap."""
    # İ is the only letter whose lower case is longer, which would shift the offsets
    lowered = text.replace("İ", "I").lower()
    labelled = find_labelled(text, lowered, is_command=is_command)
    return _joined([*find_keys(text), *labelled, *find_positioned(text, lowered)])


def mask_credentials(text: str) -> str:
    """Put `[masked]` in the place of each secret."""
    return mask_places(text, find_secrets(text))


def mask_command(command: str) -> str:
    """Mask a command line, in which even a plain word after `--password` is a secret."""
    return mask_places(command, find_secrets(command, is_command=True))


def mask_places(text: str, places: Iterable[Secret]) -> str:
    """Replace each of the given spans of a text with `[masked]`. Overlapping spans become one."""
    kept, position = [], 0
    for start, end in _joined(places):
        kept.append(text[position:start])
        position = end
    return MASK.join([*kept, text[position:]])


def _joined(places: Iterable[Secret]) -> list[Secret]:
    joined: list[Secret] = []
    for place in sorted(places):
        if joined and place.start < joined[-1].end:
            joined[-1] = Secret(joined[-1].start, max(joined[-1].end, place.end))
        else:
            joined.append(place)
    return joined
