"""Turns a transcript into the events that the folder lacks. Hooks and imports share it."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from pps_sync.agents.capture.actions import describe
from pps_sync.agents.capture.places import Naming, Place, Places
from pps_sync.agents.capture.turn_ids import Name, Named, name_turns, turn_id, words_of
from pps_sync.agents.clients.records import (
    Action,
    Client,
    Event,
    Said,
    Transcript,
)
from pps_sync.formats.credentials import mask_command, mask_credentials
from pps_sync.formats.events import derived_id
from pps_sync.formats.kinds import SESSION_ORIGIN, SESSION_PROJECT
from pps_sync.formats.privacy import Passwords, without_private
from pps_sync.store.store import Store

_MOST_CHARACTERS = 1_000_000  # of one message; a longer one could be refused, with its whole batch


class Recorded(NamedTuple):
    new: list[Event]
    held: list[str]  # the kind of each record that is stored already, or was and is forgotten
    excluded: int


class _Candidate(NamedTuple):
    record: Named | Action
    ids: list[str]  # its own, then each under which it may have been stored


class Recorder:
    """Serves one hook call or one import, and gives no event twice.

    `is_whole` says that the caller has just brought the index up to date with the whole folder.
    """

    def __init__(self, store: Store, naming: Naming, ns: str, *, is_whole: bool = False) -> None:
        self._store, self._ns, self._is_whole = store, ns, is_whole
        self.places = Places(store, naming)
        self._given: set[str] = set()
        self._noted: dict[str, set[str]] = {}  # sessions, by origin

    def place(self, transcript: Transcript) -> Place:
        return self.places.of(transcript.cwd, transcript.in_repository)

    def is_excluded(self, transcript: Transcript, cwd: str = "") -> bool:
        """Whether the conversation began in an excluded project, or `cwd` is in one."""
        project = self.place(transcript).project
        return self.places.is_excluded(transcript.cwd, project) or self.places.is_excluded(cwd)

    def message(self, client: Client, turn: Named, id: str, project: str | None) -> Event:
        said = turn.said
        text = turn.masked if self._store.settings.mask_credentials else said.text
        return _present(
            t=said.t,
            kind="message",
            ns=self._ns,
            text=text[:_MOST_CHARACTERS],
            id=id,
            author=said.author or ("User" if said.role == "user" else client.assistant),
            channel="terminal",
            role=said.role,
            sessionId=said.copied_from or said.session,
            promptId=said.prompt_id,
            project=project,
        )

    def record(self, transcript: Transcript) -> Recorded:
        if self.is_excluded(transcript):
            return Recorded([], [], len(transcript.records))
        place, passwords = self.place(transcript), Passwords()
        turns = name_turns([r for r in transcript.records if isinstance(r, Said)], passwords)
        relatives, origins = self._relatives(transcript)
        every = list(self._candidates(transcript, turns, relatives))
        allowed = [c for c in every if not self._is_in_excluded(c.record)]
        ids = {id for candidate in allowed for id in candidate.ids}
        held = self._store.events.ever_held(ids) | (ids & self._given)
        held |= self._forgotten_with_session(allowed, held)
        new, old = [], []
        for record, (id, *others) in allowed:
            if id in held or not held.isdisjoint(others):
                old.append("action" if isinstance(record, Action) else "message")
            elif isinstance(record, Action):
                new.append(self._action(record, id, place, passwords))
            else:
                new.append(self.message(transcript.client, record, id, place.project))
        if t := next((r.t for r in transcript.records if r.t), None):
            marks = [*origins, *self._projects(turns, place.project)] if allowed else []
            new += [{"t": t, "ns": self._ns, "text": "", **mark} for mark in marks]
        self._given |= {event["id"] for event in new}
        return Recorded(new, old, len(every) - len(allowed))

    def _is_in_excluded(self, record: Named | Action) -> bool:
        if isinstance(record, Named):
            return self.places.is_excluded(record.said.cwd)
        file = record.subject if record.tool == "edit" else ""
        return self.places.is_excluded(record.cwd) or self.places.is_excluded(file)

    def _candidates(
        self, transcript: Transcript, turns: list[Named], relatives: set[str]
    ) -> Iterator[_Candidate]:
        client, named = transcript.client, iter(turns)
        names_its_copies = any(turn.said.copied_from for turn in turns)
        joined = _joined_names(turns) if client.joins_replies else {}
        edited: set[str] = set()  # since the person last spoke
        for record in transcript.records:
            if isinstance(record, Action):
                is_edit = record.tool == "edit" and record.error is None
                if self._store.settings.capture_actions and not (
                    is_edit and record.subject in edited
                ):
                    yield _Candidate(record, [derived_id(self._ns, client.name, *record.key)])
                edited.update([record.subject] * is_edit)
            elif (turn := next(named)).said.text:
                sessions = [record.copied_from or record.session, record.session]
                if record.copied_from or not names_its_copies:
                    sessions += relatives
                names = [turn.name, turn.first_name, joined.get(turn.name)]
                ids = [
                    turn_id(client, self._ns, session, name)
                    for session in dict.fromkeys(sessions)
                    for name in dict.fromkeys(filter(None, names))
                ]
                yield _Candidate(turn, ids)
                if record.role == "user":
                    edited.clear()

    def _relatives(self, transcript: Transcript) -> tuple[set[str], list[Event]]:
        """The sessions that share a beginning with this one, and events for those not yet noted.

        The events let a fork be recognised when the transcript that it came from is gone.
        """
        events, marks = self._store.events, []
        said = [record for record in transcript.records if isinstance(record, Said)]
        own = said[-1].session if said else transcript.session
        relatives = transcript.relatives | {turn.copied_from for turn in said if turn.copied_from}
        self._require(own, *transcript.origins)
        for origin in transcript.origins:
            noted = self._noted.setdefault(origin, events.sessions_from(self._ns, origin))
            unnoted = set() if own in noted else ({own} | transcript.neighbours(origin)) - noted
            for session in sorted(unnoted):
                id = derived_id(self._ns, SESSION_ORIGIN, origin, session)
                if not events.ever_held([id]):
                    marks.append(
                        {"kind": SESSION_ORIGIN, "id": id, "origin": origin, "of": session}
                    )
                noted.add(session)
            relatives |= noted
        self._require(own, *relatives, *{turn.session for turn in said})
        return relatives, marks

    def _require(self, *words: str) -> None:
        if not self._is_whole:
            self._store.events.require_whole(*words, "forget")

    def _projects(self, turns: list[Named], project: str | None) -> Iterator[Event]:
        """An event for each session that has turns stored without a project."""
        for session in dict.fromkeys(turn.said.session for turn in turns) if project else ():
            id = derived_id(self._ns, SESSION_PROJECT, session, project or "")
            is_due = id not in self._given and self._store.turns.lack_project(self._ns, session)
            if is_due and not self._store.events.ever_held([id]):
                yield {"kind": SESSION_PROJECT, "id": id, "sessionId": session, "project": project}

    def _forgotten_with_session(self, candidates: list[_Candidate], held: set[str]) -> set[str]:
        """If all that was stored of a conversation is forgotten, the ids of the rest of that part.

        Otherwise its actions, or turns that an earlier version missed, would appear afterwards.
        """
        stored = [n for n, c in enumerate(candidates) if not held.isdisjoint(c.ids)]
        removed = self._store.events.removed(held)
        if len(stored) < 2 or any(removed.isdisjoint(candidates[n].ids) for n in stored):
            return set()
        end = stored[-1] + 1
        while end < len(candidates) and isinstance(candidates[end].record, Action):
            end += 1
        return {candidate.ids[0] for candidate in candidates[:end]}

    def _action(self, action: Action, id: str, place: Place, passwords: Passwords) -> Event:
        def conceal(text: str) -> str:
            text = without_private(text)
            if not self._store.settings.mask_credentials:
                return text
            return passwords.mask_echoes(Passwords().mask(mask_command(mask_credentials(text))))

        is_edit = action.tool == "edit"
        file = self.places.inside(action.subject, action.cwd, place) if is_edit else None
        own = self.places.of(action.cwd)
        root = own.root if own.project and own.project == place.project else place.root
        return _present(
            t=action.t,
            kind="action",
            ns=self._ns,
            **describe(action, root, file, conceal),
            id=id,
            sessionId=action.session,
            project=place.project,
        )


def _joined_names(turns: list[Named]) -> dict[Name, Name]:
    """For each reply that is one of several to a prompt, the name of them all as one text."""
    names: dict[Name, Name] = {}
    for role, run in groupby(turns, lambda turn: turn.said.role):
        if role == "assistant" and len(parts := list(run)) > 1:
            whole = role, words_of(" ".join(part.name[1] for part in parts)), 1
            names |= {part.name: whole for part in parts}
    return names


def _present(**fields: object) -> Event:
    return {name: value for name, value in fields.items() if value is not None or name == "t"}
