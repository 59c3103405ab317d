"""Reports how much the memory folder holds, and which files could not be read."""

from collections import Counter

import msgspec

from pps_sync.engine.scan import EVICTED
from pps_sync.folder.root import MARKER
from pps_sync.formats.records import Problem
from pps_sync.health.checks import check_purges
from pps_sync.layers.crystals import chain_breaks
from pps_sync.reflect.record import ReflectionStatus, read_backlog
from pps_sync.store.store import Store


class Status(msgspec.Struct, frozen=True, kw_only=True):
    folder: str
    device: str
    files: int
    notes: int
    events: int
    facts: int
    namespaces: list[str]
    model: str
    # Why the embedding model cannot be used for search by meaning; None if no fault is known.
    model_problem: str | None
    vectors_pending: int
    conflicts: int
    reflection: ReflectionStatus
    problems: list[Problem]
    # Counts of the files that are not indexed, by extension or reason, largest first.
    unread: dict[str, int]
    digest: str  # a hash of the memory's content, which is equal on devices that are in sync
    partial: bool = False  # another process is still indexing, so the counts may be too low


def _with_evicted_as_one(problems: list[Problem]) -> list[Problem]:
    evicted = [problem for problem in problems if problem.message == EVICTED]
    if len(evicted) < 2:
        return problems
    summary = Problem(evicted[0].path, None, f"{EVICTED} (and so are {len(evicted) - 1:,} more)")
    return [summary, *(problem for problem in problems if problem.message != EVICTED)]


def read_status(store: Store) -> Status:
    census, folder, totals = store.census, store.folder, store.census.totals()
    problems = chain_breaks(store) + _with_evicted_as_one(store.files.problems())
    # Report the files that still hold purged text, but not to an agent, since such a file may be
    # private.
    for found in check_purges(store) if store is store.whole else ():
        problems.append(Problem(found.path or ".", None, f"{found.message}; {found.remedy}"))
    problems += store.files.idle_private_lines()
    for path, message in ((".", folder.absence()), (MARKER, folder.format_problem())):
        if message:
            problems.insert(0, Problem(path, None, message))
    # Count only notes as conflicts, since conflict copies of logs and facts merge by themselves.
    in_conflict = [*store.documents.copies(), *store.documents.with_git_markers()]
    pending = census.vectors_pending()
    return Status(
        folder=str(folder.root),
        device=folder.device,
        files=census.count_files(),
        notes=totals["document"],
        events=totals["event"],
        facts=totals["fact"],
        namespaces=census.namespaces(),
        model=store.model.name,
        model_problem=store.model.problem,
        vectors_pending=pending,
        conflicts=len({note.original for note in in_conflict}),
        reflection=read_backlog(store),
        problems=problems,
        unread=dict(Counter(sorted(file.why for file in store.files.unread())).most_common()),
        digest=census.digest(),
        partial=census.is_partial(),
    )
