"""Saves the events and facts that only a conflict copy holds, since sync tools delete copies."""

import re
from collections import defaultdict
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pps_sync.errors import FileChanged, InvalidInput
from pps_sync.folder.layout import FACTS_DIR, LOG_DIR, WAITING, classify
from pps_sync.folder.names import is_namespace
from pps_sync.formats.events import as_written, parse_log
from pps_sync.formats.facts import merge_facts, parse_facts
from pps_sync.formats.records import Record
from pps_sync.formats.times import local_day
from pps_sync.store.facts_file import merge_into_own_file

if TYPE_CHECKING:
    from pps_sync.store.store import Store

_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def adopt(store: "Store") -> int:
    """Copy into this device's files the events and facts that exist only in a sync tool's conflict
    copies, which may be deleted at any time. Returns how many were copied.

    Several devices may do so at once: readers merge the lines that share an id.
    """
    purged = store.events.purged_ids()
    stranded = [r for r in _stranded(store) if r.id not in purged]
    events = [as_written(record) for record in stranded if record.family == "event"]
    store.events.append(events, verbatim=True)
    facts: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    for fact in stranded:
        if fact.family == "fact" and fact.ns and is_namespace(fact.ns):
            day = _DAY.match(fact.path.rpartition("/")[2])
            facts[fact.ns, day[0] if day else local_day(fact.t or 0)].append(fact.fields)
    for (ns, day_name), group in facts.items():
        merge_into_own_file(store, ns, day_name, group)
    return len(events) + sum(map(len, facts.values()))


def _stranded(store: "Store") -> list[Record]:
    """List the events and facts that would be lost or changed by deleting conflict copies."""
    found = store.events.only_in_copies()
    distinct = {(r.id, r.anonymous, r.t, r.text, str(r.fields)): r for r in found}
    return [r for r in distinct.values() if r.family == "event" or _adds_to(store, r)]


def _adds_to(store: "Store", fact: Record) -> bool:
    safe = [other.fields for other in store.events.copies(fact.id) if not other.copy_of]
    return not safe or merge_facts([*safe, fact.fields]) != merge_facts(safe)


def redundant_copies(store: "Store") -> list[str]:
    """List the conflict copies of logs and facts whose every line is in another file too."""
    return list(_redundant(store))


def remove_redundant_copies(store: "Store") -> list[str]:
    removed = []
    for path, data in _redundant(store).items():
        with suppress(FileChanged):
            store.files.remove(path, expected=data)
            removed.append(path)
    return removed


def _redundant(store: "Store") -> dict[str, bytes]:
    troubled = {problem.path for problem in store.files.problems()}
    contents = {}
    for path in sorted(store.files.copies().keys() - troubled):
        place = classify(path)
        if place is not None and place.reader in ("log", "facts"):
            with suppress(InvalidInput):
                data = store.folder.read(path) or b""
                parsed = (
                    parse_log(data, path=path)
                    if place.reader == "log"
                    else parse_facts(data, path=path, ns=place.ns or "")
                )
                if not parsed.problems:
                    contents[path] = data
    if not contents:
        return {}
    # Index after reading, so that the index knows every line of the bytes that we would delete.
    store.files.reconcile([LOG_DIR, FACTS_DIR, WAITING])
    if store.files.below(WAITING):
        # Some events are still queued on this device, and not yet in the synced folder. A conflict
        # copy may be the only synced file that has them, so delete nothing yet.
        return {}
    ids = {r.id for r in _stranded(store)} - store.events.purged_ids()
    needed = {copy.path for id in ids for copy in store.events.copies(id)}
    return {path: data for path, data in contents.items() if path not in needed}
