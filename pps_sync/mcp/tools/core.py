"""The few tools of `pps mcp --tools core`, which stand in for their namesakes."""

from functools import partial
from typing import Annotated

from msgspec import Meta

from pps_sync.mcp.tool import Context, Limit, Offset, tool
from pps_sync.mcp.tools import knowledge
from pps_sync.mcp.tools.views import here


@tool(read_only=True)
def search(
    c: Context,
    query: str,
    limit: Limit = 8,
    kind: Annotated[str | None, Meta(description="remembered, message, action, note")] = None,
    since: Annotated[str | None, Meta(description="2026-05-31 or 7d")] = None,
    until: str | None = None,
    project: str | None = None,
    everywhere: bool = False,
    offset: Offset = 0,
) -> object:
    """Search past conversations, commands, notes and what was remembered: this project's and
    what belongs to none, unless given another project or everywhere."""
    find = partial(
        here(c, "everywhere").search, query, ns=c.ns, kind=kind or None, since=since, until=until
    )
    return knowledge.hits_page(c, find, project, everywhere, limit, offset)
