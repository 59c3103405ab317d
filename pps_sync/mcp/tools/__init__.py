"""Holds one module for each group of tools, named as in GROUPS."""

GROUPS = (
    "recall",
    "knowledge",
    "entity",
    "raw",
    "anchors",
    "texture",
    "crystals",
    "summaries",
    "inventory",
    "projects",
)

CORE = ("remember", "search", "read", "forget", "ambient_recall", "note_append")
TOOL_SETS = ("core", "all")
