"""Finds the events that reflection has yet to process, and divides them into steps.

A step is one batch of events for one reflection job, and it succeeds or fails as a whole.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple, Protocol

from pps_sync.folder.locks.holding import HeldLock
from pps_sync.folder.names import is_namespace
from pps_sync.formats.kinds import KINDS
from pps_sync.formats.records import Record
from pps_sync.formats.times import local_day
from pps_sync.index.catalog.rows import project_of
from pps_sync.layers.crystals import Crystals
from pps_sync.layers.turns.turns import label
from pps_sync.reflect.writers.base import Said
from pps_sync.store.coverage import TURNS, Coverage
from pps_sync.store.store import Store

Job = Literal["crystal", "summary", "distil", "lessons"]

# Reflection runs its jobs in this order. Crystals (rolling summaries) come first because an agent
# starts from them, and lessons last because they may have years of backlog.
JOBS: tuple[Job, ...] = ("crystal", "summary", "distil", "lessons")
MOST_TURNS_A_CRYSTAL = 300
HORIZON_MS = 30 * 86_400_000  # reflection skips events older than this, unless it is given `since`

_DISTILLED = [name for name, kind in KINDS.items() if kind.is_distilled]
# The turns given to one summary, or one crystal (rolling summary), are limited to about as much
# text as this many LLM calls can read.
_MOST_CALLS_A_STEP = 8
_OVERHEAD = 40  # characters that a prompt adds to each event
_HOUR_MS = 3_600_000
_CONSIDERED = 10_000  # the most events that one reflection job looks at in one run


class Step(NamedTuple):
    job: Job
    ns: str
    events: list[Record]
    # For the lessons job: `events` together with the commands and edits between them.
    context: Sequence[Record] = ()

    @property
    def day(self) -> str:
        return local_day(self.events[0].t or 0)


class Saved(NamedTuple):
    output: str | None  # the path of the file that was written, if any
    detail: str | None = None


Save = Callable[[], Saved]


class Outdated(Exception):
    """Signals that reflection's input was forgotten or changed, so the result is dropped."""


class Worker(Protocol):
    """Turns a batch of events (a `Step`) into lessons, facts or a summary, for reflection.

    `Learner` implements it for lessons, and `Summariser` for the other reflection jobs.
    """

    store: Store  # the view of the memory that the worker may read, without private notes

    @property
    def destination(self) -> str | None:
        """Name the service to which the worker sends text, or None if it stays on this device."""

    @property
    def calls(self) -> int:
        """Count the LLM calls that the worker has made so far."""

    def prepare(self, step: Step, held: HeldLock) -> Save:
        """Do a step's slow part, such as the LLM call, and return a function that saves the result.

        Nothing is saved until that function is called. `held` is the lock under which the step
        runs.
        """


def namespaces(store: Store) -> list[str]:
    # Leave out invalid namespace names, since reflection builds file paths from them.
    return list(filter(is_namespace, store.census.namespaces(_DISTILLED)))


def coverage_of(store: Store, ns: str, job: Job) -> Coverage:
    kinds = _DISTILLED if job == "distil" else TURNS
    return Coverage(store, ns, job, kinds, with_projects=job == "lessons")


def as_said(event: Record) -> Said:
    author, role, session = (label(event, name) or None for name in ("author", "role", "sessionId"))
    project = project_of(event, event.original)
    return Said(event.id, event.t or 0, author, role, event.text, session, event.kind, project)


def channels_of(events: Sequence[Record]) -> list[str]:
    return sorted({" ".join((label(e, "channel") or "terminal").split())[:60] for e in events})[:20]


def due_steps(store: Store, ns: str, job: Job, since: int | None, capacity: int) -> list[Step]:
    due = coverage_of(store, ns, job).due(since=since, limit=_CONSIDERED)
    if job == "distil":
        days = groupby(due, key=lambda event: local_day(event.t or 0))
        batches = [part for _, day in days for part in _batches(list(day), len(due), capacity)]
    elif job == "summary":
        size = store.settings.summary_turns
        batches = list(_batches(due, size, capacity * _MOST_CALLS_A_STEP, least=size))
    else:
        least = 1 if _is_late(store, ns, due) else store.settings.crystal_turns + 1
        room = capacity * _MOST_CALLS_A_STEP
        batches = list(_batches(due, MOST_TURNS_A_CRYSTAL, room, least))[:1]
        # A crystal (a rolling summary of conversations) is due after enough new turns, or after
        # enough hours. Only the first batch can be due by time; each later batch needs more than
        # `crystal_turns` turns.
        if batches:
            rest = due[len(batches[0]) :]
            batches += _batches(rest, MOST_TURNS_A_CRYSTAL, room, store.settings.crystal_turns + 1)
    return [Step(job, ns, batch) for batch in batches]


def _is_late(store: Store, ns: str, due: Sequence[Record]) -> bool:
    if not due:
        return False
    newest = Crystals(store).recent(ns=ns, count=1)
    last = newest[0].t if newest and newest[0].t is not None else due[0].t or 0
    return store.clock() - last > store.settings.crystal_hours * _HOUR_MS


def _batches(events: list[Record], most: int, room: int, least: int = 1) -> Iterator[list[Record]]:
    """Split events into batches of at most `most` events and about `room` characters.

    It stops when fewer than `least` events remain.
    """
    start = 0
    while len(events) - start >= least:
        end, left = start, room
        while end < min(start + most, len(events)):
            left -= len(events[end].text) + _OVERHEAD
            if left < 0 and end > start:
                break
            end += 1
        yield events[start:end]
        start = end
