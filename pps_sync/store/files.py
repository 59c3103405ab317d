"""Replaces the folder's files safely, and reports each file's state in the index."""

import json
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from pps_sync.engine.public import AnyEngine
from pps_sync.engine.reconcile import WhenKeywords
from pps_sync.engine.scan import scan
from pps_sync.errors import PpsError
from pps_sync.folder.copy_names import certain_original
from pps_sync.folder.layout import WAITING, is_note, is_pdf, is_written_by
from pps_sync.folder.unread import Unread, unread_files, unread_texts
from pps_sync.formats.credentials import mask_credentials
from pps_sync.formats.privacy import mask_note
from pps_sync.formats.private_mark import is_private_file
from pps_sync.formats.records import Problem, Record
from pps_sync.home.files import read_names, write_names
from pps_sync.home.versions import VersionStore
from pps_sync.index.catalog.reader import Position
from pps_sync.index.generation import Generation


class Checkpoint(NamedTuple):
    """Marks how far the catalog had got, so that later work can skip what is older."""

    generation: str  # names the indices, since a rebuild numbers the rows anew
    row: int
    seq: int

    def is_start_of(self, later: "Checkpoint") -> bool:
        """Tell whether records were only added between this checkpoint and a later one."""
        return later == self._replace(row=max(self.row, later.row))

    def changed_in(self, indices: Generation) -> tuple[int, list[int]]:
        """Return the last row at this checkpoint, and the rows up to it that have changed since.

        The last row is 0 if the catalog cannot tell, so that every row counts as new.
        """
        is_same = indices.directory.name == self.generation
        changed = indices.catalog.changed_since(Position(self.row, self.seq)) if is_same else None
        return (0, []) if changed is None else (self.row, changed)


class Files:
    """Writes, moves and removes whole files, keeping history and the index in step."""

    def __init__(self, engine: AnyEngine, *, is_masking: bool = False) -> None:
        self._engine, self._folder = engine, engine.folder
        self.history: VersionStore = engine.versions
        self.is_masking = is_masking

    def masked(self, text: str) -> str:
        """Mask the secrets in a text, such as a new file's name, if the caller is an agent."""
        return mask_credentials(text) if self.is_masking else text

    def masked_note(self, data: bytes, before: bytes | None) -> bytes:
        """Mask the secrets that an agent adds to a note. Secrets that were already in the earlier
        text `before` are left."""
        return mask_note(data, before or b"") if self.is_masking else data

    def write(self, path: str, data: bytes, *, expected: bytes | None) -> None:
        """Save a file if it still holds `expected`; None means that it must not exist.

        A note's old text goes into history first. If that fails, only an append goes ahead.
        """
        try:
            self._keep(path, expected)
        except PpsError:
            if not data.startswith(expected or b""):
                raise
        self._folder.write(path, data, expected=expected)
        self.touch([path])
        if is_note(path):
            self.history.remember([(path, data)], self._engine.clock())

    def remove(self, path: str, *, expected: bytes) -> None:
        self._keep(path, expected)
        self._folder.remove(path, expected=expected)
        self.touch([path])

    def move(self, source: str, target: str) -> None:
        self._folder.move(source, target)
        self.touch([source, target])

    def _keep(self, path: str, data: bytes | None) -> None:
        if data is not None and is_note(path):
            self.history.keep([(path, data)], self._engine.clock())

    def touch(self, paths: Iterable[str]) -> None:
        """Make the next read re-index these files or directories, to see them as on disk."""
        self._engine.touch(paths)

    def request_scan(self) -> None:
        """Have the next read scan the whole folder first."""
        self._engine.request_scan()

    def catch_up(self) -> None:
        """Index the files that have changed, unless another process is doing so. Every read does
        this first."""
        self._engine.read(lambda indices: None)

    def reconcile(self, paths: Collection[str] | None = None) -> None:
        """Index the changes to these paths, or to the whole folder, and wait until that is done."""
        self._engine.reconcile(paths)

    @contextmanager
    def keywords_later(self) -> Iterator[None]:
        """Postpone updates to the keyword index until the block ends, to speed up many writes.

        Until then, this thread's writes can be read, but keyword search may miss them.
        """
        with self._engine.deferring_keywords("later"):
            yield
        self._engine.reconcile(())

    def within_budget(
        self, size: int, keywords: WhenKeywords, *, may_scan: bool = True
    ) -> AbstractContextManager[None]:
        """Return a context in which this thread's queries index only a little before they answer,
        so that a caller such as a hook stays quick.

        They index the files that they need, plus `size` more bytes. `keywords` says when the
        keyword index is updated; searches score the records that it lacks directly.
        """
        return self._engine.within_budget(size, keywords, may_scan=may_scan)

    def scrub_indices(self, ids: Collection[str]) -> bool:
        """Erase these purged records, and any deleted records, from the index files and the stored
        vectors, so that their text cannot be recovered from disk.

        Returns False if some may remain, so that the call must be repeated.
        """
        return self._engine.scrub(ids)

    def version_of(self, kinds: Iterable[str], paths: Iterable[str]) -> str:
        """Return a token that changes when a record of these kinds or files is added or removed."""
        listed = "(SELECT value FROM json_each(?))"
        tests = f"kind IN {listed}", f"file IN (SELECT id FROM files WHERE path IN {listed})"
        return " ".join(
            str(
                self._engine.query(
                    f"SELECT count(*), max(row) FROM records WHERE {test}",
                    [json.dumps(sorted(values))],
                )
            )
            for test, values in zip(tests, (kinds, paths), strict=True)
        )

    def checkpoint(self) -> Checkpoint:
        return self._engine.read(
            lambda indices: Checkpoint(indices.directory.name, *indices.catalog.position())
        )

    def below(self, directory: str) -> list[str]:
        """List the memory files now in a directory, whether or not they can be read."""
        return sorted(scan(self._folder, [directory]))

    def unread(self) -> list[Unread]:
        """List the files that are not indexed as memory, and the PDFs without readable text."""
        blank = self._engine.query(
            "SELECT path FROM files WHERE path LIKE '%.pdf' AND digest NOT NULL"
            " AND NOT EXISTS (SELECT 1 FROM records WHERE file = files.id)"
        )
        scans = (Unread(path, ".pdf without readable text") for (path,) in blank)
        return [*unread_files(self._folder.root, self._indexed()), *scans]

    def unread_texts(self) -> list[str]:
        """List the files that may hold text that is not in the index, including ignored files."""
        return list(unread_texts(self._folder.root, self._indexed()))

    def _indexed(self) -> set[str]:
        return {p for (p,) in self._engine.query("SELECT path FROM files WHERE digest NOT NULL")}

    def privacy(self) -> dict[str, bool]:
        """Map each note on disk to whether it is private. An unreadable note counts as private."""
        listed = self._engine.private_list.current()

        def is_private(path: str) -> bool:
            try:
                data = self._folder.read(path)
            except PpsError:
                return True
            return data is None or listed.match(path) or is_private_file(data)

        notes = {
            path: certain_original(path) for path in sorted(scan(self._folder)) if is_note(path)
        }
        private = {original for path, original in notes.items() if is_private(path)}
        return {path: original in private for path, original in notes.items()}

    def saved_at(self, path: str) -> int | None:
        """Return the file's modification time, which most sync tools preserve, or None on error."""
        try:
            return os.stat(os.path.join(self._folder.root, path)).st_mtime_ns // 1_000_000
        except OSError:
            return None

    def numbers_of(self, paths: Iterable[str]) -> list[int]:
        """Return the catalog's numbers for the files at these paths."""
        sql = "SELECT id FROM files WHERE path IN (SELECT value FROM json_each(?))"
        return [number for (number,) in self._engine.query(sql, [json.dumps(list(paths))])]

    def every_record(self, since: Checkpoint | None, also: Collection[int]) -> Iterator[Record]:
        """Give every event, fact and whole note, forgotten or not, one file at a time.

        With `since`, give only those added after that checkpoint, and those in the files `also`.
        """
        after = self._engine.read(since.changed_in)[0] if since else 0
        listed = "SELECT value FROM json_each(?2)"
        for file, first in self._engine.query(
            f"SELECT id, iif(id IN ({listed}), 0, ?1) FROM files WHERE id IN ({listed})"
            " OR id IN (SELECT +file FROM records WHERE row > ?1) ORDER BY path",
            [after, json.dumps(list(also))],
        ):
            yield from self._records_of(file, first)

    def _records_of(self, file: int, after: int) -> list[Record]:
        where = "file = ? AND +row > ? AND +family != 'passage' ORDER BY line"
        return self._engine.read(lambda indices: indices.catalog.occurrences(where, [file, after]))

    def is_known(self, path: str) -> bool:
        return bool(self._engine.query("SELECT 1 FROM files WHERE path = ?", [path]))

    def copies(self) -> dict[str, str]:
        """Map the path of every conflict copy to the path of its original."""
        sql = "SELECT path, original FROM files WHERE original NOT NULL ORDER BY path"
        return dict(self._engine.query(sql))

    def problems(self) -> list[Problem]:
        found = self._engine.read(lambda indices: indices.catalog.problems())
        return self._engine.private_list.current().problems + found

    def idle_private_lines(self) -> list[Problem]:
        """Report the lines of .ppsprivate that match no note, and so hide nothing."""
        listed = self._engine.private_list.current()
        if not listed.texts:
            return []
        paths = (path for (path,) in self._engine.query("SELECT path FROM files"))
        return listed.unmatched([path for path in paths if is_note(path) or is_pdf(path)])

    def own_tags(self) -> set[str]:
        """Return the device tags (short names in file names) whose files this device may write.

        These are the device's own tag, and the tags of the retired devices that it has taken over.
        """
        return {self._folder.device, *read_names(self._folder.state.taken_over)}

    def take_over(self, tag: str) -> None:
        write_names(self._folder.state.taken_over, self.own_tags() - {self._folder.device} | {tag})

    def is_ours(self, path: str) -> bool:
        """Tell whether a file belongs to this device. Each log or facts file has one writer."""
        return path.startswith(WAITING) or is_written_by(path, self.own_tags())
