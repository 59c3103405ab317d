"""Builds the part of the start-up briefing that gives an AI persona (entity) its own files.

They are its identity, its latest rolling summaries (crystals) and saved moments (anchors).
"""

import re

from pps_sync.agents.recall.lines import Item, one_line, quote, without_comments
from pps_sync.formats.crystals import build_chain
from pps_sync.formats.records import Record
from pps_sync.formats.tokens import share_out
from pps_sync.store.store import Store

# The room for a persona's files. Added to a briefing of the usual size, it stays within a client's
# limit of 10,000 characters.
_CHARACTERS = 5_500
_CRYSTALS, _WORD_PHOTOS = 2, 3
_EMPTY_SECTION = re.compile(r"^#+ .*\n\s*(?=^#|\Z)", re.MULTILINE)
_IDENTITY_ORDER = ("identity.md", "current_scene.md", "relationships.md")


def persona_items(store: Store, ns: str, project: str | None) -> list[Item]:
    """Quote the files that an AI persona reads at start-up, each cut to its share of the briefing's
    length."""
    files = [
        *(("Identity and scene", file) for file in written_identity(store, ns)),
        *(("Crystals", file) for file in _crystals(store, ns, project)[-_CRYSTALS:]),
        *(("Word-photos", file) for file in store.documents.newest("anchor", ns, _WORD_PHOTOS)),
    ]
    bodies = [quote(body_of(file)) for _, file in files]
    room = _CHARACTERS - sum(len(file.path) + 6 for _, file in files)
    weights = [3.0 if file.kind == "identity" else 1.0 for _, file in files]
    shares = share_out(room, list(map(len, bodies)), weights)
    why = "written to be read at start-up"
    return [
        Item(
            file.id,
            section,
            why,
            f"[{one_line(file.path)}]\n{body[:share]}{'…' * (share < len(body))}",
        )
        for (section, file), body, share in zip(files, bodies, shares, strict=True)
        if body
    ]


def written_identity(store: Store, ns: str) -> list[Record]:
    """List a persona's identity and scene files, except files that are still an empty template."""

    def order(record: Record) -> tuple[int, str]:
        name = record.original.rpartition("/")[2]
        return _IDENTITY_ORDER.index(name) if name in _IDENTITY_ORDER else 9, record.path

    found = [*store.documents.all("identity", ns), *store.documents.all("scene", ns)]
    written = (r for r in found if _EMPTY_SECTION.sub("", f"{body_of(r)}\n").strip())
    return sorted(written, key=order)


def body_of(document: Record) -> str:
    """Return a note's text without its header and comments."""
    return without_comments(document.text.split("\n", document.fields["body_line"] - 1)[-1])


def _crystals(store: Store, ns: str, project: str | None) -> list[Record]:
    """List the crystals (rolling summaries of a persona's conversations) that a briefing may quote.

    Each must have been written by an agent or LLM, and contain nothing from a project other than
    `project`.
    """
    files = (file for versions in store.documents.versions("crystal", ns) for file in versions)
    crystals = [v[0].record for v in build_chain(files) if v[0].meta.get("writer") != "extractive"]
    if not crystals:
        return []
    from pps_sync.store.project_view import ProjectView

    seen = ProjectView(store, project, "unasked").documents.as_written("crystal", ns)
    return [file for file in crystals if file.path in {one.path for one in seen}]
