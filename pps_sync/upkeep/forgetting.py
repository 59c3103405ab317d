"""Hiding an event or fact on every device, undoing that, and purging it for good."""

import msgspec

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.names import namespace_or_default
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.store.store import Store
from pps_sync.upkeep import purging
from pps_sync.upkeep.redaction import shows, traces_of


class Forgotten(msgspec.Struct, frozen=True):
    ids: list[str]  # the one asked for, then what was made from it and, in a purge, its echoes
    purged: bool = False
    still_held: list[str] = []  # files that hold purged text until their device hears of it


def forget(store: Store, id: str, *, purge: bool = False, ns: str | None = None) -> Forgotten:
    store.events.require_whole()
    record = _find(store, id, ns)
    if purge:
        store.folder.check_writable()
        purged = [record]
        if not any(request.fields.get("purge") for request in store.events.removals_of(record.id)):
            purged = purging.request_purge(store, record)
        purging.carry_out(store, also_shared=True)
        return Forgotten([r.id for r in purged], True, purging.still_held(store))
    hidden = [] if store.events.removals_of(record.id) else [record]
    made = _made_from(store, record)
    if hidden or made:
        store.events.append([_removal("forget", one) for one in (*hidden, *made)])
    return Forgotten([one.id for one in (record, *made)])


def unforget(store: Store, id: str, *, ns: str | None = None) -> None:
    store.events.require_whole()
    requests = store.events.removals_of(scrub(id))
    if any(request.fields.get("purge") for request in requests):
        raise InvalidInput(f"{id} was purged, so its text is gone; add it again if you have it")
    record = _find(store, id, ns)
    requests += _hidden_with(store, record, requests)
    store.events.append([_removal("restore", request) for request in requests])


def _made_from(store: Store, record: Record) -> list[Record]:
    """What reflection made of an event, unless it rests on another too and does not quote this."""
    citing = store.events.made_from([record.id])
    traces, made = traces_of(record.text), []
    for one in citing:
        sources = _sources(store, one.id)
        has_other = any(store.events.get(id) for id in sources - {record.id})
        if record.id in sources and (not has_other or shows(one.text, traces)):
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
    if record is None or (ns is not None and record.ns not in (ns, None)):
        raise NotFound(f"no event or fact has the id {id!r}; `pps search` shows ids")
    if record.family in ("passage", "document"):
        raise InvalidInput(f"{id} is part of a note; edit or delete {record.path} instead")
    if record.kind in ("forget", "restore"):
        raise InvalidInput(f"{id} is itself a removal; give the id of what it names")
    return record
