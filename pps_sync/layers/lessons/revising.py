"""Carries out a person's changes to a lesson: confirming, editing, moving or dropping it.

A lesson that is stored as Markdown is edited in its file, and history keeps the old text. A lesson
that is stored in the append-only log is replaced by a new lesson. Each method returns a `Revision`,
which can be passed to `undo`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from msgspec.structs import replace

from pps_sync.errors import FileChanged, InvalidInput
from pps_sync.folder.layout import is_note, lesson_path
from pps_sync.folder.names import namespace_or_default
from pps_sync.formats.bullet_edit import edit_bullet
from pps_sync.formats.header_edit import edit_note, new_note
from pps_sync.formats.kinds import LESSON
from pps_sync.formats.lessons import PERSON, Header, comments_in, id_in_name, is_rules_file
from pps_sync.formats.links import stated_project
from pps_sync.formats.privacy import without_private
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.layers.lessons.lesson import Lesson
from pps_sync.layers.lessons.saving import (
    Event,
    confirming,
    new_lesson_id,
    new_lesson_path,
    replacing,
    save_lesson,
)
from pps_sync.projects.identity import safe_name
from pps_sync.store.store import Store
from pps_sync.upkeep import forgetting

# The most characters in a record that a correction hides whole. A longer record is about more than
# one thing, so it stays visible.
LONGEST_STATEMENT = 600


@dataclass
class Revision:
    """Records one change that a person made, with all that is needed to undo it."""

    id: str  # the id of the lesson after the change
    # Each path, with its bytes before and after. None means that there is no such file.
    files: list[tuple[str, bytes | None, bytes | None]] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    # The ids of the purge requests that there were when the files were changed.
    purges: set[str] = field(default_factory=set)


class Revising:
    """Changes lessons at a person's request. `ns` is the namespace in which they are viewed."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def confirm(self, lesson: Lesson, ns: str) -> Revision:
        """Record that a person confirmed a lesson, which ranks it above unconfirmed ones.

        A rule that so far is only a sentence in one of the user's prompts is saved as a lesson
        file.
        """
        if lesson.source == "typed":
            return self._save_typed(lesson, lesson.project, ns)
        return Revision(lesson.id, events=self._append([confirming(lesson, ns, by=PERSON)]))

    def edit(self, lesson: Lesson, text: str, ns: str) -> Revision:
        """Change a lesson's text, keeping its project and the records that it replaced.

        Hooks stop quoting the turns that were its evidence, since those have the old wording.
        """
        if (text := _statement(text)) == lesson.text:
            return Revision(lesson.id)
        if lesson.source == "project":
            return self._edit_decision(lesson, text)
        if not _has_file(lesson):
            return self._replace(lesson, text, lesson.project, ns)
        with self._changing(lesson) as (file, revision):
            if is_rules_file(lesson.path):
                self._edit(revision, file, lambda d: edit_bullet(d, lesson.line, lesson.text, text))
            else:
                # The number of lines above the lesson's text, such as a title, to keep.
                kept = lesson.line - file.fields["body_line"]
                # The person was not shown the file's comments, so those stay, below the new text.
                comments = comments_in("\n".join(file.text.split("\n")[lesson.line - 1 :]))
                body = "\n\n".join([text, *(one for one in comments if one not in lesson.text)])
                self._edit(revision, file, lambda d: edit_note(d, {}, f"{body}\n", kept_lines=kept))
            revision.id = self._id_at(lesson.path, lesson.line) or lesson.id
            duplicates = replacing(lesson, ns, by=revision.id)[1:]
            silenced = [_silencing(lesson.id, lesson.from_, ns, by=revision.id)] * bool(
                lesson.from_
            )
            revision.events = self._append([*duplicates, *silenced])
        return revision

    def move(self, lesson: Lesson, project: str | None, ns: str) -> Revision:
        """Move a lesson to `project`, or with None make it apply in every project."""
        if lesson.source == "typed":
            return self._save_typed(lesson, project, ns)
        if lesson.source == "project":
            raise InvalidInput(
                "a project's decision or insight cannot be moved; "
                "save its text with `pps remember --everywhere` instead"
            )
        if not _has_file(lesson):
            return self._replace(lesson, lesson.text, project, ns)
        store = self._store
        with self._changing(lesson) as (file, revision):
            if store.public.documents.at(lesson.path) is None:
                raise InvalidInput(
                    f"{lesson.path} is private; move the file yourself, so that it stays private"
                )
            data = store.documents.bytes_of(file)
            path = new_lesson_path(store, lesson.text, new_lesson_id(), project)
            if is_rules_file(lesson.path):
                header = {"kind": lesson.kind, "when": lesson.when, "ns": lesson.ns}
                moved = new_note({k: v for k, v in header.items() if v}, f"{lesson.text}\n")
                left = edit_bullet(data, lesson.line, lesson.text, None)
            else:
                same = lesson_path(project and safe_name(project), PurePosixPath(file.path).name)
                path = path if store.folder.exists(same) else same
                is_stated = stated_project(file.fields["meta"])
                moved, left = edit_note(data, {"project": ""}) if is_stated else data, None
            self._write(revision, path, None, moved)
            try:
                self._write(revision, lesson.path, data, left)
            except FileChanged:
                store.files.remove(path, expected=moved)
                raise
            revision.id = self._id_at(path) or lesson.id
            vouched = confirming(replace(lesson, id=revision.id, project=project), ns, by=PERSON)
            duplicates = replacing(lesson, ns, by=revision.id)[1:]
            revision.events = self._append([vouched, *duplicates])
        return revision

    def drop(self, lesson: Lesson) -> Revision:
        """Drop a lesson, so that agents are no longer given it.

        A bullet in a `rules.md`, or a project's decision or insight, is deleted. Any other lesson
        is hidden by a `forget` event.
        """
        store, revision = self._store, Revision(lesson.id)
        hidden = list(lesson.duplicates)
        if lesson.source == "project":
            file = self._file_of(lesson)
            self._write(revision, file.path, store.documents.bytes_of(file), None)
        elif is_rules_file(lesson.path):
            with self._changing(lesson) as (file, revision):
                self._edit(revision, file, lambda d: edit_bullet(d, lesson.line, lesson.text, None))
        else:
            hidden.append(lesson.id)
        if records := list(filter(None, map(store.events.get, hidden))):
            earlier = {removal.id for removal in store.events.removals()}
            ids = forgetting.hide(store, records, "id", None).ids
            removals = (r for id in ids for r in store.events.removals_of(id))
            revision.events = [
                {"kind": r.kind, "id": r.id, "ns": r.ns} for r in removals if r.id not in earlier
            ]
        return revision

    def correct(self, id: str, text: str, project: str | None) -> Revision:
        """Save a lesson that corrects a turn, another event or a fact, and hide that record.

        A long turn is not hidden, since only a passage of it is wrong, but hooks stop quoting it.
        """
        store, text = self._store, _statement(text)
        old = forgetting.choose(store, id)[0]
        ns = namespace_or_default(old.ns)
        is_long = len(old.text) > LONGEST_STATEMENT
        header = Header(kind="fact", replaces=[] if is_long else [old.id])
        revision = self._save(text, header, project, ns)
        revision.events = self._append(
            [_silencing(old.id, [old.id], ns, by=revision.id)]
            if is_long
            else forgetting.replacing(store, [old], by=revision.id)
        )
        return revision

    def undo(self, revision: Revision) -> None:
        """Undo a revision of lessons by restoring the files that it changed, unless any of the
        files has changed again since."""
        store = self._store
        with store.state.kind_lock(LESSON):
            restores_text = any(before for _, before, _ in revision.files)
            if restores_text and self._purges() - revision.purges:
                raise FileChanged(
                    "text has been purged since, and undoing could bring it back, so nothing was "
                    "undone; `pps history` has what is left of the earlier text"
                )
            for path, _, after in revision.files:
                store.folder.check_writable()
                if store.folder.read(path) != after:
                    raise FileChanged(
                        f"{path} has changed since, so nothing was undone; "
                        "`pps history` has its earlier text"
                    )
            for path, before, after in reversed(revision.files):
                self._write(Revision(revision.id), path, after, before)
            self._append([_undoing(event) for event in revision.events])

    @contextmanager
    def _changing(self, lesson: Lesson) -> Iterator[tuple[Record, Revision]]:
        """Take the lessons lock, and yield the lesson's file with an empty `Revision`.

        Raises FileChanged if the lesson's text or line has changed since it was read.
        """
        with self._store.state.kind_lock(LESSON):
            file = self._file_of(lesson)
            found = self._lessons_in(lesson.path)
            if not any((one.line, one.text) == (lesson.line, lesson.text) for one in found):
                raise _changed(lesson)
            yield file, Revision(lesson.id)

    def _file_of(self, lesson: Lesson) -> Record:
        store = self._store
        store.folder.check_writable()
        store.files.touch([lesson.path])
        if (file := store.documents.at(lesson.path)) is None:
            raise _changed(lesson)
        has_copy = file.copy_of or lesson.path in store.files.copies().values()
        if has_copy or "conflict_markers" in file.fields:
            raise InvalidInput(
                f"{file.original} has a conflict; resolve it with `pps conflicts` first"
            )
        return file

    def _lessons_in(self, path: str) -> list[Record]:
        return [record for record in self._store.lessons.holding("") if record.path == path]

    def _id_at(self, path: str, line: int | None = None) -> str | None:
        found = (one.id for one in self._lessons_in(path) if line in (None, one.line))
        return id_in_name(path) or next(found, None)

    def _edit_decision(self, lesson: Lesson, text: str) -> Revision:
        """Give a project's recorded decision a new value. Its file keeps the earlier values."""
        from pps_sync.projects.decisions import current_decisions, decide

        store, revision = self._store, Revision(lesson.id)
        decisions = current_decisions(store, lesson.project) if lesson.kind == "decision" else []
        decision = next((one for one, file in decisions if file.path == lesson.path), None)
        if decision is None or lesson.project is None:
            raise InvalidInput(f"this lesson cannot be edited here; edit the file {lesson.path}")
        before = store.documents.bytes_of(self._file_of(lesson))
        value, reasoning = text.removeprefix(f"{decision.key}: "), decision.reasoning
        is_kept = reasoning and value.endswith(f" ({reasoning})")
        value = value.removesuffix(f" ({reasoning})")
        decide(store, lesson.project, decision.key, value, reasoning if is_kept else "")
        revision.files.append((lesson.path, before, store.folder.read(lesson.path)))
        return revision

    def _replace(self, lesson: Lesson, text: str, project: str | None, ns: str) -> Revision:
        revision = self._save(text, Header(replaces=[lesson.id]), project, ns)
        revision.events = self._append(replacing(lesson, ns, by=revision.id, silences=lesson.from_))
        return revision

    def _save_typed(self, rule: Lesson, project: str | None, ns: str) -> Revision:
        """Save a rule found in a user's prompt as a lesson, and stop hooks quoting that prompt."""
        revision = self._save(rule.text, Header(quote=rule.text, evidence=rule.from_), project, ns)
        cited = confirming(replace(rule, id=revision.id), ns, events=rule.from_)
        revision.events = self._append([cited])
        return revision

    def _save(self, text: str, header: Header, project: str | None, ns: str) -> Revision:
        store = self._store
        id, path = save_lesson(store, text, header, project=project, ns=ns, t=store.clock())
        return Revision(id, [(path, None, store.folder.read(path))])

    def _edit(self, revision: Revision, file: Record, change: Callable[[bytes], bytes]) -> None:
        before = self._store.documents.bytes_of(file)
        self._write(revision, file.path, before, change(before))

    def _write(self, revision: Revision, path: str, old: bytes | None, new: bytes | None) -> None:
        if new is not None:
            self._store.files.write(path, new, expected=old)
        elif old is not None:
            self._store.files.remove(path, expected=old)
        revision.files.append((path, old, new))
        revision.purges = self._purges()

    def _purges(self) -> set[str]:
        """Return the ids of every device's purge requests."""
        return {request.id for request in self._store.events.purge_requests()}

    def _append(self, events: list[Event]) -> list[Event]:
        return self._store.events.append(events) if events else []


def _has_file(lesson: Lesson) -> bool:
    """Tell whether a lesson is stored as Markdown, and not as a line of the log."""
    return is_note(lesson.path)


def _statement(text: str) -> str:
    if not (text := without_private(scrub(text)).strip()):
        raise InvalidInput(
            "the text is blank, or all inside <private> tags; give something to remember"
        )
    return text


def _silencing(id: str, turns: list[str], ns: str, *, by: str) -> Event:
    """Build the event that stops hooks quoting `turns`, because the lesson `by` corrects them.

    It is a `forget` event whose target matches no record, so that nothing is hidden.
    """
    target = f"{id}#passage"
    return {"kind": "forget", "ns": ns, "text": "", "target": target, "by": by, "silences": turns}


def _undoing(event: Event) -> Event:
    kind = "restore" if event["kind"] == "forget" else "forget"
    return {"kind": kind, "ns": event["ns"], "text": "", "target": event["id"]}


def _changed(lesson: Lesson) -> FileChanged:
    return FileChanged(f"{lesson.path} changed since it was shown, so nothing was done; look again")
