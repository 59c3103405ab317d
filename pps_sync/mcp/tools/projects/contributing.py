"""Defines the tool with which an agent records an insight, its work session and decisions."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from pps_sync.errors import InvalidInput
from pps_sync.mcp.tool import Context, tool
from pps_sync.mcp.tools.projects.shared import Object, Where, project_at


class _SessionUpdate(msgspec.Struct, forbid_unknown_fields=True):
    feature: str | None = None
    files: list[str] | None = None
    tasks: list[str] | None = None
    completedTasks: list[str] | None = None
    decisions: dict[str, Any] | None = None


class _Decided(msgspec.Struct, forbid_unknown_fields=True):
    value: str
    reasoning: str = ""


_UPDATE_SHAPE = (
    "{feature, files[], tasks[] (all still pending), completedTasks[], "
    "decisions{key: value or {value, reasoning}}}"
)


@tool()
def contribute_insights(
    c: Context,
    type: Literal["bug_pattern", "optimization", "refactor_suggestion", "best_practice"],
    content: dict[str, Any],
    confidence: Annotated[float, Meta(ge=0, le=1)],
    sourceAgent: str,
    impactPrediction: Object = None,
    sessionUpdate: Annotated[Object, Meta(description=_UPDATE_SHAPE)] = None,
    path: Where = None,
) -> object:
    """Record an insight about a project, and update its work session and decisions."""
    from pps_sync.projects.decisions import check_decision
    from pps_sync.projects.insights import check_insight

    projects, name = c.memory.projects, project_at(c, path, create=True)
    try:
        update = msgspec.convert(sessionUpdate or {}, _SessionUpdate)
        decisions = {key: _decided(value) for key, value in (update.decisions or {}).items()}
    except msgspec.ValidationError as error:
        raise InvalidInput(f"sessionUpdate: {error}; it takes {_UPDATE_SHAPE}") from None
    # Validate the insight and every decision before saving any of them. If one is invalid, the
    # agent repeats the whole call, which would otherwise save the valid parts twice.
    check_insight(type, content, confidence)
    for key, decided in decisions.items():
        check_decision(key, decided.value)
    if msgspec.structs.replace(update, decisions=None) != _SessionUpdate():
        projects.update_session(
            feature=update.feature,
            files=update.files,
            tasks=update.tasks,
            done=update.completedTasks or (),
            project=name,
        )
    for key, decided in decisions.items():
        projects.decide(key, decided.value, reasoning=decided.reasoning, project=name)
    insight = projects.add_insight(
        type,
        content,
        confidence=confidence,
        agent=sourceAgent,
        impact=impactPrediction,
        project=name,
    )
    return {
        "success": True,
        "project": name,
        "insightId": insight.id,
        "message": f"Saved as {insight.path}, pending until a person validates it",
        "sessionUpdated": update != _SessionUpdate(),
    }


def _decided(given: object) -> _Decided:
    if isinstance(given, int | float):
        given = msgspec.json.encode(given).decode()
    return msgspec.convert(given if isinstance(given, dict) else {"value": given}, _Decided)
