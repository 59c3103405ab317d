"""Hiding an event or fact on every device, undoing that, and purging it for good."""

import msgspec

from pps_sync.engine import purging
from pps_sync.engine.engine import Engine
from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.names import namespace_or_default
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.index.rows import key_of


class Forgotten(msgspec.Struct, frozen=True):
    ids: list[str]  # the one asked for, then its echoes and, in a purge, what was made from it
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
    if not _requests(engine, record.id):
        engine.append([_removal("forget", record)])
    return Forgotten([record.id])


def unforget(engine: Engine, id: str, *, ns: str | None = None) -> None:
    requests = _requests(engine, scrub(id))
    if any(request.fields.get("purge") for request in requests):
        raise InvalidInput(f"{id} was purged, so its text is gone; add it again if you have it")
    _find(engine, id, ns)
    engine.append([_removal("restore", request) for request in requests])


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
