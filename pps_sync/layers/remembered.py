"""What someone asked to have remembered, and the corrections that replace earlier records."""

import builtins
import os
from collections import defaultdict
from pathlib import Path

import msgspec

from pps_sync.errors import InvalidInput
from pps_sync.folder.names import check_namespace
from pps_sync.formats.credentials import mask_credentials
from pps_sync.formats.events import new_id
from pps_sync.formats.kinds import kind_of
from pps_sync.formats.privacy import Passwords, without_private
from pps_sync.formats.records import Record, project_key
from pps_sync.formats.text import scrub
from pps_sync.handover.errand import as_meant
from pps_sync.index.catalog.rows import project_of
from pps_sync.projects.identity import Identities
from pps_sync.store.store import Store
from pps_sync.upkeep import forgetting

KIND = "remembered"


class Replaced(msgspec.Struct, frozen=True):
    id: str
    kind: str
    t: int | None
    text: str


class Kept(msgspec.Struct, frozen=True):
    """One thing that is remembered. With no `project`, it holds everywhere."""

    id: str
    ns: str | None
    t: int | None
    text: str
    project: str | None
    replaces: str | None = None
    replaced: Replaced | None = None  # None too if that was since forgotten, or brought back
    rivals: list[str] = []  # other corrections of the same record, made on other devices


class Remembered:
    def __init__(self, store: Store) -> None:
        self._store = store

    def list(
        self, *, ns: str = "personal", project: str | None = None, every_project: bool = False
    ) -> builtins.list[Kept]:
        """What stands for `project` (its whole name) and for everywhere, newest first."""
        standing = self._standing(ns)
        project = project and self._store.census.current_name(project)
        corrections = defaultdict(builtins.list)
        for record in standing:
            corrections[_replaces(record)].append(record.id)
        corrections[None] = []
        return [
            self._kept(record, [id for id in corrections[_replaces(record)] if id != record.id])
            for record in standing
            if every_project or project_key(_project(record)) in (None, project_key(project))
        ]

    def add(
        self,
        text: str,
        *,
        project: str | Path | None = None,
        everywhere: bool = False,
        replaces: str | None = None,
        ns: str = "personal",
        directory: Path | str = ".",
    ) -> Kept:
        """As `Memory.remember`. `directory` stands for the working directory."""
        store, text = self._store, without_private(scrub(text)).strip()
        if store is not store.whole and store.settings.mask_credentials:  # an agent is asking
            text = Passwords().mask(mask_credentials(text))
        check_namespace(ns)
        if not text:
            raise InvalidInput("the text is blank or all private; give something to remember")
        if project is not None and everywhere:
            raise InvalidInput("give a project or everywhere, not both")
        old = None if replaces is None else forgetting.choose(store, replaces, ns=ns)[0]
        if project is not None:
            name: str | None = self.project_named(project)
        elif everywhere:
            name = None
        elif old is not None and (_project(old) or not kind_of(old.kind).is_turn):
            name = _project(old)
        else:
            name = Identities(store).working_in(directory).project

        store.events.require_whole(KIND)
        standing = self._standing(ns)
        outdated = [] if old is None else self._with_corrections(old, standing)
        for record in standing:
            is_same = (record.text, project_key(_project(record))) == (text, project_key(name))
            if is_same and (old is None or [r.id for r in outdated] == [record.id]):
                return self._kept(record, [])
        id, claims = new_id(), Identities(store).events_for(name, [project, directory], ns)
        optional = {"project": name, "replaces": old and old.id}
        event = {"kind": KIND, "ns": ns, "id": id, "text": text}
        event |= {key: value for key, value in optional.items() if isinstance(value, str)}
        # The correction is first, so that a log cut short loses neither text.
        removals = forgetting.replacing(store, outdated, by=id)
        written = store.events.append([*claims, event, *removals])[len(claims)]
        replaced = self._replaced(old.id) if old else None
        return Kept(id, ns, written["t"], text, name, old.id if old else None, replaced)

    def project_named(self, project: str | Path) -> str:
        """The whole name of a `project` given by name, by its name's end or by a path in it."""
        from pps_sync.projects.naming import project_meant

        is_path = isinstance(project, Path) or project.startswith((".", "/", "\\"))
        if is_path and os.path.isdir(as_meant(project)):
            return Identities(self._store).working_in(Path(project)).project or project_meant(
                self._store, project
            )
        return project_meant(self._store, project)

    def _standing(self, ns: str) -> builtins.list[Record]:
        return [record for record in self._store.events.stream(ns, KIND) if record.text][::-1]

    def _with_corrections(
        self, old: Record, standing: builtins.list[Record]
    ) -> builtins.list[Record]:
        """What a correction of `old` outdates: that, and whatever already stands in its place."""

        def descends(record: Record) -> bool:
            seen, id = set(), _replaces(record)
            while id is not None and id != old.id and id not in seen:
                seen.add(id)
                id = next(map(_replaces, self._store.events.copies(id)), None)
            return id == old.id

        is_hidden = self._store.events.removals_of(old.id)
        return [*([] if is_hidden else [old]), *filter(descends, standing)]

    def _kept(self, r: Record, rivals: builtins.list[str]) -> Kept:
        old = _replaces(r)
        replaced = self._replaced(old) if old else None
        return Kept(r.id, r.ns, r.t, r.text, _project(r), old, replaced, rivals)

    def _replaced(self, id: str) -> Replaced | None:
        events = self._store.events
        removals = events.removals_of(id)
        if not removals or not all(map(forgetting.is_replacement, removals)):
            return None
        lines = (r for r in events.copies(id) if r.text and r.family not in ("document", "passage"))
        return next((Replaced(r.id, r.kind, r.t, r.text) for r in lines), None)


def _project(record: Record) -> str | None:
    return project_of(record, record.original)


def _replaces(record: Record) -> str | None:
    id = record.fields.get("replaces")
    return id if isinstance(id, str) else None
