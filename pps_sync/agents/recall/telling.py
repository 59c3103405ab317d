"""Provides the Python API for the memories that hooks give agents, and for the record of which
memories each conversation was given."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import msgspec

from pps_sync.agents.recall.ledger import Ledger
from pps_sync.agents.recall.lines import Item
from pps_sync.agents.recall.listener import Listener
from pps_sync.formats.events import new_id
from pps_sync.formats.text import scrub
from pps_sync.store.search import Moment
from pps_sync.store.store import Store

if TYPE_CHECKING:
    from pps_sync.agents.recall.recent_work import Conversation
    from pps_sync.layers.lessons.lesson import Lesson


class Told(msgspec.Struct, frozen=True):
    t: int
    session: str
    ns: str
    project: str | None
    occasion: str  # "prompt", "action", "failure", "subagent", or how the session began
    text: str  # as the agent read it, minus anything since forgotten
    items: list[Item]


class ToldSession(msgspec.Struct, frozen=True):
    session: str
    project: str | None
    t: int  # when a hook last gave this conversation a memory
    times: int


class Telling:
    """Gives agents' briefings and recall to Python callers, and lists the memories that hooks have
    given to agents.

    Each `project` argument is a full project name, as `Memory.capture.project` returns it.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._ledger = store, Ledger(store.state.told)

    def at_start(
        self,
        *,
        session: str,
        project: str | None,
        source: str = "startup",
        ns: str = "personal",
        directory: str = "",
    ) -> str:
        """Return the start-up briefing. If the conversation is resumed, leave out the items that
        hooks have already given to the agent.

        `source` is the client's word for how the session began. Given the agent's `directory`, the
        briefing adds the rules of enclosing projects, and omits what CLAUDE.md or AGENTS.md says.
        """
        from pps_sync.agents.recall.briefing import brief

        listener = Listener(
            self._store.public, session=session, project=project, ns=ns, directory=directory
        )
        text = brief(listener, source)
        listener.note_delivered()
        return text

    def next_briefing(self, *, project: str | None, ns: str = "personal") -> Told:
        """Return the briefing that a new conversation would get, without recording that any agent
        received it."""
        from pps_sync.agents.recall.briefing import brief

        listener = Listener(self._store.public, session=new_id(), project=project, ns=ns)
        text = brief(listener, "startup")
        items = [item for telling in listener.pending for item in telling.items]
        return Told(self._store.clock(), "", ns, project, "startup", text, items)

    def outlines(
        self, sessions: Sequence[str], *, project: str | None, ns: str
    ) -> "list[Conversation]":
        """Return the title and outcome of each of these conversations of a project."""
        from pps_sync.agents.recall.recent_work import outlines

        return outlines(self._store, ns, project, sessions)

    def with_prompt(
        self,
        prompt: str,
        *,
        session: str,
        project: str | None,
        exclude: Collection[str] = (),
        ns: str = "personal",
    ) -> str:
        """Return the memories relevant to a prompt that the agent lacks. Usually there are none."""
        from pps_sync.agents.recall.with_prompt import with_prompt

        listener = Listener(self._store.public, session=session, project=project, ns=ns)
        text = with_prompt(listener, prompt, exclude)
        listener.note_delivered()
        return text

    def told(self, session: str | None = None) -> list[Told]:
        """List the memories that hooks gave to agents on this device, oldest first, omitting hook
        calls that gave nothing."""
        tellings = [one for one in self._ledger.read(session and scrub(session)) if one.items]
        ids = {id for one in tellings for item in one.items for id in (item.id, *item.from_)}
        forgotten = self._store.events.forgotten(ids)
        found = []
        for one in tellings:
            items = [
                item
                if forgotten.isdisjoint([item.id, *item.from_])
                else msgspec.structs.replace(item, text=None)
                for item in one.items
            ]
            text = msgspec.structs.replace(one, items=items).text
            found.append(Told(one.t, one.session, one.ns, one.project, one.occasion, text, items))
        return found

    def sessions(self) -> list[ToldSession]:
        """List the conversations to which hooks on this device gave any memory, the latest
        first."""
        found: dict[str, ToldSession] = {}
        for one in self._ledger.read(None):
            if one.items:
                times = found.pop(one.session).times if one.session in found else 0
                found[one.session] = ToldSession(one.session, one.project, one.t, times + 1)
        return list(found.values())[::-1]

    def lessons_about(
        self, query: str, *, project: str | None, ns: str = "personal"
    ) -> "list[Lesson]":
        """List the lessons relevant to a query, best first, from `project` or else all projects."""
        from pps_sync.agents.recall.with_prompt import most_relevant
        from pps_sync.layers.lessons.standing import standing_lessons

        lessons = standing_lessons(self._store, ns, [project] if project else None)
        return most_relevant(self._store, lessons, scrub(query))

    def conversations(
        self,
        *,
        project: str | None,
        limit: int = 10,
        since: Moment | None = None,
        until: Moment | None = None,
        ns: str = "personal",
    ) -> "list[Conversation]":
        """List a project's latest conversations, the newest first."""
        from pps_sync.agents.recall.recent_work import conversations

        span = self._store.search.scope(ns, None, since, until).span
        return conversations(self._store, ns, project, limit=limit, span=span)

    def standing(self, *, project: str | None, ns: str = "personal") -> "list[Lesson]":
        """List every lesson that hooks may give an agent in `project`, including global lessons.

        Rules that the user typed in a prompt, and that no LLM has read yet, are included.
        """
        return Listener(self._store, session="", project=project, ns=ns).lessons
