"""Hiding an event or fact on every device, undoing that, and purging it for good."""

from collections.abc import Callable, Collection

import msgspec

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.names import namespace_or_default
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.store.store import Store
from pps_sync.upkeep import purging
from pps_sync.upkeep.purge_check import check
from pps_sync.upkeep.purge_plan import Cut, Leftover, plan_purge
from pps_sync.upkeep.quotations import Trace, Traces, phrases_of, strings_in

_BOOKKEEPING = ("forget", "restore", "covered")
_SHORTEST_TEXT = 4
_SHOWN = 70  # characters


class Planned(msgspec.Struct, frozen=True):
    id: str
    kind: str
    start: str  # of its text


class Forgotten(msgspec.Struct, frozen=True):
    ids: list[str]  # those asked for, then what was made from them and, in a purge, their echoes
    purged: bool = False
    still_held: list[str] = []  # files that hold purged text until their device hears of it
    dry_run: bool = False  # this is only the plan
    records: list[Planned] = []  # only in a plan, so that a purge does not repeat the text
    cuts: list[Cut] = []
    leftovers: list[Leftover] = []


Confirm = Callable[[Forgotten], bool]


def choose(
    store: Store,
    id: str | None,
    *,
    text: str | None = None,
    session: str | None = None,
    ns: str | None = None,
    for_purge: bool = False,
) -> list[Record]:
    """The records that an id, an exact text or a conversation names, hidden or not."""
    if [id, text, session].count(None) != 2:
        raise InvalidInput("give just one of an id, a text and a session")
    if for_purge or id is None:
        store.files.reconcile()
    if id is not None:
        store.events.require_whole()  # which does not wait for another process's indexing
        return [_find(store, id, ns)]
    if text is None:
        found = store.events.in_session(scrub(session or ""))
    elif len((text := scrub(text)).strip()) < _SHORTEST_TEXT:
        raise InvalidInput(f"so short a text is in too much; give {_SHORTEST_TEXT} characters")
    else:
        found = [r for r in store.events.holding([text]) if r.family != "document"]
        found = [r for r in found if any(text in s for s in strings_in([r.text, r.fields]))]
    found = [r for r in found if r.kind not in _BOOKKEEPING and (ns is None or r.ns in (ns, None))]
    if session is not None and not found:
        raise NotFound(f"no event is in the session {session!r}; `pps log show --json` shows them")
    return list({record.id: record for record in found}.values())


def hide(store: Store, records: list[Record], confirm: Confirm | None = None) -> Forgotten:
    if not records:
        raise NotFound("no event or fact matches; a text must be exact, in its case too")
    asked = {record.id: record for record in records}
    every = list((asked | {one.id: one for one in _made_from(store, records)}).values())
    plan = Forgotten([one.id for one in every], dry_run=True, records=_planned(every))
    if confirm and not confirm(plan):
        return plan
    # What was only replaced is still quoted beside its correction, until it is forgotten too.
    shown = [one for one in every if all(map(is_replacement, store.events.removals_of(one.id)))]
    store.events.append([_removal("forget", one) for one in shown])
    return Forgotten(plan.ids)


def replacing(store: Store, records: list[Record], *, by: str) -> list[dict[str, object]]:
    """The events that hide these records, and what was made from them, for a correction."""
    every = {one.id: one for one in (*records, *(_made_from(store, records) if records else ()))}
    return [_removal("forget", one) | {"by": by} for one in every.values()]


def is_replacement(removal: Record) -> bool:
    return "by" in removal.fields


def forget(store: Store, id: str, *, ns: str | None = None) -> Forgotten:
    return hide(store, choose(store, id, ns=ns))


def purge(
    store: Store,
    records: list[Record],
    *,
    text: str | None,
    notes: Collection[str],
    ns: str | None,
    confirm: Confirm | None,
    remake: Callable[[list[str]], None],
) -> Forgotten:
    """Plan, show, apply, then check the bytes. `remake` is given the files that were cut."""
    plan = plan_purge(store, records, exact=scrub(text or ""), notes=notes, ns=ns)
    ids = [record.id for record in plan.records]
    cuts = [*(cut for _, cut in plan.cuts), *plan.history_cuts]
    shown = Forgotten(ids, False, [], True, _planned(plan.records), cuts, plan.leftovers)
    if confirm and not confirm(shown):
        return shown
    store.folder.check_writable()
    is_index_clean = purging.apply(store, plan, remake)
    held = purging.still_held(store)
    leftovers = [*plan.leftovers, *check(store, plan, held, is_index_clean)]
    return Forgotten(ids, True, held, cuts=cuts, leftovers=leftovers)


def _planned(records: list[Record]) -> list[Planned]:
    return [Planned(r.id, r.kind, " ".join(r.text[:_SHOWN].split())) for r in records]


def unforget(store: Store, id: str, *, ns: str | None = None) -> None:
    store.events.require_whole()
    requests = store.events.removals_of(scrub(id))
    if any(request.fields.get("purge") for request in requests):
        raise InvalidInput(f"{id} was purged, so its text is gone; add it again if you have it")
    record = _find(store, id, ns)
    requests += _hidden_with(store, record, requests)
    store.events.append([_removal("restore", request) for request in requests])


def _made_from(store: Store, records: list[Record]) -> list[Record]:
    """What reflection made of events, unless it rests on another too and quotes none of these."""
    ids, traces, made = {record.id for record in records}, Traces(store.state.purge_traces), []
    for record in records:  # these traces are not saved
        traces.add(record.id, Trace(record.t, record.ns, 0, []), phrases_of(record.text))
    for one in store.events.made_from(sorted(ids)):
        has_other = any(store.events.get(id) for id in _sources(store, one.id) - ids)
        if not has_other or traces.quoted_in(one, ids):
            made.append(one)
    return made


def _hidden_with(store: Store, record: Record, requests: list[Record]) -> list[Record]:
    """The removals of what was made from it. One that came earlier was meant for its own sake."""
    if not requests:
        return []
    since = min(request.t or 0 for request in requests)
    later = [r for r in store.events.removals() if (r.t or 0) > since and "purge" not in r.fields]
    return [r for r in later if record.id in _sources(store, r.fields["target"])]


def _sources(store: Store, id: str) -> set[str]:
    lists = (copy.fields.get("events") for copy in store.events.copies(id))
    return {id for ids in lists if isinstance(ids, list) for id in ids if isinstance(id, str)}


def _removal(kind: str, record: Record) -> dict[str, object]:
    return {"kind": kind, "ns": namespace_or_default(record.ns), "text": "", "target": record.id}


def _find(store: Store, id: str, ns: str | None) -> Record:
    """The record, even if it is hidden already."""
    id = scrub(id).strip()
    record = store.events.get(id) or next(iter(store.events.copies(id)), None)
    if record is None:  # it may have been purged, which can always be done again
        purges = [r for r in store.events.removals_of(id) if r.fields.get("purge")]
        record = Record(id, "event", "purged", purges[0].ns, None, "", "", {}) if purges else None
    if record is None or (ns is not None and record.ns not in (ns, None)):
        raise NotFound(f"no event or fact has the id {id!r}; `pps search` shows ids")
    if record.family in ("passage", "document"):
        raise InvalidInput(f"{id} is part of a note; edit or delete {record.path} instead")
    if record.kind in ("forget", "restore"):
        raise InvalidInput(f"{id} is itself a removal; give the id of what it names")
    return record
