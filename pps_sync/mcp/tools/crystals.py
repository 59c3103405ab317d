"""Defines the MCP tools for crystals, a persona's numbered rolling summaries."""

from typing import TYPE_CHECKING, Any

from pps_sync.formats.times import iso
from pps_sync.mcp.tool import Context, Limit, Offset, page, tool
from pps_sync.mcp.tools.views import here

if TYPE_CHECKING:
    from pps_sync.layers.crystals import Crystal


@tool()
def crystallize(c: Context, content: str) -> dict[str, Any]:
    """Save a new crystal (a numbered rolling summary): your summary of the conversation turns since
    the previous crystal."""
    crystal = here(c, "unasked").crystals.add(content, ns=c.ns)
    return {"success": True, "message": f"Saved crystal {crystal.number}"} | _about(crystal)


@tool(read_only=True)
def get_crystals(c: Context, count: Limit = 4, offset: Offset = 0) -> dict[str, Any]:
    """Read the latest crystals (rolling summaries of your conversations), in time order."""
    rows = [
        _about(crystal)
        | {"content": crystal.content, "relevance_score": (crystal.number or 0) / 1000}
        for crystal in here(c).crystals.recent(ns=c.ns, count=count)
    ]
    return page("crystals", rows, offset) | ({} if rows else {"message": "No crystals yet"})


@tool(read_only=True)
def crystal_list(c: Context, offset: Offset = 0) -> dict[str, Any]:
    """List all crystals (numbered rolling summaries) with their sizes in tokens, and report any
    that are missing from the series."""
    crystals = here(c).crystals.list(ns=c.ns)
    return {
        "current": [_listed(crystal) for crystal in crystals if not crystal.archived],
        **page("archived", [_listed(crystal) for crystal in crystals if crystal.archived], offset),
        "total": len(crystals),
        "chain_problems": here(c).crystals.chain_problems(ns=c.ns),
    }


@tool(destructive=True)
def crystal_delete(c: Context) -> dict[str, Any]:
    """Delete the newest crystal (rolling summary), if it was made in error."""
    crystal = here(c).crystals.delete_newest(ns=c.ns)
    return {
        "success": True,
        "message": f"Deleted; `pps history {crystal.path}` still has it",
        "deleted": crystal.filename,
        "number": crystal.number,
    }


def _about(crystal: "Crystal") -> dict[str, Any]:
    return {
        "filename": crystal.filename,
        "path": crystal.path,
        "number": crystal.number,
        "modified": None if crystal.t is None else iso(crystal.t),
        "tokens": crystal.tokens,
        "previous": crystal.previous,
    }


def _listed(crystal: "Crystal") -> dict[str, Any]:
    preview = crystal.content.strip().partition("\n")[0][:80]
    return _about(crystal) | {"size_bytes": len(crystal.content.encode()), "preview": preview}
