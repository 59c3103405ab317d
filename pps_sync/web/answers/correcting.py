"""What stands and what agents were told, and putting it right."""

from hashlib import sha256
from typing import Annotated

import msgspec

from pps_sync.errors import FileChanged, InvalidInput
from pps_sync.memory import Memory
from pps_sync.upkeep.forgetting import Forgotten
from pps_sync.web.answers.finding import row
from pps_sync.web.excerpts import Marker


def standing(
    memory: Memory,
    project: str | None = None,
    ns: str = "personal",
    forgotten: Annotated[int, msgspec.Meta(ge=1, le=2_000)] = 10,
) -> object:
    rivals = {kept.id: kept.rivals for kept in memory.remembered.list(ns=ns, project=project)}
    stands = [
        msgspec.structs.asdict(lesson) | {"rivals": rivals.get(lesson.id, [])}
        for lesson in memory.telling.standing(project=project, ns=ns)
    ]
    hidden = memory.browsing.contents.forgotten(ns, forgotten + 1)
    return {
        "standing": stands,
        "forgotten": [
            msgspec.structs.asdict(each) | {"first": row(each.first, Marker(""))}
            for each in hidden[:forgotten]
        ],
        "more": min(4 * forgotten, 2_000) if len(hidden) > forgotten else None,
    }


def told(memory: Memory, session: str) -> object:
    """Each item comes with the record that it quotes, if that still stands."""
    occasions = memory.telling.told(session)
    ids = {item.id for occasion in occasions for item in occasion.items}
    rows = {entry.id: row(entry, Marker("")) for entry in memory.browsing.entries(ids)}
    return [
        msgspec.structs.asdict(occasion)
        | {"items": [msgspec.structs.asdict(i) | {"row": rows.get(i.id)} for i in occasion.items]}
        for occasion in occasions
    ]


def wording(memory: Memory, id: str) -> object:
    """What a correction starts from."""
    found = memory.show(id, context=0)
    return {"text": found.text, "ns": found.ns, "project": memory.browsing.contents.project_of(id)}


def remember(
    memory: Memory, text: str, project: str | None, ns: str, replaces: str | None = None
) -> object:
    """With no `project` it holds everywhere, wherever `pps ui` was started."""
    return memory.remember(
        text, project=project, everywhere=project is None, replaces=replaces, ns=ns
    )


def decide(memory: Memory, project: str, key: str, value: str) -> object:
    return memory.projects.decide(key, value, project=project)


def forget(memory: Memory, id: str | None = None, session: str | None = None) -> object:
    """Gives the ids that an undo brings back: not those that were hidden before."""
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


def uncorrect(memory: Memory, id: str) -> object:
    """The old one comes back first, so that a failure between the two loses neither."""
    named = memory.show(id, context=0).fields.get("replaces")
    replaced = named[0] if isinstance(named, list) else named
    if not isinstance(replaced, str):
        raise InvalidInput(f"{id} corrects nothing; forget it instead")
    memory.unforget(replaced)
    memory.forget(id)
    return None


def plan(memory: Memory, id: str | None = None, session: str | None = None) -> object:
    planned = memory.forget(id, session=session, purge=True, dry_run=True)
    return msgspec.structs.asdict(planned) | {"seal": _seal(planned)}


def purge(memory: Memory, shown: str, id: str | None = None, session: str | None = None) -> object:
    """`shown` is the seal of the plan that the person agreed to."""
    done = memory.forget(id, session=session, purge=True, confirm=lambda now: _seal(now) == shown)
    if done.dry_run:
        raise FileChanged("the plan changed since it was shown, so nothing was purged; look again")
    return done


def _seal(planned: Forgotten) -> str:
    return sha256(msgspec.json.encode(planned)).hexdigest()
