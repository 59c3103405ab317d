"""Copies the notes that clients such as Claude Code keep for themselves into the synced folder.

Each note is copied to a lesson file. A `client_memory` event says that a device's client holds the
note, or has dropped it. These events ensure that a note is copied only once however many devices
hold it, that a copy which the user removed is not made again, and that a copy is deleted only when
no client holds its note any longer.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec

from pps_sync.agents.capture.places import Places, ProjectLocation
from pps_sync.agents.memories.files import MemoryFolder, Note, read_text
from pps_sync.errors import PpsError
from pps_sync.folder.layout import lesson_path
from pps_sync.formats.kinds import CLIENT_MEMORY, LESSON
from pps_sync.formats.lessons import ID_DIGITS, Header, checksum_of, is_as_learned, render_lesson
from pps_sync.formats.notes import parse_note
from pps_sync.formats.privacy import Passwords, without_private
from pps_sync.formats.private_mark import is_marked_private, is_private_file
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.layers.lessons.saving import new_lesson_path
from pps_sync.store.store import Store
from pps_sync.upkeep.purge.redaction import redact_plain
from pps_sync.upkeep.purge.traces import Traces

ALREADY_THERE = "already in the folder"
UNREADABLE = "cannot be read as text"
_PRIVATE = "marked as private"
_EXCLUDED = "in a project that `capture_exclude` names"
_MAYBE_EXCLUDED = "its directory is not known, and `capture_exclude` may name it"
_NO_PROJECT = "its project cannot be told, and it must not hold everywhere"
_OTHER_PROJECT = "of a project whose memory is not kept here"
_OVERRULED = "you deleted, forgot or changed its copy"
_LONGEST_WHEN = 600


class Holding(msgspec.Struct, frozen=True):
    """Records that a device's client holds a note, as a `client_memory` event.

    The fields `folder`, `file` and `note` are hashes, so the event reveals none of the client's
    text or paths.
    """

    ns: str
    project: str
    lesson: str  # the id of the lesson that is the note's copy
    device: str
    folder: str
    file: str
    note: str
    dropped: bool = False


class Outcome(NamedTuple):
    """Reports what happened to one note, or to a file that was skipped."""

    file: str
    reason: str | None  # why it was not copied


class _Found(NamedTuple):
    note: Note
    file: str
    digest: str
    t: int
    # The passwords found anywhere in the note's file. One note may say that a word is a password
    # and another merely repeat the word, which must be masked in both.
    passwords: Passwords


class Copier:
    """Copies clients' notes for one hook call or import. With `dry_run` it writes nothing."""

    def __init__(self, store: Store, ns: str, *, dry_run: bool = False) -> None:
        self._store, self._ns, self._dry_run = store, ns, dry_run
        self._places, self._tags = Places(store), store.files.own_tags()
        traces = Traces.load(store.state)
        self._purged = traces.needles(traces.events)
        self._copied_to: set[ProjectLocation] = set()
        self._made: set[str] = set()  # the ids of the copies that this has written
        # Notes whose copies are yet to be written, each with its project and id.
        self._unwritten: list[tuple[_Found, str, str]] = []
        store.events.require_whole(CLIENT_MEMORY, "forget")
        self._by_note: dict[tuple[str, str], list[Holding]] = defaultdict(list)
        for holding in _holdings(store):
            self._by_note[holding.project, holding.note].append(holding)
        store.files.touch({lesson_path(project) for project, _ in self._by_note})

    def copy(self, folder: MemoryFolder, only: set[str | None] | None = None) -> list[Outcome]:
        """Copy a client's new notes to lesson files, and delete the copies of notes that it
        dropped.

        `folder` is the directory in which the client keeps its own notes. If `only` is given, a
        note is copied only if its project is in `only`, or if this device has copied that project's
        notes from `folder` before.
        """
        source = _digest(folder.client, os.path.realpath(folder.path))
        every = (holding for holdings in self._by_note.values() for holding in holdings)
        own = [h for h in every if h.folder == source and h.device in self._tags]
        found, outcomes = _read(folder)
        unread = {_digest(one.file) for one in outcomes if one.reason == UNREADABLE}
        is_there = bool(folder.files())  # an empty or missing folder may be merely unmounted
        digests = {one.digest for one in found}
        gone = [h for h in own if is_there and h.note not in digests and h.file not in unread]
        overruled = {holding for holding in gone if self._is_overruled(holding)}
        closed_files = {holding.file for holding in overruled}
        # A directory that is deleted or restored may resolve to another project. Its notes stay in
        # the project that they were first copied to.
        placed = {} if folder.has_many_projects else {h.note: h.project for h in own}
        own = [holding for holding in own if holding.ns == self._ns]
        wanted = only and only | {holding.project for holding in own}

        events: list[dict[str, Any]] = []
        for one in found:
            place, reason = self._place_of(one.note)
            if place and wanted and place.project not in wanted:
                reason = _OTHER_PROJECT
            elif one.note.is_whole_file and _digest(one.file) in closed_files:
                reason = _OVERRULED
            elif place and placed.get(one.digest, place.project) != place.project:
                reason = ALREADY_THERE
            elif place:
                reason = self._add(one, source, place, events)
            outcomes.append(Outcome(one.file, reason))
        # Write the lesson files only after the loop. Its queries bring the index up to date, so
        # writing inside the loop would index the files one at a time, which is slow.
        unwritten, self._unwritten = self._unwritten, []
        if not self._dry_run:
            for one, project, id in unwritten:
                self._write(one, folder.client, project, id)
            claims = self._places.identity_events(self._copied_to, self._ns)
            self._store.events.append([*claims, *events])
            self._drop([h for h in gone if h.ns == self._ns and h not in overruled])
            self._remove_doubles(own)
        return outcomes

    def _place_of(self, note: Note) -> tuple[ProjectLocation | None, str | None]:
        """Find the project that a client's note belongs to, and return (its location, None).

        Return (None, the reason) if the note must not be copied, because capture is switched off
        there or the note does not belong to exactly one project.
        """
        if any(self._places.is_excluded(directory.path) for directory in note.directories):
            return None, _EXCLUDED
        if self._store.settings.capture_exclude and any(d.is_stand_in for d in note.directories):
            return None, _MAYBE_EXCLUDED
        places = (self._places.of(one.path, one.was_repository) for one in note.directories)
        by_project = {place.project: place for place in places if place.project}
        if len(by_project) != 1:
            return None, _NO_PROJECT
        ((project, place),) = by_project.items()
        is_excluded = self._places.is_excluded("", project)
        return (None, _EXCLUDED) if is_excluded else (place, None)

    def _add(
        self, one: _Found, source: str, place: ProjectLocation, events: list[dict[str, Any]]
    ) -> str | None:
        """Plan to copy one of a client's memory notes if the note is new, and add an event to
        `events` that says that this device has the note.

        If the note is not copied, return the reason.
        """
        store, project = self._store, str(place.project)
        earlier = self._by_note[project, one.digest]
        here = [holding for holding in earlier if holding.ns == self._ns]
        is_overruled = any(map(self._is_overruled, earlier))
        id = (here or earlier)[0].lesson if here or is_overruled else ""
        id = id or _digest(self._ns, project, one.digest)[:ID_DIGITS]
        is_new = not (here or is_overruled or store.events.ever_held([id]))
        if not any(h.folder == source and h.device in self._tags for h in here):
            where = store.home.device, source, _digest(one.file)
            earlier.append(holding := Holding(self._ns, project, id, *where, one.digest))
            events.append(_event(holding))
            self._copied_to.add(place)
        if is_new:
            self._made.add(id)
            self._unwritten.append((one, project, id))
        return None if is_new else _OVERRULED if is_overruled else ALREADY_THERE

    def _write(self, one: _Found, client: str, project: str, id: str) -> None:
        store, note = self._store, one.note
        text, when = note.lead + note.text, note.when
        if store.settings.mask_credentials:
            text, when = one.passwords.mask(text), one.passwords.mask(when)
        text, when = redact_plain(text, self._purged), redact_plain(when, self._purged)
        path, ns = new_lesson_path(store, text, id, project), self._ns
        header = Header(kind=note.kind, when=when[:_LONGEST_WHEN], writer=client, client=client)
        # The checksum is of the statement as it is read back, without a title or comments.
        draft = render_lesson(text, header, created=one.t, ns=ns)
        records = parse_note(draft, path=path, original=path, kind=LESSON, ns=None).records
        stated = next((record.text for record in records if record.id == id), text)
        header = msgspec.structs.replace(header, checksum=checksum_of(stated))
        store.documents.create([path], render_lesson(text, header, created=one.t, ns=ns))

    def _is_overruled(self, holding: Holding) -> bool:
        """Tell whether the user has edited or removed the lesson that was copied from a note."""
        if holding.lesson in self._made:
            return False
        copies = self._store.events.copies(holding.lesson)
        is_forgotten = self._store.events.forgotten([holding.lesson])
        return bool(is_forgotten or not copies or not all(map(self._is_untouched, copies)))

    def _is_untouched(self, copy: Record) -> bool:
        # A file that is only in the cloud may have been edited, so it does not count as untouched.
        with suppress(PpsError):
            data = self._store.folder.read(copy.path)
            return data is not None and is_as_learned(copy) and not is_private_file(data)
        return False

    def _drop(self, gone: list[Holding]) -> None:
        """Log that the client dropped these notes, and delete copies that no other client holds."""
        self._store.events.append([_event(msgspec.structs.replace(h, dropped=True)) for h in gone])
        for holding in gone:
            others = self._by_note[holding.project, holding.note]
            others.remove(holding)
            if all(other.lesson != holding.lesson for other in others):
                for copy in self._store.events.copies(holding.lesson):
                    self._delete(copy)

    def _remove_doubles(self, own: list[Holding]) -> None:
        """Delete all but the first copy of a note which several devices copied before syncing."""
        for holding in own:
            for copy in self._store.events.copies(holding.lesson)[1:]:
                if self._store.files.is_ours(copy.path) and self._is_untouched(copy):
                    self._delete(copy)

    def _delete(self, copy: Record) -> None:
        if (data := self._store.folder.read(copy.path)) is not None:
            self._store.files.remove(copy.path, expected=data)


def _read(folder: MemoryFolder) -> tuple[list[_Found], list[Outcome]]:
    """Read the notes that a client keeps for itself in `folder`.

    Also return the name of each file that was skipped as unreadable or private, with that reason.
    """
    found, passed = [], []
    for file in folder.files():
        text = read_text(file)
        if text is None or is_marked_private(text):
            passed.append(Outcome(file.name, UNREADABLE if text is None else _PRIVATE))
            continue
        text, passwords = without_private(scrub(text)), Passwords()
        passwords.find(text)
        t = file.stat().st_mtime_ns // 1_000_000
        for note in folder.notes(file, text):
            said = passwords.mask(f"{note.text} {note.when * note.is_whole_file}").split()
            found.append(_Found(note, file.name, _digest(folder.client, *said), t, passwords))
    return found, passed


def _holdings(store: Store) -> Iterator[Holding]:
    """Yield the notes that each device's clients hold now, under the projects' current names."""
    latest: dict[tuple[str, ...], Holding] = {}
    for ns in store.census.namespaces([CLIENT_MEMORY]):
        for event in store.events.newest([CLIENT_MEMORY], ns, 2**62):
            with suppress(msgspec.ValidationError):  # a line that was changed by hand
                one = msgspec.convert(event.fields | {"ns": ns}, Holding)
                latest.setdefault((ns, one.lesson, one.device, one.folder), one)
    current = store.census.registry().current
    for one in latest.values():
        if not one.dropped:
            yield msgspec.structs.replace(one, project=current(one.project))


def _event(holding: Holding) -> dict[str, Any]:
    return {"kind": CLIENT_MEMORY, "text": "", **msgspec.structs.asdict(holding)}


def _digest(*parts: str) -> str:
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:16]
