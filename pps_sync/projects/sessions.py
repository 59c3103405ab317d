"""Starts, updates and ends a project's work sessions: notes of the feature, files and tasks in
progress.

To avoid sync conflicts, each device writes its own file for a session. The file's header records
which of the other devices' updates it already includes.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import chain

from msgspec.structs import replace

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.layout import path_of
from pps_sync.formats.projects.notes import one_line, stem_of
from pps_sync.formats.projects.sessions import (
    WorkSession,
    combined,
    edit_session,
    read_seen,
    read_session,
    render_session,
)
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.formats.times import local_day
from pps_sync.store.store import Store

_TASKS_SUGGESTED = 10

_Files = list[tuple[WorkSession, Record]]


def latest_sessions(store: Store, project: str | None) -> list[tuple[WorkSession, Record]]:
    """Return each session, newest first, with its most recently updated file."""
    return [(_current(files), files[0][1]) for files in _files(store, project).values()]


def _files(store: Store, project: str | None) -> dict[tuple[str, str], _Files]:
    """Group the session files by project and session id, with the latest first."""
    files = chain.from_iterable(store.documents.versions("work", project))
    versions = [(read_session(file), file) for file in files]
    versions.sort(key=lambda v: (v[0].updated, not v[1].copy_of, v[0].path), reverse=True)
    found: dict[tuple[str, str], _Files] = defaultdict(list)
    for session, file in versions:
        found[session.project, session.id].append((session, file))
    return found


def _current(files: _Files) -> WorkSession:
    """Return a work session's current state from its files, one for each device, newest first.

    The state is that of the newest file. If an older file has an update that no other file lists as
    included, its tasks, files and notes are added.
    """
    seen = _seen(files)
    apart = [s for s, file in files[1:] if s.updated > seen.get(stem_of(file.path), -1)]
    return combined([files[0][0], *apart])


def _seen(files: _Files) -> dict[str, int]:
    return dict(sorted(pair for _, file in files for pair in read_seen(file).items()))


class Sessions:
    def __init__(self, store: Store, project: str) -> None:
        self._store, self._project = store, project

    def all(self) -> list[WorkSession]:
        return [session for session, _ in latest_sessions(self._store, self._project)]

    def open(self) -> WorkSession | None:
        return next((session for session in self.all() if session.ended is None), None)

    def start(self, feature: str, files: Sequence[str], tasks: Sequence[str]) -> WorkSession:
        with self._store.documents.changing("work", self._project):
            earlier = self._open_ones()
            new = replace(self._blank(), feature=_line(feature), files=list(files))
            started = self._save(replace(new, pending=_tasks(tasks)), [])
            for old, saved in earlier:
                self._save(self._ended(old), saved)
            return started

    def update(
        self,
        *,
        feature: str | None,
        files: Sequence[str] | None,
        tasks: Sequence[str] | None,
        add: Sequence[str],
        done: Sequence[str],
    ) -> WorkSession:
        with self._store.documents.changing("work", self._project):
            opened = self._open_ones()
            old, saved = opened[0] if opened else (self._blank(), [])
            pending = _tasks([*(old.pending if tasks is None else tasks), *add])
            finished = [_match(task, [*old.pending, *pending], old.completed) for task in done]
            pending = [task for task in pending if task not in finished]
            new = replace(
                old,
                feature=old.feature if feature is None else _line(feature),
                files=old.files if files is None else list(files),
                pending=pending,
                completed=[t for t in _tasks([*old.completed, *finished]) if t not in pending],
            )
            if new == old and saved:
                return old
            return self._save(replace(new, updated=self._next_update()), saved)

    def end(self) -> WorkSession:
        with self._store.documents.changing("work", self._project):
            if not (opened := self._open_ones()):
                raise NotFound(f"{self._project} has no open work session; start one first")
            old, saved = opened[0]
            return self._save(self._ended(old), saved)

    def _open_ones(self) -> list[tuple[WorkSession, _Files]]:
        """Return the open sessions. There can be several if devices started them before syncing."""
        found = ((_current(files), files) for files in _files(self._store, self._project).values())
        return [(session, files) for session, files in found if session.ended is None]

    def _next_update(self) -> int:
        """Return a timestamp later than every known update of a work session, so that a change made
        on a device with a slow clock still counts as the newest.
        """
        return max([self._store.clock(), *(session.updated + 1 for session in self.all())])

    def _blank(self) -> WorkSession:
        now = self._store.clock()
        id = f"{local_day(now)}_{secrets.token_hex(3)}"
        return WorkSession(id=id, project=self._project, started=now, updated=self._next_update())

    def _ended(self, session: WorkSession) -> WorkSession:
        t = max(self._store.clock(), session.updated + 1)
        return replace(session, updated=t, ended=t)

    def _save(self, session: WorkSession, files: _Files) -> WorkSession:
        documents = self._store.documents
        path = path_of("work", self._project, f"{session.id}.{self._store.folder.device}.md")
        if not files:
            return read_session(documents.create([path], render_session(session)))
        base = files[0][1]
        old = read_session(base)
        seen = _seen(files) | {stem_of(file.path): each.updated for each, file in files}
        seen.pop(stem_of(path), None)
        return read_session(
            documents.edit(base, lambda data: edit_session(data, old, session, seen), path)
        )


def _line(text: str) -> str:
    return one_line(scrub(text))


def _tasks(tasks: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(_line, tasks))))


def _match(given: str, pending: list[str], completed: list[str]) -> str:
    """Return the task with this text, or the only pending task that contains it."""
    wanted, pending = _line(given).casefold(), _tasks(pending)
    exact = [task for task in [*pending, *completed] if task.casefold() == wanted]
    found = exact[:1] or [task for task in pending if wanted and wanted in task.casefold()]
    if len(found) == 1:
        return found[0]
    nearest = get_close_matches(given, found or pending, _TASKS_SUGGESTED, cutoff=0)
    choices = ", ".join(f"{task!r:.80}" for task in nearest)
    if found:
        raise InvalidInput(f"{given!r:.80} fits several tasks; choose from {choices}")
    remedy = f"choose from {choices}" if choices else "add it first"
    raise NotFound(f"there is no pending task {given!r:.80}; {remedy}")
