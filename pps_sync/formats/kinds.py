"""Defines the table of memory kinds (message, note, lesson and so on), which indexing, search, the
health report and the background LLM jobs read.

A new kind needs a row in `KINDS`, a module in `formats` that renders and reads it, and a module in
`layers` that offers its operations. An event whose kind has no row is still stored and searched.
"""

from typing import Literal, NamedTuple

# kinds of the records that `pps learn` makes from a project's code
SNAPSHOT, SYMBOL = "snapshot", "symbol"
# Kinds of event about a captured agent session. The first names the session's project. The second
# records which sessions begin with the same turns.
SESSION_PROJECT, SESSION_ORIGIN = "session_project", "session_origin"
SESSION_CONTEXT = "session_context"  # records a session's client and branch
# Events that record which directories belong to a project, and that a project was renamed.
PROJECT_IDENTITY, PROJECT_RENAME = "project_identity", "project_rename"
# In order: a lesson file; an event that counts as a lesson; an event saying that a conversation
# confirmed a lesson; and an event saying how a conversation ended.
LESSON, REMEMBERED, CONFIRMED, OUTCOME = "lesson", "remembered", "confirmed", "outcome"
# The kind of event which records that an agent client's own memory files contain a lesson, or no
# longer do.
CLIENT_MEMORY = "client_memory"
# Kinds of event that are derived from conversation turns. Such an event is removed when any turn
# listed in its `events` field is removed.
ABOUT_TURNS = (CONFIRMED, OUTCOME)


class Kind(NamedTuple):
    layer: str | None = None  # the group under which the `health` report counts this kind
    # A document of this kind is stored at <home>/<namespace or project>/<place>. `home` is None for
    # kinds that have no such fixed location.
    home: Literal["entities", "projects"] | None = None
    places: tuple[str, ...] = ()  # a folder ends in "/", and a file-name prefix ends in "."
    is_turn: bool = False  # part of a conversation
    is_distilled: bool = False  # whether the background fact extraction reads records of this kind
    is_listed: bool = True  # shown on the web page's timeline


_IDENTITY_FILES = ("identity.md", "relationships.md", "active_agency_framework.md")

KINDS = {
    "message": Kind("raw_capture", is_turn=True, is_distilled=True),
    "action": Kind(),
    "anchor": Kind("core_anchors", "entities", ("memories/word_photos/",)),
    "triplet": Kind("rich_texture"),
    "fact": Kind("rich_texture"),
    "episode": Kind("rich_texture", is_distilled=True),
    "crystal": Kind("crystallization", "entities", ("crystals/",)),
    "summary": Kind("crystallization", "entities", ("summaries/",)),
    "inventory": Kind("inventory", "entities", ("inventory/",)),
    "note": Kind("knowledge", is_distilled=True),  # an event, or Markdown in any other place
    # the same places under memory/ also hold lessons
    LESSON: Kind("knowledge", "projects", ("lessons/", "rules.md")),
    REMEMBERED: Kind("knowledge"),
    CONFIRMED: Kind(is_listed=False),
    CLIENT_MEMORY: Kind(is_listed=False),
    OUTCOME: Kind(),
    "identity": Kind(None, "entities", _IDENTITY_FILES),
    "scene": Kind(None, "entities", ("current_scene.md",)),
    "journal": Kind(None, "entities", ("journals/",)),
    "blueprint": Kind(None, "projects", ("blueprint.",)),
    "decision": Kind(None, "projects", ("decisions/",)),
    "work": Kind(None, "projects", ("sessions/",)),
    "insight": Kind(None, "projects", ("insights/",)),
    "meeting": Kind(is_turn=True, is_distilled=True),
    "answer": Kind(is_turn=True),
    "dictation": Kind(is_distilled=True),
    "system": Kind(),
    "visit": Kind(),
    "covered": Kind(is_listed=False),
    "forget": Kind(is_listed=False),
    "restore": Kind(is_listed=False),
    SESSION_PROJECT: Kind(is_listed=False),
    SESSION_ORIGIN: Kind(is_listed=False),
    SESSION_CONTEXT: Kind(is_listed=False),
    PROJECT_IDENTITY: Kind(is_listed=False),
    PROJECT_RENAME: Kind(is_listed=False),
    SNAPSHOT: Kind(),
    SYMBOL: Kind(is_listed=False),
}

_UNKNOWN = Kind()


def kind_of(name: str) -> Kind:
    return KINDS.get(name, _UNKNOWN)


def kind_at(home: str, inside: str) -> str:
    """Return the kind of the Markdown file at <home>/<any namespace or project>/<inside>."""
    for name, kind in KINDS.items():
        for place in kind.places if kind.home == home else ():
            is_prefix = place[-1] == "/" or (place[-1] == "." and "/" not in inside)
            if inside == place or (is_prefix and inside.startswith(place)):
                return name
    return "note"
