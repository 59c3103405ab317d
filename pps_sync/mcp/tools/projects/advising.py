"""Defines the tools that suggest where to start a task and which conventions to follow."""

from typing import TYPE_CHECKING

from pps_sync.mcp.tool import Context, tool
from pps_sync.mcp.tools.projects.shared import (
    Object,
    Where,
    decision_fields,
    pattern_fields,
    project_at,
)

if TYPE_CHECKING:
    from pps_sync.projects.answers.advice import Advice


@tool(read_only=True)
def get_pattern_recommendations(
    c: Context,
    problemDescription: str,
    currentFile: str | None = None,
    selectedCode: str | None = None,
    preferences: Object = None,
    includeRelatedFiles: bool = False,
    path: Where = None,
) -> object:
    """List a project's coding conventions, decisions and insights that are relevant to a task."""
    name, question = project_at(c, path), _question(problemDescription, selectedCode, preferences)
    advice = c.memory.projects.advise(question, current_file=currentFile, project=name)
    return {
        "project": name,
        "recommendations": [pattern_fields(pattern) for pattern in advice.patterns],
        "reasoning": f"{len(advice.patterns)} patterns counted in {name}, the closest first",
        **({"relatedFiles": [found.file for found in advice.files]} if includeRelatedFiles else {}),
        **_remembered(advice),
    }


@tool(read_only=True)
def predict_coding_approach(
    c: Context,
    problemDescription: str,
    context: Object = None,
    includeFileRouting: bool = True,
    path: Where = None,
) -> object:
    """Suggest the files in which to start a task, and the coding conventions to follow."""
    name = project_at(c, path)
    advice = c.memory.projects.advise(_question(problemDescription, context), project=name)
    answer: dict[str, object] = {
        "project": name,
        "approach": "Nothing learned matches; use other words, or learn the repository first",
        "confidence": 0,
        "reasoning": "No symbol, path, feature or summary shares a word with the task",
        "suggestedPatterns": [pattern.content["description"] for pattern in advice.patterns],
        "estimatedComplexity": None,
        **_remembered(advice),
    }
    if not advice.files:
        return answer
    first = advice.files[0]
    close = [found for found in advice.files if found.score >= first.score / 2]
    reasoning = "; ".join(
        f"{found.file} matches by {', '.join(found.symbols) or 'its path, feature or summary'}"
        for found in close
    )
    grounds = {"confidence": first.score, "reasoning": reasoning}
    routing = {
        "intendedFeature": next(iter(first.features), None),
        "targetFiles": [found.file for found in advice.files],
        "workType": advice.work_type,
        "suggestedStartPoint": first.file,
    }
    answer |= grounds | {
        "approach": ", at ".join([f"Start in {first.file}", *first.symbols[:1]]),
        "estimatedComplexity": "low" if len(close) < 3 else "medium" if len(close) < 6 else "high",
    }
    return answer | ({"fileRouting": routing | grounds} if includeFileRouting else {})


def _question(description: str, *more: object) -> str:
    from pps_sync.formats.links import scalars

    return " ".join([description, *scalars(list(more))])[:4000] if description.strip() else ""


def _remembered(advice: "Advice") -> dict[str, object]:
    insights = [
        {"insightId": i.id, "type": i.type, "content": i.text, "status": i.status}
        for i in advice.insights
    ]
    return {"decisions": [decision_fields(each) for each in advice.decisions], "insights": insights}
