"""Decides what each hook call stores, and which memories it adds to the agent's context."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pps_sync.agents.capture.capture import Capture
from pps_sync.agents.capture.places import Places
from pps_sync.agents.clients.known import Hooked
from pps_sync.agents.clients.records import Call
from pps_sync.errors import DeadlineExceeded, InvalidInput, PpsError
from pps_sync.formats.text import scrub
from pps_sync.store.store import Store

if TYPE_CHECKING:
    from pps_sync.agents.recall.listener import Listener

_LOCK_TIMEOUT = 1.0  # seconds to wait for a lock while the user is waiting for the hook
# How many bytes of new logs, or their worth in other files, a hook call may index. A megabyte takes
# about a third of a second. The second limit is for the hook after a reply, which nobody waits for.
_INDEXED_WHILE_WAITING, _INDEXED_AFTER_REPLY = 1 << 20, 6 << 20
_EMBEDDED_BETWEEN_PROMPTS = 48  # the most new records embedded after a hook call; under a second

log = logging.getLogger("pps_sync")


class Hook:
    """Handles one hook call.

    Call `answer`, then `note_delivered` once the client has the answer, then `prepare`.
    """

    def __init__(
        self, store: Store, client: Hooked, call: Call, ns: str, deadline: float | None = None
    ) -> None:
        self._store, self._client, self._call, self._ns = store, client, call, ns
        self._places = Places(store)
        self._capture = Capture(store, deadline, self._places)
        self._where: dict[str, Any] = {"session": call.session, "ns": ns, "cwd": call.cwd}
        self._where["client"] = client.CLIENT.name
        self._turn: dict[str, Any] = {"transcript": call.transcript, "prompt_id": call.prompt_id}

    def limit_lock_waits(self) -> None:
        """Shorten the store's lock timeout if the user is waiting for this hook call.

        The timeout is never restored, so use this only in a process that serves a single call. If a
        timeout keeps a prompt from being stored, the hook after the reply stores it from the
        transcript.
        """
        call = self._call
        if call.moment not in ("reply", "end") and (call.moment != "prompt" or call.transcript):
            self._store.state.lock_timeout = _LOCK_TIMEOUT

    def answer(self) -> str:
        """Handle the hook call: store any new turns and find memories for the agent, as this kind
        of call requires. Return the output that the hook prints."""
        self._capture.notes.note_run(self._client.CLIENT.name)
        moment = self._call.moment
        size = _INDEXED_AFTER_REPLY if moment == "reply" else _INDEXED_WHILE_WAITING
        # Of the hook calls that the user waits for, only a prompt's may search by keyword.
        with self._store.files.within_budget(
            size, "if far behind" if moment == "prompt" else "later"
        ):
            # Recall comes first, so that it need not wait for the new events to be indexed.
            try:
                return self._client.answer(self._call, self._recall())
            finally:
                self._store_new_events()

    def note_delivered(self) -> None:
        """Record which memories the hook gave the agent, once the client has received the hook's
        output.

        If the output is lost, nothing is recorded, so the call can be repeated.
        """
        call = self._call
        if call.moment in ("prompt", "end"):
            self._capture.notes.drop_start(call.session)
        if call.moment not in ("reply", "end"):
            self._listener.note_delivered()

    def prepare(self, *, is_resident: bool) -> None:
        """Do work in advance, after the client has its answer, so that the next hook call is quick.

        This indexes the new events, saves the table of commands and files that trigger lessons, and
        embeds the newest turns for search by meaning.
        """
        moment = self._call.moment
        with self._store.files.within_budget(
            0, "now" if moment == "reply" else "later", may_scan=False
        ):
            # Index the events that this hook call just stored, within the hook's indexing budget.
            # Otherwise closing the store would index them, with no limit on the work.
            self._store.files.catch_up()
            if moment not in ("reply", "end"):
                from pps_sync.agents.recall.at_action import write_table

                write_table(self._listener)
            if moment == "reply" or (is_resident and moment == "prompt"):
                self._store.meanings.make_newest(_EMBEDDED_BETWEEN_PROMPTS)

    def _recall(self) -> str:
        if self._call.moment in ("reply", "end"):
            return ""  # any output after a reply would make the agent continue its turn
        tellers = {"start": self._start, "prompt": self._prompt, "subagent": self._subagent}
        return tellers.get(self._call.moment, self._action)()

    @cached_property
    def _listener(self) -> "Listener":
        from pps_sync.agents.recall.listener import Listener

        call = self._call
        return Listener(
            self._store,
            session=call.session,
            project=self._capture.project(call.cwd, session=call.session, ns=self._ns),
            ns=self._ns,
            directory=call.cwd,
            client=self._client.CLIENT.name,
            agent=call.agent,
            identities=self._places.identities,
        )

    def _start(self) -> str:
        from pps_sync.agents.recall.briefing import brief

        source = self._call.cause
        if self._client.CLIENT.briefs_with_prompt or not self._call.takes_context:
            self._capture.notes.defer_start(self._call.session, source)
            return ""
        return brief(self._listener, source)

    def _subagent(self) -> str:
        from pps_sync.agents.recall.briefing import brief_subagent

        return brief_subagent(self._listener)

    def _prompt(self) -> str:
        from pps_sync.agents.recall.with_prompt import with_prompt

        call, briefing = self._call, ""
        deferred = self._capture.notes.deferred_start(call.session)
        if deferred is not None or call.cause:
            from pps_sync.agents.recall.briefing import brief

            briefing = brief(self._listener, call.cause or deferred or "")
        said = self._client.read_prompt(scrub(call.text), call.session)
        recalled = with_prompt(self._listener, said.text if said.role == "user" else "")
        return "\n\n".join(filter(None, [briefing, recalled]))

    def _action(self) -> str:
        from pps_sync.agents.recall.at_action import after_failure, with_action

        call, listener = self._call, self._listener
        command = scrub(call.command)
        remedy = "" if call.error is None else after_failure(listener, command, scrub(call.error))
        return remedy or with_action(listener, command, call.files)

    def _store_new_events(self) -> None:
        call = self._call
        if call.moment in ("reply", "end"):
            if call.is_kept:
                self._store_replies()
            self._follow_memories()
        elif call.is_kept:
            with _tolerating_write_errors():
                if call.moment == "start":
                    details = {"source": call.cause}
                    self._capture.session_event("session_start", details, **self._where)
                elif call.moment == "prompt" and not call.is_in_transcript_only:
                    self._capture.prompt(call.text, **self._turn, **self._where)

    def _store_replies(self) -> None:
        """Store the transcript's new turns.

        This also runs at the session's end, because no hook fires after an interrupted reply.
        """
        self._capture.replies(self._call.text, **self._turn, **self._where)
        if self._call.moment == "end":
            self._capture.session_event("session_end", {"reason": self._call.cause}, **self._where)

    def _follow_memories(self) -> None:
        from pps_sync.agents.memories.following import follow_memories

        with _tolerating_write_errors():
            follow_memories(self._store, self._client.CLIENT.name, self._call, self._ns)


@contextmanager
def _tolerating_write_errors() -> Iterator[None]:
    """Log a failure to store and carry on, since recall still works on a read-only folder."""
    try:
        yield
    except (InvalidInput, DeadlineExceeded):
        raise
    except (PpsError, OSError) as error:
        log.warning("not captured: %s", error)
