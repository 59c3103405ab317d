"""Lists the lessons saved with `remember` or written by hand, each with the earlier statement that
it corrects."""

import builtins
from collections import defaultdict

import msgspec

from pps_sync.folder.names import check_namespace
from pps_sync.layers.lessons.lesson import Lesson, Replaced
from pps_sync.layers.lessons.standing import lessons_saying
from pps_sync.store.store import Store


class SavedLesson(msgspec.Struct, frozen=True):
    """Describes a lesson that a person or agent saved. With no `project`, it applies in all."""

    id: str
    ns: str | None
    t: int | None
    text: str
    project: str | None
    path: str
    replaces: str | None = None
    # The record that the lesson replaced. None if there is none, or if that record has since been
    # forgotten or restored.
    replaced: Replaced | None = None
    # Ids of other lessons that correct the same record, as when two devices each did.
    rivals: list[str] = []


class Remembered:
    """Lists the lessons that a person or an agent saved, but not lessons that an LLM drew from the
    log."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def list(
        self, *, ns: str = "personal", project: str | None = None, every_project: bool = False
    ) -> builtins.list[SavedLesson]:
        """List the saved lessons of `project` (its full name) and the global lessons, newest
        first."""
        names = [self._store.census.current_name(project)] if project else []
        store, ns, projects = self._store, check_namespace(ns), None if every_project else names
        stands = lessons_saying(store, ns, projects, store.lessons.saved_texts(ns, projects))
        asked_for = [lesson for lesson in stands if lesson.source in ("person", "agent")]
        corrections = defaultdict(builtins.list)
        for lesson in asked_for:
            corrections[lesson.corrects].append(lesson.id)
        corrections[None] = []
        return [
            as_saved_lesson(lesson, [id for id in corrections[lesson.corrects] if id != lesson.id])
            for lesson in sorted(asked_for, key=lambda lesson: -(lesson.t or 0))
        ]


def as_saved_lesson(one: Lesson, rivals: list[str]) -> SavedLesson:
    """Convert a lesson to the form that `remember` returns."""
    old = next((old for old in one.replaced if old.id == one.corrects), None)
    old = old or next(iter(one.replaced), None)
    return SavedLesson(
        one.id, one.ns, one.t, one.text, one.project, one.path, one.corrects, old, rivals
    )
