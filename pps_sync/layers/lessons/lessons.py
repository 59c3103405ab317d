"""Lists, saves, corrects and confirms lessons, for people and agents."""

import builtins
import os
from collections.abc import Iterable
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from pps_sync.errors import FolderUnavailable, InvalidInput, NotFound
from pps_sync.folder.layout import lesson_path
from pps_sync.folder.names import check_namespace
from pps_sync.formats.credentials import mask_credentials
from pps_sync.formats.events import new_id
from pps_sync.formats.kinds import CONFIRMED, LESSON, REMEMBERED, kind_of
from pps_sync.formats.lessons import AGENT, LESSON_KINDS, PERSON, Header, header_of, id_in_name
from pps_sync.formats.pasting import is_by_user
from pps_sync.formats.privacy import Passwords, without_private
from pps_sync.formats.records import Record, project_key
from pps_sync.formats.text import scrub
from pps_sync.index.catalog.rows import project_of
from pps_sync.index.scope import Scope
from pps_sync.layers.lessons.lesson import Lesson
from pps_sync.layers.lessons.likeness import words_of
from pps_sync.layers.lessons.saving import Event, confirming, replacing, save_lesson
from pps_sync.layers.lessons.standing import from_file, lessons_saying, standing_lessons
from pps_sync.projects.identity import Identities, safe_name
from pps_sync.store.lessons import Projects
from pps_sync.store.search import Hit, Moment
from pps_sync.store.store import Store

if TYPE_CHECKING:
    from pps_sync.layers.lessons.revising import Revising

# The most characters in a user's message that can be cited as the source of a saved lesson. A
# longer message is about several things.
_LONGEST_SOURCE = 600
_LONGEST_EXCERPT = 999
_HEADINGS = {"rule": "Rules", "decision": "Decisions", "cause": "Causes", "howto": "How to"}


class Lessons:
    """Lists and saves lessons, the statements that agents should know.

    A `project` argument may be a project's full name, the end of that name, or a path inside the
    project's directory.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    @cached_property
    def revising(self) -> "Revising":
        from pps_sync.layers.lessons.revising import Revising

        return Revising(self._store)

    def list(
        self, *, project: str | Path | None = None, everywhere: bool = False, ns: str = "personal"
    ) -> builtins.list[Lesson]:
        """List the lessons that are in force (not replaced or dropped), the most important first.

        With `project`, list that project's lessons and the global lessons. With `everywhere`, list
        only the global lessons. With neither, list the lessons of every project too.
        """
        _check_place(project, everywhere)
        names = None if project is None else [self.project_named(project)]
        return standing_lessons(self._store, check_namespace(ns), [] if everywhere else names)

    def markdown(
        self, *, project: str | Path | None = None, everywhere: bool = False, ns: str = "personal"
    ) -> str:
        """Format the lessons that `list` returns as Markdown, for a CLAUDE.md or an AGENTS.md."""
        lessons, sections = self.list(project=project, everywhere=everywhere, ns=ns), []
        for kind in LESSON_KINDS:
            if items := [f"- {' '.join(one.text.split())}" for one in lessons if one.kind == kind]:
                sections.append("\n".join([f"## {_HEADINGS.get(kind, 'Facts')}\n", *items]))
        return "\n\n".join(sections)

    def confirm(self, id: str, *, ns: str = "personal") -> str:
        """Record that a person confirmed a lesson, so that the lesson ranks above unconfirmed
        lessons.

        Returns the id of the confirmation. Forgetting that id undoes the confirmation.
        """
        lesson = _find(self._store.events.whole_id(scrub(id).strip()), self.list(ns=ns))
        return str(self._store.events.append([confirming(lesson, ns, by=PERSON)])[0]["id"])

    def add(
        self,
        text: str,
        *,
        project: str | Path | None = None,
        everywhere: bool = False,
        replaces: str | None = None,
        ns: str = "personal",
        directory: Path | str = ".",
    ) -> Lesson:
        """Save a lesson, as `Memory.remember` describes. `directory` is the working directory."""
        store, text = self._store, without_private(scrub(text)).strip()
        is_agents = store is not store.whole
        if is_agents and store.settings.mask_credentials:
            text = Passwords().mask(mask_credentials(text))
        if not text:
            raise InvalidInput(
                "the text is blank, or all inside <private> tags; give something to remember"
            )
        _check_place(project, everywhere)
        old = None if replaces is None else self._chosen(replaces, ns)
        if project is not None:
            name: str | None = self.project_named(project)
        elif everywhere:
            name = None
        elif old and (project_of(old, old.original) or not kind_of(old.kind).is_turn):
            name = project_of(old, old.original)
        else:
            name = Identities(store).working_in(directory).project

        with store.state.kind_lock(LESSON):
            if old:
                store.files.touch([lesson_path(name)])
                store.events.require_whole(REMEMBERED, "forget")
            # The projects whose lessons to read. None means all, since a correction may replace
            # another project's lesson. A lesson's file is in a folder with the name made safe.
            own = None if old else [name, safe_name(name)] if name else []
            alike = partial(lessons_saying, store, check_namespace(ns), own, [text])
            outdated = self._current_versions(old, ns) if old else []
            # Saving is skipped only for a lesson that still stands by the files on disk. A
            # duplicate that is not indexed yet does no harm, since duplicates are read as one.
            if same := alike():
                store.files.touch(one.path for one in same)
                store.events.require_whole(REMEMBERED, "forget")
                same = [one for one in alike() if project_key(one.project) == project_key(name)]
            if same and (old is None or [o.id for o in outdated] == [o.id for o in same]):
                if not same[0].is_confirmed:
                    self.confirm(same[0].id, ns=ns)
                return _find(same[0].id, alike())
            turns = self._turns_saying(text, name, ns) if is_agents else []
            store.events.append(Identities(store).events_for(name, [project, directory], ns))
            header = header_of(old) if old and old.kind == LESSON else Header()
            id = self._save(
                text, header, name, ns, old.id if old else None, AGENT if is_agents else PERSON
            )
            events = self._corrections(old, outdated, ns, by=id) if old else []
            if turns:
                where = {"project": name} if name else {}
                cited = {"lesson": id, "events": turns, **where}
                events.append({"kind": CONFIRMED, "ns": ns, "text": "", **cited})
            store.events.append(events)
            return self._as_saved(id, text, ns, own)

    def duplicates_of(self, record: Record, *, for_purge: bool) -> builtins.list[Record]:
        """Find the duplicates of a lesson, so that they can be forgotten with it. Otherwise a
        duplicate would be given to agents in its place.

        With `for_purge`, leave out duplicates in a file that a person named, such as `rules.md`,
        since a purge by id does not edit a person's files.
        """
        stands = standing_lessons(self._store, record.ns or "personal", None)
        ids = [id for lesson in stands if lesson.id == record.id for id in lesson.duplicates]
        duplicates = filter(None, map(self._store.events.get, ids))
        return [
            r for r in duplicates if not for_purge or r.kind != LESSON or id_in_name(r.original)
        ]

    def as_hits(
        self, lessons: Iterable[Lesson], *, since: Moment | None, until: Moment | None
    ) -> builtins.list[Hit]:
        """Give these lessons as search results, leaving out those outside a range of time.

        A project's decisions and insights are left out too, since search finds them as notes.
        """
        from pps_sync.index.ranking.search import Ranked

        search = self._store.search
        records = filter(None, (self._store.events.get(lesson.id) for lesson in lessons))
        admitted = filter(search.scope(None, LESSON, since, until).admits, records)
        return search.hits([Ranked(r, 1.0, {}, 1.0, r.text[:_LONGEST_EXCERPT]) for r in admitted])

    def project_named(self, project: str | Path) -> str:
        """Resolve a project's name, the end of its name, or a path in it, to its full name."""
        from pps_sync.projects.naming import resolve_project

        is_path = isinstance(project, Path) or project.startswith((".", "/", "\\"))
        is_folder = is_path and os.path.isdir(self._store.absolute(project))
        found = Identities(self._store).working_in(Path(project)).project if is_folder else None
        return found or resolve_project(self._store, project)

    def _chosen(self, id: str, ns: str) -> Record:
        from pps_sync.upkeep import forgetting

        return forgetting.choose(self._store, id, ns=ns)[0]

    def _save(
        self,
        text: str,
        old: Header,
        project: str | None,
        ns: str,
        replaces: str | None,
        writer: str,
    ) -> str:
        """Write a new lesson's file and return its id.

        It inherits from `old` its kind, its weight, and the files, commands and error that it
        concerns.
        """
        store = self._store
        header = Header(
            kind=old.kind,
            weight=old.weight,
            files=old.files,
            commands=old.commands,
            error=old.error,
            replaces=[replaces] if replaces else [],
            writer=writer,
        )
        try:
            return save_lesson(store, text, header, project=project, ns=ns, t=store.clock())[0]
        except FolderUnavailable:
            if not store.folder.absence():
                raise
        # The memory folder is unmounted, so save the lesson as an event. Events are queued on this
        # device until the folder is back, and files are not.
        event = {"kind": REMEMBERED, "ns": ns, "id": new_id(), "text": text}
        optional = {"project": project, "replaces": replaces}
        store.events.append([event | {key: value for key, value in optional.items() if value}])
        return event["id"]

    def _as_saved(self, id: str, text: str, ns: str, projects: Projects) -> Lesson:
        """Return the lesson that was just saved with this text.

        Its file may read back in other words, as when the text has git's conflict markers. It may
        also lie in a directory that is private, and so be hidden from the agent that saved it.
        """
        saved = self._store.whole.events.copies(id)
        standing = lessons_saying(self._store, ns, projects, [text, *(r.text for r in saved)])
        return _find(id, chain(standing, map(from_file, saved)))

    def _corrections(
        self, old: Record, outdated: builtins.list[Lesson], ns: str, *, by: str
    ) -> builtins.list[Event]:
        """Build the events that hide the record `old`, which the lesson `by` corrects.

        The events also stop hooks from quoting to agents the messages in which the outdated
        statement was made.
        """
        from pps_sync.upkeep import forgetting

        events = []
        for lesson in outdated:
            turns = [*lesson.from_, *self._turns_saying(lesson.text, lesson.project, ns)]
            events += replacing(lesson, ns, by=by, silences=builtins.list(dict.fromkeys(turns)))
        if old.kind not in (LESSON, REMEMBERED) and not self._store.events.removals_of(old.id):
            events += forgetting.replacing(self._store, [old], by=by)
        return events

    def _current_versions(self, old: Record, ns: str) -> builtins.list[Lesson]:
        """Find the current lessons that a correction of the record `old` must replace: `old` itself
        or, if `old` was replaced earlier, the lessons that took its place.
        """
        ids = {old.id}
        for removal in self._store.lessons.replacements(ns):  # oldest first
            if removal.fields.get("target") in ids:
                ids.add(str(removal.fields["by"]))
        return [
            lesson
            for lesson in self.list(ns=ns)
            if not ids.isdisjoint([lesson.id, *lesson.duplicates])
        ]

    def _turns_saying(self, text: str, project: str | None, ns: str) -> builtins.list[str]:
        """Return the ids of the user's short messages that contain at least two thirds of the words
        of `text`. Such messages are taken to be where a lesson was stated.
        """
        words, scope = words_of(text), Scope(ns, ("message",), project=project)
        hits = self._store.search.ranked(text.replace('"', " "), scope, 10, "keyword")
        turns = (hit.record for hit in hits if len(hit.record.text) <= _LONGEST_SOURCE)
        return [
            turn.id
            for turn in turns
            if is_by_user(turn) and 3 * len(words & words_of(turn.text)) >= 2 * max(len(words), 3)
        ]


def _find(id: str, lessons: Iterable[Lesson]) -> Lesson:
    for lesson in lessons:
        if id in (lesson.id, *lesson.duplicates):
            return lesson
    raise NotFound(f"no current lesson has the id {id!r:.80}; `pps lessons` lists them")


def _check_place(project: str | Path | None, everywhere: bool) -> None:
    if project is not None and everywhere:
        raise InvalidInput("give a project or everywhere, not both")
