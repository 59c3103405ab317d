"""What stands for a project and for everywhere, as a person reviews it: with its past."""

from collections.abc import Iterator
from typing import Literal

import msgspec

from pps_sync.agents.recall.excerpts import is_at_home
from pps_sync.agents.recall.opening import written_facts
from pps_sync.agents.recall.statements import statements
from pps_sync.formats.records import Record, project_key
from pps_sync.index.catalog.rows import project_of
from pps_sync.index.graph.statements import statement_of
from pps_sync.layers.lessons.remembered import Remembered
from pps_sync.projects.decisions import current_decisions
from pps_sync.store.store import Store

Sort = Literal["remembered", "rule", "decision"]


class Earlier(msgspec.Struct, frozen=True):
    id: str | None  # None for a value that a decision's file had before
    t: int | None
    text: str
    is_certain: bool = True  # else it is only on the same subject, and is still told


class Standing(msgspec.Struct, frozen=True):
    id: str  # of a recorded decision, the path of its file
    sort: Sort
    why: str
    t: int | None
    text: str
    project: str | None  # None if it holds everywhere
    replaced: list[Earlier] = []
    rivals: list[str] = []  # other corrections of the same record
    key: str | None = None  # of a recorded decision


def what_stands(store: Store, ns: str, project: str | None) -> list[Standing]:
    found = [
        *_remembered(store, ns, project),
        *_stated(store, ns, project),
        *(_fact(store, fact) for fact in written_facts(store, ns, project)),
        *(_recorded(store, project) if project else ()),
    ]
    return sorted(found, key=lambda each: -(each.t or 0))


def _remembered(store: Store, ns: str, project: str | None) -> Iterator[Standing]:
    for k in Remembered(store).list(ns=ns, project=project):
        earlier = [Earlier(old.id, old.t, old.text) for old in filter(None, [k.replaced])]
        why = "asked to be remembered"
        yield Standing(k.id, "remembered", why, k.t, k.text, k.project, earlier, k.rivals)


def _stated(store: Store, ns: str, project: str | None) -> list[Standing]:
    stated = list(statements(store, ns, project))
    found: dict[str, Standing] = {}
    for _, is_rule, first, later in stated:
        last = later or first
        record = last.record
        sort: Sort = "rule" if is_rule else "decision"
        why = "a proposal that you approved" if "approved" in last.mark else f"stated as a {sort}"
        its = project_of(record, record.original) if is_at_home(record, project) else None
        fresh = Standing(record.id, sort, why, record.t, last.text, its)
        standing = found.setdefault(record.id, fresh)
        if later:
            standing.replaced.append(Earlier(first.record.id, first.record.t, first.text, False))
    outdated = {each.excerpt.record.id for each in stated if each.later}
    return [standing for id, standing in found.items() if id not in outdated]


def _fact(store: Store, fact: Record) -> Standing:
    statement = statement_of(fact)
    olds = filter(None, map(store.events.get, statement.supersedes if statement else ()))
    return Standing(
        fact.id,
        "rule" if fact.fields.get("type") == "preference" else "decision",
        "a distilled fact",
        fact.t,
        fact.text,
        project_of(fact, fact.original),
        [Earlier(old.id, old.t, old.text) for old in olds],
    )


def _recorded(store: Store, project: str) -> Iterator[Standing]:
    for d, file in current_decisions(store, None):
        if project_key(d.project) == project_key(project):
            earlier = [Earlier(None, old.made, f"{d.key}: {old.value}") for old in d.earlier]
            text, why = f"{d.key}: {d.value}", "recorded for the project"
            yield Standing(file.path, "decision", why, d.made, text, project, earlier, key=d.key)
