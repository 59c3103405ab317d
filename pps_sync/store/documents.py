"""Reads and saves Markdown documents of every kind, with one rule for conflict copies.

A file and its conflict copies are one document. Reads use the original or, if that is gone, the
copy whose path sorts first. A change is saved under the original's name, and leaves the copies for
a person to resolve. Deleting a document deletes its copies too.

A file with git's conflict markers is read without them, and cannot be edited until it is resolved.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from pps_sync.engine.public import AnyEngine
from pps_sync.errors import FileChanged, FolderUnavailable, InvalidInput
from pps_sync.folder.layout import classify, owner_of, path_of, project_at
from pps_sync.formats.git_markers import blanked, git_sides, unmarked
from pps_sync.formats.kinds import kind_of
from pps_sync.formats.records import Record, project_key
from pps_sync.formats.text import decode_text, encode_like
from pps_sync.index.generation import Generation
from pps_sync.store.files import Checkpoint, Files

if TYPE_CHECKING:
    from pps_sync.index.graph.links import LinkGraph

Versions = list[Record]  # a document's original file and its conflict copies; reads use the first

_VISIBLE = "family = 'document' AND (?1 IS NULL OR ns IS NULL OR ns = ?1)"
_COPIES = """family = 'document' AND copy_of NOT NULL
    AND file IN (SELECT 0 UNION SELECT id FROM files WHERE original NOT NULL)"""


def as_documents(files: Iterable[Record]) -> list[Versions]:
    """Group each file with its conflict copies, in the order of the originals' paths."""
    groups: dict[str, Versions] = defaultdict(list)
    for file in sorted(files, key=lambda file: (file.copy_of is not None, file.path)):
        groups[unicodedata.normalize("NFC", file.original)].append(file)
    return [groups[original] for original in sorted(groups)]


def _without_markers(file: Record) -> Record:
    """Return the file with git's conflict markers taken out of its text."""
    if not (line := file.fields.get("conflict_markers")):
        return file
    from pps_sync.formats.notes import with_text

    return with_text(file, unmarked(file.text, line))


class Documents:
    """Reads and changes documents by kind.

    An `owner` is a namespace or a project, depending on the kind. None means every owner.
    """

    def __init__(self, engine: AnyEngine, files: Files) -> None:
        self._engine, self._files = engine, files
        self._link_graphs: dict[str | None, tuple[object, LinkGraph]] = {}

    def versions(self, kind: str, owner: str | None) -> list[Versions]:
        """List the documents of a kind, each as a list of its original file and its conflict
        copies.

        Most callers read only the first file. Journals also read the copies, which may hold further
        entries.
        """
        return as_documents(map(_without_markers, self.as_written(kind, owner)))

    def as_written(self, kind: str, owner: str | None) -> list[Record]:
        """List every file of a kind, copies included, with git's conflict markers left in."""
        is_project = kind_of(kind).home == "projects"
        found = self._engine.select(
            f"{_VISIBLE} AND kind = ?2", [None if is_project else owner, kind]
        )
        files = (
            f
            for f in found
            if not is_project or owner in (None, f.project_now(owner_of(f.original)))
        )
        return [file for versions in as_documents(files) for file in versions]

    def changed_since(self, kind: str, since: Checkpoint) -> list[Record]:
        """List the files of a kind that were added or changed after a checkpoint."""

        def answer(indices: Generation) -> list[Record]:
            last, changed = since.changed_in(indices)
            is_new = "row NOT BETWEEN 0 AND ?2 OR row IN (SELECT value FROM json_each(?3))"
            where = f"family = 'document' AND kind = ?1 AND ({is_new}) ORDER BY path"
            return indices.catalog.select(where, [kind, last, str(changed)])

        return self._engine.read(answer)

    def all(self, kind: str, owner: str | None) -> list[Record]:
        return [versions[0] for versions in self.versions(kind, owner)]

    def newest(self, kind: str, ns: str | None, limit: int | None = None) -> list[Record]:
        """List documents by the date in the file, newest first. Undated documents come last."""
        spare = {file.path for file in self.spare_copies()}
        most = -1 if limit is None else min(limit, 2**62) + len(spare)
        order = "ORDER BY t DESC, path DESC LIMIT ?3"
        found = self._engine.select(f"{_VISIBLE} AND kind = ?2 {order}", [ns, kind, most])
        return [_without_markers(file) for file in found if file.path not in spare][:limit]

    def sides(self, file: Record) -> list[Record]:
        """Return a list with just the file or, if the file has git's conflict markers, with one
        file for each of the conflicting versions."""
        from pps_sync.formats.notes import with_text

        whole = self.at(file.path) if "conflict_markers" in file.fields else None
        if whole is None or not (line := whole.fields.get("conflict_markers")):
            return [file]
        return [with_text(whole, blanked(side)) for side in git_sides(whole.text, line)]

    def copies(self) -> list[Record]:
        return self._engine.select(_COPIES)

    def spare_copies(self) -> list[Record]:
        """List the conflict copies that listings and counts must skip, because the same document is
        already represented by its original file or by another copy.
        """
        copies = self.copies()
        originals = map(self.at, {copy.original for copy in copies})
        files = {file.path: file for file in (*copies, *filter(None, originals))}
        return [file for versions in as_documents(files.values()) for file in versions[1:]]

    def at(self, path: str) -> Record | None:
        return self._engine.read(lambda indices: indices.catalog.document(path))

    def passages(self, path: str, limit: int) -> list[Record]:
        """Return the first `limit` passages of a file."""
        found = self._engine.read(lambda indices: indices.catalog.in_file(path))
        return [record for record in found if record.family == "passage"][:limit]

    def pdf_passages_holding(self, needles: Collection[str]) -> list[Record]:
        in_pdfs = "file IN (SELECT id FROM files WHERE path LIKE '%.pdf')"
        found = (self._engine.select(f"{in_pdfs} AND instr(text, ?)", [one]) for one in needles)
        return [passage for passages in found for passage in passages]

    def served_at(self, path: str) -> Record | None:
        """Return the document at `path`, with git's conflict markers taken out."""
        return _without_markers(file) if (file := self.at(path)) else None

    def visible(self, ns: str | None) -> list[Record]:
        """List every file that a namespace sees, conflict copies included."""
        return self._engine.select(_VISIBLE, [ns])

    def note_paths(self, ns: str) -> list[str]:
        """List in order the paths of the plain notes that a namespace sees, without copies."""
        where = f"{_VISIBLE} AND kind = 'note' AND copy_of IS NULL ORDER BY path"
        return [
            path for (path,) in self._engine.query(f"SELECT path FROM items WHERE {where}", [ns])
        ]

    def tags_by_path(self) -> dict[str, list[str]]:
        """Map the path of every note, except conflict copies, to its tags."""
        sql = "SELECT path, json_extract(fields, '$.tags') FROM items WHERE family = 'document'"
        rows = self._engine.query(f"{sql} AND copy_of IS NULL")
        return {path: msgspec.json.decode(tags or "[]") for path, tags in rows}

    def with_git_markers(self) -> list[Record]:
        return self._engine.select(
            "family = 'document' AND json_extract(fields, '$.conflict_markers')"
        )

    def most_linked_titles(self, ns: str, limit: int) -> list[str]:
        links = "json_array_length(fields, '$.links')"
        sql = f"SELECT title FROM items WHERE {_VISIBLE} AND {links} ORDER BY {links} DESC, title"
        return [title for (title,) in self._engine.query(f"{sql} LIMIT ?2", [ns, limit])]

    def links(self, ns: str | None) -> "LinkGraph":
        from pps_sync.index.graph.links import LinkGraph

        def current(indices: Generation) -> LinkGraph:
            version = indices.catalog.version_of(_VISIBLE, [ns])
            if self._link_graphs.get(ns, (None,))[0] != version:
                self._link_graphs[ns] = version, LinkGraph(indices.catalog.select(_VISIBLE, [ns]))
            return self._link_graphs[ns][1]

        return self._engine.read(current)

    # Changing

    @contextmanager
    def changing(self, kind: str, owner: str) -> Iterator[None]:
        """Lock the documents of a kind for a read-modify-write, keeping out other processes on this
        device.

        Queries inside the block see that kind's files as they are on disk, even if the index was
        stale.
        """
        with self._engine.folder.state.kind_lock(kind):
            # A project that was renamed also has files under its former names.
            is_project = kind_of(kind).home == "projects"
            former = (
                {owner_of(f.original) for f in self.as_written(kind, owner)} if is_project else ()
            )
            self._files.touch([path_of(kind, name) for name in {owner, *former}])
            yield

    def create(self, paths: Iterable[str], data: bytes) -> Record:
        """Save a new document under the first of these paths that is free."""
        folder = self._engine.folder
        path = next((path for path in paths if not folder.exists(path)), None)
        if path is None:
            raise FileChanged("a file of that name already exists and was left alone; try again")
        return self._save(path, self._files.masked_note(data, None), None)

    def edit(self, file: Record, change: Callable[[bytes], bytes], path: str = "") -> Record:
        """Apply `change` to a file's bytes, and save them at `path`, by default the original's."""
        if "conflict_markers" in file.fields:
            raise InvalidInput(
                f"{file.path} holds git's conflict markers, so nothing was changed; "
                "settle it with `pps conflicts resolve`, then try again"
            )
        data, path = self.bytes_of(file), path or (file.copy_of or file.path)
        if (edited := self._files.masked_note(change(data), data)) == data:
            return file
        is_own = path == file.path
        return self._save(path, edited, data if is_own else self._engine.folder.read(path))

    def settle(self, file: Record, change: Callable[[bytes], bytes]) -> Record:
        """Apply `change` to a file's bytes and save them, resolving any git conflict in the file.

        `change` is given the text without git's markers, and must itself take both conflicting
        versions into account.

        `change` must account for both sides of the conflict.
        """
        if not (line := file.fields.get("conflict_markers")):
            return self.edit(file, change)
        note = decode_text(data := self.bytes_of(file))
        edited = change(encode_like(unmarked(note.text, line), note))
        return self._save(file.path, self._files.masked_note(edited, data), data)

    def delete(self, versions: Versions) -> None:
        for path, data in [(file.path, self.bytes_of(file)) for file in versions]:
            self._files.remove(path, expected=data)

    def bytes_of(self, file: Record) -> bytes:
        """Read a file's bytes, and raise FileChanged if they no longer match the indexed record."""
        data = self._engine.folder.read(file.path)
        text, line = decode_text(data or b"").text, file.fields.get("conflict_markers")
        readings = (
            (text, unmarked(text, line), *map(blanked, git_sides(text, line))) if line else [text]
        )
        if data is None and (absence := self._engine.folder.absence()):
            raise FolderUnavailable(absence)
        if data is None or file.text not in readings:
            self._files.touch([file.path])
            raise FileChanged(f"{file.path} was just changed, moved or removed; try again")
        return data

    def _save(self, path: str, data: bytes, expected: bytes | None) -> Record:
        """Write a document and return its record.

        The bytes are parsed first, so that a text that could not be read back is refused.
        """
        from pps_sync.formats.notes import parse_note

        place = classify(path)
        assert place is not None
        parsed = parse_note(data, path=path, original=path, kind=place.kind, ns=place.ns)
        if not parsed.records:
            raise InvalidInput(f"the text for {path} {parsed.problems[0].message}")
        self._files.write(path, data, expected=expected)
        return replace(parsed.records[0], path=path, project=project_key(project_at(path)))
