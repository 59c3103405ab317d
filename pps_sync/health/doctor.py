"""Examines the folder and this device's indices, and on request makes the repairs that are safe."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import get_args

from msgspec.structs import replace

from pps_sync.errors import PpsError
from pps_sync.folder.locks.holding import Locks
from pps_sync.health import checks, clients, secrets
from pps_sync.health.checks import Area, Finding, from_message
from pps_sync.store.store import Store
from pps_sync.upkeep import rescue
from pps_sync.upkeep.run import run_upkeep

_CHECKS: list[tuple[Area, Callable[[Store], Iterator[Finding]]]] = [
    ("folder", checks.check_root),
    ("folder", checks.check_waiting),
    ("folder", checks.check_problems),
    ("folder", checks.check_entries),
    ("folder", checks.check_crystals),
    ("log", checks.check_log),
    ("log", checks.check_purges),
    ("indices", checks.check_vectors),
    ("indices", checks.check_graph),
    ("indices", checks.check_home),
    ("locks", checks.check_locks),
    ("clock", checks.check_event_times),
    ("conflicts", checks.check_conflicts),
    ("clients", clients.check_clients),
]
_REPAIRS: list[tuple[Area, Callable[[Store], object]]] = [
    # Indexing also moves into the folder any events that were queued while it was away.
    ("folder", lambda store: store.files.reconcile()),
    ("log", run_upkeep),
    ("conflicts", rescue.remove_redundant_copies),
    ("locks", lambda store: Locks(store.folder, store.settings, store.clock).remove_stale()),
    ("folder", checks.remove_abandoned),
]


def run_doctor(store: Store, *, fix: bool) -> list[Finding]:
    with closing(store.observer()) as observer:
        damage = list(checks.check_integrity(observer))
        findings = _examine(observer)
        if fix and not any(finding.severity == "error" for finding in findings):
            failures = _repair(store)
            left = _examine(observer)
            findings = failures + left + _fixed_findings(findings, left)
        if not any(finding.severity == "error" for finding in findings):
            # Check for secrets once, here, and not in `_examine`, which may run twice. The check is
            # slow, since it reads every record.
            findings += secrets.check_secrets(observer)
    return sorted(damage + findings, key=lambda finding: get_args(Area).index(finding.area))


def _examine(store: Store) -> list[Finding]:
    store.files.request_scan()
    findings: list[Finding] = []
    for area, check in _CHECKS:
        try:
            findings.extend(check(store))
        except PpsError as error:
            findings.append(from_message(area, "warning", None, str(error)))
    return findings


def _repair(store: Store) -> list[Finding]:
    failures = []
    for area, repair in _REPAIRS:
        try:
            repair(store)
        except PpsError as error:
            failures.append(from_message(area, "warning", None, f"a repair failed: {error}"))
    return failures


def _fixed_findings(before: list[Finding], after: list[Finding]) -> list[Finding]:
    """Return the findings that a second examination no longer finds, marked as fixed."""
    remaining = {(finding.area, finding.path) for finding in after}
    gone = (finding for finding in before if (finding.area, finding.path) not in remaining)
    return [replace(finding, fixable=True, fixed=True) for finding in gone]
