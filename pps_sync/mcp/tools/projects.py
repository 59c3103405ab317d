"""Project memory, with In Memoria's names, arguments and result fields."""

import os
import time
from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from msgspec import Meta

from pps_sync.errors import InvalidInput
from pps_sync.formats.times import iso
from pps_sync.mcp.tool import Context, tool

if TYPE_CHECKING:
    from pps_sync.formats.project_notes import Decision
    from pps_sync.formats.snapshot import Blueprint, Concept, Pattern
    from pps_sync.layers.projects.answers import Advice

Where = Annotated[str | None, Meta(description="Repository path or project name")]
Object = dict[str, Any] | None

_SHOWN = 20  # of any list inside a result
_RECENT = 5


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


def _project(c: Context, path: str | None, *, create: bool = False) -> str:
    return c.memory.projects.find(path or None, create=create, or_only=True)


def _when(t: int | None) -> str | None:
    return None if t is None else iso(t)


def _blueprint(plan: "Blueprint") -> dict[str, object]:
    # In Memoria's maps hold one of each type, so the lists beside them give the rest.
    return {
        "techStack": plan.stack,
        "entryPoints": {entry.type: entry.file for entry in reversed(plan.entry_points)},
        "keyDirectories": {found.type: found.path for found in reversed(plan.key_directories)},
        "architecture": plan.architecture,
        "allEntryPoints": plan.entry_points[:_SHOWN],
        "allKeyDirectories": [found.path for found in plan.key_directories[:_SHOWN]],
    }


def _pattern(pattern: "Pattern") -> dict[str, object]:
    return {
        "pattern": " ".join([*pattern.contexts, f"({pattern.type})"]),
        "description": pattern.content["description"],
        "confidence": pattern.confidence,
        "examples": [example[:150] for example in pattern.examples[:2]],
        "reasoning": f"Seen {pattern.frequency} times in this project",
    }


def _decision(decision: "Decision") -> dict[str, str]:
    return {"key": decision.key, "value": decision.value, "reasoning": decision.reasoning}


def _remembered(advice: "Advice") -> dict[str, object]:
    insights = [
        {"insightId": i.id, "type": i.type, "content": i.text, "status": i.status}
        for i in advice.insights
    ]
    return {"decisions": [_decision(each) for each in advice.decisions], "insights": insights}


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


def _question(description: str, *more: object) -> str:
    from pps_sync.formats.links import scalars

    return " ".join([description, *scalars(list(more))])[:4000] if description.strip() else ""


@tool()
def learn_codebase_intelligence(c: Context, path: Where = None, force: bool = False) -> object:
    """Learn a repository's symbols, patterns and blueprint; only changed files are parsed."""
    began, projects = time.monotonic(), c.memory.projects
    report = projects.learn(path or None, force=force)
    snapshot = projects.snapshot(report.project)
    skipped = [f"Skipped {number}: {why}" for why, number in snapshot.skipped.items()]
    return {
        "success": True,
        "project": report.project,
        "conceptsLearned": len(snapshot.concepts),
        "patternsLearned": len(snapshot.patterns),
        "featuresLearned": len(snapshot.blueprint.features),
        "insights": [f"Parsed {report.parsed} of {len(snapshot.files)} source files", *skipped],
        "timeElapsed": round((time.monotonic() - began) * 1000),
        "blueprint": _blueprint(snapshot.blueprint),
    }


@tool(read_only=True)
def get_project_blueprint(c: Context, path: Where = None, includeFeatureMap: bool = True) -> object:
    """A project's stack, entry points, key directories and features."""
    from pps_sync.formats.snapshot import Blueprint

    # A repository that is new to us is no error: the answer says to learn it.
    name = _project(c, path, create=not path or os.path.isdir(path))
    projects = c.memory.projects
    is_learned = name in projects.names() and projects.show(name).blueprint is not None
    snapshot = projects.snapshot(name) if is_learned else None
    plan = snapshot.blueprint if snapshot else Blueprint({}, [], "", [], [], [])
    is_stale = is_learned and projects.is_stale(name, repo=path)
    if snapshot and not is_stale:
        recommendation, message = "ready", f"Learned {iso(snapshot.learned)}"
    else:
        recommendation = "learning_recommended" if snapshot else "learning_needed"
        fault = "Learned at another commit" if snapshot else "Never learned"
        message = f"{fault}; call learn_codebase_intelligence"
    features = {feature.name: feature.primary_files[:_SHOWN] for feature in plan.features[:50]}
    return {
        "project": name,
        **_blueprint(plan),
        **({"featureMap": features} if includeFeatureMap else {}),
        "learningStatus": {
            "hasIntelligence": snapshot is not None,
            "isStale": is_stale,
            "conceptsStored": len(snapshot.concepts) if snapshot else 0,
            "patternsStored": len(snapshot.patterns) if snapshot else 0,
            "recommendation": recommendation,
            "message": message,
        },
    }


@tool(read_only=True)
def get_semantic_insights(
    c: Context,
    query: str = "",
    conceptType: str | None = None,
    limit: Annotated[int, Meta(ge=1, le=50)] = 10,
    path: Where = None,
) -> object:
    """Find classes, functions and other symbols by part of their name."""
    name = _project(c, path)
    found = c.memory.projects.symbols(query, type=conceptType, limit=limit, project=name)
    insights = [_concept(concept) for concept in found.symbols]
    return {"project": name, "insights": insights, "totalAvailable": found.total}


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
    """The conventions, decisions and insights of a project that bear on a task."""
    name, question = _project(c, path), _question(problemDescription, selectedCode, preferences)
    advice = c.memory.projects.advise(question, current_file=currentFile, project=name)
    return {
        "project": name,
        "recommendations": [_pattern(pattern) for pattern in advice.patterns],
        "reasoning": f"{len(advice.patterns)} patterns counted in {name}, the closest first",
        **({"relatedFiles": [found.file for found in advice.files]} if includeRelatedFiles else {}),
        **_remembered(advice),
    }


@tool(read_only=True)
def get_developer_profile(
    c: Context,
    includeRecentActivity: bool = True,
    includeWorkContext: bool = True,
    path: Where = None,
) -> object:
    """A project's coding style, and its open tasks and recent decisions."""
    projects, name = c.memory.projects, _project(c, path)
    overview = projects.show(name)
    patterns = projects.patterns(project=name) if overview.blueprint else []
    naming = [pattern for pattern in patterns if pattern.type == "naming"][:_SHOWN]

    def described(type: str) -> list[str]:
        return [p.content["description"] for p in patterns if p.type == type][:_RECENT]

    profile: dict[str, object] = {
        "project": name,
        "preferredPatterns": [_pattern(pattern) for pattern in patterns[:10]],
        "codingStyle": {
            "namingConventions": {
                " ".join(p.contexts): p.content.get("case", p.content["description"])
                for p in reversed(naming)
            },
            "structuralPreferences": described("structure"),
            "testingApproach": "; ".join(described("testing")),
        },
        "expertiseAreas": overview.blueprint.stack if overview.blueprint else [],
    }
    if includeRecentActivity:
        features = dict.fromkeys(s.feature for s in projects.sessions(project=name) if s.feature)
        profile["recentFocus"] = list(features)[:_RECENT]
    if includeWorkContext:
        work = overview.session
        profile["currentWork"] = {
            "lastFeature": work.feature if work else None,
            "currentFiles": work.files if work else [],
            "pendingTasks": work.pending if work else [],
            "recentDecisions": [_decision(each) for each in overview.decisions[:_RECENT]],
        }
    return profile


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
    name = _project(c, path)
    found = c.memory.projects.search(
        query, type=type, language=language, limit=limit, project=name, repo=path
    )
    counts = {"totalFound": found.total, "searchType": type, "searched": found.searched}
    return {"project": name, "results": found.hits, **counts}


@tool(read_only=True)
def predict_coding_approach(
    c: Context,
    problemDescription: str,
    context: Object = None,
    includeFileRouting: bool = True,
    path: Where = None,
) -> object:
    """Which files to start a task in, and the conventions to follow."""
    name = _project(c, path)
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
    features = Counter(feature for found in close for feature in found.features)
    routing = {
        "intendedFeature": max(features, key=features.__getitem__, default=None),
        "targetFiles": [found.file for found in advice.files],
        "workType": advice.work_type,
        "suggestedStartPoint": first.file,
    }
    answer |= grounds | {
        "approach": ", at ".join([f"Start in {first.file}", *first.symbols[:1]]),
        "estimatedComplexity": "low" if len(close) < 3 else "medium" if len(close) < 6 else "high",
    }
    return answer | ({"fileRouting": routing | grounds} if includeFileRouting else {})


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
    from pps_sync.layers.projects.decisions import check_decision
    from pps_sync.layers.projects.insights import check_insight

    projects, name = c.memory.projects, _project(c, path, create=True)
    try:
        update = msgspec.convert(sessionUpdate or {}, _SessionUpdate)
        decisions = {key: _decided(value) for key, value in (update.decisions or {}).items()}
    except msgspec.ValidationError as error:
        raise InvalidInput(f"sessionUpdate: {error}; it takes {_UPDATE_SHAPE}") from None
    # Checked before anything is saved, so that a corrected call adds nothing twice.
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
