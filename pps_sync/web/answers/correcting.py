"""Answers the page's requests to show the memories that hooks gave agents, and to remember, forget
and purge."""

from hashlib import sha256
from typing import Any

import msgspec

from pps_sync.agents.recall.briefing import RECENT
from pps_sync.agents.recall.lines import Item
from pps_sync.errors import FileChanged
from pps_sync.formats.credentials import find_secrets
from pps_sync.layers.lessons.revising import LONGEST_STATEMENT
from pps_sync.memory import Memory
from pps_sync.upkeep.forgetting import Forgotten
from pps_sync.web.answers.finding import row
from pps_sync.web.answers.lessons import described, forget_revisions
from pps_sync.web.excerpts import Marker

_ECHOES_SHOWN = 200


def told(memory: Memory, session: str) -> list[dict[str, Any]]:
    """List the items that hooks gave an agent in a session, each with its record if the record
    still exists."""
    occasions = memory.telling.told(session)
    ids = {item.id.partition("#")[0] for occasion in occasions for item in occasion.items}
    rows = {entry.id: row(entry, Marker("")) for entry in memory.browsing.entries(ids)}
    lessons: dict[str, object] = {}
    for project, ns in {(occasion.project, occasion.ns) for occasion in occasions}:
        standing = [one for one in memory.telling.standing(project=project, ns=ns) if one.id in ids]
        lessons |= {one["id"]: one for one in described(memory, standing, ns)}

    def linked(item: Item) -> dict[str, Any]:
        found = {"lesson": lessons.get(item.id), "row": rows.get(item.id.partition("#")[0])}
        return msgspec.structs.asdict(item) | found | {"is_outline": item.section == RECENT}

    return [
        msgspec.structs.asdict(occasion) | {"items": list(map(linked, occasion.items))}
        for occasion in occasions
    ]


def wording(memory: Memory, id: str) -> object:
    """Return a record's text to prefill the correction form, or "" if the record is long."""
    found, project = memory.show(id, context=0), memory.browsing.contents.project_of(id)
    is_long = len(found.text) > LONGEST_STATEMENT
    return {"text": "" if is_long else found.text, "is_long": is_long, "project": project}


def remember(memory: Memory, text: str, project: str | None, ns: str) -> object:
    """Save a lesson that the user typed into the page.

    With no `project`, the lesson applies to every project, even if `pps ui` was started inside one.
    """
    saved = memory.remember(text, project=project, everywhere=project is None, ns=ns)
    return msgspec.structs.asdict(saved) | {"has_secret": bool(find_secrets(saved.text))}


def forget(memory: Memory, id: str | None = None, session: str | None = None) -> object:
    """Forget a record or session. Return the ids that an undo should restore, which exclude records
    that were already hidden."""
    shown: list[str] = []

    def note_shown(plan: Forgotten) -> bool:
        shown.extend(entry.id for entry in memory.browsing.entries(plan.ids))
        return True

    memory.forget(id, session=session, confirm=note_shown)
    return shown


def unforget(memory: Memory, ids: list[str]) -> object:
    for id in ids:
        memory.unforget(id)
    return None


def plan(
    memory: Memory, id: str | None = None, session: str | None = None, also: tuple[str, ...] = ()
) -> object:
    """Return what a purge (permanent erasure) would remove, for the user to approve.

    The result has an excerpt of each other record that repeats some of the text, and a hash of the
    plan, which the page must send back to `purge`.
    """
    planned = memory.forget(id, session=session, also=also, purge=True, dry_run=True)
    going = " ".join(entry.text for entry in memory.browsing.entries(planned.ids[:_ECHOES_SHOWN]))
    echoes = memory.browsing.entries(one.id for one in planned.leftovers[:_ECHOES_SHOWN] if one.id)
    marker = Marker(going or " ".join(record.start for record in planned.records))
    rows = {entry.id: marker.excerpt(entry.text) for entry in echoes}
    return msgspec.structs.asdict(planned) | {"seal": _seal(planned), "echoes": rows}


def purge(
    memory: Memory,
    shown: str,
    id: str | None = None,
    session: str | None = None,
    also: tuple[str, ...] = (),
) -> object:
    """Permanently erase a record or session, if that still removes just what the user approved.

    `shown` is the hash of the plan that the page displayed. If the plan has changed, nothing is
    erased and FileChanged is raised.
    """
    done = memory.forget(
        id, session=session, also=also, purge=True, confirm=lambda now: _seal(now) == shown
    )
    if done.dry_run:
        raise FileChanged("the plan changed since it was shown, so nothing was purged; look again")
    forget_revisions()
    return done


def _seal(planned: Forgotten) -> str:
    return sha256(msgspec.json.encode(planned)).hexdigest()
