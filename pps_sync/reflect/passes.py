"""One bounded pass over the due jobs."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Literal

import msgspec

from pps_sync.errors import FileChanged, InvalidInput, LockHeld, WriterFailed, WriterUnavailable
from pps_sync.folder.layout import LOG_DIR
from pps_sync.folder.locks.holding import Held, Locks
from pps_sync.folder.names import check_namespace
from pps_sync.formats.crystals import render_crystal
from pps_sync.formats.times import parse_time
from pps_sync.formats.tokens import count_tokens
from pps_sync.layers.crystals import Crystals
from pps_sync.layers.summaries import Summaries
from pps_sync.reflect import record
from pps_sync.reflect.distilling import Distiller
from pps_sync.reflect.earlier import earlier_in
from pps_sync.reflect.lessons.due import client_of, due_conversations, steps_of
from pps_sync.reflect.lessons.learner import Learner
from pps_sync.reflect.record import Failure
from pps_sync.reflect.spending import calls_left_today
from pps_sync.reflect.steps import (
    HORIZON_MS,
    JOBS,
    Job,
    Step,
    as_said,
    channels_of,
    coverage_of,
    due_steps,
    namespaces,
)
from pps_sync.reflect.writers.base import CRYSTAL_SECTIONS
from pps_sync.reflect.writers.choice import is_agent, lessons_backend, make_writer
from pps_sync.store.project_view import ProjectView
from pps_sync.store.search import Moment
from pps_sync.store.store import Store
from pps_sync.upkeep.purge.apply import follow

_MOST_OFFLINE_STEPS = 500
_MOST_FAILURES = 3  # of one job in one pass, before it is left for the next
_WRITING = {"crystal": "a crystal", "summary": "a summary", "lessons": "lessons"}

log = logging.getLogger("pps_sync")


class _Outdated(Exception):
    """What a writer was given was forgotten or changed while it wrote, so its answer is dropped."""


class Work(msgspec.Struct, frozen=True):
    """One step of a pass. "due" is for a dry run, and "held" for a lock that someone has."""

    job: str
    ns: str
    day: str
    events: int
    characters: int
    outcome: Literal["done", "due", "held", "failed"]
    output: str | None = None
    detail: str | None = None


class Reflection(msgspec.Struct, frozen=True):
    writer: str
    destination: str | None  # where text is sent; None if it stays on this device
    work: list[Work]
    calls: int
    remaining: int  # steps that are due, but beyond this pass's bound
    older: int  # events that have not been distilled and lie before the horizon
    is_capped: bool = False  # it stopped at the day's cap
    unlearned: int = 0  # conversations whose client cannot be run here


class Pass:
    def __init__(
        self,
        store: Store,
        *,
        since: Moment | None = None,
        calls: int | None = None,
        keep_going: Callable[[], bool] = lambda: True,
        is_unattended: bool = False,
    ) -> None:
        if calls is not None and calls < 1:
            raise InvalidInput(f"a pass needs at least 1 call, not {calls}")
        # What a writer makes is given to agents in any project, so it is shown no project's words.
        store, now = ProjectView(store, None), store.clock()
        self._store, self._keep_going = store, keep_going
        self._since = now - HORIZON_MS if since is None else parse_time(since, now_ms=now)
        self._lessons_since = None if since is None else self._since
        self._writer = make_writer(store)
        self._learners: dict[str, Learner | None] = {}  # by client
        self._is_local = self._writer.destination is None
        self._calls, self._is_unattended, self._is_capped = calls, is_unattended, False
        self._unlearned = 0
        self._locks = Locks(store.folder, store.settings, store.clock)
        self._keeping = ExitStack()
        self._kept: Held | None = None
        self._distillers: dict[str, Distiller] = {}
        self._work: list[Work] = []
        self._spent = self._remaining = 0
        self._failures: list[Failure] = []
        self._has_given_up = False

    def run(
        self, ns: str | None = None, *, dry_run: bool = False, jobs: tuple[Job, ...] = JOBS
    ) -> Reflection:
        store = self._store
        names = namespaces(store) if ns is None else [check_namespace(ns)]
        self._ns_wanted = ns
        if dry_run:
            self._each_step(names, jobs, self._describe)
        else:
            with store.folder.reporting_home(), store.state.lock("reflect"):
                store.files.reconcile()
                with store.state.lock("upkeep"):
                    follow(store.whole)  # or a writer could be given purged text in a crystal
                # An LLM is slow anyway, and is shown earlier facts that a search finds.
                is_offline = store.settings.writer == "extractive"
                with store.files.keywords_later() if is_offline else nullcontext():
                    self._each_step(names, jobs, self._attempt)
                self._record(names, jobs, is_whole=ns is None and jobs == JOBS)
        distilling = [coverage_of(store, name, "distil") for name in names]
        older = sum(c.count_due() - c.count_due(since=self._since) for c in distilling)
        learners = list(filter(None, self._learners.values()))
        destinations = [self._writer.destination, *(one.destination for one in learners)]
        return Reflection(
            store.settings.writer if is_agent(store.settings.writer) else self._writer.name,
            ", ".join(dict.fromkeys(filter(None, destinations))) or None,
            self._work,
            self._calls_made(),
            self._remaining,
            older,
            self._is_capped,
            self._unlearned,
        )

    def _calls_made(self) -> int:
        return self._writer.calls + sum(one.calls for one in self._learners.values() if one)

    def _record(self, names: list[str], jobs: tuple[Job, ...], *, is_whole: bool) -> None:
        """Save the outcome of this pass for `pps status` and the watcher.

        A pass over only some jobs or namespaces does not delay the watcher's next pass, and does
        not clear a failure of the others.
        """
        failure = self._failures[-1] if self._failures else None
        earlier = record.read_record(self._store).last_failure
        if is_whole:
            record.note_pass(self._store, failure)
        elif failure or (
            earlier and (earlier.ns in names or earlier.job == "lessons") and earlier.job in jobs
        ):
            record.note_failure(self._store, failure)

    def _each_step(
        self, names: list[str], jobs: tuple[Job, ...], do: Callable[[Step], Work | None]
    ) -> None:
        for job in jobs:
            for ns in names if job != "lessons" else ():
                with self._keeping:
                    self._kept = None
                    self._do_job(job, ns, do)
        if "lessons" in jobs and self._store.settings.writer != "extractive":
            if self._is_local:  # what follows is slow and costs, so it has the LLM's bounds
                self._is_local, self._spent, self._kept = False, 0, None
            self._learn(do)

    def _learn(self, do: Callable[[Step], Work | None]) -> None:
        """Do the lessons job, newest conversation first, but those that have failed before last."""
        store, ns_wanted = self._store.whole.public, self._ns_wanted
        failed = record.read_record(store).failed_conversations
        names = namespaces(store) if ns_wanted is None else [ns_wanted]
        due = due_conversations(store, names, self._lessons_since)
        for conversation in sorted(due, key=lambda one: failed.get(one.session, 0)):
            if self._is_unattended and failed.get(conversation.session, 0) >= _MOST_FAILURES:
                continue
            if self._must_stop("lessons"):
                self._remaining += 1
            elif learner := self._learner_for(client_of(store, conversation)):
                self._learner = learner
                for step in steps_of(store, conversation, learner.room):
                    if self._must_stop("lessons"):
                        self._remaining += 1
                        break
                    work = do(step)
                    self._work += filter(None, [work])
                    if work is None or work.outcome not in ("done", "due"):
                        if work and work.outcome == "failed" and not self._has_given_up:
                            record.note_failed_conversation(store, conversation.session)
                        break  # a later part builds on this one
            else:
                self._unlearned += 1

    def _learner_for(self, client: str) -> Learner | None:
        from pps_sync.reflect.writers.llm import context_of

        if client not in self._learners:
            store = self._store.whole.public
            self._learners[client] = None
            if backend := lessons_backend(store, client):
                context = context_of(backend, store.settings)
                self._learners[client] = Learner(store, backend, context)
        return self._learners[client]

    def _do_job(self, job: Job, ns: str, do: Callable[[Step], Work | None]) -> None:
        is_blocked = False
        for step in due_steps(self._store, ns, job, self._since, self._writer.capacity):
            if is_blocked or self._must_stop(job):
                self._remaining += 1
            elif work := do(step):
                self._work.append(work)
                # Crystals build on each other, and all jobs but distilling share one lock.
                is_blocked = (job, work.outcome) in (
                    ("crystal", "failed"),
                    ("crystal", "held"),
                    ("summary", "held"),
                )

    def _must_stop(self, job: Job) -> bool:
        # Counted by job: one turn that a model refuses fails all three, and must not stop the rest.
        if sum(failure.job == job for failure in self._failures) >= _MOST_FAILURES:
            return True
        return self._has_given_up or self._is_at_bound() or not self._keep_going()

    def _is_at_bound(self) -> bool:
        """Whether the pass has had its calls. A number that the user gave lifts the day's cap."""
        if self._calls or self._is_local:
            return self._spent >= (self._calls or _MOST_OFFLINE_STEPS)
        self._is_capped = calls_left_today(self._store) == 0
        return self._is_capped or self._spent >= self._store.settings.reflect_calls

    def _describe(self, step: Step) -> Work:
        self._spent += 1
        return _work(step, "due")

    def _attempt(self, step: Step) -> Work | None:
        before = self._calls_made()
        try:
            with self._lock_for(step) as held:
                # Another device's work, or a request to forget, may have arrived meanwhile.
                if not coverage_of(self._store_for(step), step.ns, step.job).are_due(step.events):
                    return None
                try:
                    return _work(step, "done", *self._write(step, held))
                finally:
                    self._spent += max(1, self._calls_made() - before)
        except _Outdated:
            self._remaining += 1
            return None
        except LockHeld as error:
            return _work(step, "held", detail=str(error))
        except (WriterFailed, FileChanged, InvalidInput) as error:
            self._failures.append(Failure(self._store.clock(), step.job, step.ns, str(error)))
            self._has_given_up = isinstance(error, WriterUnavailable)
            return _work(step, "failed", detail=str(error))

    def _lock_for(self, step: Step) -> AbstractContextManager[Held]:
        """The offline writer is quicker than taking a lock, so it keeps one for all of a job."""
        if step.job == "distil":
            return self._locks.hold_day(step.ns, step.day)
        if self._kept is None:
            lock = self._locks.hold(step.ns, f"writing {_WRITING[step.job]}")
            if not self._is_local:
                return lock
            self._kept = self._keeping.enter_context(lock)
        return nullcontext(self._kept)

    def _store_for(self, step: Step) -> Store:
        """Give the view that a step reads. Only lessons are made of projects' turns."""
        return self._store.whole.public if step.job == "lessons" else self._store

    def _write(self, step: Step, held: Held) -> tuple[str | None, str | None]:
        store, writer, ns = self._store, self._writer, step.ns
        if step.job == "lessons":
            learned = self._learner.ask(step)
            with self._unless_forgotten(step):
                return None, self._learner.save(step, learned)
        said = [as_said(event) for event in step.events]
        if step.job == "distil":
            distiller = self._distillers.setdefault(ns, Distiller(store, ns, writer.name))
            findings = writer.distil(said, earlier_in(store, ns))
            with self._unless_forgotten(step):
                path, facts, triplets = distiller.store(step, findings)
            return path, f"facts: {facts}, relations: {triplets}"
        if step.job == "summary":
            text = writer.summarise(said)
            with self._unless_forgotten(step):
                return Summaries(store).add(text, step.events, ns=ns, writer=writer.name).path, None
        crystals = Crystals(store)
        previous = next(iter(crystals.recent(ns=ns, count=1)), None)
        sections = writer.crystallise(said, previous.content if previous else None)
        held.check()  # a peer that has taken over is writing the same crystal
        text = render_crystal(
            {title: sections[title] for title in CRYSTAL_SECTIONS if sections.get(title)},
            number=crystals.next_number(ns=ns),
            previous=previous.number if previous else None,
            created=store.clock(),
            span=(said[0].t, said[-1].t),
            turns=len(said),
            raw_tokens=sum(count_tokens(turn.text) for turn in said),
            channels=channels_of(step.events),
            writer=writer.name,
        )
        with self._unless_forgotten(step):
            now = store.documents.at(previous.path) if previous else None
            if previous and now and previous.content not in now.text:
                raise _Outdated
            return crystals.add(text, ns=ns, turns=step.events, writer=writer.name).path, None

    @contextmanager
    def _unless_forgotten(self, step: Step) -> Iterator[None]:
        """Wraps saving a writer's answer. No purge on this device runs between check and save."""
        store = self._store_for(step)
        with store.state.lock("upkeep"):
            if not self._is_local:  # a call is slow: a peer's request may be in
                store.files.reconcile([LOG_DIR])
            if not store.events.has_all([event.id for event in step.context or step.events]):
                raise _Outdated
            yield


def reflect_if_due(store: Store, keep_going: Callable[[], bool]) -> None:
    """Run a pass if reflection is switched on and one is due. The watcher calls this."""
    is_writers_child = os.environ.get("PPS_INTERNAL") == "1"  # an agent's own `pps mcp`
    if is_writers_child or not record.is_switched_on(store) or store.folder.absence():
        return
    with suppress(TimeoutError), store.state.lock("due").acquire(blocking=False):
        if record.is_pass_due(store):
            try:
                done = Pass(store, keep_going=keep_going, is_unattended=True).run()
            except InvalidInput as error:  # the writer's settings
                record.note_pass(store, Failure(store.clock(), "", "", str(error)))
                raise
            for work in done.work:
                if work.outcome == "failed":
                    log.warning("the %s of %s failed: %s", work.job, work.ns, work.detail)


def _work(
    step: Step,
    outcome: Literal["done", "due", "held", "failed"],
    output: str | None = None,
    detail: str | None = None,
) -> Work:
    characters = sum(len(event.text) for event in step.events)
    return Work(step.job, step.ns, step.day, len(step.events), characters, outcome, output, detail)
