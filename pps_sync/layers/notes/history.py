"""Shows and restores earlier versions of notes, deleted notes, and text that vanished."""

import hashlib
from collections.abc import Iterator
from datetime import date, datetime
from itertools import chain
from pathlib import Path

import msgspec

from pps_sync.errors import NotFound
from pps_sync.folder.layout import classify
from pps_sync.formats.git_markers import blanked, first_marker
from pps_sync.formats.text import decode_text, encode_like, text_of
from pps_sync.formats.times import parse_time
from pps_sync.home.versions import Stored
from pps_sync.layers.notes.differences import unified_diff
from pps_sync.layers.notes.dropped import Corpus, find_dropped, put_back
from pps_sync.layers.notes.naming import paths_to_try
from pps_sync.store.paths import is_visible_note
from pps_sync.store.store import Store


class Version(msgspec.Struct, frozen=True):
    path: str
    number: int
    seen: int  # when this device first read it, in epoch milliseconds
    replaced: int | None  # when it was found edited or deleted; None for the current version
    deleted: bool  # this version ended because the file was deleted
    text: str


class Dropped(msgspec.Struct, frozen=True):
    id: str
    path: str
    version: int  # the number of the note's last version that had this text
    line: int  # the line where the text started in that version
    t: int  # when this device noticed that the text was gone
    text: str


class History:
    """Reads and restores the versions of notes that this device has seen. A method that is given
    `ns` ignores the notes of other namespaces.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def versions(self, path: str | Path, *, ns: str | None = None) -> list[Version]:
        """List a note's versions, oldest first. The note may have been deleted."""
        return [_version(stored) for stored in self._stored(path, ns)]

    def deleted(self, *, ns: str | None = None) -> list[Version]:
        """List the last version of each deleted note, the latest deletion first."""
        self._catch_up()
        gone = [s for s in self._store.files.history.deleted() if is_visible_note(s.path, ns)]
        return [_version(stored) for stored in sorted(gone, key=lambda s: -(s.replaced or 0))]

    def diff(self, path: str | Path, number: int, *, ns: str | None = None) -> str:
        """Return a unified diff from version `number` to the note as it is now."""
        old = self._numbered(path, number, ns)
        now = self._store.folder.read(old.path) or b""
        names = f"{old.path} (version {number})", f"{old.path} (now)"
        return unified_diff(text_of(old.data), text_of(now), *names)

    def restore(self, path: str | Path, number: int, *, ns: str | None = None) -> Version:
        """Restore an earlier version of a note, byte for byte. The version that is overwritten
        stays in history."""
        old = self._numbered(path, number, ns)
        self._replace(old.path, old.data, self._store.folder.read(old.path))
        return self.versions(old.path)[-1]

    def dropped(
        self, since: str | int | datetime | date = "7d", *, ns: str | None = None
    ) -> list[Dropped]:
        """List text that left a note after `since` and is now in no note, the latest first."""
        start = parse_time(since, now_ms=self._store.clock())
        return sorted((found for found, _ in self._losses(start, ns)), key=lambda d: -d.t)

    def restore_dropped(self, id: str, *, ns: str | None = None) -> Dropped:
        """Put dropped text back into its note, near where it was."""
        for found, source in self._losses(0, ns, id):
            if found.id == id:
                old, start = decode_text(source.data), found.line - 1
                now = self._store.folder.read(found.path)
                if now is None and (place := classify(found.path)) and place.is_copy:
                    # The text was in a conflict copy. Restore it into the original note, since
                    # recreating the copy would reopen the conflict.
                    found = msgspec.structs.replace(found, path=place.original)
                    now = self._store.folder.read(found.path)
                if now is None:
                    data = encode_like(found.text + "\n", old)
                else:
                    data = put_back(now, old.text, start, start + found.text.count("\n") + 1)
                self._replace(found.path, data, now)
                return found
        raise NotFound(f"no dropped text has the id {id!r}; see `pps history --dropped`")

    def _losses(
        self, since: int, ns: str | None, id: str | None = None
    ) -> Iterator[tuple[Dropped, Stored]]:
        self._catch_up()
        store = self._store.files.history
        paths = [path for path in store.replaced_since(since) if is_visible_note(path, ns)]
        paths = [path for path in paths if id is None or id.startswith(_tag(path))]
        if not paths:
            return
        notes = {note.path: note.text for note in self._store.documents.visible(ns)}

        def past_of(path: str) -> list[Stored]:
            return [s for s in store.of(path) if s.replaced is not None and s.replaced >= since]

        asked = (text_of(stored.data).split("\n") for path in paths for stored in past_of(path))
        corpus = Corpus(list(notes.values()), chain.from_iterable(asked))
        for path in paths:
            past = past_of(path)
            texts = [_without_markers(text_of(stored.data)) for stored in past]
            lines = [text.split("\n") for text in texts]
            for at, start, end in find_dropped(texts, notes.get(path, ""), corpus):
                source, text = past[at], "\n".join(lines[at][start:end])
                name, t = _tag(path) + _tag(text), source.replaced or 0
                yield Dropped(name, path, source.number, start + 1, t, text), source

    def _replace(self, path: str, data: bytes, now: bytes | None) -> None:
        if data != now:
            self._store.files.write(path, data, expected=now)
        self._store.files.history.remember([(path, data)], self._store.clock())

    def _numbered(self, path: str | Path, number: int, ns: str | None) -> Stored:
        for stored in self._stored(path, ns):
            if stored.number == number:
                return stored
        raise NotFound(f"{path} has no version {number}; `pps history PATH` lists those kept")

    def _stored(self, given: str | Path, ns: str | None) -> list[Stored]:
        self._catch_up()
        for path in paths_to_try(self._store, given, ns):
            if is_visible_note(path, ns) and (found := self._store.files.history.of(path)):
                return found
        raise NotFound(
            f"this device has no history of {str(given)!r}; give its path within the folder, "
            "or see `pps history --deleted`"
        )

    def _catch_up(self) -> None:
        self._store.files.catch_up()


def _version(s: Stored) -> Version:
    return Version(s.path, s.number, s.seen, s.replaced, s.deleted, text_of(s.data))


def _tag(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:6]


def _without_markers(text: str) -> str:
    return blanked(text) if first_marker(text) else text
