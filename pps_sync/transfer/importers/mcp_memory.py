"""Imports the graph of the MCP reference memory server.

Its file has one entity or relation on each line, and no times.
"""

import re
from pathlib import Path
from typing import Any

from pps_sync.errors import InvalidInput
from pps_sync.formats.events import derived_id
from pps_sync.formats.facts import fact_id
from pps_sync.formats.json_lines import as_text
from pps_sync.formats.triplets import triplet_event
from pps_sync.transfer.importers.entries import NO_TEXT, Context, DatedFact, Entry, Found, Skip
from pps_sync.transfer.importers.reading.files import head, modified
from pps_sync.transfer.importers.reading.lines import NOT_JSON, objects_in

NAME = "mcp-memory"

_TYPE = re.compile(
    rb'^\{(?=.*?(?<!\\)"(?:entity|relation)Type")'
    rb'.*?(?<!\\)"(?:_?type": ?"(?:entity|relation)"|observations": ?\[|from": ?")',
    re.MULTILINE,
)
_FILES = ("memory.jsonl", "memory.json")  # the second is older, and also JSON Lines
_NAMELESS = "a name is missing"


def recognises(path: Path) -> bool:
    return _file_at(path) is not None


def _file_at(path: Path) -> Path | None:
    files = [path / name for name in _FILES] if path.is_dir() else [path]
    return next((file for file in files if _TYPE.search(head(file))), None)


def read(path: Path, context: Context) -> Found:
    file = _file_at(path) or path
    ns, t, lines = context.ns, modified(file), list(objects_in(file))
    types = {
        _text(line, "name"): _text(line, "entityType")
        for _, line in lines
        if line and _type(line) == "entity"
    }

    def triplet(kind: str, where: str, subject: str, predicate: str, object: str) -> Entry | Skip:
        try:
            event = triplet_event(
                subject,
                predicate,
                object,
                ns=ns,
                subject_type=types.get(subject),
                object_type=types.get(object),
                id=derived_id(ns, NAME, subject, predicate, object),
                t=t,
            )
        except InvalidInput:
            return Skip(kind, _NAMELESS, where)
        elsewhere = context.elsewhere(lambda ns: [derived_id(ns, NAME, subject, predicate, object)])
        return Entry(kind, [event], where=where, elsewhere=elsewhere)

    for number, line in lines:
        where = f"{file.name}:{number}"
        if line is None:
            yield Skip("other lines", NOT_JSON, where)
        elif _type(line) == "relation":
            names = (_text(line, key) for key in ("from", "relationType", "to"))
            yield triplet("relations", where, *names)
        elif _type(line) == "entity":
            name = _text(line, "name")
            yield triplet("entities", where, name, "IS_A", types[name] or "entity")
            yield from _observations(line, ns, t, where)
        else:
            yield Skip("other lines", "neither an entity nor a relation", where)


def _type(line: dict[str, Any]) -> str | None:
    """Return a line's type. Forks of the server call the field `_type`, or leave it out."""
    if stated := _text(line, "type") or _text(line, "_type"):
        return stated
    return "entity" if "entityType" in line else "relation" if "relationType" in line else None


def _observations(entity: dict[str, Any], ns: str, t: int, where: str) -> Found:
    name, listed = _text(entity, "name"), entity.get("observations") or []
    type = "person" if _text(entity, "entityType").lower() == "person" else "entity"
    for observation in listed if isinstance(listed, list) else [listed]:
        value = as_text(observation or "").strip()
        if not name or not value:
            yield Skip("observations", NO_TEXT if name else _NAMELESS, where)
            continue
        fact = {"id": fact_id(type, name, value), "type": type, "subject": name, "value": value}
        dated = DatedFact(ns, t, fact | {"firstSeen": t, "lastSeen": t, "sources": 1})
        yield Entry("observations", facts=[dated], where=where)


def _text(line: dict[str, Any], key: str) -> str:
    return as_text(line.get(key) or "").strip()
