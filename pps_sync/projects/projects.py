"""Project memory: what was learned from code, and what people and agents wrote about it."""

from collections.abc import Sequence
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
from pps_sync.projects.answers.ranking import StartingFile, starting_files
from pps_sync.projects.answers.search import CodeHits, search_code
from pps_sync.projects.answers.symbols import Symbols, find_symbols
from pps_sync.projects.decisions import current_decisions, decide
from pps_sync.projects.insights import Insights
from pps_sync.projects.lookup import Lookup, Where
from pps_sync.projects.sessions import Sessions
from pps_sync.projects.snapshots import LearnReport, Snapshots
from pps_sync.store.store import Store


class Overview(msgspec.Struct, frozen=True):
    name: str
    learned: int | None
    remote: str | None
    blueprint: Blueprint | None  # None if it was never learned
    session: WorkSession | None  # the open one
    decisions: list[Decision]


class Projects:
    """`project` is a name or a path in a repository; by default, the working directory."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._snapshots = Snapshots(store)
        self._lookup = Lookup(self._snapshots)

    def names(self) -> list[str]:
        return self._snapshots.names()

    def find(self, project: Where = None, *, create: bool = False, or_only: bool = False) -> str:
        """Its name. `create` accepts a new project; `or_only` falls back on the only one."""
        return self._lookup.find(project, create=create, or_only=or_only)

    def show(self, project: Where = None) -> Overview:
        name = self.find(project)
        learned = self._snapshots.summary(name)
        work, decisions = self.session(project=name), self.decisions(project=name)
        if learned is None:
            return Overview(name, None, None, None, work, decisions)
        return Overview(name, learned.learned, learned.remote, learned.blueprint, work, decisions)

    def briefing(self, project: Where = None) -> str:
        """The blueprint, open tasks and recent decisions, on a page at most."""
        name = self.find(project)
        work, decisions = self.session(project=name), self.decisions(project=name)
        return brief(name, self._snapshots.summary(name), work, decisions)

    # Learned from code

    def learn(
        self, repo: Where = None, *, name: str | None = None, force: bool = False
    ) -> LearnReport:
        """`repo` may be a project's name while the working directory is in its repository."""
        root, known = self._lookup.to_learn(repo)
        return self._snapshots.learn(root, name=known if name is None else name, force=force)

    def snapshot(self, project: Where = None) -> Snapshot:
        name = self.find(project)
        return _learned(name, self._snapshots.current(name))

    def is_stale(self, project: Where = None, *, repo: Where = None) -> bool:
        """True if the repository is here, and its code is not what was learned."""
        from pps_sync.projects.learning.staleness import differs

        name = self.find(project)
        learned = self._snapshots.summary(name)
        root = self._lookup.repository(name, repo, project)
        return bool(learned and root and differs(root, learned))

    def symbols(
        self, query: str = "", *, type: str | None = None, limit: int = 10, project: Where = None
    ) -> Symbols:
        return find_symbols(self.snapshot(project), query, type, _checked(limit))

    def patterns(self, *, project: Where = None) -> list[Pattern]:
        name = self.find(project)
        return strongest_patterns(_learned(name, self._snapshots.summary(name)))

    def where(self, task: str, *, limit: int = 10, project: Where = None) -> list[StartingFile]:
        """The files in which to start."""
        return starting_files(self.snapshot(project), _described(task), _checked(limit))

    def advise(
        self, task: str, *, current_file: str | None = None, project: Where = None
    ) -> Advice:
        """The files, patterns, decisions and insights that bear on a task."""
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
        """Text is sought in the source if `project`, `repo` or the working directory is in it."""
        name = self.find(project)
        root = self._lookup.repository(name, repo, project) if type == "text" else None
        return search_code(self.snapshot(name), root, query, type, language, _checked(limit))

    # Work sessions

    def sessions(self, *, project: Where = None) -> list[WorkSession]:
        """The latest updated first."""
        return Sessions(self._store, self.find(project)).all()

    def session(self, *, project: Where = None) -> WorkSession | None:
        """The open one."""
        return Sessions(self._store, self.find(project)).open()

    def start_session(
        self,
        feature: str,
        *,
        files: Sequence[str] = (),
        tasks: Sequence[str] = (),
        project: Where = None,
    ) -> WorkSession:
        """This ends the open one."""
        name = self.find(project, create=True)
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
        """Change the open one, or start one. `files` and `tasks` replace; `add` adds tasks."""
        name = self.find(project, create=True)
        paths = None if files is None else self._lookup.relative(name, files)
        sessions = Sessions(self._store, name)
        return sessions.update(feature=feature, files=paths, tasks=tasks, add=add, done=done)

    def end_session(self, *, project: Where = None) -> WorkSession:
        return Sessions(self._store, self.find(project)).end()

    # Decisions and insights

    def decisions(self, *, project: Where = None) -> list[Decision]:
        """Newest first."""
        return [decision for decision, _ in current_decisions(self._store, self.find(project))]

    def decide(
        self, key: str, value: str, *, reasoning: str = "", project: Where = None
    ) -> Decision:
        return decide(self._store, self.find(project, create=True), key, value, reasoning)

    def insights(self, *, status: str | None = None, project: Where = None) -> list[Insight]:
        """Newest first. The rejected are given only when asked for."""
        if status not in (None, *STATUSES):
            raise InvalidInput(f"{status!r:.40} is no status; use {', '.join(STATUSES)}")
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
        details = {"description": content} if isinstance(content, str) else content
        insights = Insights(self._store, self.find(project, create=True))
        return insights.add(type, details, confidence, agent, impact)

    def validate_insight(self, id: str, *, project: Where = None) -> Insight:
        """Promote it to a note in knowledge/, once."""
        return Insights(self._store, self.find(project)).validate(id)

    def reject_insight(self, id: str, *, project: Where = None) -> Insight:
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
