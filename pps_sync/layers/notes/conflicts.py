"""Notes that a sync tool or git left in several versions, and resolving them on request."""

from __future__ import annotations

import builtins
import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import Literal

import msgspec

from pps_sync.errors import FileChanged, InvalidInput, NotFound, PpsError
from pps_sync.formats.text import decode_text, encode_like
from pps_sync.layers.notes import history
from pps_sync.layers.notes.merge import Unmergeable, git_sides, merge, unified_diff
from pps_sync.store.paths import is_visible_note, meant_paths, relative_path, spellings
from pps_sync.store.store import Store


class Side(msgspec.Struct, frozen=True):
    number: int
    path: str
    text: str


class Conflict(msgspec.Struct, frozen=True):
    path: str  # the original, which may be gone
    kind: Literal["copies", "git"]
    versions: list[Side]  # the original first; for git, ours and then theirs
    line: int | None = None  # of git's first marker


class Resolution(msgspec.Struct, frozen=True):
    path: str
    resolved: bool
    reason: str | None = None  # why it stays open


class Conflicts:
    """With `ns`, other namespaces' notes are hidden."""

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
                ours, theirs, _ = git_sides(note.text, line)
                sides = [Side(1, note.path, ours), Side(2, note.path, theirs)]
                found.append(Conflict(note.path, "git", sides, line))
        return sorted(found, key=lambda conflict: conflict.path)

    def get(self, path: str | Path, *, ns: str | None = None) -> Conflict:
        """The conflict of a note, named by its own path or by a copy's."""
        conflicts = self.list(ns=ns)
        for name in meant_paths(self._store.folder, path):
            for conflict in conflicts:
                if name in (conflict.path, *(side.path for side in conflict.versions)):
                    return conflict
            if self._store.files.is_known(name):
                break  # this is the note that was meant, and it has none
        raise NotFound(f"{str(path)!r} has no conflict; `pps conflicts` lists those that do")

    def diff(self, path: str | Path, *, ns: str | None = None) -> str:
        """Unified diffs from the first version to each of the others."""
        first, *others = self.get(path, ns=ns).versions
        diffs = (unified_diff(first.text, s.text, _label(first), _label(s)) for s in others)
        return "\n".join(filter(None, diffs))

    def resolve(
        self,
        path: str | Path | Conflict,
        *,
        keep: int | str | None = None,
        keep_both: bool = False,
        ns: str | None = None,
    ) -> Resolution:
        """Merge, or keep one version (by number or path), or keep every line of all of them.

        Given a `Conflict`, it raises FileChanged unless the files still hold those versions.
        """
        if keep is not None and keep_both:
            raise InvalidInput("keep one version or keep both; give only one of the two")
        conflict = self.get(path.path if isinstance(path, Conflict) else path, ns=ns)
        if isinstance(path, Conflict) and path != conflict:
            raise _changed(conflict.path)
        return self._resolve(conflict, self._chosen(conflict, keep), keep_both)

    def resolve_all(self, *, ns: str | None = None) -> builtins.list[Resolution]:
        """Merge what needs no choice. One failure stops nothing else."""
        results = []
        for conflict in self.list(ns=ns):
            try:
                results.append(self._resolve(conflict, None, False))
            except PpsError as error:
                results.append(Resolution(conflict.path, False, str(error)))
        return results

    def _with_copies(self, original: str, copies: builtins.list[str]) -> Conflict:
        present = [path for path in spellings(original) if self._store.files.is_known(path)][:1]
        sides = [Side(n, path, self._indexed(path)) for n, path in enumerate(present + copies, 1)]
        return Conflict(present[0] if present else original, "copies", sides)

    def _indexed(self, path: str) -> str:
        note = self._store.documents.at(path)
        return note.text if note else ""

    def _chosen(self, conflict: Conflict, keep: int | str | None) -> Side | None:
        if keep is None:
            return None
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

    def _resolve(self, conflict: Conflict, chosen: Side | None, keep_both: bool) -> Resolution:
        store, path = self._store, conflict.path
        files = {side.path: self._read(side.path, conflict) for side in conflict.versions}
        try:
            if conflict.kind == "git":
                result = _without_markers(files[path], conflict, chosen, keep_both)
            elif chosen is not None:
                result = files[chosen.path]
            else:
                past = [stored.data for stored in store.files.history.of(path)]
                result = merge(files.values(), past, keep_both=keep_both)
        except Unmergeable as reason:
            return Resolution(path, False, str(reason))
        except InvalidInput:
            return Resolution(path, False, "a version is not text")
        current = files.pop(path, None)
        others = sorted(set(files.values()) - {current})
        store.files.history.keep([(path, data) for data in (*others, current)], store.clock())
        if result != current:
            store.files.write(path, result, expected=current)
        elif store.folder.read(path) != current:
            raise _changed(path)
        store.files.history.remember([(path, result)], store.clock())
        for copy, data in files.items():
            store.files.remove(copy, expected=data)
        return Resolution(path, True)

    def _read(self, path: str, conflict: Conflict) -> bytes:
        """The file's bytes, if they are still what the conflict shows."""
        data = self._store.folder.read(path)
        shown = [side.text for side in conflict.versions if side.path == path]
        if data is not None:
            text = history.text_of(data)
            if shown == (list(git_sides(text, conflict.line)[:2]) if conflict.line else [text]):
                return data
        self._store.files.touch([path])
        raise _changed(path)


def _without_markers(data: bytes, conflict: Conflict, chosen: Side | None, both: bool) -> bytes:
    note = decode_text(data)
    ours, theirs, together = git_sides(note.text, conflict.line or 1)
    if together == note.text:
        raise Unmergeable("git's markers are incomplete, so edit the note by hand")
    if chosen is None and not both and ours != theirs:
        raise Unmergeable("git found that the edits overlap")
    return encode_like(chosen.text if chosen else ours if ours == theirs else together, note)


def _label(side: Side) -> str:
    return f"{side.number}: {side.path}"


def _changed(path: str) -> FileChanged:
    return FileChanged(f"{path} changed since it was read, so nothing was resolved; try again")
