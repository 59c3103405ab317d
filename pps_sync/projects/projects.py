"""Provides the API of project memory: learned code, work sessions, decisions and insights."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.formats.projects.decisions import Decision
from pps_sync.formats.projects.insights import STATUSES, Insight
from pps_sync.formats.projects.sessions import WorkSession
from pps_sync.formats.projects.snapshot import Blueprint, Pattern, Snapshot
from pps_sync.projects.answers.advice import Advice, advise
from pps_sync.projects.answers.briefing import brief
from pps_sync.projects.answers.conventions import strongest_patterns
from pps_sync.projects.answers.history import edited_for
from pps_sync.projects.answers.ranking import StartingFile, starting_files, with_history
from pps_sync.projects.answers.search import CodeHits, search_code
from pps_sync.projects.answers.symbols import Symbols, find_symbols
from pps_sync.projects.decisions import current_decisions, decide
from pps_sync.projects.exclusion import Exclusion
from pps_sync.projects.identity import Identities
from pps_sync.projects.insights import Insights
from pps_sync.projects.lookup import Lookup, Where
from pps_sync.projects.off_limits import check_is_code
from pps_sync.projects.renaming import Renamed, rename
from pps_sync.projects.sessions import Sessions
from pps_sync.projects.snapshots import LearnReport, Snapshots
from pps_sync.store.store import Store

# When suggesting files for a task, this many more are ranked by their code than were asked for.
# Evidence from past edits is added afterwards, and may lift one of them into the results.
_SPARE_FILES = 30


class Overview(msgspec.Struct, frozen=True):
    name: str
    learned: int | None
    remote: str | None
    blueprint: Blueprint | None  # an overview of the code; None if `pps learn` has never read it
    session: WorkSession | None  # the open work session, if there is one
    decisions: list[Decision]


class Projects:
    """Gives access to code projects: their code, work sessions, decisions and insights.

    In every method, `project` is a project's name or a path in its repository; by default, the
    working directory.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._snapshots = Snapshots(store)
        self._lookup = Lookup(store, self._snapshots)

    def names(self) -> list[str]:
        """Return the names of all projects, including projects known only from conversations."""
        return self._snapshots.names()

    def find(self, project: Where = None, *, create: bool = False, or_only: bool = False) -> str:
        """Return the name of `project`.

        `create` accepts a project that is not known yet. `or_only` falls back on the only known
        project, if there is just one.
        """
        return self._lookup.find(project, create=create, or_only=or_only)

    def at(self, directory: Path | str = ".") -> str | None:
        """Return the project that `directory` is in, even if the project is not recorded yet. The
        user's home directory is in no project."""
        return Identities(self._store).working_in(directory).project

    def is_excluded(self, project: Where = None) -> bool:
        """Return whether `capture_exclude` or a `.ppsexclude` keeps `project` out of memory."""
        exclusion = Exclusion(self._store, Identities(self._store))
        path = self._store.absolute(project or ".")
        if os.path.exists(path):
            return exclusion.covers(os.path.abspath(path))
        with suppress(NotFound):
            return exclusion.covers("", self.find(project, create=True))
        return False

    def rename(self, old: str | Path, new: str) -> Renamed:
        """Give the project `old` the name `new`. If `new` is a project already, the two become one.

        Nothing that is stored is rewritten, and the old name keeps working.
        """
        if not str(old).strip():
            raise InvalidInput("the project's name is blank; `pps project list` gives the names")
        return rename(self._store, self.find(old), new)

    @contextmanager
    def _writing(self, project: Where) -> Iterator[str]:
        """Yield the project name to write under. If the write succeeds, log that the directory
        belongs to that project.
        """
        name = self.find(project, create=True)
        claims = Identities(self._store).events_for(name, [project, "."])
        yield name
        self._store.events.append(claims)

    def show(self, project: Where = None) -> Overview:
        """Return a project's blueprint, open work session and decisions."""
        name = self.find(project)
        learned = self._snapshots.summary(name)
        work, decisions = self.session(project=name), self.decisions(project=name)
        if learned is None:
            claims = reversed(self._store.census.registry().claims(name))
            remote = next((claim.marks.remote for claim in claims if claim.marks.remote), None)
            return Overview(name, None, remote, None, work, decisions)
        return Overview(name, learned.learned, learned.remote, learned.blueprint, work, decisions)

    def briefing(self, project: Where = None) -> str:
        """Return the blueprint, open tasks and recent decisions, as a page of text at most."""
        name = self.find(project)
        work, decisions = self.session(project=name), self.decisions(project=name)
        return brief(name, self._snapshots.summary(name), work, decisions)

    def outline(self, name: str, fits: Callable[[str], bool]) -> str:
        """Return the blueprint and open tasks, with their lines shortened until `fits` agrees."""
        return brief(name, self._snapshots.summary(name), self.session(project=name), [], fits)

    # Learned from code

    def learn(
        self, repo: Where = None, *, name: str | None = None, force: bool = False
    ) -> LearnReport:
        """Read the code of the repository at `repo`, and store a snapshot of what it defines.

        `repo` is by default the working directory, and may be a project's name while the working
        directory is in its repository. `name` names the project. `force` parses unchanged files
        too.
        """
        root, known = self._lookup.to_learn(repo)
        check_is_code(root, self._store.folder.root)
        return self._snapshots.learn(root, name=known if name is None else name, force=force)

    def snapshot(self, project: Where = None) -> Snapshot:
        """Return all that was learned from a project's code, as of the newest snapshot."""
        name = self.find(project)
        return _learned(name, self._snapshots.current(name))

    def is_stale(self, project: Where = None, *, repo: Where = None) -> bool:
        """Return whether the repository is on this device and differs from what was learned.

        `repo` says where the repository is, if not at `project` or the working directory.
        """
        from pps_sync.projects.learning.staleness import differs

        name = self.find(project)
        learned = self._snapshots.summary(name)
        root = self._lookup.repository(name, repo, project)
        return bool(learned and root and differs(root, learned))

    def symbols(
        self, query: str = "", *, type: str | None = None, limit: int = 10, project: Where = None
    ) -> Symbols:
        """Find up to `limit` symbols that match `query`. `type` keeps one type, as in "class"."""
        return find_symbols(self.snapshot(project), query, type, _checked(limit))

    def patterns(self, *, project: Where = None) -> list[Pattern]:
        """Return the conventions found in a project's code, the strongest first."""
        name = self.find(project)
        return strongest_patterns(_learned(name, self._snapshots.summary(name)))

    def where(self, task: str, *, limit: int = 10, project: Where = None) -> list[StartingFile]:
        """Suggest up to `limit` files in which to start on `task`, given in plain words.

        The suggestions come from the analysis of the code, and from the files that were edited for
        similar tasks.
        """
        task, limit = _described(task), _checked(limit)
        captured = self._lookup.captured_as(project)
        if not captured or not (
            self._store.census.has_turns(captured) or self._store.events.edits(captured)
        ):
            return starting_files(self.snapshot(project), task, limit)
        learned: list[StartingFile] = []
        with suppress(NotFound):
            learned = starting_files(self.snapshot(project), task, limit + _SPARE_FILES)
        edited = edited_for(self._store, captured, task)
        # A file that is missing from the checkout may only be on another branch. So halve its score
        # instead of dropping it.
        if root := self._lookup.repository(captured, project):
            edited = {f: s if os.path.exists(root / f) else s / 2 for f, s in edited.items()}
        return with_history(learned, edited, limit)

    def advise(
        self, task: str, *, current_file: str | None = None, project: Where = None
    ) -> Advice:
        """Return the files, patterns, decisions and insights that are relevant to `task`.

        `current_file` is the file being worked on, if any.
        """
        name = self.find(project)
        notes = self.decisions(project=name), self.insights(project=name)
        return advise(_described(task), current_file, self._snapshots.current(name), *notes)

    def search(
        self,
        query: str,
        *,
        type: str = "text",
        language: str | None = None,
        limit: int = 20,
        project: Where = None,
        repo: Where = None,
    ) -> CodeHits:
        """Find up to `limit` matches for `query` in a project's code, or only in its `language`.

        `type` is "text", "semantic" or "pattern". Text is sought in the source files if `project`,
        `repo` or the working directory is in the repository.
        """
        name = self.find(project)
        root = self._lookup.repository(name, repo, project) if type == "text" else None
        if root:
            check_is_code(root, self._store.folder.root)
        return search_code(self.snapshot(name), root, query, type, language, _checked(limit))

    # Work sessions

    def sessions(self, *, project: Where = None) -> list[WorkSession]:
        """Return a project's work sessions, the most recently updated first."""
        return Sessions(self._store, self.find(project)).all()

    def session(self, *, project: Where = None) -> WorkSession | None:
        """Return a project's open work session, or None."""
        return Sessions(self._store, self.find(project)).open()

    def start_session(
        self,
        feature: str,
        *,
        files: Sequence[str] = (),
        tasks: Sequence[str] = (),
        project: Where = None,
    ) -> WorkSession:
        """End the open work session, and start one on `feature` with these `files` and `tasks`."""
        with self._writing(project) as name:
            paths = self._lookup.relative(name, files)
            return Sessions(self._store, name).start(feature, paths, tasks)

    def update_session(
        self,
        *,
        feature: str | None = None,
        files: Sequence[str] | None = None,
        tasks: Sequence[str] | None = None,
        add: Sequence[str] = (),
        done: Sequence[str] = (),
        project: Where = None,
    ) -> WorkSession:
        """Change the work session in progress, or start a session if there is none.

        `feature`, `files` and `tasks` replace the session's current values. `add` lists further
        tasks, and `done` lists the tasks that are finished.
        """
        with self._writing(project) as name:
            paths = None if files is None else self._lookup.relative(name, files)
            sessions = Sessions(self._store, name)
            return sessions.update(feature=feature, files=paths, tasks=tasks, add=add, done=done)

    def end_session(self, *, project: Where = None) -> WorkSession:
        """End the open work session."""
        return Sessions(self._store, self.find(project)).end()

    # Decisions and insights

    def decisions(self, *, project: Where = None) -> list[Decision]:
        """Return a project's current decisions, newest first."""
        return [decision for decision, _ in current_decisions(self._store, self.find(project))]

    def decide(
        self, key: str, value: str, *, reasoning: str = "", project: Where = None
    ) -> Decision:
        """Record `value` as the decision on the subject `key`, with its `reasoning`.

        An earlier value for that key stays in the note, below the new one.
        """
        with self._writing(project) as name:
            return decide(self._store, name, key, value, reasoning)

    def insights(self, *, status: str | None = None, project: Where = None) -> list[Insight]:
        """Return a project's insights, newest first.

        `status` selects "pending", "validated" or "rejected" insights. By default, pending and
        validated insights are returned.
        """
        if status not in (None, *STATUSES):
            raise InvalidInput(f"{status!r:.40} is not a status; use {', '.join(STATUSES)}")
        wanted = (status,) if status else ("pending", "validated")
        return [i for i in Insights(self._store, self.find(project)).all() if i.status in wanted]

    def add_insight(
        self,
        type: str,
        content: str | dict[str, Any],
        *,
        confidence: float = 1.0,
        agent: str = "person",
        impact: dict[str, Any] | None = None,
        project: Where = None,
    ) -> Insight:
        """Record something learned about a project.

        `type` is its category, and `content` a description or a dict of details. `confidence` is
        from 0 to 1, `agent` says who found it, and `impact` what it is expected to affect.
        """
        details = {"description": content} if isinstance(content, str) else content
        with self._writing(project) as name:
            return Insights(self._store, name).add(type, details, confidence, agent, impact)

    def validate_insight(self, id: str, *, project: Where = None) -> Insight:
        """Accept the insight with this `id`, and copy it, once, to a note in knowledge/."""
        return Insights(self._store, self.find(project)).validate(id)

    def reject_insight(self, id: str, *, project: Where = None) -> Insight:
        """Reject the insight with this `id`. Its note in knowledge/ goes too, unless edited."""
        return Insights(self._store, self.find(project)).reject(id)


def _learned(name: str, snapshot: Snapshot | None) -> Snapshot:
    if snapshot is None:
        raise NotFound(
            f"{name} was never learned; run `pps learn REPO` or call learn_codebase_intelligence"
        )
    return snapshot


def _checked(limit: int) -> int:
    if limit < 1:
        raise InvalidInput("the limit must be 1 or more")
    return limit


def _described(task: str) -> str:
    if not task.strip():
        raise InvalidInput("the task is blank; describe it in a few words")
    return task
