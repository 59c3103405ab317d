"""Builds the start page, and the lists of notes and conversations."""

from collections import Counter, defaultdict
from typing import Annotated

import msgspec

from pps_sync.formats.records import project_key
from pps_sync.memory import Memory
from pps_sync.web.answers.finding import row
from pps_sync.web.excerpts import Marker

_Page = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
_NOTES, _CONVERSATIONS, _LATEST, _TAGS = 100, 50, 5, 200


def start(memory: Memory) -> object:
    contents = memory.browsing.contents
    top = contents.notes(limit=0)
    return {
        "totals": contents.totals() | {"lessons": len(memory.lessons.list())},
        "folders": top.folders,
        "loose_notes": top.total,
        "tags": top.tags[:_TAGS],
        "latest": [
            row(entry, Marker("")) for entry in memory.browsing.timeline(limit=_LATEST).entries
        ],
    }


def projects(memory: Memory) -> object:
    return memory.browsing.contents.projects()


def notes(memory: Memory, folder: str = "", tag: str = "", page: _Page = 1) -> object:
    found = memory.browsing.contents.notes(folder, tag, offset=(page - 1) * _NOTES, limit=_NOTES)
    return {
        "folders": found.folders,
        "tags": found.tags[:_TAGS],
        "rows": [row(entry, Marker("")) for entry in found.notes],
        "total": found.total,
        "has_next": page * _NOTES < found.total,
    }


def conversations(
    memory: Memory, project: str | None = None, of_none: bool = False, page: _Page = 1
) -> object:
    threads = memory.browsing.contents.conversations(
        "" if of_none else project, offset=(page - 1) * _CONVERSATIONS, limit=_CONVERSATIONS + 1
    )
    told = {each.session: each for each in memory.telling.sessions()}
    shown = threads[:_CONVERSATIONS]
    sessions = defaultdict(list)
    for thread in shown:
        if thread.session and thread.first.ns:
            sessions[thread.first.ns, thread.project].append(thread.session)
    outlines = {
        outline.session: outline
        for (ns, its_project), names in sessions.items()
        for outline in memory.telling.outlines(names, project=its_project, ns=ns)
    }
    taught = _lessons_by_session(memory, {ns for ns, _ in sessions})
    rows = [
        row(thread.first, Marker(""))
        | {
            "project": thread.project,
            "end": thread.end,
            "turns": thread.turns,
            "is_told": thread.session in told,
            "outline": outlines.get(thread.session or ""),
            "lessons": taught[thread.session or ""],
        }
        for thread in shown
    ]
    # Hooks may have given memories to a session that is not among the conversations above, for
    # example because none of its turns was stored. The page shows such sessions in a separate list.
    listed, has_next = {thread.session for thread in shown}, len(threads) > _CONVERSATIONS
    here = (
        each
        for each in told.values()
        if (each.project is None if of_none else project in (None, project_key(each.project)))
        if each.session not in listed and (not has_next or each.t >= shown[-1].end)
    )
    return {"rows": rows, "has_next": has_next, "told": list(here)[:_LATEST]}


def _lessons_by_session(memory: Memory, namespaces: set[str]) -> Counter[str]:
    """Count the lessons that were drawn from each conversation, by session id.

    Lessons that have been replaced or dropped are not counted.
    """
    lessons = [lesson for ns in namespaces for lesson in memory.lessons.list(ns=ns)]
    session_of = memory.browsing.contents.sessions_of({id for one in lessons for id in one.from_})
    showing = ({session_of[id] for id in one.from_ if id in session_of} for one in lessons)
    return Counter(session for sessions in showing for session in sessions)
