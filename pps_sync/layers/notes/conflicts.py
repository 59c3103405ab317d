"""Finds notes that a sync tool or git left in several versions, and resolves them on request."""

from __future__ import annotations

import builtins
import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import Literal

import msgspec

from pps_sync.errors import FileChanged, FolderUnavailable, InvalidInput, NotFound, PpsError
from pps_sync.folder.copy_names import is_by_rclone, is_safe_backup
from pps_sync.folder.layout import classify
from pps_sync.formats.git_markers import git_sides
from pps_sync.formats.likeness import with_distinct_ids
from pps_sync.formats.merging.plan import Plan
from pps_sync.formats.text import decode_text, encode_like, text_of
from pps_sync.layers.notes.differences import unified_diff
from pps_sync.layers.notes.merge import Choices, Hunk, Preview, apply_choices
from pps_sync.layers.notes.naming import paths_to_try
from pps_sync.store.paths import is_visible_note, meant_paths, relative_path, spellings
from pps_sync.store.store import Store

_GUESSED = "only its name and likeness suggest that {} is a copy"
_EARLY = "the note holds nothing that its copy lacks, so the winning version may be on its way"


class Side(msgspec.Struct, frozen=True):
    number: int
    path: str
    text: str
    # True if this file only looks like a conflict copy, by its name and similar text. It may be a
    # separate note.
    guessed: bool = False


class Conflict(msgspec.Struct, frozen=True):
    path: str  # the path of the original note, which may no longer exist
    kind: Literal["copies", "git"]
    versions: list[Side]  # the original first; for git, ours and then theirs
    line: int | None = None  # for a git conflict, the line of the first conflict marker


class Resolution(msgspec.Struct, frozen=True):
    path: str
    resolved: bool
    reason: str | None = None  # why the conflict was left unresolved
    # Hunks that were merged although history does not prove which of the conflicting versions
    # changed them.
    unsure: list[Hunk] = []


class Conflicts:
    """Lists and resolves conflicts. With `ns`, other namespaces' notes are hidden."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def list(self, *, ns: str | None = None) -> builtins.list[Conflict]:
        copies = defaultdict(list)
        for path, original in self._store.files.copies().items():
            if is_visible_note(original, ns) and path not in spellings(original):
                copies[unicodedata.normalize("NFC", original)].append(path)
        found = [self._with_copies(original, paths) for original, paths in copies.items()]
        covered = {side.path for conflict in found for side in conflict.versions}
        for note in self._store.documents.with_git_markers():
            if is_visible_note(note.path, ns) and note.path not in covered:
                line = note.fields["conflict_markers"]
                ours, theirs = git_sides(note.text, line)
                sides = [Side(1, note.path, ours), Side(2, note.path, theirs)]
                found.append(Conflict(note.path, "git", sides, line))
        return sorted(found, key=lambda conflict: conflict.path)

    def get(self, path: str | Path, *, ns: str | None = None) -> Conflict:
        """Return the conflict of a note, given the note's own path or a copy's."""
        conflicts = self.list(ns=ns)
        for name in paths_to_try(self._store, path, ns):
            for conflict in conflicts:
                if name in (conflict.path, *(side.path for side in conflict.versions)):
                    return conflict
            if self._store.files.is_known(name):
                break  # the path names an existing note without a conflict, so try no other reading
        raise NotFound(f"{str(path)!r} has no conflict; `pps conflicts` lists those that do")

    def diff(self, path: str | Path, *, ns: str | None = None) -> str:
        """Return unified diffs from the first version to each of the others."""
        first, *others = self.get(path, ns=ns).versions
        diffs = (unified_diff(first.text, s.text, _label(first), _label(s)) for s in others)
        return "\n".join(filter(None, diffs))

    def preview(
        self,
        path: str | Path | Conflict,
        *,
        keep: int | str | None = None,
        keep_both: bool = False,
        choices: Choices | None = None,
        ns: str | None = None,
    ) -> Preview:
        """Return the merged note that `resolve` would write, without changing any file."""
        conflict = self._current(path, ns)
        files = self._files(conflict)
        result, hunks, reason = self._outcome(conflict, files, keep, keep_both, choices or {})
        now, text = text_of(files.get(conflict.path, b"")), text_of(result)
        diff = unified_diff(now, text, f"{conflict.path} (now)", f"{conflict.path} (result)")
        return Preview(conflict.path, text, diff, hunks, reason)

    def resolve(
        self,
        path: str | Path | Conflict,
        *,
        keep: int | str | None = None,
        keep_both: bool = False,
        choices: Choices | None = None,
        ns: str | None = None,
    ) -> Resolution:
        """Resolve a note's conflict: merge its versions, `keep` one version, or keep both versions
        in full (`keep_both`).

        `keep` is a version's number or path. `choices` maps hunk numbers, as `preview` shows them,
        to a version's number or "both". Given a `Conflict`, it raises FileChanged unless the files
        still hold those versions.
        """
        return self._resolve(self._current(path, ns), keep, keep_both, choices or {})

    def resolve_all(self, *, ns: str | None = None) -> builtins.list[Resolution]:
        """Merge every conflict that needs no choice by the user, carrying on after a failure.

        Files that are only guessed to be conflict copies are left alone.
        """
        results = []
        for conflict in self.list(ns=ns):
            certain = [side for side in conflict.versions if not side.guessed]
            guessed = [side.path for side in conflict.versions if side.guessed]
            if not guessed or any(side.path != conflict.path for side in certain):
                try:
                    part = msgspec.structs.replace(conflict, versions=certain)
                    results.append(self._resolve(part, None, False, {}))
                except PpsError as error:
                    results.append(Resolution(conflict.path, False, str(error)))
            if guessed:
                reason = _GUESSED.format(" or ".join(guessed))
                results.append(Resolution(conflict.path, False, reason))
        return results

    def separate(self, path: str | Path | Conflict, *, ns: str | None = None) -> builtins.list[str]:
        """Declare that a file mistaken for a conflict copy is a separate note. Return the paths.

        Given the original's path, it does so for all its guessed copies. Each note gets its own
        `id` in its header, so that every device treats them as separate.
        """
        conflict = self._current(path, ns)
        guessed = [side.path for side in conflict.versions if side.guessed]
        named = [] if isinstance(path, Conflict) else meant_paths(self._store.folder, path)
        if not guessed:
            raise InvalidInput(
                f"{conflict.path} has a real conflict, not just a note with a similar name; "
                "resolve it, or rename the copy"
            )
        paths = [conflict.path, *([copy for copy in guessed if copy in named] or guessed)]
        files = {name: self._read(name, conflict) for name in paths}
        for name, data in with_distinct_ids(files).items():
            self._store.files.write(name, data, expected=files[name])
        return paths

    def _current(self, path: str | Path | Conflict, ns: str | None) -> Conflict:
        if absence := self._store.folder.absence():
            raise FolderUnavailable(absence)
        conflict = self.get(path.path if isinstance(path, Conflict) else path, ns=ns)
        if isinstance(path, Conflict) and path != conflict:
            raise _changed(conflict.path)
        return conflict

    def _with_copies(self, original: str, copies: builtins.list[str]) -> Conflict:
        present = [path for path in spellings(original) if self._store.files.is_known(path)][:1]
        sides = [
            Side(number, path, self._indexed(path), path in copies and _is_guessed(path))
            for number, path in enumerate(present + copies, 1)
        ]
        return Conflict(present[0] if present else original, "copies", sides)

    def _indexed(self, path: str) -> str:
        note = self._store.documents.at(path)
        return note.text if note else ""

    def _chosen(self, conflict: Conflict, keep: int | str) -> Side:
        found = [side for side in conflict.versions if str(side.number) == str(keep)]
        if not found:
            names = spellings(relative_path(self._store.folder, str(keep)))
            found = [side for side in conflict.versions if side.path in names]
        if len(found) != 1:
            raise InvalidInput(
                f"{keep!r} does not name one version of {conflict.path}; "
                f"give a number from 1 to {len(conflict.versions)}"
            )
        return found[0]

    def _outcome(
        self,
        conflict: Conflict,
        files: dict[str, bytes],
        keep: int | str | None,
        keep_both: bool,
        choices: Choices,
    ) -> tuple[bytes, builtins.list[Hunk], str | None]:
        """Return the merged note, its hunks, and the reason if it must not be written."""
        if keep is not None and (keep_both or choices):
            raise InvalidInput(
                "keeping one version cannot be combined with keeping both or choosing by hunk"
            )
        sides, current = [files[side.path] for side in conflict.versions], files.get(conflict.path)
        if conflict.kind == "git":
            note = decode_text(sides[0])
            if conflict.versions[0].text == note.text:
                return sides[0], [], "git's markers are incomplete, so edit the note by hand"
            sides = [encode_like(side.text, note) for side in conflict.versions]
        if keep is not None:
            return sides[conflict.versions.index(self._chosen(conflict, keep))], [], None
        copies = [data for path, data in files.items() if path != conflict.path]
        try:
            plan, has_winner = self._plan(conflict, sides)
        except InvalidInput:
            return sides[0], [], "a version is not text"
        result, hunks = apply_choices(plan, choices, keep_both)
        is_early = not has_winner and text_of(result) in map(text_of, copies)
        # A sync tool may deliver the conflict copy before the version that it chose to keep under
        # the note's name. If we resolved now without changing the note, that version would later
        # overwrite the note and raise no new conflict.
        if is_early and not choices and (result == current or not keep_both):
            return result, hunks, _EARLY
        if all(hunk.state != "open" for hunk in hunks):
            return result, hunks, None
        if plan.has_base or conflict.kind == "git":
            return result, hunks, "the edits overlap"
        return result, hunks, "this device remembers no version that all sides descend from"

    def _plan(self, conflict: Conflict, sides: builtins.list[bytes]) -> tuple[Plan, bool]:
        """Plan how to merge a note's conflicting versions. Also return whether the version that the
        sync tool chose to keep under the note's name has reached this device yet.
        """
        # Both versions between git's conflict markers already include git's own merge, so an
        # ancestor from our history would mislead.
        if conflict.kind == "git":
            return Plan(sides, in_order=True), True
        remembered = self._store.files.history.of
        past = remembered(conflict.path)
        copies = [side.path for side in conflict.versions if side.path != conflict.path]
        appeared = [stored.seen for copy in copies for stored in remembered(copy)[-1:]]
        # Find the conflicting versions that this device saw before any conflict copy appeared,
        # since those were probably edited here. Each text is dated by when it was last seen, so
        # that an old version that the sync tool put back is not taken for such an edit.
        last_seen = {stored.data: stored.seen for stored in past}
        earlier = {data for data, seen in last_seen.items() if seen < min(appeared, default=0)}
        watched = [at for at, side in enumerate(sides) if side in earlier]
        # The original is gone: rclone renames both versions of a conflict.
        if len(copies) == len(sides):
            has_winner = len(set(sides)) > 1
        else:
            is_newer = bool(past and appeared) and past[-1].seen > max(appeared)
            has_winner = is_newer and sides[0] not in sides[1:]
        return Plan(sides, [stored.data for stored in past], watched=watched), has_winner

    def _files(self, conflict: Conflict) -> dict[str, bytes]:
        return {side.path: self._read(side.path, conflict) for side in conflict.versions}

    def _resolve(
        self, conflict: Conflict, keep: int | str | None, keep_both: bool, choices: Choices
    ) -> Resolution:
        store, path, files = self._store, conflict.path, self._files(conflict)
        result, hunks, reason = self._outcome(conflict, files, keep, keep_both, choices)
        if reason:
            return Resolution(path, False, reason)
        current = files.pop(path, None)
        others = sorted(set(files.values()) - {current})
        store.files.history.keep([(path, data) for data in (*others, current)], store.clock())
        # If a copy equals the note or is rclone's, the sync tool may be about to replace or remove
        # the note. Saving it, even unchanged, prevents that.
        if result != current or current in files.values() or any(map(is_by_rclone, files)):
            store.files.write(path, result, expected=current)
        elif store.folder.read(path) != current:
            raise _changed(path)
        store.files.history.remember([(path, result)], store.clock())
        for copy, data in files.items():
            store.files.remove(copy, expected=data)
        return Resolution(path, True, unsure=[hunk for hunk in hunks if hunk.state == "unsure"])

    def _read(self, path: str, conflict: Conflict) -> bytes:
        """Read one of a conflict's files. Raise FileChanged if the file has changed since the
        conflict was listed."""
        data = self._store.folder.read(path)
        shown = [side.text for side in conflict.versions if side.path == path]
        if data is not None:
            text = text_of(data)
            if shown == (list(git_sides(text, conflict.line)) if conflict.line else [text]):
                return data
        self._store.files.touch([path])
        raise _changed(path)


def _is_guessed(path: str) -> bool:
    place = classify(path)
    return not (place and place.is_copy) and not is_safe_backup(path)


def _label(side: Side) -> str:
    return f"{side.number}: {side.path}"


def _changed(path: str) -> FileChanged:
    return FileChanged(f"{path} changed since it was read, so nothing was resolved; try again")
