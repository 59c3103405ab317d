"""Stores a conversation as it happens, each message once.

Clients write their transcripts late, so a transcript may or may not yet hold the message that a
hook call reports.
"""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pps_sync.agents.capture.bookmark import Bookmark
from pps_sync.agents.capture.hook_notes import HookNotes
from pps_sync.agents.capture.passwords import PasswordHints
from pps_sync.agents.capture.places import Places
from pps_sync.agents.capture.recording import Recorder
from pps_sync.agents.capture.turn_ids import Named, Namer, could_be, outline_key, turn_id, words_of
from pps_sync.agents.clients.known import DEFAULT, Hooked, hooked
from pps_sync.agents.clients.records import (
    Client,
    Event,
    Said,
    Transcript,
)
from pps_sync.errors import DeadlineExceeded
from pps_sync.folder.names import check_namespace
from pps_sync.formats.events import derived_id
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.index.catalog.rows import project_of
from pps_sync.store.store import Store

log = logging.getLogger("pps_sync")


class Capture:
    """Stores the prompts, replies and session events that hook calls report.

    Each method's `cwd` is the client's directory, which is used until the transcript says where the
    conversation began.

    Nothing is stored after `deadline`, a `time.time()` value. By then the calling process has
    stopped waiting and stores the prompt itself, and a second copy would look as if typed twice.

    An instance that serves only one hook call may be given `places`, so that its methods look up
    each directory's project only once.
    """

    def __init__(
        self, store: Store, deadline: float | None = None, places: Places | None = None
    ) -> None:
        self._store, self._deadline, self._shared_places = store, deadline, places
        self.notes = HookNotes(store.state.hooks, store.clock)

    def project(
        self, directory: Path | str, *, session: str = "", ns: str = "personal"
    ) -> str | None:
        """Return the project that a directory belongs to.

        Outside a repository, a `session` that has stored turns keeps the project of its last turn.
        """
        place = self._places().of(self._absolute(directory))
        if place.is_repository or not session:
            return place.project
        last = self._store.turns.last_of_session(ns, scrub(session))
        return (project_of(last, last.original) if last else None) or place.project

    def is_excluded(self, directory: Path | str) -> bool:
        """Return whether conversations in a directory are excluded from capture."""
        return self._places().is_excluded(self._absolute(directory))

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
        """Store a prompt, and return the ids of all its occurrences in the session, this one last.

        Nothing is stored or returned if the user typed none of it or has switched capture off for
        the project. A prompt that a program may have sent is left to `replies`, since only the
        transcript shows who sent it.
        """
        recorder = Recorder(self._store, check_namespace(ns), self._places())
        said = hooked(client).read_prompt(scrub(text), scrub(session), prompt_id)
        if said.role != "user" or not said.text:
            return []
        hints, namer, turns = self._hints(said.session), Namer(), list[Named]()
        bookmark = Bookmark(self.notes, hooked(client), transcript, said.session, ns)
        if read := bookmark.read_after(bookmark.saved()):
            _, turn = _name(read, said, namer, hints)
        # The log alone shows how often a prompt was said before, unless secrets are involved.
        if not read or namer.knows_passwords or turn.name == turn.by_outline:
            read = _read(hooked(client), transcript, said.session, self._absolute(cwd))
            turns, turn = _name(read, said, namer := Namer(), hints)
        if read.is_unattended or text.strip() in read.scheduled:
            return []
        if not turn.said.text or recorder.is_excluded(read, self._absolute(cwd)):
            return []
        with self._current_log(said.session):
            hints.keep(namer.passwords.known)
            ids = self._occurrences(read.client, turn, turns, ns)
            self._add(_live_turn(recorder, read, turn, ids[-1], self._absolute(cwd)))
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
        """Store the last reply and all else that is new in the transcript. Return the events."""
        recorder = Recorder(self._store, check_namespace(ns), self._places())
        said = Said(scrub(session), "assistant", scrub(last).strip(), None, prompt_id)
        bookmark = Bookmark(self.notes, hooked(client), transcript, said.session, ns)
        end, namer = bookmark.current_end(), Namer()
        read = _read(hooked(client), transcript, said.session, self._absolute(cwd))
        turns, turn = _name(read, said, namer, self._hints(said.session))
        with self._current_log(said.session):
            events = recorder.record(read).new
            if recorder.is_excluded(read, self._absolute(cwd)):
                return self._add(events)
            events[:0] = recorder.checkout_context(read, said.session, self._absolute(cwd))
            is_in_transcript = _has_gone_on(turns, said) or _ends_in_parts(turns, turn.said.text)
            if turn.said.text and not is_in_transcript:
                id = self._occurrences(read.client, turn, turns, ns)[-1]
                if id not in _ids(read.client, turns, ns, turn):
                    events += _live_turn(recorder, read, turn, id, self._absolute(cwd))
            added = self._add(events)
            if opening := bookmark.read_after(end):
                may_skip = _leads_to_same(recorder, opening, read) and not namer.knows_passwords
                bookmark.save(end if may_skip and self._has_prompts(read, turns, ns) else None)
            return added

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
        """Log a session's start or end, unless the same was logged and nothing was said since."""
        session = scrub(session)
        event: Event = {"kind": "system", "ns": check_namespace(ns), "text": ""}
        event["sessionId"] = session
        if event_type == "session_end":
            self._hints(session).drop()
            self.notes.note_bookmark(session, "")
        if self.is_excluded(cwd):
            return
        places = self._places()
        place = places.of(self._absolute(cwd))
        if place.project:
            event["project"] = place.project
        with self._current_log(scrub(session)):
            newest = self._store.turns.last_of_session(ns, session)
            key = [event_type, *details.values(), newest.id if newest else ""]
            id = derived_id(ns, hooked(client).CLIENT.name, session, *key)
            event |= {"id": id, "event_type": event_type, "details": details}
            self._add([*places.identity_events([place], ns), event])

    def _places(self) -> Places:
        return self._shared_places or Places(self._store)

    def _absolute(self, directory: Path | str) -> str:
        return os.path.abspath(self._store.absolute(directory)) if directory else ""

    def _hints(self, session: str) -> PasswordHints:
        return PasswordHints(self._store.state.password_hints, session)

    @contextmanager
    def _current_log(self, session: str) -> Iterator[None]:
        with self._store.state.lock("capture"):
            if self._deadline is not None and time.time() > self._deadline:
                raise DeadlineExceeded("the hook's caller has stopped waiting")
            self._store.events.require_whole(session, "forget")
            yield

    def _has_prompts(self, transcript: Transcript, turns: list[Named], ns: str) -> bool:
        """Tell whether the log knows each prompt among `turns` by the id made from its words."""
        # A turn that no longer counts as the user's still has its number among the prompts.
        parsings = (turn if _is_prompt(turn) else turn.former for turn in turns)
        prompts = (one for one in parsings if one and _is_prompt(one))
        ids = {turn_id(transcript.client, ns, one.said.session, one.by_words) for one in prompts}
        return self._store.events.ever_held(ids) == ids

    def _occurrences(self, client: Client, turn: Named, turns: list[Named], ns: str) -> list[str]:
        """Return the ids of the session's turns with the same text as `turn`, ending with `turn`'s
        id.

        `turn` is the message that a hook reports, and `turns` are those in the transcript. An id
        includes how often its text has been said. So this must decide whether `turn` is the
        transcript's last turn, is in the log already, or is a new repeat.
        """
        said, known = turn.said, _ids(client, turns, ns, turn)
        known_ids = set(known) | {turn_id(client, ns, t.said.session, t.name) for t in turns}
        known_ids.update(_ids(client, [t.former for t in turns if t.former], ns, turn))
        is_outline = turn.name == turn.by_outline
        ids: list[str] = []

        def next_id() -> str:
            return turn_id(client, ns, said.session, (*turn.name[:2], len(ids) + 1))

        while (id := next_id()) in known_ids:
            ids.append(id)
        newest = self._store.turns.last_of_session(ns, said.session)
        is_last = ids and known[-1] in ids
        if is_last and (not is_outline or words_of(said.text) == words_of(turns[-1].said.text)):
            last = turns[-1].said
            is_new = not self._store.events.ever_held(ids[-1:])
            if said.prompt_id and last.prompt_id:
                is_it = said.prompt_id == last.prompt_id or (is_new and said.role != "user")
            # There are no prompt ids to compare. Take the transcript's last turn to be this one,
            # unless the log has newer turns than the transcript.
            else:
                is_it = is_new or newest is None or newest.id in known_ids
            if is_it:
                return ids
        unseen = 0
        if is_outline and newest:
            unseen = self._count_unseen(client, turn, newest, known_ids, ns)
        # Earlier hook calls may have logged the same text before the transcript shows it. Try each
        # following repeat number, until its id is unused or belongs to this very turn.
        while True:
            ids.append(id := next_id())
            if not self._store.events.ever_held([id]):
                if not unseen:
                    return ids
                unseen -= 1
                continue
            stored = self._store.events.get(id) or next(iter(self._store.events.copies(id)), None)
            if is_outline and stored and not could_be(stored.text, said.text):
                continue
            if stored and said.prompt_id and stored.fields.get("promptId"):
                if stored.fields["promptId"] == said.prompt_id:
                    return ids
            elif newest is None or (stored and (stored.t or 0) >= (newest.t or 0)):
                return ids

    def _count_unseen(
        self, client: Client, turn: Named, newest: Record, known: set[str], ns: str
    ) -> int:
        """Count the logged turns that share this turn's outline, but are not in the transcript yet.

        An outline is the text with all but common words blanked. A turn that holds a secret gets
        its id from its outline and its position among the session's turns with that outline. The
        count is needed to find that position. It covers only turns whose own ids were made from
        their full text, since looking up outline ids does not find them.
        """
        threads = self._store.turns.threads(ns, None, None, None).with_turn(newest)
        stored = [record for thread in threads for record in thread]
        key, session = turn.by_outline[:2], turn.said.session
        numbers = range(1, len(stored) + len(known) + 1)
        counted = known | {turn_id(client, ns, session, (*key, n)) for n in numbers}
        return sum(
            outline_key(str(record.fields.get("role")), record.text) == key
            for record in stored
            if record.id not in counted
        )

    def _add(self, events: list[Event]) -> list[Event]:
        held = self._store.events.ever_held([event["id"] for event in events])
        new = {event["id"]: event for event in events if event["id"] not in held}
        return self._store.events.append([*new.values()])


def _read(client: Hooked, file: Path | None, session: str, cwd: str) -> Transcript:
    read = Transcript(client.CLIENT, session)
    try:
        if file is not None and file.is_file():
            read = client.read_live(file, session)
    except OSError as error:
        log.warning("cannot read %s (%s); check its rights", file, error.strerror)
    read.cwd = read.cwd or cwd
    return read


def _is_prompt(turn: Named) -> bool:
    return turn.said.role == "user" and bool(turn.said.text)


def _leads_to_same(recorder: Recorder, part: Transcript, whole: Transcript) -> bool:
    """Tell whether a part of a transcript gives the next prompt the same project and sender as the
    whole transcript does."""

    def context(read: Transcript) -> object:
        return read.cwd, recorder.follow(read)[-1], read.is_unattended, read.scheduled

    return context(part) == context(whole)


def _name(
    transcript: Transcript, latest: Said, namer: Namer, hints: PasswordHints
) -> tuple[list[Named], Named]:
    """Mask the secrets in each turn, and compute the keys that are hashed into the turn's id.

    Return the results for the transcript's turns, and for `latest`, the turn that the hook reports.
    """
    turns = namer.name([r for r in transcript.records if isinstance(r, Said)])
    namer.passwords.known |= hints.found_in(latest.text)
    return turns, namer.name([latest])[0]


def _ids(client: Client, turns: list[Named], ns: str, like: Named) -> list[str]:
    """Return an id for each of `turns`, computed in the same way as the id of the turn `like`.

    An id normally hashes the turn's text. If `like` holds a secret, the ids hash each turn's
    outline instead, which is its text with all but common words blanked.
    """
    is_outline = like.name == like.by_outline
    return [
        turn_id(client, ns, turn.said.session, turn.by_outline if is_outline else turn.by_words)
        for turn in turns
    ]


def _live_turn(
    recorder: Recorder, transcript: Transcript, turn: Named, id: str, cwd: str
) -> list[Event]:
    """Return the events for the turn that a hook call reports, and for its project if new."""
    place = recorder.follow(transcript, cwd)[-1]
    message = recorder.message(transcript.client, turn, id, place.project)
    return [*recorder.places.identity_events([place], message["ns"]), message]


def _has_gone_on(turns: list[Named], reply: Said) -> bool:
    """Return whether the transcript has this reply and then a later prompt.

    A hook that runs in the background may start only after the next prompt has been sent.
    """
    answered = (at for at, turn in enumerate(turns) if turn.said.prompt_id == reply.prompt_id)
    if not reply.prompt_id or (last := max(answered, default=len(turns))) >= len(turns) - 1:
        return False
    return _ends_in_parts(turns[: last + 1], reply.text, fewest=1)


def _ends_in_parts(turns: list[Named], reply: str, fewest: int = 2) -> bool:
    """Return whether the transcript ends with `reply`, split over at least `fewest` turns.

    A hook may report as one text what the transcript holds as several turns. Such a reply must not
    be stored again.
    """
    rest = "".join(reply.split())
    for count, turn in enumerate((named.said for named in reversed(turns)), 1):
        part = "".join(turn.text.split())
        if turn.role != "assistant" or not rest.endswith(part):
            break
        if not (rest := rest.removesuffix(part)):
            return count >= fewest
    return False
