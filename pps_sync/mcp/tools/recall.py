"""Defines the MCP tools `ambient_recall`, which gathers context for an agent, and `pps_health`."""

from pps_sync.mcp.tool import Context, tool

_MOST_TOKENS = 14_000  # the largest token budget that fits in one tool result


@tool(read_only=True)
def ambient_recall(
    c: Context, context: str, limit_per_layer: int = 5, budget: int | None = None
) -> str:
    """Gather memories for your context. With context "startup", return who you are and what
    happened lately. Otherwise return the memories of every kind that best match context. budget
    limits the result, in tokens."""
    query = None if context.strip().lower() in ("startup", "") else context
    budget = budget and min(budget, _MOST_TOKENS)
    found = c.memory.recall(
        query, ns=c.ns, budget=budget, per_layer=limit_per_layer, project=c.project
    )
    return found.text or "Nothing in memory is about that. Try `search` with other words."


@tool(read_only=True)
def pps_health(c: Context) -> object:
    """Report whether each kind of memory works and how much it holds, and any faults with their
    remedies."""
    return c.memory.health(ns=c.ns)
