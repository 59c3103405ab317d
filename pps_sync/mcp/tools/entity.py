"""Defines the MCP tools for a persona's identity, journal and scene (its present situation)."""

from pps_sync.mcp.tool import Context, Limit, Offset, page, tool
from pps_sync.mcp.tools.knowledge import date_of


@tool(read_only=True)
def get_identity(c: Context) -> object:
    """Read the files that describe your persona: its identity, relationships and agency."""
    files = {str(part): file for part, file in c.memory.entities.identity(ns=c.ns).items()}
    advice = f"No identity yet; write entities/{c.ns}/identity.md with note_write"
    return {"entity": c.ns, **files} if files else {"entity": c.ns, "message": advice}


@tool(read_only=True)
def get_scene(c: Context) -> object:
    """Read the current scene: the description of where your persona is and what is happening."""
    scene = c.memory.entities.read("scene", ns=c.ns)
    return scene or {"text": "", "message": "No scene yet; describe one with set_scene"}


@tool(destructive=True)
def set_scene(c: Context, content: str) -> object:
    """Replace the current scene: the description of where your persona is and what is happening."""
    return {"success": True, "path": c.memory.entities.update("scene", content, ns=c.ns).path}


@tool()
def journal_add(c: Context, content: str) -> object:
    """Add an entry to today's journal."""
    entry = c.memory.entities.add_journal(content, ns=c.ns)
    return {"success": True, "path": entry.path, "date": date_of(entry.t)}


@tool(read_only=True)
def journal_read(
    c: Context,
    since: str | None = None,
    until: str | None = None,
    limit: Limit = 10,
    offset: Offset = 0,
) -> object:
    """Read journal entries, newest first."""
    entries = c.memory.entities.journal(ns=c.ns, since=since, until=until)
    shown = entries[offset : offset + limit]
    rows = [{"date": date_of(e.t), "path": e.path, "content": e.text} for e in shown]
    return page("entries", rows, offset, total=len(entries))
