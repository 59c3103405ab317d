"""Work sessions. Each device writes its own file of a session, and the latest update answers."""

import secrets
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from msgspec.structs import replace

from pps_sync.engine.engine import Engine
from pps_sync.errors import InvalidInput, NotFound
from pps_sync.formats.projects.notes import one_line
from pps_sync.formats.projects.sessions import (
    WorkSession,
    edit_session,
    read_session,
    render_session,
)
from pps_sync.formats.text import scrub
from pps_sync.formats.times import local_day
from pps_sync.projects.note_files import NoteFile, bytes_of, changing, note_files, safe_id

_TASKS_SUGGESTED = 10


def latest_sessions(engine: Engine, project: str | None) -> list[tuple[WorkSession, NoteFile]]:
    """Each session as last updated, newest first."""
    files = note_files(engine, "work", project)
    versions = [(read_session(*file), file) for file in files]
    versions.sort(key=lambda v: (v[0].updated, v[1].is_original, v[0].path), reverse=True)
    latest: dict[tuple[str, str], tuple[WorkSession, NoteFile]] = {}
    for session, file in versions:
        latest.setdefault((session.project, session.id), (session, file))
    return list(latest.values())


class Sessions:
    def __init__(self, engine: Engine, project: str) -> None:
        self._engine, self._project = engine, project

    def all(self) -> list[WorkSession]:
        return [session for session, _ in latest_sessions(self._engine, self._project)]

    def open(self) -> WorkSession | None:
        return next((session for session in self.all() if session.ended is None), None)

    def start(self, feature: str, files: Sequence[str], tasks: Sequence[str]) -> WorkSession:
        with changing(self._engine, self._project, "sessions"):
            earlier = self._open_ones()
            new = replace(self._blank(), feature=_line(feature), files=list(files))
            started = self._save(replace(new, pending=_tasks(tasks)), None)
            for old, file in earlier:
                self._save(self._ended(old), file)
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
        with changing(self._engine, self._project, "sessions"):
            opened = self._open_ones()
            old, file = opened[0] if opened else (self._blank(), None)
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
            if new == old and file is not None:
                return old
            return self._save(replace(new, updated=self._next_update()), file)

    def end(self) -> WorkSession:
        with changing(self._engine, self._project, "sessions"):
            if not (opened := self._open_ones()):
                raise NotFound(f"{self._project} has no open work session; start one first")
            old, file = opened[0]
            return self._save(self._ended(old), file)

    def keep(self, session: WorkSession) -> bool:
        """Save one with its own id and times. False if it is here already, as new or newer."""
        session = replace(session, id=safe_id(session.id), project=self._project)
        with changing(self._engine, self._project, "sessions"):
            known = latest_sessions(self._engine, self._project)
            old, file = next((v for v in known if v[0].id == session.id), (None, None))
            if old and old.updated >= session.updated:
                return False
            self._save(session, file)
        return True

    def _open_ones(self) -> list[tuple[WorkSession, NoteFile]]:
        """There are several if devices each started one while apart."""
        return [v for v in latest_sessions(self._engine, self._project) if v[0].ended is None]

    def _next_update(self) -> int:
        """After all that we have seen, so a clock that is behind loses nothing."""
        return max([self._engine.clock(), *(session.updated + 1 for session in self.all())])

    def _blank(self) -> WorkSession:
        now = self._engine.clock()
        id = f"{local_day(now)}_{secrets.token_hex(3)}"
        return WorkSession(id=id, project=self._project, started=now, updated=self._next_update())

    def _ended(self, session: WorkSession) -> WorkSession:
        t = max(self._engine.clock(), session.updated + 1)
        return replace(session, updated=t, ended=t)

    def _save(self, session: WorkSession, base: NoteFile | None) -> WorkSession:
        engine = self._engine
        path = f"projects/{self._project}/sessions/{session.id}.{engine.folder.device}.md"
        if base is None:
            data, expected = render_session(session), None
        else:
            old = bytes_of(engine, base)
            data = edit_session(old, read_session(*base), session)
            expected = old if base.record.path == path else engine.folder.read(path)
        engine.write_file(path, data, expected=expected)
        return next((saved for saved in self.all() if saved.path == path), session)


def _line(text: str) -> str:
    return one_line(scrub(text))


def _tasks(tasks: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(_line, tasks))))


def _match(given: str, pending: list[str], completed: list[str]) -> str:
    """The task with this text, or the only pending one that contains it."""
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
