"""Reads and writes the file of an insight (an observation that an agent reports about a project),
and renders the note that is created when the insight is validated (accepted as correct).
"""

import json
from contextlib import suppress
from typing import Any

import msgspec

from pps_sync.formats.header_edit import new_note
from pps_sync.formats.links import scalars
from pps_sync.formats.projects.notes import (
    dated,
    header_and_body,
    header_text,
    project_of,
    stem_of,
)
from pps_sync.formats.records import Record

STATUSES = ("pending", "validated", "rejected")


class Insight(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    project: str
    type: str
    content: dict[str, Any]
    confidence: float
    agent: str
    impact: dict[str, Any] | None = None
    status: str = "pending"
    created: int | None
    promoted: str | None = None  # the note that was created when the insight was validated
    path: str = ""

    @property
    def text(self) -> str:
        return " ".join(" ".join(scalars(self.content)).split())


def render_insight(insight: Insight) -> bytes:
    header = {"type": insight.type, "status": insight.status, **_provenance(insight)}
    return new_note(header, _insight_body(insight.content))


def render_promotion(insight: Insight) -> bytes:
    """Render the ordinary note that is saved when an insight (an agent's observation about a
    project) is accepted as correct.

    The bytes are the same on every device, so two devices that validate one insight do not
    conflict.
    """
    title = f"{insight.project}: {insight.type.replace('_', ' ')}"
    header = {"title": title, "insight": insight.id, **_provenance(insight)}
    return new_note(header, _insight_body(insight.content))


def read_insight(record: Record) -> Insight:
    meta, body = header_and_body(record)
    description, details = _split_details(body)
    status, impact = header_text(meta.get("status")).lower(), meta.get("impact")
    confidence = 0.0
    with suppress(ValueError):
        confidence = min(1.0, max(0.0, float(header_text(meta.get("confidence")))))
    return Insight(
        id=stem_of(record.original),
        project=project_of(record),
        type=header_text(meta.get("type")) or "note",
        content=({"description": description} if description else {}) | (details or {}),
        confidence=confidence,
        agent=header_text(meta.get("agent")),
        impact=impact if isinstance(impact, dict) else {"description": impact} if impact else None,
        status=status if status in STATUSES else "pending",
        created=record.t,
        promoted=header_text(meta.get("promoted")) or None,
        path=record.path,
    )


def is_rejected(record: Record) -> bool:
    return header_text(header_and_body(record)[0].get("status")).lower() == "rejected"


def _provenance(insight: Insight) -> dict[str, Any]:
    impact = {"impact": insight.impact} if insight.impact else {}
    source = {"confidence": insight.confidence, "agent": insight.agent}
    return source | impact | dated("created", insight.created)


def _insight_body(content: dict[str, Any]) -> str:
    """Render the description as prose, followed by any other keys in a JSON code block."""
    details = dict(content)
    prose = details.pop("description") if isinstance(details.get("description"), str) else ""
    if details or _split_details(prose)[1] is not None:
        prose += f"\n\n```json\n{json.dumps(details, ensure_ascii=False, indent=2)}\n```"
    return prose.strip() + "\n"


def _split_details(body: str) -> tuple[str, dict[str, Any] | None]:
    prose, fence, block = body.strip().rpartition("```json\n")
    if fence and block.endswith("```"):
        with suppress(msgspec.DecodeError, RecursionError):
            return prose.strip(), msgspec.json.decode(block[:-3], type=dict)
    return body.strip(), None
