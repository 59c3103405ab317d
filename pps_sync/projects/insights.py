"""Insights: what an agent noticed, until someone validates or rejects it."""

import secrets
from typing import Any

from msgspec.structs import replace

from pps_sync.engine.engine import Engine
from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.names import slug
from pps_sync.formats.header_edit import edit_note
from pps_sync.formats.links import scalars
from pps_sync.formats.projects.insights import (
    Insight,
    read_insight,
    render_insight,
    render_promotion,
)
from pps_sync.formats.projects.notes import one_line
from pps_sync.projects.note_files import (
    NoteFile,
    bytes_of,
    changing,
    note_files,
    replace_note,
    safe_id,
)

_IDS_SUGGESTED = 10


def current_insights(engine: Engine, project: str | None) -> list[tuple[Insight, NoteFile]]:
    """Newest first. A conflict copy counts only if its original is gone."""
    files = note_files(engine, "insight", project)
    files.sort(key=lambda file: (file.is_original, file.record.path))
    counted = {file.original: file for file in files}
    insights = [(read_insight(*file), file) for _, file in sorted(counted.items())]
    return sorted(insights, key=lambda pair: -(pair[0].created or 0))


def check_insight(type: str, content: dict[str, Any], confidence: float) -> None:
    if not 0 <= confidence <= 1:
        raise InvalidInput(f"the confidence is {confidence}; give a number from 0 to 1")
    if not type.strip():
        raise InvalidInput("the insight's type is empty; give one, such as best_practice")
    if not "".join(scalars(content)).strip():
        raise InvalidInput("the insight's content is empty; say what was noticed")


class Insights:
    def __init__(self, engine: Engine, project: str) -> None:
        self._engine, self._project = engine, project

    def all(self) -> list[Insight]:
        return [insight for insight, _ in current_insights(self._engine, self._project)]

    def add(
        self,
        type: str,
        content: dict[str, Any],
        confidence: float,
        agent: str,
        impact: dict[str, Any] | None,
    ) -> Insight:
        check_insight(type, content, confidence)
        now = self._engine.clock()
        id = f"insight_{now}_{secrets.token_hex(4)}"
        insight = Insight(
            id=id,
            project=self._project,
            type=one_line(type),
            content=content,
            confidence=confidence,
            agent=one_line(agent),
            impact=impact or None,
            created=now,
            path=f"projects/{self._project}/insights/{id}.md",
        )
        self._engine.write_file(insight.path, render_insight(insight), expected=None)
        return insight

    def keep(self, insight: Insight) -> bool:
        """Save one with its own id, time and status. False if that id is here already."""
        insight = replace(insight, id=safe_id(insight.id), project=self._project)
        with changing(self._engine, self._project, "insights"):
            if any(known.id == insight.id for known in self.all()):
                return False
            path = f"projects/{self._project}/insights/{insight.id}.md"
            self._engine.write_file(path, render_insight(insight), expected=None)
        if insight.status == "validated":
            self.validate(insight.id)
        return True

    def validate(self, id: str) -> Insight:
        with changing(self._engine, self._project, "insights"):
            insight, file = self._find(id)
            note = insight.promoted or self._note_path(insight)
            # The note goes first: after a crash between the two, validating again finishes.
            if not insight.promoted and self._engine.folder.read(note) is None:
                self._engine.write_file(note, render_promotion(insight), expected=None)
            return self._mark(insight, file, "validated", note)

    def reject(self, id: str) -> Insight:
        """Its promoted note goes too, unless someone has changed it."""
        with changing(self._engine, self._project, "insights"):
            insight, file = self._find(id)
            note = insight.promoted
            if note is not None and note == self._note_path(insight):
                data = self._engine.folder.read(note)
                if data == render_promotion(insight):
                    self._engine.remove_file(note, expected=data)
                    note = None
            return self._mark(insight, file, "rejected", note)

    def _note_path(self, insight: Insight) -> str:
        name = slug(insight.id.replace("_", " "))
        return f"knowledge/insights/{self._project}/{name}.md"

    def _mark(self, insight: Insight, file: NoteFile, status: str, note: str | None) -> Insight:
        values = {"status": status, "promoted": note}
        if changes := {key: new for key, new in values.items() if new != getattr(insight, key)}:
            data = bytes_of(self._engine, file)
            replace_note(self._engine, file, data, edit_note(data, changes))
        return self._find(insight.id)[0]

    def _find(self, id: str) -> tuple[Insight, NoteFile]:
        """By its id, or an end of it that no other has."""
        known = current_insights(self._engine, self._project)
        found = [pair for pair in known if pair[0].id == id]
        found = found or [pair for pair in known if id and pair[0].id.endswith(id)]
        if len(found) == 1:
            return found[0]
        ids = ", ".join(insight.id for insight, _ in (found or known)[:_IDS_SUGGESTED])
        remedy = f"choose from {ids}" if ids else "it has none yet"
        raise NotFound(f"{id!r:.80} does not name one insight of {self._project}; {remedy}")
