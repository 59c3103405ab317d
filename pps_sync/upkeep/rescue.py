"""Sync tools prune conflict copies, so what only a copy holds moves into this device's files."""

import re
from collections import defaultdict
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pps_sync.errors import FileChanged, InvalidInput
from pps_sync.folder.layout import classify
from pps_sync.folder.names import is_namespace
from pps_sync.formats.events import as_written, parse_log
from pps_sync.formats.facts import merge_facts, parse_facts
from pps_sync.formats.records import Record
from pps_sync.formats.times import local_day
from pps_sync.index.catalog.reader import Catalog
from pps_sync.store.facts_file import merge_into_own_file

if TYPE_CHECKING:
    from pps_sync.engine.engine import Engine

_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def adopt(engine: "Engine") -> int:
    """Returns how many events and facts were taken in. Harmless when every device does it."""
    purged = engine.purged_ids()
    stranded = [r for r in engine.read(lambda ix: _stranded(ix.catalog)) if r.id not in purged]
    events = [as_written(record) for record in stranded if record.family == "event"]
    engine.append(events, verbatim=True)
    facts: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    for fact in stranded:
        if fact.family == "fact" and fact.ns and is_namespace(fact.ns):
            day = _DAY.match(fact.path.rpartition("/")[2])
            facts[fact.ns, day[0] if day else local_day(fact.t or 0)].append(fact.fields)
    for (ns, day_name), group in facts.items():
        merge_into_own_file(engine, ns, day_name, group)
    return len(events) + sum(map(len, facts.values()))


def _stranded(catalog: Catalog) -> list[Record]:
    """The records of copies that would be lost, or changed, with the copies gone."""
    in_copies = "file IN (SELECT id FROM files WHERE original IS NOT NULL)"
    safe = "SELECT 1 FROM records AS other JOIN files ON files.id = other.file AND original IS NULL"
    found = catalog.occurrences(
        f"{in_copies} AND family IN ('event', 'fact') AND NOT EXISTS ({safe}"
        " WHERE other.key = records.key AND other.checksum = records.checksum"
        " AND other.anonymous <= records.anonymous) ORDER BY t, path, line"
    )
    copies = {path for (path,) in catalog.query("SELECT path FROM files WHERE original NOT NULL")}
    distinct = {(r.id, r.anonymous, r.t, r.text, str(r.fields)): r for r in found}
    return [r for r in distinct.values() if r.family == "event" or _adds_to(catalog, r, copies)]


def _adds_to(catalog: Catalog, fact: Record, copies: set[str]) -> bool:
    safe = [other.fields for other in catalog.copies(fact.id) if other.path not in copies]
    return not safe or merge_facts([*safe, fact.fields]) != merge_facts(safe)


def spent_copies(engine: "Engine") -> list[str]:
    """Copies of logs and facts that hold nothing of their own, not even an unreadable line."""
    return list(_spent(engine))


def remove_spent_copies(engine: "Engine") -> list[str]:
    removed = []
    for path, data in _spent(engine).items():
        with suppress(FileChanged):
            engine.remove_file(path, expected=data)
            removed.append(path)
    return removed


def _spent(engine: "Engine") -> dict[str, bytes]:
    listed = engine.query("SELECT path FROM files WHERE original NOT NULL AND trouble IS NULL")
    contents = {}
    for (path,) in sorted(listed):
        place = classify(path)
        if place is not None and place.reader in ("log", "facts"):
            with suppress(InvalidInput):
                data = engine.folder.read(path) or b""
                parsed = (
                    parse_log(data, path=path)
                    if place.reader == "log"
                    else parse_facts(data, path=path, ns=place.ns or "")
                )
                if not parsed.problems:
                    contents[path] = data
    if not contents:
        return {}
    engine.reconcile(["memory"])  # after reading, so that we judge at least what we would delete
    if engine.query("SELECT 1 FROM files WHERE path LIKE '(waiting)/%'"):
        return {}  # safe on this device only
    ids = {r.id for r in engine.read(lambda ix: _stranded(ix.catalog))} - engine.purged_ids()
    needed = {copy.path for id in ids for copy in engine.copies(id)}
    return {path: data for path, data in contents.items() if path not in needed}
