"""Answers the requests that list lessons, preview an agent's briefing, and change a lesson."""

import secrets
from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice
from typing import Annotated, Any, Literal

import msgspec

from pps_sync.errors import FileChanged, InvalidInput
from pps_sync.layers.lessons.lesson import Lesson
from pps_sync.layers.lessons.revising import Revision
from pps_sync.memory import Memory
from pps_sync.web.answers.finding import row
from pps_sync.web.excerpts import Marker

_UNDOABLE = 100
_SOURCES_SHOWN = 5
_AT_A_TIME = 30

_Limit = Annotated[int, msgspec.Meta(ge=1)]

# Changes that the page can still undo, by a random key, oldest first.
_revisions: dict[str, Revision] = {}


def lessons(
    memory: Memory,
    project: str | None = None,
    ns: str = "personal",
    seen: frozenset[str] = frozenset(),
    new: _Limit = _AT_A_TIME,
    first: _Limit = _AT_A_TIME,
    rest: _Limit = _AT_A_TIME,
    forgotten: Annotated[int, msgspec.Meta(ge=1, le=2_000)] = 10,
) -> object:
    """List the lessons in force in `project`, including the lessons that apply to every project.

    They come in three lists, and the parameter of each list's name limits its length: `new` has
    those that the browser has not `seen`, `first` those in the briefing, and `rest` the others.
    """
    briefing = memory.telling.next_briefing(project=project, ns=ns)
    rivals = {kept.id: kept.rivals for kept in memory.remembered.list(ns=ns, project=project)}
    places = {item.id: place for place, item in enumerate(briefing.items)}
    lists: dict[str, list[Lesson]] = {"new": [], "first": [], "rest": []}
    for one in memory.telling.standing(project=project, ns=ns):
        is_new = one.source != "person" and one.id not in seen
        lists["new" if is_new else "first" if one.id in places else "rest"].append(one)
    lists["new"].sort(key=lambda one: (-(one.t or 0), one.id))  # confirming keeps this order
    lists["first"].sort(key=lambda one: places[one.id])
    limits = {"new": new, "first": first, "rest": rest}
    shown = {name: lists[name][:limit] for name, limit in limits.items()}
    details = iter(described(memory, list(chain.from_iterable(shown.values())), ns))
    hidden = memory.browsing.contents.forgotten(ns, forgotten + 1)
    return {
        "lists": {
            name: {
                "lessons": [
                    one | {"rivals": rivals.get(one["id"], [])}
                    for one in islice(details, len(shown[name]))
                ],
                "total": len(lists[name]),
            }
            for name in lists
        },
        "new_ids": [one.id for one in lists["new"]],
        "briefing": briefing.text,
        "briefed": list(places),
        "spending": memory.consent.spending(),
        "forgotten": [
            msgspec.structs.asdict(each) | {"first": row(each.first, Marker(""))}
            for each in hidden[:forgotten]
        ],
        "more": min(4 * forgotten, 2_000) if len(hidden) > forgotten else None,
    }


def lesson_ids(memory: Memory, ns: str = "personal") -> object:
    """List the ids of all lessons.

    The web page saves them on the user's first visit, so that it can mark later lessons as new.
    """
    return [lesson.id for lesson in memory.lessons.list(ns=ns)]


def described(memory: Memory, standing: Sequence[Lesson], ns: str) -> list[dict[str, Any]]:
    """Add to each lesson the turns that it was drawn from, and the number of conversations to which
    hooks gave it."""
    if not standing:
        return []
    heard = {(item.id, one.session) for one in memory.telling.told() for item in one.items}
    told = Counter(id for id, _ in heard)
    cited = {id for lesson in standing for id in lesson.from_[:_SOURCES_SHOWN]}
    turns = {entry.id: entry for entry in memory.browsing.entries(cited)}
    public = {lesson.id: lesson.text for lesson in memory.for_agent().lessons.list(ns=ns)}

    def describe(lesson: Lesson) -> dict[str, Any]:
        sources = [turns[id] for id in lesson.from_[:_SOURCES_SHOWN] if id in turns]
        return msgspec.structs.asdict(lesson) | {
            "seen_in": ns,
            "told": sum(told[id] for id in (lesson.id, *lesson.duplicates)),
            "quote": lesson.quote or (sources[0].text[:300] if sources else ""),
            "sources": [{"id": turn.id, "t": turn.t, "author": turn.title} for turn in sources],
            "is_private": lesson.source != "typed" and lesson.id not in public,
            "has_secret": public.get(lesson.id, lesson.text) != lesson.text,
        }

    return list(map(describe, standing))


class Shown(msgspec.Struct, frozen=True):
    """Identifies a lesson as the user saw it, so that a change made since can be detected."""

    id: str
    text: str
    project: str | None
    ns: str


def revise(
    memory: Memory,
    shown: Shown,
    how: Literal["confirm", "edit", "move", "drop"],
    text: str = "",
    project: str | None = None,
) -> object:
    """Confirm, edit, move or drop a lesson, unless it has changed since the page showed it.

    An edit gives the lesson the new `text`, and a move puts it in `project`.
    """
    standing = memory.telling.standing(project=shown.project, ns=shown.ns)
    seen = shown.id, shown.text, shown.project
    lesson = next((one for one in standing if (one.id, one.text, one.project) == seen), None)
    if lesson is None:
        raise FileChanged("this lesson changed since it was shown, so nothing was done; look again")
    revising = memory.lessons.revising
    match how:
        case "confirm":
            return _undoable(revising.confirm(lesson, shown.ns))
        case "edit":
            return _undoable(revising.edit(lesson, text, shown.ns))
        case "move":
            return _undoable(revising.move(lesson, project, shown.ns))
        case "drop":
            return _undoable(revising.drop(lesson))


def correct(memory: Memory, id: str, text: str, project: str | None) -> object:
    """Correct a record that is not a lesson, such as a turn, by saving a lesson that replaces
    it.
    """
    return _undoable(memory.lessons.revising.correct(id, text, project))


def undo(memory: Memory, key: str) -> object:
    if key not in _revisions:
        raise FileChanged("this can no longer be undone here; `pps history` has earlier versions")
    memory.lessons.revising.undo(_revisions[key])
    del _revisions[key]
    return None


def uncorrect(memory: Memory, id: str, replaced: str) -> object:
    """Undo a correction: restore the record `replaced`, and forget the lesson `id` that replaced
    it.

    The record is restored first, so that a failure in between cannot leave both hidden.
    """
    if memory.browsing.contents.fate(replaced) != "corrected":
        raise InvalidInput(f"{replaced} is no longer replaced; reload the page")
    memory.unforget(replaced)
    memory.forget(id)
    return None


def forget_revisions() -> None:
    """Clear the undo history, since an undo could write a purged text back."""
    _revisions.clear()


def _undoable(revision: Revision) -> object:
    _revisions[key := secrets.token_hex(8)] = revision
    for old in list(_revisions)[:-_UNDOABLE]:
        del _revisions[old]
    return {"id": revision.id, "key": key}
