"""Defines the MCP tools that analyse a project's code and describe the project as a whole."""

import os
import time
from typing import TYPE_CHECKING

from pps_sync.formats.times import iso
from pps_sync.mcp.tool import Context, tool
from pps_sync.mcp.tools.projects.shared import (
    SHOWN,
    Where,
    decision_fields,
    pattern_fields,
    project_at,
)

if TYPE_CHECKING:
    from pps_sync.formats.projects.snapshot import Blueprint

_RECENT = 5


@tool()
def learn_codebase_intelligence(c: Context, path: Where = None, force: bool = False) -> object:
    """Analyse a repository and store its symbols, coding conventions and overview. Only changed
    files are parsed again."""
    began, projects = time.monotonic(), c.memory.projects
    report = projects.learn(path or None, force=force)
    snapshot = projects.snapshot(report.project)
    notes = [f"Parsed {report.parsed} of {report.files} source files"]
    notes += [f"Skipped {number}: {why}" for why, number in report.skipped.items()]
    if report.answering_device != c.memory.device:
        notes.append(f"What {report.answering_device} learned answers; force makes this answer")
    return {
        "success": True,
        "project": report.project,
        "conceptsLearned": len(snapshot.concepts),
        "patternsLearned": len(snapshot.patterns),
        "featuresLearned": len(snapshot.blueprint.features),
        "insights": notes,
        "timeElapsed": round((time.monotonic() - began) * 1000),
        "blueprint": _blueprint(snapshot.blueprint),
    }


@tool(read_only=True)
def get_project_blueprint(c: Context, path: Where = None, includeFeatureMap: bool = True) -> object:
    """Describe a project: its technologies, entry points, key directories and features."""
    from pps_sync.formats.projects.snapshot import Blueprint

    # An unknown repository is not an error: the result tells the agent to have it analysed.
    name = project_at(c, path, create=not path or os.path.isdir(path))
    projects = c.memory.projects
    is_learned = name in projects.names() and projects.show(name).blueprint is not None
    snapshot = projects.snapshot(name) if is_learned else None
    plan = snapshot.blueprint if snapshot else Blueprint({}, [], "", [], [], [])
    is_stale = is_learned and projects.is_stale(name, repo=path)
    if snapshot and not is_stale:
        recommendation, message = "ready", f"Learned {iso(snapshot.learned)}"
    else:
        recommendation = "learning_recommended" if snapshot else "learning_needed"
        fault = "The code differs from what was learned" if snapshot else "Never learned"
        is_anothers = snapshot is not None and snapshot.device != c.memory.device
        message = f"{fault}; call learn_codebase_intelligence" + " with force" * is_anothers
    features = {feature.name: feature.primary_files[:SHOWN] for feature in plan.features[:50]}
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
def get_developer_profile(
    c: Context,
    includeRecentActivity: bool = True,
    includeWorkContext: bool = True,
    path: Where = None,
) -> object:
    """Describe a project's coding style, open tasks and recent decisions."""
    projects, name = c.memory.projects, project_at(c, path)
    overview = projects.show(name)
    patterns = projects.patterns(project=name) if overview.blueprint else []
    naming = [pattern for pattern in patterns if pattern.type == "naming"][:SHOWN]

    def described(type: str) -> list[str]:
        return [p.content["description"] for p in patterns if p.type == type][:_RECENT]

    profile: dict[str, object] = {
        "project": name,
        "preferredPatterns": [pattern_fields(pattern) for pattern in patterns[:10]],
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
            "recentDecisions": [decision_fields(each) for each in overview.decisions[:_RECENT]],
        }
    return profile


def _blueprint(plan: "Blueprint") -> dict[str, object]:
    # The result keeps the format of In Memoria (a predecessor), whose maps have one entry of each
    # type. The `all...` lists give the rest.
    return {
        "techStack": plan.stack,
        "entryPoints": {entry.type: entry.file for entry in reversed(plan.entry_points)},
        "keyDirectories": {found.type: found.path for found in reversed(plan.key_directories)},
        "architecture": plan.architecture,
        "allEntryPoints": plan.entry_points[:SHOWN],
        "allKeyDirectories": [found.path for found in plan.key_directories[:SHOWN]],
    }
