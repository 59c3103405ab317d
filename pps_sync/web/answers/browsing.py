"""The start page, and the lists of notes and conversations."""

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
        "totals": contents.totals(),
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
    rows = [
        row(thread.first, Marker(""))
        | {"end": thread.end, "turns": thread.turns, "is_told": thread.session in told}
        for thread in threads[:_CONVERSATIONS]
    ]
    here = (
        each
        for each in told.values()
        if (each.project is None if of_none else project in (None, project_key(each.project)))
    )
    return {"rows": rows, "has_next": len(threads) > _CONVERSATIONS, "told": list(here)[:_LATEST]}
