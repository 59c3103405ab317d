"""Imports Unseen's data folder. It has the same formats as ours, so our own parsers read it."""

import logging
from collections import defaultdict
from pathlib import Path

from pps_sync.errors import InvalidInput
from pps_sync.folder.layout import classify
from pps_sync.folder.names import namespace_or_default
from pps_sync.folder.root import MARKER
from pps_sync.folder.unseen import is_unseen_folder
from pps_sync.formats.events import as_event, derived_id, parse_log
from pps_sync.formats.facts import merge_facts, parse_facts
from pps_sync.formats.records import Record
from pps_sync.transfer.importers.entries import (
    NO_TIME,
    REPEATED,
    Context,
    DatedFact,
    Entry,
    Found,
    Skip,
)
from pps_sync.transfer.importers.reading.files import copy_text, modified, obstacle, skip_file, walk
from pps_sync.transfer.importers.reading.lines import NOT_JSON, objects_in

NAME = "unseen"

_PARTS = ("memory", "sessions", "knowledge")  # the rest may be the app's settings and secrets
_LARGEST_SESSION = 256 << 20

log = logging.getLogger("pps_sync")


def recognises(path: Path) -> bool:
    """Return whether `path` is Unseen's data folder, or its local settings folder.

    When its data is in iCloud, Unseen still keeps meetings and knowledge beside its settings.
    """
    is_local_part = (path / "settings.json").is_file() and any(path.glob("sessions/*T*-*.jsonl"))
    return is_unseen_folder(path) or is_local_part


def read(path: Path, context: Context) -> Found:
    if context.chosen_ns and (path / MARKER).exists():
        raise InvalidInput(
            f"{path} is also a pps-sync folder, and importing it into another namespace would "
            "bring back its forgotten events; leave --ns out"
        )
    files = [file for part in _PARTS for file in walk(path / part)]
    facts: dict[tuple[str, str], list[tuple[int, Record]]] = defaultdict(list)
    has_shared_files = False
    for done, file in enumerate(files, 1):
        where = file.relative_to(path).as_posix()
        place = classify(where)
        if place is None or place.reader == "pdf" or obstacle(file):
            yield skip_file(file, where, "not memory")
        elif place.reader == "log":
            yield from _events(file, where, context)
        elif place.reader == "facts":
            ns = context.chosen_ns or namespace_or_default(place.ns)
            parsed = parse_facts(file.read_bytes(), path=where, ns=ns)
            for record in parsed.records:
                facts[ns, record.id].append((record.t or modified(file), record))
            for problem in parsed.problems:
                yield Skip("facts", "damaged, or not a fact", f"{where}:{problem.line or 1}")
        else:
            has_shared_files = True
            if place.reader == "session":
                yield copy_text("meetings", file, where, where, _LARGEST_SESSION)
            else:
                yield copy_text("notes", file, where, where)
        context.progress(done, len(files))
    for (ns, _), copies in facts.items():
        merged = merge_facts(record.fields for _, record in copies)
        yield Entry("facts", facts=[DatedFact(ns, max(t for t, _ in copies), merged)])
        yield Skip("facts", REPEATED, rows=len(copies) - 1)
    if context.chosen_ns and has_shared_files:
        log.warning(
            "--ns moves the log, meetings' speech included, and the facts; sessions/ stays in "
            "`personal`, and knowledge/ open to every namespace"
        )


def _events(file: Path, where: str, context: Context) -> Found:
    """Yield an import entry for each event in one of the Unseen app's log files.

    An event keeps its id, unless `--ns` moves it to another namespace. So if the same log later
    arrives by sync, its lines are recognised as the same events and not duplicated.
    """
    records, chosen_ns = parse_log(file.read_bytes(), path=where).records, context.chosen_ns
    for record in records:
        event = as_event(record)
        if chosen_ns not in (None, record.ns):
            event |= {"ns": chosen_ns, "id": derived_id(chosen_ns, NAME, record.id)}
        elsewhere = [record.id, *(derived_id(ns, NAME, record.id) for ns in context.removing)]
        yield Entry("events", [event], where=f"{where}:{record.line}", elsewhere=elsewhere)
    taken = {record.line for record in records}
    for line, found in objects_in(file):
        if line not in taken:
            yield Skip("events", NOT_JSON if found is None else NO_TIME, f"{where}:{line}")
