"""The few tools of `pps mcp --tools core`, which stand in for their namesakes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from pps_sync.errors import InvalidInput
from pps_sync.formats.records import project_key
from pps_sync.mcp.tool import Context, Limit, Offset, page_ahead, tool
from pps_sync.mcp.tools import knowledge

if TYPE_CHECKING:
    from pps_sync.store.search import Hit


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
    if project and everywhere:
        raise InvalidInput("give a project or everywhere, not both")
    own = c.project
    within = project or (None if everywhere else own)

    def best(count: int) -> Sequence["Hit"]:
        return c.memory.search(
            query,
            count,
            c.ns,
            kind=kind or None,
            since=since,
            until=until,
            project=within,
            or_no_project=not project,
        )

    def row(hit: "Hit") -> dict[str, Any]:
        is_foreign = own is not None and project_key(hit.project) not in (None, own)
        return knowledge.hit_row(hit) | ({"from_another_project": True} if is_foreign else {})

    return page_ahead("results", best, row, limit, offset) | {"searched": within or "everywhere"}
