"""Hiding an event or fact on every device, undoing that, and purging it for good."""

import msgspec

from pps_sync.engine.engine import Engine
from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.names import namespace_or_default
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.index.catalog.rows import key_of
from pps_sync.upkeep import purging
from pps_sync.upkeep.redaction import shows, traces_of


class Forgotten(msgspec.Struct, frozen=True):
    ids: list[str]  # the one asked for, then what was made from it and, in a purge, its echoes
    purged: bool = False
    still_held: list[str] = []  # files that hold purged text until their device hears of it


def forget(engine: Engine, id: str, *, purge: bool = False, ns: str | None = None) -> Forgotten:
    record = _find(engine, id, ns)
    if purge:
        engine.folder.check_writable()
        purged = [record]
        if not any(request.fields.get("purge") for request in _requests(engine, record.id)):
            purged = purging.request_purge(engine, record)
        purging.carry_out(engine, also_shared=True)
        return Forgotten([r.id for r in purged], True, purging.still_held(engine))
    hidden = [] if _requests(engine, record.id) else [record]
    made = _made_from(engine, record)
    if hidden or made:
        engine.append([_removal("forget", one) for one in (*hidden, *made)])
    return Forgotten([one.id for one in (record, *made)])


def unforget(engine: Engine, id: str, *, ns: str | None = None) -> None:
    requests = _requests(engine, scrub(id))
    if any(request.fields.get("purge") for request in requests):
        raise InvalidInput(f"{id} was purged, so its text is gone; add it again if you have it")
    record = _find(engine, id, ns)
    requests += _hidden_with(engine, record, requests)
    engine.append([_removal("restore", request) for request in requests])


def _made_from(engine: Engine, record: Record) -> list[Record]:
    """What reflection made of an event, unless it rests on another too and does not quote this."""
    citing = engine.select(
        "kind IN ('fact', 'triplet') AND ns IS ? AND instr(fields, ?)", [record.ns, record.id]
    )
    traces, made = traces_of(record.text), []
    for one in citing:
        sources = _sources(engine, one.id)
        has_other = any(engine.get(id) for id in sources - {record.id})
        if record.id in sources and (not has_other or shows(one.text, traces)):
            made.append(one)
    return made


def _hidden_with(engine: Engine, record: Record, requests: list[Record]) -> list[Record]:
    """The removals of what was made from it. One that came earlier was meant for its own sake."""
    if not requests:
        return []
    later = engine.select(
        "kind = 'forget' AND target NOT NULL AND t > ? AND json_extract(fields, '$.purge') IS NULL",
        [min(request.t or 0 for request in requests)],
    )
    return [r for r in later if record.id in _sources(engine, r.fields["target"])]


def _sources(engine: Engine, id: str) -> set[str]:
    lists = (copy.fields.get("events") for copy in engine.copies(id))
    return {id for ids in lists if isinstance(ids, list) for id in ids if isinstance(id, str)}


def _removal(kind: str, record: Record) -> dict[str, object]:
    return {"kind": kind, "ns": namespace_or_default(record.ns), "text": "", "target": record.id}


def _requests(engine: Engine, id: str) -> list[Record]:
    return engine.select("target = ? AND kind = 'forget'", [key_of(id)])


def _find(engine: Engine, id: str, ns: str | None) -> Record:
    """The record, even if it is hidden already."""
    id = scrub(id).strip()
    record = engine.get(id) or next(iter(engine.copies(id)), None)
    if record is None or (ns is not None and record.ns not in (ns, None)):
        raise NotFound(f"no event or fact has the id {id!r}; `pps search` shows ids")
    if record.family in ("passage", "document"):
        raise InvalidInput(f"{id} is part of a note; edit or delete {record.path} instead")
    if record.kind in ("forget", "restore"):
        raise InvalidInput(f"{id} is itself a removal; give the id of what it names")
    return record
