"""Describes the agent that a hook is answering: the project in which it works, and the memories
that it already has."""

from collections.abc import Sequence
from functools import cached_property

from pps_sync.agents.capture.turn_ids import could_be
from pps_sync.agents.recall.ledger import Ledger, Telling
from pps_sync.agents.recall.lines import Item
from pps_sync.agents.recall.typed_rules import typed_rules
from pps_sync.folder.names import check_namespace
from pps_sync.formats.pasting import is_by_user
from pps_sync.formats.records import Record, project_key
from pps_sync.formats.text import scrub
from pps_sync.index.catalog.rows import project_of
from pps_sync.layers.lessons.lesson import Lesson
from pps_sync.layers.lessons.standing import ids_in, standing_lessons
from pps_sync.projects.identity import Identities, ProjectLocation
from pps_sync.store.store import Store

# The kinds of session start after which the agent's context no longer has the text that hooks gave
# it.
CONTEXT_RESETS = ("compact", "clear")


class Listener:
    """Tracks, for one hook call, which memories the agent may be given and which it already has.

    `agent` names a sub-agent, which has a context of its own. Pass `identities` if they have
    already looked up the project of `directory`.
    """

    def __init__(
        self,
        store: Store,
        *,
        session: str,
        project: str | None,
        ns: str,
        directory: str = "",
        client: str = "",
        agent: str = "",
        identities: Identities | None = None,
    ) -> None:
        self.store, self.ns, self.project = store, check_namespace(ns), project and scrub(project)
        self.session, self.client, self.agent = scrub(session), client, scrub(agent)
        # Items that are recorded as given to the agent only once the hook's output is delivered.
        self.pending: list[Telling] = []
        self._directory, self._ledger = directory, Ledger(store.state.told)
        self._identities = identities or Identities(store)

    @cached_property
    def place(self) -> ProjectLocation:
        """Return the agent's project and its root directory.

        The root is empty if the agent's directory belongs to another project.
        """
        place = self._identities.of(self._directory) if self._directory else None
        return (
            place if place and place.project == self.project else ProjectLocation(self.project, "")
        )

    @cached_property
    def lessons(self) -> list[Lesson]:
        """List the lessons that apply to the agent's project, the most important first.

        If the agent's project lies inside another project's directory, that project's rules are
        included, but not its other lessons. Lessons copied from this client's own memory files are
        left out, since it reads those itself.
        """
        names = list(filter(None, [self.project, *self.place.around]))
        own = (None, project_key(self.project))
        standing = [
            lesson
            for lesson in standing_lessons(self.store, self.ns, names)
            if lesson.kind == "rule" or project_key(lesson.project) in own
            if not (lesson.client and lesson.client == self.client)
        ]
        typed = [
            rule
            for name in [self.project, *self.place.around]
            for rule in typed_rules(self.store, self.ns, name)
        ]
        return standing + [rule for rule in typed if self.silenced.isdisjoint(rule.from_)]

    @cached_property
    def silenced(self) -> set[str]:
        """Return the ids of turns not to quote, because a lesson drawn from them was corrected."""
        removals = self.store.lessons.replacements(self.ns)
        return {id for removal in removals for id in ids_in(removal.fields.get("silences"))}

    @cached_property
    def edits(self) -> set[tuple[str, str]]:
        """Return the project's latest edits, as (session, file) pairs."""
        return self.store.turns.edited_files(self.ns, self.project)

    def untold(self) -> list[Lesson]:
        """List the lessons that are new to the agent. Leave out lessons that a hook has already
        given it, and rules that the user typed in this same conversation."""
        had = self.told_ids() | self._own_turns
        return [one for one in self.lessons if had.isdisjoint([one.id, *one.duplicates])]

    def told_ids(self) -> set[str]:
        """Return the ids of the memories that hooks gave the agent and that are still in its
        context."""
        return {id for t in self._in_context() for id in (*t.known, *(i.id for i in t.items))}

    def is_in_own_context(self, record: Record) -> bool:
        """Return whether a record is from the agent's own conversation and still in its context."""
        first = next(iter(self._in_context()), None)
        since = first.t if first and first.is_reset else 0
        is_own = not self.agent and record.fields.get("sessionId") == self.session
        return is_own and (record.t or 0) >= since

    def is_first_prompt(self, prompt: str) -> bool:
        """Return whether the conversation begins with this prompt, be it stored yet or not."""
        turns = self.store.turns.first_of_session(self.ns, self.session, 2)
        return len(turns) < 2 and all(self.is_same_prompt(turn, prompt) for turn in turns)

    def is_same_prompt(self, record: Record, prompt: str) -> bool:
        """Return whether a record is this prompt, as it was typed in this conversation."""
        is_own = record.fields.get("sessionId") == self.session and is_by_user(record)
        return is_own and could_be(record.text, prompt)

    def may_be_told(self, record: Record) -> bool:
        """Return whether a hook may give this record to the agent without being asked.

        The record must belong to the agent's project. A record with no project is allowed if it is
        a document, such as a note, or if the namespace is a persona's.
        """
        its = project_key(project_of(record, record.original))
        is_written = record.family in ("document", "passage")
        is_shared = its is None and (is_written or self._is_entity)
        return (its == project_key(self.project) or is_shared) and record.id not in self.silenced

    def tell(
        self, occasion: str, opening: str, items: list[Item], known: Sequence[str] = ()
    ) -> str:
        """Return the text for these items, and queue them to be recorded once it is delivered."""
        where = self.store.clock(), self.session, self.ns, self.project
        telling = Telling(*where, occasion, items, opening, self.agent, list(known))
        if items or known:
            self.pending.append(telling)
        return telling.text

    def forget_context(self, occasion: str) -> None:
        """Record that the agent's context no longer has any of the memories that hooks gave it."""
        where = self.store.clock(), self.session, self.ns, self.project
        self.pending.append(Telling(*where, occasion, [], agent=self.agent, is_reset=True))

    def note_delivered(self) -> None:
        """Record that the agent has received the pending items. Until this is called, a hook call
        whose output was lost can safely be repeated."""
        while self.pending:
            self._earlier.append(telling := self.pending.pop(0))
            self._ledger.add(telling)

    def _in_context(self) -> list[Telling]:
        own = [t for t in (*self._earlier, *self.pending) if t.agent == self.agent]
        return own[max((at for at, telling in enumerate(own) if telling.is_reset), default=0) :]

    @cached_property
    def _earlier(self) -> list[Telling]:
        return self._ledger.read(self.session)

    @cached_property
    def _own_turns(self) -> set[str]:
        """Return the ids of the rules that the user typed in this same conversation."""
        typed = (one for one in self.lessons if one.source == "typed")
        turns = ((one.id, self.store.events.get(one.id)) for one in typed)
        return {id for id, turn in turns if turn and self.is_in_own_context(turn)}

    @cached_property
    def _is_entity(self) -> bool:
        return self.store.turns.is_persona(self.ns)
