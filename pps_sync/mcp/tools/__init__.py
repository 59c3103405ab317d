"""One module for each group of tools, named as in GROUPS."""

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
