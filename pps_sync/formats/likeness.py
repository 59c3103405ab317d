"""Whether two texts are versions of one note, judged by content alone."""

import hashlib
import re
import unicodedata

from pps_sync.errors import InvalidInput
from pps_sync.formats.front_matter import split_front_matter
from pps_sync.formats.header_edit import edit_note
from pps_sync.formats.text import decode_text, scrub

_LEAST_SHARED = 3  # runs of three words
_WORD = re.compile(r"[\u3040-\u9fff\u0e00-\u0e7f]|\w+")


def are_versions(one: str, other: str) -> bool:
    """True for an equal `id` in the header, or when most of the shorter text is in the longer."""
    if one == other:
        return bool(one.strip())
    first, second = split_front_matter(one), split_front_matter(other)
    if first.meta.get("id") and second.meta.get("id"):
        return bool(first.meta["id"] == second.meta["id"])
    shorter, longer = sorted((_runs(first.body), _runs(second.body)), key=len)
    shared = len(shorter & longer)
    return shared >= _LEAST_SHARED and 5 * shared >= 2 * len(shorter) and 5 * shared >= len(longer)


def told_apart(notes: dict[str, bytes]) -> dict[str, bytes]:
    """New bytes, by path, for each note that lacks an `id` or shares it with an earlier one.

    The id comes from the path, so two devices that do this at once write the same.
    """
    taken, changed = [], {}
    for path, data in notes.items():
        meta = split_front_matter(decode_text(data).text).meta
        if any(key != "id" and key.lower() == "id" for key in meta):
            raise InvalidInput(f"{path} spells its `id` key otherwise; rename one of the notes")
        if not (id := meta.get("id")) or id in taken:
            name = unicodedata.normalize("NFC", scrub(f"{path}\n{id or ''}"))
            id = f"note-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
            changed[path] = edit_note(data, {"id": id})
        taken.append(id)
    return changed


def _runs(body: str) -> set[tuple[str, ...]]:
    # Notes made from one template share their header and headings, so neither is evidence.
    prose = (line for line in body[:500_000].lower().split("\n") if not line.startswith("#"))
    words = _WORD.findall("\n".join(prose))
    return set(zip(words, words[1:], words[2:], strict=False))
