"""Gives a tool the memory as it looks from the agent's project."""

from typing import TYPE_CHECKING

from pps_sync.mcp.tool import Context

if TYPE_CHECKING:
    from pps_sync.index.catalog.public import Reach
    from pps_sync.memory import Memory


def here(c: Context, reach: "Reach" = "asked") -> "Memory":
    """Return the memory with other projects' content hidden, or all of it outside any project."""
    return c.memory.within(project, reach) if (project := c.project) else c.memory
