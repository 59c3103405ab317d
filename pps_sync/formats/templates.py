"""Provides the starting files of a new entity (an AI persona with its own namespace).

They depend only on its name, so every device writes the same bytes.
"""

_TEMPLATES = {
    "identity.md": """\
# Identity: {name}

<!-- Recalled at the start of every session, so keep it to a page. Write in the first person.
Comments such as this one are not recalled. -->

<!-- Who am I, and what am I here for? -->

<!-- What do I care about, and what will I not do? -->

<!-- How do I speak? -->
""",
    "relationships.md": """\
# Relationships

<!-- One heading for each person: who they are to me, what they prefer, what we have agreed. -->
""",
    "active_agency_framework.md": """\
# Agency

<!-- What may I do unasked? What needs permission first? What do I do with idle time? -->
""",
    "current_scene.md": """\
# Current scene

<!-- Where I am, who is here and what is under way. Replace this whenever that changes. -->
""",
}


def entity_files(name: str) -> dict[str, bytes]:
    return {file: text.format(name=name).encode() for file, text in _TEMPLATES.items()}
