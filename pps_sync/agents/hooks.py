"""What each call of a client's hook does: what it stores, and what it tells the agent."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pps_sync.agents.capture.capture import Capture
from pps_sync.agents.clients.known import Hooked
from pps_sync.agents.clients.records import Call
from pps_sync.errors import DeadlineExceeded, InvalidInput, PpsError
from pps_sync.formats.text import scrub
from pps_sync.store.store import Store

if TYPE_CHECKING:
    from pps_sync.agents.recall.listener import Listener

_LOCK_TIMEOUT = 1.0  # seconds
_EMBEDDED_BETWEEN_PROMPTS = 48  # under a second of work

log = logging.getLogger("pps_sync")


class Hook:
    """One call. Use `answer`, then `note_delivered` once the client has that, then `prepare`."""

    def __init__(
        self, store: Store, client: Hooked, call: Call, ns: str, deadline: float | None = None
    ) -> None:
        self._store, self._client, self._call, self._ns = store, client, call, ns
        self._capture = Capture(store, deadline)
        self._where: dict[str, Any] = {"session": call.session, "ns": ns, "cwd": call.cwd}
        self._where["client"] = client.CLIENT.name
        self._turn: dict[str, Any] = {"transcript": call.transcript, "prompt_id": call.prompt_id}

    def limit_lock_waits(self) -> None:
        """Have a process that serves only this call give up on a lock soon, if someone is waiting.

        A prompt that is not stored then is taken from the transcript when the reply has ended.
        """
        call = self._call
        if call.moment not in ("reply", "end") and (call.moment != "prompt" or call.transcript):
            self._store.state.lock_timeout = _LOCK_TIMEOUT

    def answer(self) -> str:
        """Do what the moment asks for, and give what the hook prints."""
        call = self._call
        self._capture.notes.note_run(self._client.CLIENT.name)
        if call.moment in ("reply", "end"):
            if call.is_kept:
                self._store_replies()
            self._follow_memories()
            return self._client.answer(call, "")  # any context would make the agent go on
        tellers = {"start": self._start, "prompt": self._prompt, "subagent": self._subagent}
        with self._store.files.hurrying():
            return self._client.answer(call, tellers.get(call.moment, self._action)())

    def note_delivered(self) -> None:
        """Put on record what was told. Only now, so that a call that is lost can be made again."""
        call = self._call
        if call.moment in ("prompt", "end"):
            self._capture.notes.drop_start(call.session)
        if call.moment not in ("reply", "end"):
            from pps_sync.agents.recall.at_action import write_table

            self._listener.note_delivered()
            write_table(self._listener)

    def prepare(self, *, is_resident: bool) -> None:
        """Make the newest turns' vectors between prompts, when nobody waits for it."""
        if self._call.moment == "reply" or (is_resident and self._call.moment == "prompt"):
            self._store.meanings.make_newest(_EMBEDDED_BETWEEN_PROMPTS)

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
        )

    def _start(self) -> str:
        from pps_sync.agents.recall.briefing import brief

        source = self._call.cause
        if self._call.is_kept:
            with _even_if_unsaved():
                self._capture.session_event("session_start", {"source": source}, **self._where)
        if self._client.CLIENT.briefs_with_prompt or not self._call.takes_context:
            self._capture.notes.defer_start(self._call.session, source)
            return ""
        return brief(self._listener, source)

    def _subagent(self) -> str:
        from pps_sync.agents.recall.briefing import brief_subagent

        return brief_subagent(self._listener)

    def _prompt(self) -> str:
        from pps_sync.agents.recall.with_prompt import with_prompt

        call, own_ids, briefing = self._call, [], ""
        if call.is_kept and not call.is_in_transcript_only:
            with _even_if_unsaved():
                own_ids = self._capture.prompt(call.text, **self._turn, **self._where)
        deferred = self._capture.notes.deferred_start(call.session)
        if deferred is not None or call.cause:
            from pps_sync.agents.recall.briefing import brief

            briefing = brief(self._listener, call.cause or deferred or "")
        said = self._client.read_prompt(scrub(call.text), call.session)
        recalled = with_prompt(self._listener, said.text if said.role == "user" else "", own_ids)
        return "\n\n".join(filter(None, [briefing, recalled]))

    def _action(self) -> str:
        from pps_sync.agents.recall.at_action import after_failure, with_action

        call, listener = self._call, self._listener
        command = scrub(call.command)
        remedy = "" if call.error is None else after_failure(listener, command, scrub(call.error))
        return remedy or with_action(listener, command, call.files)

    def _store_replies(self) -> None:
        """Store what the transcript has. At the end too: no hook follows an interrupted reply."""
        self._capture.replies(self._call.text, **self._turn, **self._where)
        if self._call.moment == "end":
            self._capture.session_event("session_end", {"reason": self._call.cause}, **self._where)

    def _follow_memories(self) -> None:
        from pps_sync.agents.memories.following import follow_memories

        with _even_if_unsaved():
            follow_memories(self._store, self._client.CLIENT.name, self._call, self._ns)


@contextmanager
def _even_if_unsaved() -> Iterator[None]:
    """Go on after a failure to store. A folder that cannot be written to can still be read."""
    try:
        yield
    except (InvalidInput, DeadlineExceeded):
        raise
    except (PpsError, OSError) as error:
        log.warning("not captured: %s", error)
