"""Defines `Memory`, the public entry point, which opens a folder and gives access to the layers."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from pps_sync.errors import FolderUnavailable, InvalidInput, NotFound
from pps_sync.folder import moving
from pps_sync.folder.names import check_namespace
from pps_sync.formats.kinds import LESSON, REMEMBERED
from pps_sync.home import Home
from pps_sync.home.clock import system_clock
from pps_sync.home.home import real_path
from pps_sync.index.scope import Scope
from pps_sync.layers.log import Log
from pps_sync.store.search import Detail, Hit, Mode, Moment, Properties
from pps_sync.store.store import Store

if TYPE_CHECKING:
    from pps_sync.agents.capture.capture import Capture
    from pps_sync.agents.clients.records import Call
    from pps_sync.agents.hooks import Hook
    from pps_sync.agents.recall.budget import Recall
    from pps_sync.agents.recall.telling import Telling
    from pps_sync.engine.watch import Watcher
    from pps_sync.folder.locks.holding import Locks
    from pps_sync.health.checks import Finding
    from pps_sync.health.clients import ClientStatus
    from pps_sync.health.devices import Devices
    from pps_sync.health.layers import LayerHealth
    from pps_sync.health.overview import Overview
    from pps_sync.health.secrets import StoredSecret
    from pps_sync.health.status import Status
    from pps_sync.index.catalog.public import Reach
    from pps_sync.layers.anchors import Anchors
    from pps_sync.layers.browsing.browsing import Browsing
    from pps_sync.layers.crystals import Crystals
    from pps_sync.layers.entities import Entities
    from pps_sync.layers.facts import Facts
    from pps_sync.layers.inventory import Inventory
    from pps_sync.layers.lessons.lessons import Lessons
    from pps_sync.layers.lessons.remembered import Remembered, SavedLesson
    from pps_sync.layers.notes.conflicts import Conflicts
    from pps_sync.layers.notes.history import History
    from pps_sync.layers.notes.links import Links
    from pps_sync.layers.notes.notes import Notes
    from pps_sync.layers.summaries import Summaries
    from pps_sync.layers.texture.texture import Texture
    from pps_sync.layers.turns.turns import Turns
    from pps_sync.projects.projects import Projects
    from pps_sync.reflect.consent import Consent
    from pps_sync.reflect.passes import Reflection
    from pps_sync.transfer.backup.restore import RestoreReport
    from pps_sync.transfer.backup.writing import BackupReport
    from pps_sync.transfer.importers.report import ImportReport
    from pps_sync.upkeep.forgetting import Forgotten
    from pps_sync.upkeep.run import Upkeep

_DIRECTORIES_KEPT = 16


class IndexReport(msgspec.Struct, frozen=True):
    files: int
    changed: int  # how many files were new, edited or deleted
    embedded: int  # how many texts this run sent to the embedding model
    vectors_pending: int
    problems: int


class Memory:
    """Opens one memory folder on this device. It is safe to share between threads.

    `home` is the directory for this device's settings and indices: by default PPS_HOME, else the
    platform's. Opening scans `folder` for changes; with `catch_up=False` the first read does.
    `clock` gives epoch milliseconds, and `progress` is called with (stage, done, total) during long
    work. With `for_agent`, notes that are marked private can be neither read nor changed through
    this object.

    Here and in the layers, `ns` names a namespace; where it may be None, that means all of them. A
    time (`since`, `until`, `moment`) is a date, a datetime, epoch milliseconds, or text such as
    "2024-05-31" or "7d".
    """

    def __init__(
        self,
        folder: Path | str,
        *,
        home: Path | str | None = None,
        catch_up: bool = True,
        clock: Callable[[], int] = system_clock,
        progress: Callable[[str, int, int], None] | None = None,
        for_agent: bool = False,
    ) -> None:
        device_home, root = Home(home), real_path(folder)
        if not root.is_dir() and not device_home.knows(root):
            raise NotFound(f"{root} is not a folder; check the path, or create it with `pps init`")
        whole = Store(moving.open_folder(device_home, root), device_home, clock)
        whole.indexer.progress = progress
        self._attach(whole.public if for_agent else whole)
        if catch_up:
            self._store.files.catch_up()

    def _attach(self, store: Store) -> None:
        self._store, self._engine, self._search = store, store.whole.indexer, store.search
        self._watchers: list[Watcher] = []
        self._views: dict[tuple[str | None, str], Memory] = {}
        self._directories: dict[str, Memory] = {}
        self.folder: Path = store.folder.root
        self.home: Path = store.home.path
        self.device: str = store.home.device
        self.log = Log(store)

    @staticmethod
    def init(
        folder: Path | str, *, home: Path | str | None = None, moved_from: Path | str | None = None
    ) -> bool:
        """Set up a new or existing directory as a memory folder. This is safe to repeat.

        Return True if the directory was new or empty.

        If the folder was moved, this device's local data for it follows: the history of its notes,
        and events not yet written to it. Give the old path as `moved_from` if the move is not
        detected.
        """
        device_home, root = Home(home), real_path(folder)
        former = None if moved_from is None else real_path(moved_from)
        if former is not None:
            moving.check_known(device_home, former)
        new = moving.open_folder(device_home, root)
        # If this device has used the folder before, then an empty folder may be unmounted and not
        # new.
        was_in_use = new.state.saw_marker.exists()
        created = new.initialise()
        if created and not was_in_use:
            new.state.created_here.touch()
        moving.adopt_former(device_home, new, former)
        return created

    def __enter__(self) -> Memory:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the background indexing that `watch` started, wait for other threads' reads, and
        close the indices."""
        while self._watchers:
            self._watchers.pop().stop()
        self._store.close()

    @property
    def is_partial(self) -> bool:
        """Tell whether results may be incomplete because another process is still indexing files.

        Call `index` to wait for that to finish.
        """
        return self._store.census.is_partial()

    @property
    def is_away(self) -> bool:
        """Tell whether the folder seems unmounted. Reads then answer from the indices."""
        return self._engine.folder.absence() is not None

    @property
    def is_without_model(self) -> bool:
        """Tell whether the embedding model failed recently, so searches go by keyword."""
        return self._engine.model.is_backing_off()

    def for_agent(self) -> Memory:
        """Return this memory as if opened with `for_agent`, sharing its indices and model."""
        return self._agents

    @cached_property
    def _agents(self) -> Memory:
        view = Memory.__new__(Memory)
        view._attach(self._store.public)
        return view

    def within(self, project: str | None, reach: Reach = "asked") -> Memory:
        """Return the memory as an agent in `project` sees it, without other projects' records."""
        from pps_sync.store.project_view import ProjectView

        if (project, reach) not in self._views:
            view = Memory.__new__(Memory)
            view._attach(ProjectView(self._store, project, reach))
            self._views[project, reach] = view
        return self._views[project, reach]

    def in_directory(self, cwd: str) -> Memory:
        """Return a view of this memory that resolves relative paths against the directory `cwd`.

        It is used to answer a request from another process, which has a different working
        directory.
        """
        if (view := self._directories.get(cwd)) is None:
            if len(self._directories) >= _DIRECTORIES_KEPT:
                self._directories.clear()
            view = Memory.__new__(Memory)
            view._attach(self._store.in_directory(cwd))
            self._directories[cwd] = view
        return view

    def request_scan(self) -> None:
        """Make the next read check the folder for changed files before it answers."""
        self._store.files.request_scan()

    def _unrestricted_store(self, what: str) -> Store:
        """Return the store with private notes included, for the command named `what`.

        Raise InvalidInput if this Memory was opened for an agent, which may not run that command.
        """
        if self._store is not self._store.whole:
            raise InvalidInput(f"{what} is not open to agents; the user can run `pps {what}`")
        return self._store

    # Indexing

    def index(self, *, vectors: bool = True) -> IndexReport:
        """Bring the indices up to date with the folder, and return once they are.

        Keywords can be searched well before that. `vectors=False` skips the model's download and
        the embedding.
        """
        engine = self._engine
        self._require_root()
        engine.model.length_check(download=vectors)
        changed = engine.reconcile(meanwhile=engine.model.count_pending)
        if self._store.events.purge_requests():
            from pps_sync.upkeep.run import follow_in_home

            follow_in_home(self._store.whole)
        embedded = 0
        if vectors:
            embedded = engine.embed()
            engine.model.fetch()
        census = self._store.census
        return IndexReport(
            files=census.count_files(),
            changed=len(set(changed)),
            embedded=embedded,
            vectors_pending=census.vectors_pending(),
            problems=len(self._store.files.problems()),
        )

    def rebuild(self, *, vectors: bool = True, reembed: bool = False) -> IndexReport:
        """Throw the indices away, and index the folder as it is now.

        Cached vectors are used again unless `reembed` is set. `vectors` is as for `index`.
        """
        self._require_root()
        self._engine.folder.accept_emptiness()
        self._engine.start_over()
        if reembed:
            self._engine.model.discard_vectors()
        return self.index(vectors=vectors)

    def _require_root(self) -> None:
        if not self.folder.is_dir():
            raise FolderUnavailable(f"{self._engine.folder.absence()}. The index is kept.")

    def watch(
        self,
        *,
        poll: bool = False,
        vectors: bool = True,
        on_change: Callable[[list[str]], None] | None = None,
    ) -> Watcher:
        """Keep the indices current in the background, until the result's `stop()` or `with` ends.

        `poll` finds changes by scanning instead of by the system's notifications. `vectors=False`
        indexes keywords and links only. `on_change` is called, on the watcher's thread, with the
        paths just indexed.
        """
        from pps_sync.engine.watch import Job, Watcher

        def reflect() -> None:
            from pps_sync.reflect.passes import reflect_if_due

            reflect_if_due(self._store, keep_going=watcher.is_running)

        jobs = [Job(self.upkeep, every_seconds=60, on_change=True), Job(reflect, every_seconds=60)]
        watcher = Watcher(self._engine, jobs, poll=poll, vectors=vectors, on_change=on_change)
        self._watchers.append(watcher)
        return watcher.start()

    def upkeep(self) -> Upkeep:
        """Repair the effects of file syncing on the folder. `watch` also does this, in the
        background.

        It saves records that only a conflict copy holds, writes again this device's events that a
        sync tool undid, and removes purged text.
        """
        from pps_sync.upkeep.run import run_upkeep

        return run_upkeep(self._store.whole)

    def status(self) -> Status:
        """Report what the folder holds, and which files could not be read."""
        from pps_sync.health.status import read_status

        return read_status(self._store)

    def overview(self) -> Overview:
        """Count the lessons and conversations, in all and by project."""
        from pps_sync.health.overview import read_overview

        return read_overview(self._store)

    def reflect(
        self,
        *,
        ns: str | None = None,
        dry_run: bool = False,
        since: Moment | None = None,
        calls: int | None = None,
    ) -> Reflection:
        """Draw lessons, facts and summaries from the conversations that have not been processed
        yet.

        The summaries include crystals, the rolling summaries of a persona's conversations. The work
        is done by the writer in the settings, such as an LLM, and one call does a limited amount.

        It covers the last 30 days, and for lessons all history, unless `since` says otherwise.
        `calls` is the most calls to make to the writer, in place of the daily limit, and `dry_run`
        only lists the waiting work. If the writer fails, the result says so, and those events are
        tried again later.
        """
        from pps_sync.reflect.passes import Pass

        return Pass(self._store, since=since, calls=calls, dry_run=dry_run).run(ns)

    @cached_property
    def consent(self) -> Consent:
        """Read or change whether an LLM may learn from conversations on this device."""
        from pps_sync.reflect.consent import Consent

        return Consent(self._unrestricted_store("setup"))

    def summarise(self, *, ns: str = "personal") -> Reflection | None:
        """Have the configured LLM summarise the turns that are waiting for a summary. Return None
        if no LLM is configured."""
        from pps_sync.reflect.passes import Pass

        if self._engine.settings.writer.partition(":")[0] in ("extractive", "agent"):
            return None
        return Pass(self._store).run(ns, jobs=("summary",))

    def remember(
        self,
        text: str,
        *,
        project: str | Path | None = None,
        everywhere: bool = False,
        replaces: str | None = None,
        ns: str = "personal",
    ) -> SavedLesson:
        """Save `text` as a lesson, in a Markdown file of its own, for a `project` or `everywhere`.

        The default is the working directory's project, else everywhere. `replaces` is the id of a
        lesson, event or fact that this corrects: it is hidden on every device, and this takes its
        project. Repeating a lesson that is already in force saves no second copy.
        """
        from pps_sync.layers.lessons.remembered import as_saved_lesson

        saved = self.lessons.add(
            text, project=project, everywhere=everywhere, replaces=replaces, ns=ns
        )
        return as_saved_lesson(saved, [])

    @cached_property
    def lessons(self) -> Lessons:
        from pps_sync.layers.lessons.lessons import Lessons

        return Lessons(self._store)

    @cached_property
    def remembered(self) -> Remembered:
        from pps_sync.layers.lessons.remembered import Remembered

        return Remembered(self._store)

    def forget(
        self,
        id: str | None = None,
        *,
        text: str | None = None,
        session: str | None = None,
        purge: bool = False,
        notes: Collection[str] = (),
        also: Collection[str] = (),
        ns: str | None = None,
        dry_run: bool = False,
        confirm: Callable[[Forgotten], bool] | None = None,
    ) -> Forgotten:
        """Hide an event or fact on every device; with `purge`, remove its text for good.

        In place of an id, give an exact `text` or a `session`. A purge also cuts `text` from the
        `notes` at these paths. `also` has the ids of further records to forget, such as the
        `leftovers` of a dry run, which repeat some of the text. `confirm` is called with what would
        be forgotten, and can return False to cancel.
        """
        from pps_sync.upkeep import forgetting

        if notes and (text is None or not purge):
            raise InvalidInput("cutting from a note (--in) needs both --text and --purge")
        store, confirm = self._store, (lambda plan: False) if dry_run else confirm
        records = forgetting.choose(store, id, text=text, session=session, ns=ns, for_purge=purge)
        records += [forgetting.choose(store, one, ns=ns, for_purge=purge)[0] for one in also]
        if id is not None and records[0].kind in (LESSON, REMEMBERED):
            records += self.lessons.duplicates_of(records[0], for_purge=purge)
        if not purge:
            via = "id" if id is not None else "session" if text is None else "text"
            return forgetting.hide(store, records, via, confirm)
        whole = self._unrestricted_store("forget --purge")
        return forgetting.purge(whole, records, text or "", notes, ns, confirm)

    def unforget(
        self,
        id: str | None = None,
        *,
        text: str | None = None,
        session: str | None = None,
        ns: str | None = None,
    ) -> list[str]:
        """Restore the records that `forget` hid for this `id`, `text` or `session`, and return
        their ids.

        Records hidden by a different `forget` call stay hidden, and purged records cannot be
        restored.
        """
        from pps_sync.upkeep.forgetting import unforget

        return unforget(self._store, id, text=text, session=session, ns=ns)

    def import_from(
        self, path: Path | str, *, ns: str | None = None, dry_run: bool = False
    ) -> ImportReport:
        """Import another system's memory from `path`, without changing the source. Safe to repeat.

        The records go into `ns`; by default, the namespace that the source names, else "personal".
        `dry_run` reports what would be imported, and writes nothing.
        """
        from pps_sync.transfer.importers.run import import_from

        return import_from(self._unrestricted_store("import"), path, ns, dry_run)

    def backup(self, file: Path | str) -> BackupReport:
        """Write the whole folder to `file`, a checksummed archive. Writers may go on meanwhile."""
        from pps_sync.transfer.backup.writing import write_backup

        return write_backup(self._unrestricted_store("backup"), Path(file))

    @staticmethod
    def restore(file: Path | str, folder: Path | str) -> RestoreReport:
        """Verify the backup in `file` and unpack it into `folder`, overwriting nothing."""
        from pps_sync.transfer.backup.restore import restore_backup

        return restore_backup(Path(file), Path(folder))

    # Finding

    def search(
        self,
        query: str,
        limit: int = 10,
        ns: str | None = None,
        mode: Mode = "hybrid",
        *,
        kind: str | Sequence[str] | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        tag: str | Sequence[str] | None = None,
        path: str | None = None,
        where: Properties | None = None,
        project: str | Path | None = None,
        or_no_project: bool = False,
        author: str | None = None,
        rerank: bool = False,
        explain: bool = False,
    ) -> list[Hit]:
        """Find up to `limit` events, facts and passages for `query`, best first.

        With `ns`, it searches that namespace and what belongs to none. `mode` is "keyword",
        "vector" or "hybrid", which is both. `kind` keeps one kind of record or several, and `since`
        and `until` a range of time. `rerank` reorders the best hits, matching word by word.
        `explain` adds to each hit how it was scored.

        A hit must also have every `tag`, a path that starts with `path`, each property or field
        in `where`, this `author`, and belong to `project`: a name, or a path in its repository.
        With `or_no_project`, it may belong to none instead.
        """
        scope = self._search.scope(ns, kind, since, until)
        scope = scope._replace(filters=self._search.filters(tag, path, where, author))
        if project is not None:
            from pps_sync.projects.naming import resolve_project

            name = resolve_project(self._store, project)
            scope = scope._replace(project=name, or_no_project=or_no_project)
        ranked = self._search.ranked(query, scope, limit, mode, rerank=rerank)
        if not ranked:
            self._store.census.warn_of_unknown(scope.kinds)
        return self._search.hits(ranked, explain=explain)

    def related(self, path: str | Path, limit: int = 10, ns: str | None = None) -> list[Hit]:
        """Find up to `limit` other notes that are about the same things as one, best first.

        `path` is a note's path, name or alias. Each hit is the passage of its note that is most
        alike. With `ns`, the notes of other namespaces are left out.
        """
        from pps_sync.layers.notes.related import related_notes

        return related_notes(self._store, path, limit, ns)

    def note_privacy(self) -> dict[str, bool]:
        """Map each note's path to whether it is private. It reads the files, not the index."""
        return self._unrestricted_store("init").files.privacy()

    def warm_up(self) -> None:
        """Preload the data that searches need, in a process that will run many searches."""
        self._search.warm_up()

    def recall(
        self,
        query: str | None = None,
        *,
        ns: str = "personal",
        budget: int | None = None,
        per_layer: int = 5,
        exclude: Collection[str] = (),
        quick: bool = False,
        project: str | None = None,
    ) -> Recall:
        """Gather context for an agent within `budget` tokens: for start-up, or about `query`.

        With a query, `per_layer` is the most hits of each kind, `exclude` lists ids to leave out,
        and `quick` neither downloads the model nor makes vectors. Given a `project` (its whole
        name), it gives nothing of other projects.
        """
        from pps_sync.agents.recall import ambient

        check_namespace(ns)
        if query is None:
            budget = ambient.check_budget(ambient.START_UP_BUDGET if budget is None else budget)
            return ambient.at_start_up(self._store, ns, budget, project)
        budget = ambient.check_budget(ambient.QUERY_BUDGET if budget is None else budget)
        scope = Scope(ns, project=project, or_no_project=project is not None)
        return ambient.about(self._store, query, scope, budget, per_layer, exclude, quick)

    def health(self, *, ns: str = "personal") -> dict[str, LayerHealth]:
        """Report whether each kind of memory (layer) works in namespace `ns`, and how much it
        holds.
        """
        from pps_sync.health.layers import read_health

        return read_health(self._store, check_namespace(ns))

    def show(self, id: str, *, context: int = 2, ns: str | None = None) -> Detail:
        """Return the record with a hit's `id` or, given a note's path instead, the whole note.

        `context` is how many passages or turns to add on each side.
        """
        return self._search.detail(id, context, ns)

    @cached_property
    def entities(self) -> Entities:
        from pps_sync.layers.entities import Entities

        return Entities(self._store)

    @cached_property
    def anchors(self) -> Anchors:
        from pps_sync.layers.anchors import Anchors

        return Anchors(self._store)

    @cached_property
    def notes(self) -> Notes:
        from pps_sync.layers.notes.notes import Notes

        return Notes(self._store)

    @cached_property
    def browsing(self) -> Browsing:
        from pps_sync.layers.browsing.browsing import Browsing

        return Browsing(self._store)

    @cached_property
    def capture(self) -> Capture:
        from pps_sync.agents.capture.capture import Capture

        return Capture(self._store)

    def hook(self, client: str, call: Call, ns: str, *, deadline: float | None = None) -> Hook:
        """Prepare to handle one call of a client's hook.

        `deadline` is the `time.time()` at which the caller stops waiting. After that, the hook
        stores no turns, since the caller then stores them itself.
        """
        from pps_sync.agents.clients.known import hooked
        from pps_sync.agents.hooks import Hook

        return Hook(self._store.public, hooked(client), call, ns, deadline)

    @cached_property
    def telling(self) -> Telling:
        from pps_sync.agents.recall.telling import Telling

        return Telling(self._store)

    @cached_property
    def crystals(self) -> Crystals:
        from pps_sync.layers.crystals import Crystals

        return Crystals(self._store)

    @cached_property
    def inventory(self) -> Inventory:
        from pps_sync.layers.inventory import Inventory

        return Inventory(self._store)

    @cached_property
    def links(self) -> Links:
        from pps_sync.layers.notes.links import Links

        return Links(self._store)

    @cached_property
    def texture(self) -> Texture:
        from pps_sync.layers.texture.texture import Texture
        from pps_sync.reflect.episodes import relate

        return Texture(self._store, relate)

    @cached_property
    def locks(self) -> Locks:
        from pps_sync.folder.locks.holding import Locks

        return Locks(self._engine.folder, self._engine.settings, self._engine.clock)

    @cached_property
    def history(self) -> History:
        from pps_sync.layers.notes.history import History

        return History(self._unrestricted_store("history"))

    @cached_property
    def conflicts(self) -> Conflicts:
        from pps_sync.layers.notes.conflicts import Conflicts

        return Conflicts(self._unrestricted_store("conflicts"))

    @cached_property
    def devices(self) -> Devices:
        from pps_sync.health.devices import Devices

        return Devices(self._store)

    @cached_property
    def turns(self) -> Turns:
        from pps_sync.layers.turns.turns import Turns

        return Turns(self._store)

    @cached_property
    def summaries(self) -> Summaries:
        from pps_sync.layers.summaries import Summaries

        return Summaries(self._store)

    @cached_property
    def projects(self) -> Projects:
        from pps_sync.projects.projects import Projects

        return Projects(self._store)

    def sql(self, query: str, *, ns: str | None = None) -> list[dict[str, Any]]:
        """Run one read-only SQL `query`, and return its rows, each keyed by column."""
        from pps_sync.layers.sql import run_query

        return run_query(self._store, query, ns)

    def doctor(self, fix: bool = False) -> list[Finding]:
        """Check the memory and list each fault with its remedy. With `fix`, also make the repairs
        that are safe.

        Without `fix`, nothing is written to the folder.
        """
        from pps_sync.health.doctor import run_doctor

        return run_doctor(self._unrestricted_store("doctor"), fix=fix)

    def stored_secrets(self) -> list[StoredSecret]:
        """Find the passwords and keys that the folder holds, for `pps doctor` to purge."""
        from pps_sync.health.secrets import stored_secrets

        return stored_secrets(self._unrestricted_store("doctor --purge-secrets"))

    def clients(self) -> list[ClientStatus]:
        """List whether each agent client here is connected, and when its hook last ran."""
        from pps_sync.agents.clients.machine import Machine
        from pps_sync.health.clients import client_statuses

        return client_statuses(self._unrestricted_store("clients"), Machine.this())

    @cached_property
    def facts(self) -> Facts:
        from pps_sync.layers.facts import Facts

        return Facts(self._store)
