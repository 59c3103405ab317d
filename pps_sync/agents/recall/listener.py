"""The agent that is to be told something: where it works, and what it has already."""

from collections.abc import Sequence
from functools import cached_property

from pps_sync.agents.recall.ledger import Ledger, Telling
from pps_sync.agents.recall.lines import Item
from pps_sync.agents.recall.typed_rules import typed_rules
from pps_sync.folder.names import check_namespace
from pps_sync.formats.records import Record, project_key
from pps_sync.formats.text import scrub
from pps_sync.index.catalog.rows import project_of
from pps_sync.layers.lessons.lesson import Lesson
from pps_sync.layers.lessons.standing import ids_in, standing_lessons
from pps_sync.projects.identity import Identities, Place
from pps_sync.store.store import Store

FORGETTING = ("compact", "clear")  # after these, an agent has lost what it was told


class Listener:
    """Serves one hook call. `agent` names a sub-agent, which has a context of its own."""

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
    ) -> None:
        self.store, self.ns, self.project = store, check_namespace(ns), project and scrub(project)
        self.session, self.client, self.agent = scrub(session), client, scrub(agent)
        self.pending: list[Telling] = []  # they count as told only once they are delivered
        self._directory, self._ledger = directory, Ledger(store.state.told)

    @cached_property
    def place(self) -> Place:
        """Give the place of the agent's directory, unless that is not in the agent's project."""
        place = Identities(self.store).of(self._directory) if self._directory else None
        return place if place and place.project == self.project else Place(self.project, "")

    @cached_property
    def lessons(self) -> list[Lesson]:
        """List the lessons that hold here, the most important first.

        Those of the projects around this one count if they are rules. A client is not told its own
        memory files, which it reads by itself.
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
        """Give the ids of the turns on which a lesson rested that has since been corrected."""
        removals = self.store.lessons.replacements(self.ns)
        return {id for removal in removals for id in ids_in(removal.fields.get("silences"))}

    @cached_property
    def edits(self) -> set[tuple[str, str]]:
        """Give the project's latest edits, each as a session and a file."""
        return self.store.turns.edited_files(self.ns, self.project)

    def untold(self) -> list[Lesson]:
        """List the lessons that the agent does not have, from us or from its own conversation."""
        had = self.had() | self._own_turns
        return [one for one in self.lessons if had.isdisjoint([one.id, *one.twins])]

    def had(self) -> set[str]:
        """Give the ids of all that the agent was told and still has."""
        return {id for t in self._in_context() for id in (*t.known, *(i.id for i in t.items))}

    def has_said(self, record: Record) -> bool:
        """Whether a record is part of what the agent still has of its own conversation."""
        first = next(iter(self._in_context()), None)
        since = first.t if first and first.is_reset else 0
        is_own = not self.agent and record.fields.get("sessionId") == self.session
        return is_own and (record.t or 0) >= since

    def may_hear(self, record: Record) -> bool:
        """Whether a record may be told here unasked.

        What was said must be this project's own, except in an entity's namespace. What was written
        to be known, such as a note, may also belong to no project.
        """
        its = project_key(project_of(record, record.original))
        is_written = record.family in ("document", "passage")
        is_shared = its is None and (is_written or self._is_entity)
        return (its == project_key(self.project) or is_shared) and record.id not in self.silenced

    def tell(
        self, occasion: str, opening: str, items: list[Item], known: Sequence[str] = ()
    ) -> str:
        """Give the text for these items, and keep them to be noted when it has been delivered."""
        where = self.store.clock(), self.session, self.ns, self.project
        telling = Telling(*where, occasion, items, opening, self.agent, list(known))
        if items or known:
            self.pending.append(telling)
        return telling.text

    def forget_context(self, occasion: str) -> None:
        """Note that the agent has lost all that it was told so far."""
        where = self.store.clock(), self.session, self.ns, self.project
        self.pending.append(Telling(*where, occasion, [], agent=self.agent, is_reset=True))

    def note_delivered(self) -> None:
        """Put on record what was told. Until then, a call that was lost can be made again."""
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
        """Give the ids of the typed rules that the user said in this very conversation."""
        typed = (one for one in self.lessons if one.source == "typed")
        turns = ((one.id, self.store.events.get(one.id)) for one in typed)
        return {id for id, turn in turns if turn and self.has_said(turn)}

    @cached_property
    def _is_entity(self) -> bool:
        return self.store.turns.are_one_chain(self.ns)
