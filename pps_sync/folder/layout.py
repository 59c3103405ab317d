"""What a path in the folder means. data-layout.md is the contract that this follows."""

import unicodedata
from typing import Literal, NamedTuple

Reader = Literal["note", "log", "facts", "session"]

WAITING = "(waiting)"  # stands for the home's events that wait for the folder to come back
MARKDOWN = (".md", ".markdown")

_ENTITY_FILES = {
    "identity.md": "identity",
    "relationships.md": "identity",
    "active_agency_framework.md": "identity",
    "current_scene.md": "scene",
}
_ENTITY_FOLDERS = {
    "memories/word_photos/": "anchor",
    "crystals/": "crystal",
    "summaries/": "summary",
    "journals/": "journal",
    "inventory/": "inventory",
}


class Place(NamedTuple):
    """How a file is read, and what its records are."""

    reader: Reader
    kind: str
    ns: str | None
    original: str  # the path whose identity the file has: its own, unless it is a conflict copy


def classify(path: str) -> Place | None:
    """The meaning of a relative path, or None for a file that is not memory."""
    original = unicodedata.normalize("NFC", path)
    lower = original.lower()
    parts = lower.split("/")
    if lower.endswith(".jsonl"):
        if parts[:-1] in (["memory", "log"], [WAITING]):
            return Place("log", "", None, original)
        if parts[:-1] == ["sessions"]:
            return Place("session", "meeting", "personal", original)
    elif lower.endswith(".json"):
        if len(parts) == 4 and parts[:2] == ["memory", "facts"]:
            return Place("facts", "fact", parts[2], original)
    elif lower.endswith(MARKDOWN):
        if len(parts) > 2 and parts[0] == "entities":
            return Place("note", _entity_kind("/".join(parts[2:])), parts[1], original)
        return Place("note", "note", None, original)
    elif lower.endswith(".txt") and parts[0] == "knowledge":
        return Place("note", "note", None, original)
    return None


def is_left_alone(path: str) -> bool:
    """True for an entity's config/ and cache/, and all below them."""
    parts = path.lower().split("/", 3)
    return len(parts) > 2 and parts[0] == "entities" and parts[2] in ("config", "cache")


def _entity_kind(inside: str) -> str:
    for prefix, kind in _ENTITY_FOLDERS.items():
        if inside.startswith(prefix):
            return kind
    return _ENTITY_FILES.get(inside, "note")
