"""Lists the lessons that a person or agent saved, each with the record that it corrects."""

import builtins
from collections import defaultdict

import msgspec

from pps_sync.folder.names import check_namespace
from pps_sync.layers.lessons.lesson import Lesson, Replaced
from pps_sync.layers.lessons.standing import standing_lessons
from pps_sync.store.store import Store


class Kept(msgspec.Struct, frozen=True):
    """Describes one saved lesson. With no `project`, it holds everywhere."""

    id: str
    ns: str | None
    t: int | None
    text: str
    project: str | None
    path: str
    replaces: str | None = None
    replaced: Replaced | None = None  # None too if that was since forgotten, or brought back
    rivals: list[str] = []  # other corrections of the same record, made on other devices


class Remembered:
    """Lists the lessons that a person or an agent saved, as against learned ones."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def list(
        self, *, ns: str = "personal", project: str | None = None, every_project: bool = False
    ) -> builtins.list[Kept]:
        """List saved lessons of `project` (its whole name) and of everywhere, newest first."""
        names = [self._store.census.current_name(project)] if project else []
        stands = standing_lessons(
            self._store, check_namespace(ns), None if every_project else names
        )
        asked_for = [lesson for lesson in stands if lesson.source in ("person", "agent")]
        corrections = defaultdict(builtins.list)
        for lesson in asked_for:
            corrections[lesson.corrects].append(lesson.id)
        corrections[None] = []
        return [
            as_kept(lesson, [id for id in corrections[lesson.corrects] if id != lesson.id])
            for lesson in sorted(asked_for, key=lambda lesson: -(lesson.t or 0))
        ]


def as_kept(one: Lesson, rivals: list[str]) -> Kept:
    """Convert a lesson to the form that `remember` returns."""
    old = next((old for old in one.replaced if old.id == one.corrects), None)
    old = old or next(iter(one.replaced), None)
    return Kept(one.id, one.ns, one.t, one.text, one.project, one.path, one.corrects, old, rivals)
