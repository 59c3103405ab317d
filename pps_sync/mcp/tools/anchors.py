"""Defines the MCP tools that save, search, list and delete anchors.

An anchor, also called a word-photo, is a Markdown note in which an AI persona describes an
experience that it wants to remember.
"""

from typing import TYPE_CHECKING

from pps_sync.mcp.tool import Context, Limit, Offset, page, page_ahead, tool
from pps_sync.mcp.tools.knowledge import date_of, excerpt_if_long

if TYPE_CHECKING:
    from pps_sync.formats.anchors import Anchor


def _metadata(anchor: "Anchor") -> dict[str, object]:
    return {
        "filename": anchor.filename,
        "path": anchor.path,
        "title": anchor.title,
        "location": anchor.location,
        "date": date_of(anchor.t),
    }


@tool()
def anchor_save(c: Context, content: str, title: str, location: str = "terminal") -> object:
    """Save a new anchor (or word-photo): a note describing an experience you want to remember."""
    anchor = c.memory.anchors.save(title, content, location=location, ns=c.ns)
    return {"success": True, "message": "Word-photo saved", **_metadata(anchor)}


@tool(read_only=True)
def anchor_search(c: Context, query: str, limit: Limit = 10, offset: Offset = 0) -> object:
    """Search your anchors (saved notes about memorable experiences) by meaning and by keyword."""
    return page_ahead(
        "results",
        lambda count: c.memory.anchors.search(query, limit=count, ns=c.ns),
        lambda hit: {
            **excerpt_if_long(hit.content, hit.excerpt),
            "content": hit.content,
            "source": hit.filename,
            "relevance_score": round(hit.score, 4),
            "metadata": _metadata(hit),
        },
        limit,
        offset,
    )


@tool(read_only=True)
def anchor_list(c: Context, offset: Offset = 0) -> object:
    """List your anchors (saved notes about memorable experiences), newest first."""
    anchors = c.memory.anchors.list(ns=c.ns)
    listed = page("word_photos", [_metadata(anchor) for anchor in anchors], offset)
    return {"disk_files": [row["filename"] for row in listed["word_photos"]], **listed}


@tool(destructive=True)
def anchor_delete(c: Context, filename: str) -> object:
    """Delete an anchor (a saved note about a memorable experience) by file name. `pps history` can
    restore it.
    """
    path = c.memory.anchors.delete(filename, ns=c.ns)
    return {"success": True, "filename": filename, "path": path, "disk_deleted": True}


@tool(read_only=True)
def anchor_resync(c: Context) -> object:
    """Update the search index now from your anchor files (notes about memorable experiences)."""
    return {"success": True, "action": "full_resync", "stats": c.memory.anchors.resync(ns=c.ns)}
