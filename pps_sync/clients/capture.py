"""Stores a Claude Code conversation as it happens, each message once.

The transcript is written late, so it may or may not hold the message that a hook is told of.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pps_sync.clients.claude_code import (
    Event,
    Turn,
    as_message,
    identity,
    message_id,
    read_turns,
    turn_events,
    typed_text,
)
from pps_sync.folder.names import check_namespace
from pps_sync.formats.events import derived_id
from pps_sync.formats.text import scrub
from pps_sync.store.store import Store

_MOST_CHARACTERS = 1_000_000  # of one message; a longer one could be refused, with its whole batch

log = logging.getLogger("pps_sync")


class Capture:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._mask = store.settings.mask_credentials

    def prompt(
        self,
        text: str,
        *,
        session: str,
        transcript: Path | None = None,
        prompt_id: str | None = None,
        ns: str = "personal",
    ) -> list[str]:
        """Store a prompt. Gives the ids of every time it was typed in the session, this last."""
        check_namespace(ns)
        turn = Turn(scrub(session), "user", typed_text(scrub(text)), None, prompt_id)
        if not turn.text:
            return []
        turns = _read(transcript, turn.session)
        # Replies are most of the text, and have no part in a prompt's id.
        known = list(turn_events((t for t in turns if t.role == "user"), ns=ns, mask=False))
        with self._current_log(scrub(session)):
            ids = self._occurrences(turn, turns, known, ns)
            self._add([as_message(turn, ids[-1], ns=ns, mask=self._mask)])
        return ids

    def replies(
        self,
        last: str = "",
        *,
        session: str,
        transcript: Path | None = None,
        prompt_id: str | None = None,
        ns: str = "personal",
    ) -> list[Event]:
        """Store the last reply and whatever else of the transcript is new; gives what was added."""
        check_namespace(ns)
        turn = Turn(scrub(session), "assistant", scrub(last).strip(), None, prompt_id)
        turns = _read(transcript, turn.session)
        events = list(turn_events(turns, ns=ns, mask=self._mask))
        with self._current_log(scrub(session)):
            if turn.text and not _ends_in_parts(turns, turn.text):
                id = self._occurrences(turn, turns, events, ns)[-1]
                if all(event["id"] != id for event in events):
                    events.append(as_message(turn, id, ns=ns, mask=self._mask))
            return self._add(events)

    def session_event(
        self, event_type: str, details: dict[str, str], *, session: str, ns: str = "personal"
    ) -> None:
        """Log a start or an end. The same again, with nothing said in between, is a repeat."""
        session = scrub(session)
        event = {"kind": "system", "ns": check_namespace(ns), "text": "", "sessionId": session}
        with self._current_log(scrub(session)):
            newest = self._store.turns.last_of_session(ns, session)
            key = [event_type, *details.values(), newest.id if newest else ""]
            id = derived_id(ns, "claude-code", session, *key)
            self._add([event | {"id": id, "event_type": event_type, "details": details}])

    @contextmanager
    def _current_log(self, session: str) -> Iterator[None]:
        with self._store.state.lock("capture"):
            self._store.events.require_whole(session, "forget")
            yield

    def _occurrences(self, turn: Turn, turns: list[Turn], known: list[Event], ns: str) -> list[str]:
        """The ids of this text in the session, up to and including the one that `turn` is."""
        key = identity(turn)
        known_ids = {event["id"] for event in known}
        ids: list[str] = []
        while (id := message_id(ns, key, len(ids) + 1)) in known_ids:
            ids.append(id)
        newest = self._store.turns.last_of_session(ns, turn.session)
        if ids and turns[-1].role == turn.role and known[-1]["id"] == ids[-1]:
            is_new = not self._store.events.ever_held(ids[-1:])
            if turn.prompt_id and turns[-1].prompt_id:
                is_it = turn.prompt_id == turns[-1].prompt_id or (is_new and turn.role != "user")
            else:  # unless the log has gone on since, and the transcript has yet to follow
                is_it = is_new or newest is None or newest.id in known_ids
            if is_it:
                return ids
        while True:  # on through those that only the log holds so far
            ids.append(id := message_id(ns, key, len(ids) + 1))
            if not self._store.events.ever_held([id]):
                return ids
            stored = self._store.events.get(id) or next(iter(self._store.events.copies(id)), None)
            if stored and turn.prompt_id and stored.fields.get("promptId"):
                if stored.fields["promptId"] == turn.prompt_id:
                    return ids
            elif newest is None or (stored and (stored.t or 0) >= (newest.t or 0)):
                return ids

    def _add(self, events: list[Event]) -> list[Event]:
        held = self._store.events.ever_held([event["id"] for event in events])
        new = (event for event in events if event["id"] not in held)
        return self._store.events.append([e | {"text": e["text"][:_MOST_CHARACTERS]} for e in new])


def _read(transcript: Path | None, session: str) -> list[Turn]:
    try:
        if transcript is not None and transcript.is_file():
            with transcript.open("rb", buffering=1 << 20) as lines:
                return list(read_turns(lines, session))
    except OSError as error:
        log.warning("cannot read %s (%s); check its rights", transcript, error.strerror)
    return []


def _ends_in_parts(turns: list[Turn], reply: str) -> bool:
    """Whether the transcript's last lines are this reply, split into several blocks."""
    rest = "".join(reply.split())
    for count, turn in enumerate(reversed(turns), 1):
        part = "".join(turn.text.split())
        if turn.role != "assistant" or not rest.endswith(part):
            break
        if not (rest := rest.removesuffix(part)):
            return count > 1
    return False
