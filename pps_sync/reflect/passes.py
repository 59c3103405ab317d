"""Runs one pass of reflection: a limited amount of the work that is waiting.

The jobs are crystals (rolling summaries), summaries, facts and lessons. Each is divided into steps,
one for each batch of events. For every step, the pass takes a lock, has the text written, checks
that none of the events was forgotten meanwhile, and saves the result.
"""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Literal

import msgspec

from pps_sync.errors import FileChanged, InvalidInput, LockHeld, WriterFailed, WriterUnavailable
from pps_sync.folder.layout import LOG_DIR
from pps_sync.folder.locks.holding import HeldLock, Locks
from pps_sync.folder.names import check_namespace
from pps_sync.formats.times import parse_time
from pps_sync.reflect import record
from pps_sync.reflect.lessons.due import client_of, due_conversations, steps_of
from pps_sync.reflect.lessons.learner import Learner, make_learner
from pps_sync.reflect.record import Failure
from pps_sync.reflect.steps import (
    HORIZON_MS,
    JOBS,
    Job,
    Outdated,
    Step,
    Worker,
    coverage_of,
    due_steps,
    namespaces,
)
from pps_sync.reflect.summarising import Summariser
from pps_sync.reflect.writers.choice import is_agent, make_writer
from pps_sync.reflect.writers.spending import Budget
from pps_sync.store.coverage import DueConversation
from pps_sync.store.project_view import ProjectView
from pps_sync.store.search import Moment
from pps_sync.store.store import Store
from pps_sync.upkeep.purge.apply import follow

Outcome = Literal["done", "due", "held", "failed"]

# After this many failures, a reflection pass gives up on a job, and background reflection stops
# trying to draw lessons from a conversation.
_MOST_FAILURES = 3
_WRITING = {"crystal": "a crystal", "summary": "a summary", "lessons": "lessons"}

log = logging.getLogger("pps_sync")


class Work(msgspec.Struct, frozen=True):
    """Reports what happened to one batch of events in a run of reflection.

    The outcome is "due" in a dry run, and "held" if another process or device has the lock.
    """

    job: str
    ns: str
    day: str
    events: int
    characters: int
    outcome: Outcome
    output: str | None = None
    detail: str | None = None


class Reflection(msgspec.Struct, frozen=True):
    writer: str
    destination: str | None  # where text is sent; None if it stays on this device
    work: list[Work]
    calls: int
    # How many batches of events were left for a later run of reflection.
    remaining: int
    # How many events have had no facts extracted, and were skipped because they are more than 30
    # days old (or earlier than `since`, if that was given).
    older: int
    is_capped: bool = False  # True if the run stopped at the daily limit on LLM calls
    # Conversations skipped because their agent client is unknown or cannot be run here.
    skipped_conversations: int = 0


class Pass:
    """Runs reflection once, writing the crystals (rolling summaries), summaries, facts and lessons
    that are due.

    With `is_unattended`, it skips conversations that have failed too often, and agent clients that
    are paused.
    """

    def __init__(
        self,
        store: Store,
        *,
        since: Moment | None = None,
        calls: int | None = None,
        dry_run: bool = False,
        keep_going: Callable[[], bool] = lambda: True,
        is_unattended: bool = False,
    ) -> None:
        self._budget = Budget(store, calls)
        # Summaries are given to agents in any project, so their writer is shown no project's words.
        store, now = ProjectView(store, None), store.clock()
        self._store, self._keep_going = store, keep_going
        self._is_dry, self._is_unattended = dry_run, is_unattended
        self._since = None if since is None else parse_time(since, now_ms=now)
        self._horizon = now - HORIZON_MS if self._since is None else self._since
        self._summariser = Summariser(store, make_writer(store))
        self._learners: dict[str, Learner | None] = {}  # keyed by the agent client's name
        self._locks = Locks(store.folder, store.settings, store.clock)
        self._job_locks = ExitStack()
        self._job_lock: HeldLock | None = None
        self._work: list[Work] = []
        self._failures: list[Failure] = []
        # The LLMs that could not be reached in this run, keyed by destination.
        self._unavailable: dict[str | None, Failure] = {}
        self._remaining = self._skipped_conversations = 0

    def run(self, ns: str | None = None, *, jobs: tuple[Job, ...] = JOBS) -> Reflection:
        """Run these reflection jobs in the namespace `ns`, or in all namespaces."""
        store = self._store
        with nullcontext() if self._is_dry else self._reflecting():
            names = namespaces(store.whole.public) if ns is None else [check_namespace(ns)]
            for job in jobs:
                if job != "lessons":
                    for name in names:
                        self._summarise(job, name)
                elif store.settings.writer != "extractive":
                    self._learn(names)
            if not self._is_dry:
                self._record(names, jobs, is_whole=ns is None and jobs == JOBS)
        return self._report(names)

    @contextmanager
    def _reflecting(self) -> Iterator[None]:
        """Lock out other reflection runs on this device, and bring the indices up to date."""
        store = self._store
        with store.folder.reporting_home(), store.state.lock("reflect"):
            store.files.reconcile()
            with store.state.lock("upkeep"):
                # Apply pending purges first, or the LLM could be sent text that the user has
                # purged.
                follow(store.whole)
            # Without an LLM, postpone keyword indexing until the end, for speed. With an LLM the
            # index must stay current, since the earlier facts in each prompt are found by search;
            # and LLM calls take far longer than the indexing anyway.
            is_offline = store.settings.writer == "extractive"
            with store.files.keywords_later() if is_offline else nullcontext():
                yield

    # The jobs

    def _summarise(self, job: Job, ns: str) -> None:
        """Write the crystals (rolling summaries), summaries or facts that are due in a namespace,
        oldest first."""
        worker, is_blocked = self._summariser, False
        with self._job_locks:
            self._job_lock = None
            for step in due_steps(self._store, ns, job, self._horizon, worker.capacity):
                if is_blocked or not self._may_start(job, worker):
                    self._remaining += 1
                else:
                    # Skip the rest of the job if a crystal (rolling summary) failed, since the next
                    # builds on it. Skip it too if the lock is taken, since later crystals and
                    # summaries need the same lock.
                    is_blocked = (job, self._do(step, worker)) in (
                        ("crystal", "failed"),
                        ("crystal", "held"),
                        ("summary", "held"),
                    )

    def _learn(self, names: list[str]) -> None:
        """Draw lessons from conversations, newest first. Conversations for which an earlier attempt
        failed go last."""
        store, held = self._store.whole.public, set()
        past = record.read_record(store)
        due = due_conversations(store, names, self._since)
        for conversation in sorted(due, key=past.failures_of):
            if self._is_unattended and past.failures_of(conversation) >= _MOST_FAILURES:
                continue
            if conversation.ns in held or self._must_stop("lessons", is_offline=False):
                self._remaining += 1
            elif not (learner := self._learner_for(client_of(store, conversation))):
                self._skipped_conversations += 1
            elif self._is_unattended and past.is_paused(learner.destination, store.clock()):
                self._remaining += 1
            elif self._learn_from(conversation, learner) == "held":
                held.add(conversation.ns)

    def _learn_from(self, conversation: DueConversation, learner: Learner) -> Outcome | None:
        """Draw lessons from a conversation's parts in order, stopping at the first that fails."""
        for step in steps_of(learner.store, conversation, learner.room):
            if not self._may_start("lessons", learner):
                self._remaining += 1
                break
            if (outcome := self._do(step, learner)) not in ("done", "due"):
                if outcome == "failed" and learner.destination not in self._unavailable:
                    record.note_failed_conversation(self._store, conversation)
                return outcome
        return None

    def _learner_for(self, client: str) -> Learner | None:
        if client not in self._learners:
            self._learners[client] = make_learner(self._store.whole.public, client)
        return self._learners[client]

    # One step

    def _may_start(self, job: Job, worker: Worker) -> bool:
        is_available = worker.destination not in self._unavailable
        return is_available and not self._must_stop(job, is_offline=worker.destination is None)

    def _must_stop(self, job: Job, *, is_offline: bool) -> bool:
        # Count failures for each reflection job separately. One turn that an LLM refuses makes the
        # crystal, summary and facts jobs all fail, and that must not also stop the lessons job.
        failures = sum(failure.job == job for failure in self._failures)
        is_spent = self._budget.is_spent(is_offline=is_offline)
        return failures >= _MOST_FAILURES or is_spent or not self._keep_going()

    def _do(self, step: Step, worker: Worker) -> Outcome | None:
        """Run one reflection job on one batch of events, and add the outcome to the run's report.

        Returns None, with nothing saved, if the input was changed, forgotten or processed by
        another device in the meantime.
        """
        try:
            work = self._attempt(step, worker)
        except Outdated:
            self._remaining += 1
            return None
        except LockHeld as error:
            work = _work(step, "held", detail=str(error))
        except (WriterFailed, FileChanged, InvalidInput) as error:
            self._failures.append(Failure(self._store.clock(), step.job, step.ns, str(error)))
            if isinstance(error, WriterUnavailable):
                self._unavailable[worker.destination] = self._failures[-1]
            work = _work(step, "failed", detail=str(error))
        self._work += filter(None, [work])
        return work.outcome if work else None

    def _attempt(self, step: Step, worker: Worker) -> Work | None:
        store, calls, is_offline = worker.store, worker.calls, worker.destination is None
        if self._is_dry:
            self._budget.spend(1, is_offline=is_offline)
            return _work(step, "due")
        with self._lock_for(step, is_offline=is_offline) as held:
            # While we waited for the lock, another device may have processed these events, or one
            # of them may have been forgotten.
            if not coverage_of(store, step.ns, step.job).are_due(step.events):
                return None
            try:
                save = worker.prepare(step, held)
            finally:
                self._budget.spend(max(1, worker.calls - calls), is_offline=is_offline)
            # Purges take this lock too. So no event can be purged between checking that the source
            # events still exist and saving text that was made from them.
            with store.state.lock("upkeep"):
                # Another device's purge request may have synced in during the slow LLM call.
                if not is_offline:
                    store.files.reconcile([LOG_DIR])
                if not store.events.has_all([event.id for event in step.context or step.events]):
                    raise Outdated
                return _work(step, "done", *save())

    def _lock_for(self, step: Step, *, is_offline: bool) -> AbstractContextManager[HeldLock]:
        """Take the lock, in the synced folder, that keeps other devices from processing the same
        batch of events (`step`) at the same time.

        Without an LLM a step is quicker than taking a lock, so one lock is then kept for the whole
        job.
        """
        if step.job == "distil":
            return self._locks.hold_day(step.ns, step.day)
        if not is_offline or self._job_lock is None:
            lock = self._locks.hold(step.ns, f"writing {_WRITING[step.job]}")
            if not is_offline:
                return lock
            self._job_lock = self._job_locks.enter_context(lock)
        return nullcontext(self._job_lock)

    # Recording and reporting

    def _workers(self) -> list[Worker]:
        return [self._summariser, *filter(None, self._learners.values())]

    def _record(self, names: list[str], jobs: tuple[Job, ...], *, is_whole: bool) -> None:
        """Save the outcome of this reflection pass (one run) for `pps status` and for the
        background process that schedules passes (the watcher).

        A pass over only some jobs or namespaces does not delay the watcher's next pass, and does
        not clear a failure of the others. An agent client that is unavailable pauses only itself.
        """
        store, failure = self._store, self._failures[-1] if self._failures else None
        paused = self._unavailable if is_agent(store.settings.writer) else {}
        for client in _destinations(one for one in self._workers() if one.calls):
            record.note_client(store, client, paused.get(client))
        earlier = record.read_record(store).last_failure
        if is_whole:
            record.note_pass(store, failure, is_pausing=len(self._failures) > len(paused))
        elif failure or (earlier and earlier.ns in names and earlier.job in jobs):
            record.note_failure(store, failure)

    def _report(self, names: list[str]) -> Reflection:
        store, setting = self._store, self._store.settings.writer
        distilling = [coverage_of(store, name, "distil") for name in names]
        return Reflection(
            writer=setting if is_agent(setting) else self._summariser.name,
            destination=", ".join(_destinations(self._workers())) or None,
            work=self._work,
            calls=sum(worker.calls for worker in self._workers()),
            remaining=self._remaining,
            older=sum(one.count_due() - one.count_due(since=self._horizon) for one in distilling),
            is_capped=self._budget.is_capped,
            skipped_conversations=self._skipped_conversations,
        )


def reflect_if_due(store: Store, keep_going: Callable[[], bool]) -> None:
    """Run reflection once, if it is on and its interval is over. The background process (watcher)
    calls this periodically."""
    # PPS_INTERNAL is set when reflection runs an agent client as its LLM. If that client starts
    # pps-sync in turn, this process must not start reflection again.
    is_writers_child = os.environ.get("PPS_INTERNAL") == "1"
    if is_writers_child or not record.is_switched_on(store) or store.folder.absence():
        return
    with suppress(TimeoutError), store.state.lock("due").acquire(blocking=False):
        if record.is_pass_due(store):
            try:
                done = Pass(store, keep_going=keep_going, is_unattended=True).run()
            except InvalidInput as error:  # the writer's settings are invalid
                record.note_pass(store, Failure(store.clock(), "", "", str(error)))
                raise
            for work in done.work:
                if work.outcome == "failed":
                    log.warning("the %s of %s failed: %s", work.job, work.ns, work.detail)


def _destinations(workers: Iterable[Worker]) -> list[str]:
    return list(dict.fromkeys(one.destination for one in workers if one.destination))


def _work(
    step: Step, outcome: Outcome, output: str | None = None, detail: str | None = None
) -> Work:
    characters = sum(len(event.text) for event in step.events)
    return Work(step.job, step.ns, step.day, len(step.events), characters, outcome, output, detail)
