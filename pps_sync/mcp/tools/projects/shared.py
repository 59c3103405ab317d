"""Holds the arguments and result fields that several project tools share."""

from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from pps_sync.mcp.tool import Context

if TYPE_CHECKING:
    from pps_sync.formats.projects.decisions import Decision
    from pps_sync.formats.projects.snapshot import Pattern

Where = Annotated[str | None, Meta(description="Repository path or project name")]
Object = dict[str, Any] | None
SHOWN = 20  # the most items in any list inside a result


def project_at(c: Context, path: str | None, *, create: bool = False) -> str:
    return c.memory.projects.find(path or None, create=create, or_only=True)


def pattern_fields(pattern: "Pattern") -> dict[str, object]:
    return {
        "pattern": " ".join([*pattern.contexts, f"({pattern.type})"]),
        "description": pattern.content["description"],
        "confidence": pattern.confidence,
        "examples": [example[:150] for example in pattern.examples[:2]],
        "reasoning": f"Seen {pattern.frequency} times in this project",
    }


def decision_fields(decision: "Decision") -> dict[str, str]:
    return {"key": decision.key, "value": decision.value, "reasoning": decision.reasoning}
