"""Records, validates and rejects insights, which are an agent's observations about a project."""

import secrets
from typing import Any

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.layout import KNOWLEDGE_DIR, path_of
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
from pps_sync.formats.records import Record
from pps_sync.store.store import Store

_IDS_SUGGESTED = 10


def current_insights(store: Store, project: str | None) -> list[tuple[Insight, Record]]:
    """Return a project's insights, newest first, each with its file."""
    insights = [(read_insight(file), file) for file in store.documents.all("insight", project)]
    return sorted(insights, key=lambda pair: -(pair[0].created or 0))


def check_insight(type: str, content: dict[str, Any], confidence: float) -> None:
    if not 0 <= confidence <= 1:
        raise InvalidInput(f"the confidence is {confidence}; give a number from 0 to 1")
    if not type.strip():
        raise InvalidInput("the insight's type is empty; give one, such as best_practice")
    if not "".join(scalars(content)).strip():
        raise InvalidInput("the insight's content is empty; say what was noticed")


class Insights:
    def __init__(self, store: Store, project: str) -> None:
        self._store, self._project = store, project

    def all(self) -> list[Insight]:
        return [insight for insight, _ in current_insights(self._store, self._project)]

    def add(
        self,
        type: str,
        content: dict[str, Any],
        confidence: float,
        agent: str,
        impact: dict[str, Any] | None,
    ) -> Insight:
        check_insight(type, content, confidence)
        now = self._store.clock()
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
            path=path_of("insight", self._project, f"{id}.md"),
        )
        self._store.documents.create([insight.path], render_insight(insight))
        return insight

    def validate(self, id: str) -> Insight:
        with self._store.documents.changing("insight", self._project):
            insight, file = self._find(id)
            note = insight.promoted or self._note_path(insight)
            # Write the note in knowledge/ before marking the insight as validated. If the process
            # dies in between, validating again finds the note and only sets the status.
            if not insight.promoted and not self._store.folder.exists(note):
                self._store.documents.create([note], render_promotion(insight))
            return self._mark(insight, file, "validated", note)

    def reject(self, id: str) -> Insight:
        """Mark an insight (an agent's observation about a project) as rejected.

        If the insight was validated earlier, it was copied to a note in knowledge/. That note is
        deleted, unless someone has edited it.
        """
        with self._store.documents.changing("insight", self._project):
            insight, file = self._find(id)
            note = insight.promoted
            if note is not None and note == self._note_path(insight):
                data = self._store.folder.read(note)
                if data is not None and data == render_promotion(insight):
                    self._store.files.remove(note, expected=data)
                    note = None
            return self._mark(insight, file, "rejected", note)

    def _note_path(self, insight: Insight) -> str:
        name = slug(insight.id.replace("_", " "))
        return f"{KNOWLEDGE_DIR}/insights/{self._project}/{name}.md"

    def _mark(self, insight: Insight, file: Record, status: str, note: str | None) -> Insight:
        values = {"status": status, "promoted": note}
        if changes := {key: new for key, new in values.items() if new != getattr(insight, key)}:
            self._store.documents.edit(file, lambda data: edit_note(data, changes))
        return self._find(insight.id)[0]

    def _find(self, id: str) -> tuple[Insight, Record]:
        """Find an insight by its id, or by an ending of the id that no other has."""
        known = current_insights(self._store, self._project)
        found = [pair for pair in known if pair[0].id == id]
        found = found or [pair for pair in known if id and pair[0].id.endswith(id)]
        if len(found) == 1:
            return found[0]
        ids = ", ".join(insight.id for insight, _ in (found or known)[:_IDS_SUGGESTED])
        remedy = f"choose from {ids}" if ids else "it has none yet"
        raise NotFound(f"{id!r:.80} does not name one insight of {self._project}; {remedy}")
