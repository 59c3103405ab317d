"""Asks an LLM to draw lessons from one stretch of a conversation, and saves the lessons."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from pps_sync.errors import WriterFailed
from pps_sync.folder.locks.holding import HeldLock
from pps_sync.formats.kinds import OUTCOME
from pps_sync.formats.times import local_day
from pps_sync.index.catalog.rows import project_of
from pps_sync.layers.lessons.lesson import Lesson
from pps_sync.layers.lessons.likeness import wording_of
from pps_sync.layers.lessons.saving import Event, confirming, replacing, save_lesson
from pps_sync.layers.lessons.standing import standing_lessons
from pps_sync.reflect.lessons import prompt
from pps_sync.reflect.lessons.condensing import condense
from pps_sync.reflect.lessons.evidence import Draft, Learned, read_reply
from pps_sync.reflect.lessons.related import related_lessons
from pps_sync.reflect.steps import Outdated, Save, Saved, Step, coverage_of
from pps_sync.reflect.writers.backends.base import Backend, BadReply, TooLong
from pps_sync.reflect.writers.choice import lessons_backend
from pps_sync.store.store import Store

MOST_TOKENS_A_CALL = 12_000  # the most tokens in one prompt, however large the model's context is

# The most tokens for the existing lessons in a prompt, and for the reply. The reply's limit
# includes a reasoning model's thinking.
_STANDING_TOKENS, _REPLY_TOKENS = 1_300, 8_000
_MOST_EVIDENCE = 10
# The values of a lesson's `source` which mean that an LLM or an agent client wrote it. When a
# person edits such a lesson its `created` time stays the same, so the edit is dated by the file's
# modification time.
_WRITTEN = ("learned", "client")


class Learner:
    """Draws lessons from conversations with one LLM, and saves them.

    `context` is the number of tokens that a prompt and its reply may take together.
    """

    def __init__(self, store: Store, backend: Backend, context: int) -> None:
        self.store, self._backend = store, backend
        self._reply_tokens = min(context // 4, _REPLY_TOKENS)
        # Fill only four fifths of the tokens available for the prompt, since `count_tokens` is an
        # estimate that runs low on code.
        free = min((context - self._reply_tokens) * 4 // 5, MOST_TOKENS_A_CALL)
        free -= prompt.INSTRUCTION_TOKENS
        self._standing_room = min(free // 4, _STANDING_TOKENS)
        self.room = free - self._standing_room  # tokens left for the conversation
        self.destination = backend.destination
        self.calls = 0

    def prepare(self, step: Step, held: HeldLock) -> Save:
        """Send part of a conversation to the LLM, and return a function that saves its lessons.

        If the reply is unusable, the LLM is asked once more.
        """
        standing, day = self._standing(step), local_day(step.events[-1].t or 0)
        outcomes = self.store.lessons.outcomes(step.ns, _project(step), [_session(step)])
        so_far = " ".join(f"{one.fields.get('title')}: {one.text}" for one in outcomes.values())
        room, fault = self.room, ""
        for _ in range(2):
            lines = condense(step.context, room)
            shown = related_lessons(standing, lines, self._standing_room)
            self.calls += 1
            try:
                asked = prompt.build(lines, shown, day, so_far, fault)
                reply = self._backend.complete(asked, self._reply_tokens)
                return partial(self._save, step, read_reply(reply, lines, shown), shown)
            except BadReply as error:
                room, fault = room // 2 if isinstance(error, TooLong) else room, str(error)
        raise WriterFailed(
            f"{self._backend.name} failed twice: {fault}; try later, or use a better model"
        )

    def _save(self, step: Step, learned: Learned, shown: list[Lesson]) -> Saved:
        """Write the files of new lessons. Then log which earlier lessons they replace or confirm,
        and which turns have been read."""
        store, project = self.store, _project(step)
        store.files.reconcile([lesson.path for lesson in shown])
        if not _statements(shown) <= _statements(self._standing(step)):
            # A lesson shown to the LLM was dropped or corrected while the LLM was answering. The
            # reply may repeat the outdated lesson, so save nothing.
            raise Outdated
        # Compare with private lessons too, so that a private lesson is not saved again in a file
        # that agents can read.
        stands = standing_lessons(store.whole, step.ns, [project] if project else [])
        known = {(one.project, wording_of(one.text)): one for one in stands}
        by_id = {one.id: one for one in stands}
        repeated = {one.id: evidence.ids for one, evidence in learned.confirmed if one.id in by_id}
        events: list[Event] = []
        written: dict[tuple[str | None, str], str] = {}
        for draft in learned.drafts:
            key = None if draft.is_everywhere else project, wording_of(draft.text)
            if duplicate := known.get(key) or known.get((None, key[1])):
                repeated[duplicate.id] = draft.header.evidence
            elif key not in written and (project or draft.is_everywhere):
                written[key] = id = self._write(draft, step.ns, key[0])
                events += _replacements(draft, step.ns, id)
        for old, kept in learned.duplicates:
            gone = {event["target"] for event in events}
            if gone.isdisjoint((old.id, kept.id)):
                events += replacing(old, step.ns, by=kept.id)
        said = {"sessionId": _session(step)}
        events += [
            confirming(by_id[id], step.ns, events=ids, **said) for id, ids in repeated.items()
        ]
        events.append(self._outcome(step, learned, list(written.values())))
        covered = [(turn.id, turn.t or 0) for turn in step.events]
        store.events.append(events + coverage_of(store, step.ns, "lessons").as_events("", covered))
        added = f"lessons: {len(written)} new, {len(repeated)} confirmed"
        return Saved(None, f"{learned.title}; {added}")

    def _standing(self, step: Step) -> list[Lesson]:
        """List the existing lessons (not dropped or replaced) for this conversation's project.

        A lesson that a person wrote or edited is dated by its file's modification time, so that an
        older conversation cannot overrule the person.
        """
        store, project = self.store, _project(step)

        def dated(lesson: Lesson) -> Lesson:
            is_typed = lesson.t is None or (lesson.source in _WRITTEN and lesson.is_confirmed)
            return replace(lesson, t=store.files.saved_at(lesson.path)) if is_typed else lesson

        stands = standing_lessons(store, step.ns, [project] if project else [])
        return [dated(lesson) for lesson in stands if lesson.source != "project"]

    def _write(self, draft: Draft, ns: str, project: str | None) -> str:
        """Save a new lesson, and return its id.

        If existing lessons are merged into it, it inherits the messages that they cite, and their
        counts of how often they were stated.
        """
        cited = [draft.header.evidence, *(old.from_ for old in draft.absorbs)]
        evidence = [*(ids[0] for ids in cited if ids), *(id for ids in cited for id in ids)]
        header = replace(
            draft.header,
            evidence=list(dict.fromkeys(evidence))[:_MOST_EVIDENCE],
            times=1 + sum(old.times for old in draft.absorbs),
            replaces=[old.id for old in (*draft.replaces, *draft.absorbs)],
            writer=self._backend.name,
        )
        return save_lesson(self.store, draft.text, header, project=project, ns=ns, t=draft.t)[0]

    def _outcome(self, step: Step, learned: Learned, lessons: list[str]) -> Event:
        fields: dict[str, Any] = {
            "title": learned.title,
            "state": learned.state,
            "sessionId": _session(step),
            "project": _project(step),
            "since": step.context[0].t,
            "until": step.context[-1].t,
            "lessons": lessons,
            "writer": self._backend.name,
            "events": [line.record.id for line in condense(step.context, self.room) if line.record],
        }
        given = {key: value for key, value in fields.items() if value is not None}
        return {"kind": OUTCOME, "ns": step.ns, "text": learned.outcome, **given}


def make_learner(store: Store, client: str) -> Learner | None:
    """Make the `Learner` for conversations held in `client`, or None if its LLM cannot be run."""
    from pps_sync.reflect.writers.llm import context_of

    backend = lessons_backend(store, client)
    return Learner(store, backend, context_of(backend, store.settings)) if backend else None


def _statements(lessons: list[Lesson]) -> set[tuple[str, str]]:
    return {(lesson.id, lesson.text) for lesson in lessons}


def _replacements(draft: Draft, ns: str, id: str) -> Iterator[Event]:
    for old in draft.replaces:
        outdated = [turn for turn in old.from_ if turn not in draft.header.evidence]
        yield from replacing(old, ns, by=id, silences=outdated)
    for old in draft.absorbs:
        yield from replacing(old, ns, by=id)


def _session(step: Step) -> str:
    return str(step.events[0].fields.get("sessionId"))


def _project(step: Step) -> str | None:
    return project_of(step.events[0], step.events[0].original)
