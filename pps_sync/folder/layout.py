"""Maps paths in the folder to kinds of memory and back, as data-layout.md specifies."""

import re
import unicodedata
from typing import Literal, NamedTuple

from pps_sync.folder.copy_names import certain_original, possible_originals
from pps_sync.formats.kinds import KINDS, LESSON, kind_at

Reader = Literal["note", "log", "facts", "session", "snapshot", "pdf"]

# While the synced folder is unavailable, new events are queued in files on this device. Those files
# are indexed as if they were in a directory of this name, which does not exist on disk.
WAITING = "(waiting)"
MARKDOWN = (".md", ".markdown")

LOG_DIR, FACTS_DIR = "memory/log", "memory/facts"
KNOWLEDGE_DIR, PROJECTS_DIR = "knowledge", "projects"

_GENERATED = re.compile(r"\d{4}-\d\d-\d\d(?:T\d\d-\d\d-\d\d)?(?:\.[a-z0-9_-]+)*\.jsonl?")
_DEVICE = re.compile(
    r"memory/log/[\d-]+\.[^./]+\.([a-z0-9_-]+)(?:\.\d+)?\.jsonl"
    r"|memory/facts/[^/]+/[\d-]+\.([a-z0-9_-]+)(?:\.\d+)?\.json"
    r"|entities/.+\.([a-z0-9_-]+)\.md"
    r"|(?:memory|projects/[^/]+)/lessons/.+\.([a-z0-9_-]+)\.md"
    r"|projects/[^/]+/learned/([a-z0-9_-]+)\.json"
    r"|projects/[^/]+/blueprint\.([a-z0-9_-]+)\.md"
)


class PathInfo(NamedTuple):
    """Describes what a path in the folder holds: which parser reads the file, and the kind and
    namespace of its records.
    """

    reader: Reader
    kind: str
    ns: str | None
    original: str  # the file's own path or, for a conflict copy, the path of the original
    is_copy: bool = False  # whether it is a conflict copy, judged by its name alone


def classify(path: str) -> PathInfo | None:
    """Return how to read the file at a relative path, or None if it is not a memory file."""
    path = unicodedata.normalize("NFC", path)
    place = _classify(certain_original(path))
    if place is None:
        return None
    if place.reader not in ("note", "pdf") and not _is_generated(place.original):
        # Nobody names a log `<day> 2.jsonl` by hand, so for a generated file even an ambiguous name
        # counts as a conflict copy.
        candidates = possible_originals(place.original, any_host=True)
        place = place._replace(original=next(filter(_is_generated, candidates), place.original))
    return place if place.original == path else place._replace(is_copy=True)


def device_of(path: str) -> str | None:
    """Return the device tag (such as `laptop-3fa9c1`) in the name of a file that only one device
    writes, or None for any other file. A conflict copy gives the tag of the file that it was copied
    from.
    """
    place = classify(path)
    found = _DEVICE.fullmatch(place.original) if place else None
    return found[found.lastindex or 0] if found else None


def is_written_by(path: str, tags: set[str]) -> bool:
    device, place = device_of(path), classify(path)
    if device is None or place is None:
        return False
    # OneDrive adds `-<host>` to a conflict copy's name, which then looks like a longer device tag.
    return device in tags or (place.is_copy and any(device.startswith(f"{t}-") for t in tags))


def _is_generated(path: str) -> bool:
    return _GENERATED.fullmatch(path.rpartition("/")[2]) is not None


def is_note(path: str) -> bool:
    place = classify(path)
    return place is not None and place.reader == "note"


def is_lesson(path: str) -> bool:
    """Return whether a path is a lesson's file or a `rules.md`."""
    place = classify(path)
    return place is not None and place.kind == LESSON


def is_pdf(path: str) -> bool:
    place = classify(path) if ".pdf" in path.lower() else None
    return place is not None and place.reader == "pdf"


def _classify(original: str) -> PathInfo | None:
    lower = original.lower()
    parts = lower.split("/")
    if lower.endswith(".jsonl"):
        if parts[:-1] in (["memory", "log"], [WAITING]):
            return PathInfo("log", "", None, original)
        if parts[:-1] == ["sessions"]:
            return PathInfo("session", "meeting", "personal", original)
    elif lower.endswith(".json"):
        if len(parts) == 4 and parts[:2] == ["memory", "facts"]:
            return PathInfo("facts", "fact", parts[2], original)
        if len(parts) == 4 and parts[0] == "projects" and parts[2] == "learned":
            return PathInfo("snapshot", "symbol", None, original)
    elif lower.endswith(MARKDOWN):
        if len(parts) > 2 and parts[0] in ("entities", "projects"):
            ns = parts[1] if parts[0] == "entities" else None
            return PathInfo("note", kind_at(parts[0], "/".join(parts[2:])), ns, original)
        is_lesson = parts[0] == "memory" and kind_at("projects", "/".join(parts[1:])) == LESSON
        return PathInfo("note", LESSON if is_lesson else "note", None, original)
    elif lower.endswith(".pdf"):
        ns = parts[1] if len(parts) > 2 and parts[0] == "entities" else None
        return PathInfo("pdf", "note", ns, original)
    elif lower.endswith(".txt") and parts[0] == "knowledge":
        return PathInfo("note", "note", None, original)
    return None


def is_config_or_cache(path: str) -> bool:
    """Return whether a path is in a persona's (entity's) config/ or cache/ folder, which are never
    read.
    """
    parts = path.lower().split("/", 3)
    return len(parts) > 2 and parts[0] == "entities" and parts[2] in ("config", "cache")


def path_of(kind: str, owner: str, name: str = "") -> str:
    """Return the path of a document of this kind in the namespace or project `owner`. With no
    `name`, return the folder that holds such documents.
    """
    row = KINDS[kind]
    place = row.places[0] if row.places[0].endswith(("/", ".") if name else "/") else ""
    return f"{row.home}/{owner}/{place}{name}".rstrip("/")


def lesson_path(project: str | None, name: str = "") -> str:
    """Return the path of a lesson in a project or, if `project` is None, of a global lesson."""
    return path_of(LESSON, project, name) if project else f"memory/lessons/{name}".rstrip("/")


def entity_path(ns: str, inside: str = "") -> str:
    return f"entities/{ns}/{inside}".rstrip("/")


def snapshot_path(project: str, device: str) -> str:
    return f"{PROJECTS_DIR}/{project}/learned/{device}.json"


def project_at(path: str) -> str | None:
    """Return the name of the project whose folder contains this path, or None."""
    parts = path.split("/", 2)
    return parts[1] if len(parts) == 3 and parts[0].lower() == PROJECTS_DIR else None


def owner_of(path: str) -> str:
    """Return the namespace or project whose folder contains this path."""
    return path.split("/")[1]
