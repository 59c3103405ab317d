"""Turns a transcript into the events that the folder lacks, for both hooks and imports."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, partial
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from pps_sync.agents.capture.places import Places, ProjectLocation
from pps_sync.agents.capture.turn_ids import (
    Named,
    Namer,
    could_be,
)
from pps_sync.agents.clients.records import Action, Client, Event, Said, Transcript
from pps_sync.formats.events import derived_id
from pps_sync.formats.kinds import SESSION_CONTEXT, SESSION_ORIGIN, SESSION_PROJECT
from pps_sync.formats.privacy import Passwords, without_private
from pps_sync.formats.records import Record
from pps_sync.projects.git import branch_at
from pps_sync.store.store import Store

# The hook for a prompt needs none of these, so each is imported where it is used.
if TYPE_CHECKING:
    from pps_sync.agents.capture.candidates import Candidate
    from pps_sync.upkeep.purge.traces import Traces

_RECENT_CONTEXTS = 200
# A message is cut to this length. The log could refuse a longer message, and with it every event
# that is appended in the same call.
_MOST_CHARACTERS = 1_000_000


class Recorded(NamedTuple):
    new: list[Event]
    held: list[str]  # the kind of each record that is already stored, or has been forgotten
    excluded: int


class Recorder:
    """Makes the events for one hook call or one import, and never returns the same event twice.

    `is_whole` says that the caller has just brought the index up to date with the whole folder.
    """

    def __init__(
        self, store: Store, ns: str, places: Places | None = None, *, is_whole: bool = False
    ) -> None:
        self._store, self._ns, self._is_whole = store, ns, is_whole
        self.places = places or Places(store)
        self._given: set[str] = set()
        # Maps a hash of a conversation's beginning to the sessions that start that way.
        self._noted: dict[str, set[str]] = {}

    def follow(self, transcript: Transcript, cwd: str = "") -> list[ProjectLocation]:
        """Return the project and root of each record, and then of one more turn made in `cwd`."""
        directories = [transcript.cwd, *(record.cwd for record in transcript.records), cwd]
        return self.places.follow(directories, transcript.in_repository, transcript.remote)[1:]

    def is_excluded(self, transcript: Transcript, cwd: str = "") -> bool:
        """Return whether a new turn made in the directory `cwd` must not be stored, because the
        user has switched capture off there."""
        return self._began_excluded(transcript) or self._is_excluded(
            self.follow(transcript, cwd)[-1], cwd
        )

    def message(self, client: Client, turn: Named, id: str, project: str | None) -> Event:
        said = turn.said
        is_masking = self._store.settings.mask_credentials
        text = (turn.masked if is_masking else said.text)[:_MOST_CHARACTERS]
        return _present(
            t=said.t,
            kind="message",
            ns=self._ns,
            text=text,
            id=id,
            author=said.author or ("User" if said.role == "user" else client.assistant),
            channel="terminal",
            role=said.role,
            sessionId=said.copied_from or said.session,
            promptId=said.prompt_id,
            project=project,
            pasted=_spans(turn.masked_pasted if is_masking else said.pasted, text) or None,
        )

    def record(self, transcript: Transcript) -> Recorded:
        """Return the events that the folder lacks, and count the records that are left out."""
        from pps_sync.agents.capture.candidates import candidates_in
        from pps_sync.upkeep.purge.redaction import MARK

        if self._began_excluded(transcript):
            return Recorded([], [], len(transcript.records))
        namer, places = Namer(), self.follow(transcript)[:-1]
        relatives, origins = self._relatives(transcript)
        every = list(candidates_in(transcript, places, self._ns, relatives, namer))
        if not self._store.settings.capture_actions:
            every = [candidate for candidate in every if isinstance(candidate.record, Named)]
        allowed = [c for c in every if not self._is_excluded(c.place, *_paths(c.record))]
        ids = {id for candidate in allowed for id in candidate.ids}
        held = self._store.events.ever_held(ids)
        allowed = [self._without_ids_of_others(candidate, held) for candidate in allowed]
        removed = self._removed(allowed, held)
        held |= removed.keys() | (ids & self._given)
        traces = cache(partial(self._traces, allowed, removed))
        new, old = [], []
        for candidate in allowed:
            record, place, id = candidate.record, candidate.place, candidate.ids[0]
            if not held.isdisjoint(candidate.ids):
                old.append("action" if isinstance(record, Action) else "message")
            elif isinstance(record, Action):
                action = self._action(record, id, place, namer.passwords, traces())
                # Skip an action from which purged text was cut. Another device may store it uncut,
                # and one id must not have two contents.
                if MARK not in action["text"]:
                    new.append(action)
            else:
                new.append(self.message(transcript.client, record, id, place.project))
        if allowed and (t := next((r.t for r in transcript.records if r.t), None)):
            kept = [c for c in allowed if c.ids[0] not in removed]
            places = [*dict.fromkeys(candidate.place for candidate in kept)]
            opening = self.places.identity_events(places, self._ns)
            opening += self._contexts(transcript, allowed, {c.ids[0] for c in kept})
            closing = [*origins, *self._projects(kept, held)]
            # Date the events that name the project and branch just after the first turn, because
            # scripts rely on a conversation's log beginning with that turn.
            new = [*self._marks(opening, t + 1), *new, *self._marks(closing, t)]
        self._given |= {event["id"] for event in new}
        return Recorded(new, old, len(every) - len(allowed))

    def checkout_context(self, transcript: Transcript, session: str, cwd: str) -> list[Event]:
        """Return an event that records the git branch checked out in `cwd`, in a list.

        The list is empty if the transcript names branches itself, if the session has no stored
        prompt, or if this branch is already the last one logged for the session.
        """
        is_named = any(isinstance(r, Said) and r.branch for r in transcript.records)
        if is_named or not cwd or not (branch := branch_at(cwd)):
            return []
        recent = self._store.events.newest([SESSION_CONTEXT], self._ns, _RECENT_CONTEXTS)
        own = (event.fields for event in recent if event.fields.get("sessionId") == session)
        noted = [fields["branch"] for fields in own if "branch" in fields]
        prompted = self._store.turns.prompt_times(self._ns, session)
        if noted[:1] == [branch] or not prompted:
            return []
        project, occurrence = self.places.of(cwd).project, noted.count(branch) + 1
        event = self._context(transcript.client, session, branch, project, occurrence)
        return [event | {"t": prompted[-1] + 1}]

    def _context(
        self, client: Client, session: str, branch: str, project: str | None, occurrence: int
    ) -> Event:
        """Build the event that records a session's client and git branch."""
        id = derived_id(self._ns, SESSION_CONTEXT, client.name, session, branch, str(occurrence))
        fields = _present(client=client.name, branch=branch or None, project=project)
        return {
            "kind": SESSION_CONTEXT,
            "ns": self._ns,
            "text": "",
            "id": id,
            "sessionId": session,
            **fields,
        }

    def _marks(self, marks: list[Event], t: int) -> list[Event]:
        """Fill in the time, namespace and empty text of events that describe a session or project.

        Events that this recorder has already returned are left out.
        """
        due = (mark for mark in marks if mark["id"] not in self._given)
        return [{"t": t, "ns": self._ns, "text": "", **mark} for mark in due]

    def _began_excluded(self, transcript: Transcript) -> bool:
        place = self.places.of(transcript.cwd, transcript.in_repository, transcript.remote)
        return self.places.is_excluded(transcript.cwd, place.project)

    def _is_excluded(self, place: ProjectLocation, *paths: str) -> bool:
        is_excluded = self.places.is_excluded
        return is_excluded(place.root, place.project) or any(map(is_excluded, paths))

    def _without_ids_of_others(self, candidate: Candidate, held: set[str]) -> Candidate:
        """Remove from a turn's possible ids each id under which a different turn is stored.

        Some ids hash only a turn's outline (its text with all but common words blanked), so
        different turns in a conversation and its fork can get the same id. The new turn would then
        be mistaken for one that is already stored.
        """
        taken = {
            id
            for id in held & candidate.outlines.keys()
            for stored in self._store.events.copies(id)[:1]
            if not _could_be_it(stored, candidate.outlines[id])
        }
        return candidate._replace(ids=[id for id in candidate.ids if id not in taken])

    def _removed(self, candidates: list[Candidate], held: set[str]) -> dict[str, set[str]]:
        """Find the records that were forgotten or purged, in this namespace or another.

        The result maps the id that a record would be stored under now to the ids under which it was
        removed.
        """
        events = self._store.events
        found: dict[str, set[str]] = {}
        for ns in {self._ns, *self._store.census.namespaces(["forget"])}:
            ids = [c.ids if ns == self._ns else c.ids_in(ns) for c in candidates]
            there = held if ns == self._ns else events.ever_held({i for some in ids for i in some})
            removed = events.removed(there)
            end = _end_of_forgotten_part(candidates, ids, there, removed)
            for n, candidate in enumerate(candidates):
                if (gone := removed.intersection(ids[n])) or n < end:
                    found.setdefault(candidate.ids[0], set()).update(gone)
        return found

    def _traces(self, candidates: list[Candidate], removed: dict[str, set[str]]) -> Traces:
        """Return the hashes of purged text, which are used to keep that text out of newly captured
        actions.

        The result also has hashes, which are not saved, of the password-like words in the
        transcript's purged turns. These matter on a device that never stored those turns.
        """
        from pps_sync.upkeep.purge.redaction import keys_in
        from pps_sync.upkeep.purge.traces import Source

        sources = []
        for candidate in candidates:
            ids = removed.get(candidate.ids[0], ())
            removals = (removal for id in ids for removal in self._store.events.removals_of(id))
            if isinstance(turn := candidate.record, Named) and any(
                removal.fields.get("purge") for removal in removals
            ):
                sources.append(
                    Source(candidate.ids[0], turn.said.t, None, [], keys_in(turn.said.text))
                )
        return self._saved_traces.update(sources, self._store.clock())

    @cached_property
    def _saved_traces(self) -> Traces:
        from pps_sync.upkeep.purge.traces import Traces

        return Traces.load(self._store.state)

    def _relatives(self, transcript: Transcript) -> tuple[set[str], list[Event]]:
        """Find the sessions that begin with the same messages as this one: its forks and its
        source.

        Return their ids, and a `session_origin` event for each session whose beginning is not yet
        logged.

        The events let a fork be recognised after the transcript that it came from is deleted.
        """
        events, marks = self._store.events, []
        said = [record for record in transcript.records if isinstance(record, Said)]
        own = said[-1].session if said else transcript.session
        relatives = transcript.relatives | {turn.copied_from for turn in said if turn.copied_from}
        self._require(own, *transcript.origins, *transcript.former_origins)
        for origin in transcript.former_origins:
            relatives |= events.sessions_from(self._ns, origin)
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

    def _projects(self, candidates: list[Candidate], held: set[str]) -> Iterator[Event]:
        """Yield an event naming the project of each session whose turns were stored with no
        project.

        One event serves the whole session, so it names the first repository that the session
        entered.
        """
        by_session: dict[str, list[Candidate]] = {}
        for candidate in candidates:
            if isinstance(candidate.record, Named) and candidate.place.project:
                by_session.setdefault(candidate.record.said.session, []).append(candidate)
        events = self._store.events
        for session, turns in by_session.items():
            project = min(turns, key=lambda turn: not turn.place.is_repository).place.project
            id = derived_id(self._ns, SESSION_PROJECT, session, project or "")
            if not self._store.turns.lack_project(self._ns, session) or events.ever_held([id]):
                continue
            stored = events.with_ids(held & {one for turn in turns for one in turn.ids})
            if any("project" not in turn.fields for turn in stored):
                yield {"kind": SESSION_PROJECT, "id": id, "sessionId": session, "project": project}

    def _contexts(
        self, transcript: Transcript, candidates: list[Candidate], kept: set[str]
    ) -> list[Event]:
        """Return the events, not stored yet, for each session's start and each change of branch."""
        turns = [
            (c.record.said, c.place, c.ids[0]) for c in candidates if isinstance(c.record, Named)
        ]
        counts: Counter[tuple[str, str]] = Counter()
        found: list[Event] = []
        for key, run in groupby(turns, lambda one: (one[0].session, one[0].branch, one[1].project)):
            counts[key[:2]] += 1
            # Take the event's time from the first turn on this branch, even if that turn was
            # forgotten. Every device then writes the same event under this id.
            said, _, ids = zip(*run, strict=True)
            if (t := said[0].t) and kept.intersection(ids):
                found.append(self._context(transcript.client, *key, counts[key[:2]]) | {"t": t + 1})
        held = self._store.events.ever_held([event["id"] for event in found])
        return [event for event in found if event["id"] not in held]

    def _action(
        self, action: Action, id: str, place: ProjectLocation, passwords: Passwords, traces: Traces
    ) -> Event:
        from pps_sync.agents.capture.actions import describe, masked_command

        def conceal(text: str) -> str:
            text = without_private(text)
            if self._store.settings.mask_credentials:
                text = masked_command(text, passwords)
            return traces.without_purged(text, action.t or self._store.clock())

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


def _spans(pieces: Iterable[str], text: str) -> list[list[int]]:
    """Return the start and end offsets in `text` of each string that the user pasted (`pieces`). If
    any string is not found, the whole text counts as pasted."""
    spans = []
    for piece in set(filter(None, map(str.strip, pieces))):
        if (start := text.find(piece)) < 0:
            return [[0, len(text)]]
        while start >= 0:
            spans.append([start, start + len(piece)])
            start = text.find(piece, start + len(piece))
    return sorted(spans)


def _paths(record: Named | Action) -> list[str]:
    if isinstance(record, Named):
        return [record.said.cwd]
    return [record.cwd, record.subject] if record.tool == "edit" else [record.cwd]


def _could_be_it(stored: Record, said: Said) -> bool:
    """Return whether a stored turn could be the transcript's message `said`, whichever rules were
    used to mask its secrets."""
    prompts = {stored.fields.get("promptId"), said.prompt_id} - {None}
    has_diverged = len(prompts) == 2 and stored.fields.get("sessionId") != said.session
    return not has_diverged and could_be(stored.text, said.text)


def _end_of_forgotten_part(
    candidates: list[Candidate], ids: list[list[str]], held: set[str], removed: set[str]
) -> int:
    """Return how many of a transcript's first records to skip because the user forgot them.

    If two or more records were stored and all were forgotten, the user meant the whole conversation
    up to there. So the actions and turns of that part that were never stored must not be stored
    now. In any other case, return 0.
    """
    stored = [n for n, some in enumerate(ids) if not held.isdisjoint(some)]
    if len(stored) < 2 or any(removed.isdisjoint(ids[n]) for n in stored):
        return 0
    end = stored[-1] + 1
    while end < len(candidates) and isinstance(candidates[end].record, Action):
        end += 1
    return end


def _present(**fields: object) -> Event:
    return {name: value for name, value in fields.items() if value is not None or name == "t"}
