"""Stores a conversation as it happens, each message once.

The transcript is written late, so it may or may not hold the message that a hook is told of.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pps_sync.agents.capture.hook_notes import HookNotes
from pps_sync.agents.capture.passwords import PasswordHints
from pps_sync.agents.capture.places import Naming, Places
from pps_sync.agents.capture.recording import Recorder
from pps_sync.agents.capture.turn_ids import Named, name_turns, turn_id
from pps_sync.agents.clients.known import DEFAULT, Hooked, hooked
from pps_sync.agents.clients.records import (
    Client,
    Event,
    Said,
    Transcript,
)
from pps_sync.folder.names import check_namespace
from pps_sync.formats.events import derived_id
from pps_sync.formats.privacy import Passwords
from pps_sync.formats.text import scrub
from pps_sync.handover.errand import as_meant
from pps_sync.store.store import Store

log = logging.getLogger("pps_sync")


class Capture:
    """`cwd` is the client's directory. It serves until the transcript says where the talk began."""

    def __init__(self, store: Store, naming: Naming) -> None:
        self._store, self._naming = store, naming
        self.notes = HookNotes(store.state.hooks, store.clock)

    def project(self, directory: Path | str) -> str | None:
        """The project that a directory lies in; None outside a repository."""
        return Places(self._store, self._naming).of(_absolute(directory)).project

    def is_excluded(self, directory: Path | str) -> bool:
        """Whether the setting `capture_exclude` keeps what is said in a directory out."""
        return Places(self._store, self._naming).is_excluded(_absolute(directory))

    def prompt(
        self,
        text: str,
        *,
        session: str,
        transcript: Path | None = None,
        prompt_id: str | None = None,
        ns: str = "personal",
        cwd: Path | str = "",
        client: str = DEFAULT,
    ) -> list[str]:
        """Store a prompt. Gives the ids of every time it was typed in the session, this last.

        Gives none, and stores nothing, if the person typed none of it or the project is excluded.
        """
        recorder = Recorder(self._store, self._naming, check_namespace(ns))
        said = hooked(client).read_prompt(scrub(text), scrub(session), prompt_id)
        if said.role != "user" or not said.text:
            return []
        read = _read(hooked(client), transcript, said.session, cwd)
        hints = self._hints(said.session)
        passwords = Passwords(hints.found_in(said.text))
        turns, turn = _name(read, said, passwords)
        if not turn.said.text or recorder.is_excluded(read, _absolute(cwd)):
            return []
        with self._current_log(said.session):
            hints.keep(passwords.known)
            ids = self._occurrences(read.client, turn, turns, ns)
            self._add([recorder.message(read.client, turn, ids[-1], recorder.place(read).project)])
        return ids

    def replies(
        self,
        last: str = "",
        *,
        session: str,
        transcript: Path | None = None,
        prompt_id: str | None = None,
        ns: str = "personal",
        cwd: Path | str = "",
        client: str = DEFAULT,
    ) -> list[Event]:
        """Store the last reply and whatever else of the transcript is new; gives what was added."""
        recorder = Recorder(self._store, self._naming, check_namespace(ns))
        said = Said(scrub(session), "assistant", scrub(last).strip(), None, prompt_id)
        read = _read(hooked(client), transcript, said.session, cwd)
        turns, turn = _name(read, said, Passwords(self._hints(said.session).found_in(said.text)))
        with self._current_log(said.session):
            events = recorder.record(read).new
            is_due = turn.said.text and not recorder.is_excluded(read, _absolute(cwd))
            if is_due and not _ends_in_parts(turns, turn.said.text):
                id = self._occurrences(read.client, turn, turns, ns)[-1]
                if id not in _ids(read.client, turns, ns):
                    project = recorder.place(read).project
                    events.append(recorder.message(read.client, turn, id, project))
            return self._add(events)

    def session_event(
        self,
        event_type: str,
        details: dict[str, str],
        *,
        session: str,
        ns: str = "personal",
        cwd: Path | str = "",
        client: str = DEFAULT,
    ) -> None:
        """Log a start or an end. The same again, with nothing said in between, is a repeat."""
        session = scrub(session)
        event = {"kind": "system", "ns": check_namespace(ns), "text": "", "sessionId": session}
        if event_type == "session_end":
            self._hints(session).drop()
        if self.is_excluded(cwd):
            return
        if project := self.project(cwd):
            event["project"] = project
        with self._current_log(scrub(session)):
            newest = self._store.turns.last_of_session(ns, session)
            key = [event_type, *details.values(), newest.id if newest else ""]
            id = derived_id(ns, hooked(client).CLIENT.name, session, *key)
            self._add([event | {"id": id, "event_type": event_type, "details": details}])

    def _hints(self, session: str) -> PasswordHints:
        return PasswordHints(self._store.state.password_hints, session)

    @contextmanager
    def _current_log(self, session: str) -> Iterator[None]:
        with self._store.state.lock("capture"):
            self._store.events.require_whole(session, "forget")
            yield

    def _occurrences(self, client: Client, turn: Named, turns: list[Named], ns: str) -> list[str]:
        """The ids of this text in the session, up to and including the one that `turn` is."""
        said, known = turn.said, _ids(client, turns, ns)
        known_ids = set(known)
        ids: list[str] = []

        def next_id() -> str:
            return turn_id(client, ns, said.session, (*turn.name[:2], len(ids) + 1))

        while (id := next_id()) in known_ids:
            ids.append(id)
        newest = self._store.turns.last_of_session(ns, said.session)
        if ids and known[-1] in ids:
            last = turns[-1].said
            is_new = not self._store.events.ever_held(ids[-1:])
            if said.prompt_id and last.prompt_id:
                is_it = said.prompt_id == last.prompt_id or (is_new and said.role != "user")
            else:  # unless the log has gone on since, and the transcript has yet to follow
                is_it = is_new or newest is None or newest.id in known_ids
            if is_it:
                return ids
        while True:  # on through those that only the log holds so far
            ids.append(id := next_id())
            if not self._store.events.ever_held([id]):
                return ids
            stored = self._store.events.get(id) or next(iter(self._store.events.copies(id)), None)
            if stored and said.prompt_id and stored.fields.get("promptId"):
                if stored.fields["promptId"] == said.prompt_id:
                    return ids
            elif newest is None or (stored and (stored.t or 0) >= (newest.t or 0)):
                return ids

    def _add(self, events: list[Event]) -> list[Event]:
        held = self._store.events.ever_held([event["id"] for event in events])
        return self._store.events.append([event for event in events if event["id"] not in held])


def _absolute(directory: Path | str) -> str:
    return os.path.abspath(as_meant(directory)) if directory else ""


def _read(client: Hooked, file: Path | None, session: str, cwd: Path | str) -> Transcript:
    read = Transcript(client.CLIENT, session)
    try:
        if file is not None and file.is_file():
            read = client.read_live(file, session)
    except OSError as error:
        log.warning("cannot read %s (%s); check its rights", file, error.strerror)
    read.cwd = read.cwd or _absolute(cwd)
    return read


def _name(transcript: Transcript, latest: Said, passwords: Passwords) -> tuple[list[Named], Named]:
    """The transcript's turns, and the one that a hook is told of, which `passwords` masks."""
    earlier = Passwords()
    turns = name_turns([r for r in transcript.records if isinstance(r, Said)], earlier)
    passwords.known |= earlier.known
    return turns, name_turns([latest], passwords)[0]


def _ids(client: Client, turns: list[Named], ns: str) -> list[str]:
    return [turn_id(client, ns, turn.said.session, turn.name) for turn in turns]


def _ends_in_parts(turns: list[Named], reply: str) -> bool:
    """Whether the transcript's last lines are this reply, split into several blocks."""
    rest = "".join(reply.split())
    for count, turn in enumerate((named.said for named in reversed(turns)), 1):
        part = "".join(turn.text.split())
        if turn.role != "assistant" or not rest.endswith(part):
            break
        if not (rest := rest.removesuffix(part)):
            return count > 1
    return False
