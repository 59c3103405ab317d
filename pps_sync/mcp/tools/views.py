"""Gives a tool the memory as it looks from the agent's project."""

from typing import TYPE_CHECKING

from pps_sync.mcp.tool import Context

if TYPE_CHECKING:
    from pps_sync.index.catalog.public import Reach
    from pps_sync.memory import Memory


def here(c: Context, reach: "Reach" = "asked") -> "Memory":
    """Return the memory as the agent's project sees it, with other projects' records hidden.

    `reach` says how much is hidden; see `Viewer` in index/catalog/public.py. If the agent works
    outside any project, nothing is hidden by project, so it sees the records of all projects.
    """
    return c.memory.within(project, reach) if (project := c.project) else c.memory
