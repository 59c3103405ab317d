"""Reads and writes the files of an entity (an AI persona with its own namespace).

They are its identity, its journals, and its scene, which describes its present situation.
"""

import builtins
import re
from contextlib import suppress
from typing import Literal

import msgspec

from pps_sync.errors import FileChanged, InvalidInput, NotFound
from pps_sync.folder.layout import entity_path, path_of
from pps_sync.folder.names import check_namespace, is_namespace
from pps_sync.formats.front_matter import split_front_matter
from pps_sync.formats.records import Record
from pps_sync.formats.templates import entity_files
from pps_sync.formats.times import MIN_TIME, iso, local_day, stored_time
from pps_sync.index.catalog.rows import is_on_the_wall_clock
from pps_sync.index.scope import Scope
from pps_sync.layers.notes.notes import Notes, SavedNote
from pps_sync.store.paths import note_path
from pps_sync.store.search import Moment
from pps_sync.store.store import Store

Part = Literal["identity", "relationships", "agency", "scene"]

_FILES: dict[Part, str] = {
    "identity": "identity.md",
    "relationships": "relationships.md",
    "agency": "active_agency_framework.md",
    "scene": "current_scene.md",
}
_ENTRY = re.compile(r"^## (\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z)$", re.MULTILINE)


class Entity(msgspec.Struct, frozen=True):
    name: str
    has_identity: bool
    notes: int


class EntityFile(msgspec.Struct, frozen=True):
    path: str
    text: str  # the whole file


class JournalEntry(msgspec.Struct, frozen=True):
    path: str
    t: int | None
    text: str


class Entities:
    """Creates entities (AI personas), and reads and writes their identity files and journals."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._notes = Notes(store)

    def create(self, name: str) -> builtins.list[str]:
        """Create the files of the AI persona `name` from the template, and return their paths.

        Files that exist already are kept.
        """
        folder, written = self._store.folder, []
        for file, data in entity_files(check_namespace(name)).items():
            path = note_path(folder, entity_path(name, file), name)
            if not folder.exists(path):
                # Another process created the file first, so keep the existing file.
                with suppress(FileChanged):
                    self._store.files.write(path, data, expected=None)
                    written.append(path)
        return written

    def list(self) -> builtins.list[Entity]:
        """List every namespace that holds an event, a fact or a note."""
        store = self._store
        return [
            Entity(name, self._document("identity", name) is not None, store.census.notes_of(name))
            for name in filter(is_namespace, store.census.namespaces())
        ]

    def read(self, part: Part, *, ns: str = "personal") -> EntityFile | None:
        """Read one of a persona's own files, or return None if it does not exist.

        `part` is identity, relationships, agency or scene (the persona's present situation).
        """
        self._store.files.touch([_path(part, ns)])
        document = self._document(part, ns)
        return EntityFile(document.path, document.text) if document else None

    def identity(self, *, ns: str = "personal") -> dict[Part, EntityFile]:
        """Read a persona's identity, relationships and agency files, skipping any that do not
        exist."""
        parts = {part: self.read(part, ns=ns) for part in _FILES if part != "scene"}
        return {part: file for part, file in parts.items() if file}

    def update(self, part: Part, text: str, *, ns: str = "personal") -> SavedNote:
        """Replace the text of one of a persona's files: `part` is identity, relationships, agency
        or scene (the persona's present situation).

        The file's YAML header stays, unless `text` brings one.
        """
        if not text.strip():
            raise InvalidInput(f"the text is blank; describe the {part}")
        path = _path(part, ns)
        with suppress(NotFound):
            if split_front_matter(text).body == text:
                old = self._notes.read(path, ns=ns).text
                header = old[: len(old) - len(split_front_matter(old).body)]
                text = f"{header.removesuffix(chr(10))}\n{text}" if header else text
        return self._notes.write(path, text, ns=ns, overwrite=True)

    def add_journal(self, text: str, *, ns: str = "personal") -> JournalEntry:
        """Add `text` as an entry to this device's journal file for today."""
        if not text.strip():
            raise InvalidInput("the entry is blank; give something to write down")
        t, text = self._store.clock(), text.strip("\n")
        day, device = local_day(t), self._store.folder.device
        # Entries are separated by "## TIME" headings. Demote any such heading in the text, or it
        # would be read back as the start of another entry.
        text = _ENTRY.sub(r"### \1", text)
        saved = self._notes.append(
            path_of("journal", check_namespace(ns), f"{day}.{device}.md"),
            f"## {iso(t)}\n\n{text}",
            ns=ns,
            opening=f"---\ndate: {day}\n---\n\n",
        )
        return JournalEntry(saved.path, t, text)

    def journal(
        self,
        *,
        ns: str = "personal",
        since: Moment | None = None,
        until: Moment | None = None,
        limit: int | None = None,
    ) -> builtins.list[JournalEntry]:
        """List the newest `limit` journal entries from `since` to `until`, newest first.

        A file written by hand is one entry.
        """
        if limit is not None and limit < 0:
            raise InvalidInput(f"the number of entries must be 0 or more, not {limit}")
        scope = self._store.search.scope(check_namespace(ns), None, since, until)
        entries: builtins.list[JournalEntry] = []
        for versions in self._store.documents.versions("journal", ns):
            seen: set[tuple[int | None, str]] = set()
            for file in versions:  # a conflict copy adds the entries that only it holds
                own = [e for e in _entries(file) if (e.t, e.text) not in seen]
                entries += [entry for entry in own if _is_within(scope, entry, file)]
                seen.update((entry.t, entry.text) for entry in own)
        entries.sort(key=lambda entry: MIN_TIME if entry.t is None else entry.t)
        return entries[::-1][:limit]

    def _document(self, part: Part, ns: str) -> Record | None:
        documents = self._store.documents.all("scene" if part == "scene" else "identity", ns)
        return next((d for d in documents if d.original.lower() == _path(part, ns)), None)


def _path(part: Part, ns: str) -> str:
    if part not in _FILES:
        raise InvalidInput(f"an entity has no {part!r}; use one of {', '.join(_FILES)}")
    return entity_path(check_namespace(ns), _FILES[part])


def _is_within(scope: Scope, entry: JournalEntry, file: Record) -> bool:
    if entry.t is None or not scope.is_timed:
        return not scope.is_timed
    is_by_clock = entry.t == file.t and is_on_the_wall_clock(file)
    first, last = scope.day_span if is_by_clock else scope.span
    return first <= entry.t <= last


def _entries(document: Record) -> list[JournalEntry]:
    body = "\n".join(document.text.split("\n")[document.fields["body_line"] - 1 :])
    opening, *rest = _ENTRY.split(body)
    dated = [(document.t, opening), *zip(map(stored_time, rest[::2]), rest[1::2], strict=True)]
    return [JournalEntry(document.path, t, text.strip("\n")) for t, text in dated if text.strip()]
