"""Defines the MCP tools for the knowledge graph of facts, which is called the texture."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pps_sync.formats.times import iso
from pps_sync.mcp.tool import MAX_ROWS, Context, Limit, Offset, page_ahead, tool
from pps_sync.mcp.tools.views import here

if TYPE_CHECKING:
    from pps_sync.layers.texture.results import Fact

_SOURCES_SHOWN = 5


@tool(read_only=True)
def texture_search(
    c: Context, query: str, limit: Limit = 10, offset: Offset = 0, include_superseded: bool = False
) -> dict[str, Any]:
    """Search the knowledge graph's facts and episodes (free-text entries). A result's `source` is
    its id."""
    search = here(c).texture.search
    return _page(
        lambda n: search(query, limit=n, superseded=include_superseded, ns=c.ns), limit, offset
    )


@tool(read_only=True)
def texture_explore(
    c: Context,
    entity_name: str,
    depth: int = 2,
    limit: Limit = MAX_ROWS,
    offset: Offset = 0,
    include_superseded: bool = False,
) -> dict[str, Any]:
    """List the facts within `depth` links of a name in the knowledge graph, nearest and newest
    first."""

    def fetch(count: int) -> "list[Fact]":
        return here(c).texture.explore(
            entity_name, depth=depth, limit=count, superseded=include_superseded, ns=c.ns
        )

    return _page(fetch, limit, offset)


@tool(read_only=True)
def texture_timeline(
    c: Context, since: str, until: str = "now", limit: Limit = 20, offset: Offset = 0
) -> dict[str, Any]:
    """List the knowledge graph's facts and episodes (free-text entries) in a time range, newest
    first. Give times as ISO dates, or as ages such as 24h or 7d."""
    # Leave "now" open-ended, because another device's clock may be ahead.
    end = None if until == "now" else until
    return _page(lambda n: here(c).texture.timeline(since, end, limit=n, ns=c.ns), limit, offset)


@tool()
def texture_add(c: Context, content: str, channel: str = "manual") -> dict[str, Any]:
    """Add free text to the knowledge graph, as an entry called an episode."""
    event = here(c).texture.add(content, channel=channel, ns=c.ns)
    return {"success": True, "message": "Episode stored.", "uuid": event["id"]}


@tool()
def texture_add_triplet(
    c: Context,
    source: str,
    relationship: str,
    target: str,
    fact: str | None = None,
    source_type: str | None = None,
    target_type: str | None = None,
    supersedes: list[str] | None = None,
) -> dict[str, Any]:
    """Add a fact to the knowledge graph as subject, predicate and object, such as Ana LIVES_IN
    Wick. `supersedes` lists the ids of the facts that it replaces."""
    event = here(c).texture.add_triplet(
        source,
        relationship,
        target,
        text=fact,
        subject_type=source_type,
        object_type=target_type,
        supersedes=supersedes or (),
        ns=c.ns,
    )
    triplet = {
        "source": event["subject"],
        "relationship": event["predicate"],
        "target": event["object"],
        "fact": event["text"],
    }
    result = {"edge_uuid": event["id"]}
    return {"success": True, "message": "Triplet stored.", "triplet": triplet, "result": result}


@tool(destructive=True)
def texture_delete(c: Context, uuid: str) -> dict[str, Any]:
    """Forget a knowledge graph fact with all its duplicates, or an episode (a free-text entry)."""
    ids = here(c).texture.delete(uuid, ns=c.ns)
    return {"success": True, "message": "Forgotten.", "uuid": uuid, "forgotten": ids}


def _page(fetch: "Callable[[int], list[Fact]]", limit: int, offset: int) -> dict[str, Any]:
    return page_ahead("results", fetch, _hit, limit, offset)


def _hit(fact: "Fact") -> dict[str, Any]:
    is_edge, later = fact.predicate is not None, fact.superseded_by
    metadata = {
        "type": "edge" if is_edge else "episode",
        "kind": fact.kind,
        "subject": fact.subject,
        "predicate": fact.predicate,
        "object": fact.object,
        "valid_at" if is_edge else "created_at": _time(fact.t),
        "path": fact.path,
        "channel": fact.channel,
        "hops": fact.hops,
    }
    found: dict[str, Any] = {name: value for name, value in metadata.items() if value is not None}
    if len(fact.sources) > 1:
        shown = fact.sources[:_SOURCES_SHOWN]
        found["sources"] = [{"id": s.id, "path": s.path, "at": _time(s.t)} for s in shown]
        found["mention_count"] = len(fact.sources)
    if later is not None:
        found["superseded_by"] = {"id": later.id, "fact": later.text, "at": _time(later.t)}
    score = 1 / (fact.hops or 1) if fact.score is None else fact.score
    return {
        "content": fact.text,
        "source": fact.id,
        "relevance_score": round(score, 4),
        "metadata": found,
    }


def _time(t: int | None) -> str | None:
    return None if t is None else iso(t)
