"""Defines the tools that find symbols and lines in a project's code."""

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

from pps_sync.formats.times import iso
from pps_sync.mcp.tool import Context, tool
from pps_sync.mcp.tools.projects.shared import Where, project_at

if TYPE_CHECKING:
    from pps_sync.formats.projects.snapshot import Concept


@tool(read_only=True)
def get_semantic_insights(
    c: Context,
    query: str = "",
    conceptType: str | None = None,
    limit: Annotated[int, Meta(ge=1, le=50)] = 10,
    path: Where = None,
) -> object:
    """Find classes, functions and other symbols by part of their name."""
    name = project_at(c, path)
    found = c.memory.projects.symbols(query, type=conceptType, limit=limit, project=name)
    insights = [_concept(concept) for concept in found.symbols]
    return {"project": name, "insights": insights, "totalAvailable": found.total}


@tool(read_only=True)
def search_codebase(
    c: Context,
    query: str,
    type: Literal["semantic", "text", "pattern"] = "text",
    language: str | None = None,
    limit: Annotated[int, Meta(ge=1, le=100)] = 20,
    path: Where = None,
) -> object:
    """Search a project's source lines (text), symbols (semantic) or conventions (pattern)."""
    name = project_at(c, path)
    found = c.memory.projects.search(
        query, type=type, language=language, limit=limit, project=name, repo=path
    )
    counts = {"totalFound": found.total, "searchType": type, "searched": found.searched}
    return {"project": name, "results": found.hits, **counts}


def _concept(concept: "Concept") -> dict[str, object]:
    related = [f"{how} {name}" for how, names in concept.relations.items() for name in names[:8]]
    times = [change.t for change in concept.history]
    return {
        "concept": concept.name,
        "type": concept.type,
        "lines": [concept.start, concept.end],
        "summary": concept.summary,
        "relationships": related,
        "usage": {"frequency": round(concept.confidence * 100), "contexts": [concept.file]},
        "evolution": {
            "firstSeen": _when(min(times, default=None)),
            "lastModified": _when(max(times, default=None)),
            "changeCount": len(times[1:]),
        },
    }


def _when(t: int | None) -> str | None:
    return None if t is None else iso(t)
