"""Defines the MCP tools about code projects.

Their names, arguments and result fields are those of In Memoria, a predecessor of pps-sync.
"""

from pps_sync.mcp.tools.projects.advising import (
    get_pattern_recommendations,
    predict_coding_approach,
)
from pps_sync.mcp.tools.projects.contributing import contribute_insights
from pps_sync.mcp.tools.projects.finding import get_semantic_insights, search_codebase
from pps_sync.mcp.tools.projects.overview import (
    get_developer_profile,
    get_project_blueprint,
    learn_codebase_intelligence,
)

__all__ = [
    "contribute_insights",
    "get_developer_profile",
    "get_pattern_recommendations",
    "get_project_blueprint",
    "get_semantic_insights",
    "learn_codebase_intelligence",
    "predict_coding_approach",
    "search_codebase",
]
