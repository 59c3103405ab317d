"""Every kind of memory, one row each. Indexing, search, health and reflection read this table.

A new kind takes a row here, a format that renders and reads it, and a layer. An event of a kind
that has no row is still kept and searched.
"""

from typing import Literal, NamedTuple

SNAPSHOT, SYMBOL = "snapshot", "symbol"  # the records of what was learned from a project's code
# What is known of a captured session: its project, and which sessions begin as it does.
SESSION_PROJECT, SESSION_ORIGIN = "session_project", "session_origin"
SESSION_CONTEXT = "session_context"  # its client and branch
# Which directories are a project, and which of its names is the current one.
PROJECT_IDENTITY, PROJECT_RENAME = "project_identity", "project_rename"
# A lesson; an event that counts as one; that a lesson was shown again; how a conversation ended.
LESSON, REMEMBERED, CONFIRMED, OUTCOME = "lesson", "remembered", "confirmed", "outcome"
CLIENT_MEMORY = "client_memory"  # that a client's own memory holds a lesson, or has dropped it
ABOUT_TURNS = (CONFIRMED, OUTCOME)  # these go when any of their `events` does


class Kind(NamedTuple):
    layer: str | None = None  # the layer under which `health` counts it
    # A document lies at <home>/<its namespace or project>/<place>. Other kinds have no home.
    home: Literal["entities", "projects"] | None = None
    places: tuple[str, ...] = ()  # folders end in "/", and the starts of names in "."
    is_turn: bool = False  # part of a conversation
    is_distilled: bool = False  # reflection looks for facts in it
    is_listed: bool = True  # on the page's timeline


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
    LESSON: Kind("knowledge", "projects", ("lessons/", "rules.md")),  # and the same in memory/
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
    """The kind of the Markdown file at <home>/<any owner>/<inside>."""
    for name, kind in KINDS.items():
        for place in kind.places if kind.home == home else ():
            is_prefix = place[-1] == "/" or (place[-1] == "." and "/" not in inside)
            if inside == place or (is_prefix and inside.startswith(place)):
                return name
    return "note"
