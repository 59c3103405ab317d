"""Writes this device's code snapshots (the results of `pps learn`) in projects/<name>/learned/, and
finds the newest snapshot of any device.
"""

import os
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec.structs import replace

from pps_sync.errors import FolderUnavailable, InvalidInput, NotFound, PpsError
from pps_sync.folder.layout import PROJECTS_DIR, path_of, snapshot_path
from pps_sync.formats.projects.blueprint import render_blueprint
from pps_sync.formats.projects.encoding import NewerSnapshot, decode_snapshot, encode_snapshot
from pps_sync.formats.projects.snapshot import Snapshot
from pps_sync.formats.records import project_key
from pps_sync.formats.times import MAX_TIME
from pps_sync.projects.git import checkout_of
from pps_sync.projects.identity import Identities, Identity, projects_called, safe_name
from pps_sync.projects.places import LearnedPaths
from pps_sync.store import learned as stored
from pps_sync.store.store import Store

_NAMES_SHOWN = 20
_LARGEST_SNAPSHOT = 256 << 20  # bytes; a larger one would not be read back


class LearnReport(msgspec.Struct, frozen=True, kw_only=True):
    project: str
    is_changed: bool  # whether a snapshot was written
    files: int
    parsed: int  # how many of the repository's source files this run parsed
    skipped: dict[str, int]  # by reason
    concepts: int
    patterns: int
    features: int
    # The device whose snapshot of the code is used to answer questions about the project. It may be
    # another device, if this run found no change.
    answering_device: str


class Snapshots:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._places = LearnedPaths(store.state.repositories)

    def learn(
        self, repo: Path | str, *, name: str | None = None, force: bool = False
    ) -> LearnReport:
        """Parse a repository, and save the result as this device's code snapshot.

        With `force`, every file is parsed again, and the new snapshot becomes the project's current
        snapshot.
        """
        identities, folder = Identities(self._store), self._store.folder
        identity, place = identities.code_at(repo)
        chosen = None if name is None else self._store.census.current_name(safe_name(name))
        from pps_sync.projects.learning.learn import learn_repository

        with self._store.state.lock("learn"):
            self._store.files.touch([PROJECTS_DIR])
            project = chosen or self._known_as(identity) or identity.name
            newest = stored.newest_snapshots(self._store).get(project)
            data = folder.read(self._own_path(project))
            own = self._own(project, data)
            # On this device's first run, start from another device's code snapshot, so that each
            # symbol keeps its change history.
            previous = own or self._borrowed(project)
            now = max(self._store.clock(), min(newest.learned + 1, MAX_TIME) if newest else 0)
            learned = learn_repository(
                identity.root,
                project=project,
                device=folder.device,
                previous=previous,
                cache=folder.state.learning / sha256(bytes(identity.root)).hexdigest()[:16],
                now=now,
                force=force,
            )
            snapshot = learned.snapshot
            is_changed = (
                learned.is_changed
                or identity.remote not in (None, snapshot.remote)
                or (own is None and data is not None)  # this device's snapshot file is damaged
                or (force and (newest is None or newest.device != folder.device))
            )
            if is_changed:
                source = {"remote": identity.remote, "branch": identity.branch}
                snapshot = replace(
                    snapshot, project=project, learned=now, commit=identity.commit, **source
                )
                self._write(snapshot)
            elif own and not folder.exists(self._blueprint_path(project)):
                self._write_blueprint(own)
            if project == identity.name:
                self._store.events.append(identities.events([place]))
            self._remember(identity, project)
        return LearnReport(
            project=project,
            is_changed=is_changed,
            files=len(snapshot.files),
            parsed=learned.parsed,
            skipped=snapshot.skipped,
            concepts=len(snapshot.concepts),
            patterns=len(snapshot.patterns),
            features=len(snapshot.blueprint.features),
            answering_device=newest.device if newest and not is_changed else folder.device,
        )

    def names(self) -> list[str]:
        """List every project, including projects known only from conversations or notes."""
        documented = {project_key(name): name for name in self.documented()}
        return sorted(documented.get(name, name) for name in self._store.census.projects())

    def documented(self) -> list[str]:
        """List the projects that have a code snapshot, a decision, a work session or an insight."""
        return stored.project_names(self._store)

    def current(self, name: str) -> Snapshot | None:
        """Read the project's newest code snapshot from its file, or return None if it has none."""
        for _ in range(2):
            listed = stored.newest_snapshots(self._store).get(name)
            if listed is None:
                return None
            try:
                snapshot = decode_snapshot(self._store.folder.read(listed.path) or b"")
                return replace(snapshot, project=name, device=listed.device)
            except InvalidInput:  # gone or damaged since it was indexed
                self._store.files.touch([listed.path])
        raise FolderUnavailable(f"the snapshot of {name} cannot be read now; see `pps status`")

    def summary(self, name: str) -> Snapshot | None:
        """Return the project's newest code snapshot without its symbols. This reads only the index,
        not the snapshot's file.
        """
        record = stored.summary(self._store, name)
        return msgspec.convert(record.fields, Snapshot) if record else None

    def paths(self) -> dict[str, str]:
        """Return the path of each project's newest code snapshot."""
        return {
            name: listed.path
            for name, listed in sorted(stored.newest_snapshots(self._store).items())
        }

    def find(self, path_or_name: str | Path | None = None) -> str:
        """Return the project with this name, or containing this path or the working directory."""
        names, given = self.names(), str(path_or_name or "").strip()
        if (name := self._store.census.current_name(given)) in names:
            return name
        found = self._at(given or ".", names)
        if found is None and given.strip("/. ") and not os.path.isabs(given):
            alike = projects_called(self._store, safe_name(given), names)
            found = alike[0] if len(alike) == 1 else None
        if found is not None:
            return found
        asked = f"is called or holds {given!r:.200}" if given else "holds the working directory"
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        known = f"name one of {', '.join(names[:_NAMES_SHOWN])}{more}, or " if names else ""
        raise NotFound(f"no project {asked}; {known}run `pps learn` on the repository")

    def _at(self, given: str, names: list[str]) -> str | None:
        try:
            path = Path(self._store.absolute(given)).resolve(strict=True)
        except (OSError, RuntimeError, ValueError):
            return None
        start = path if path.is_dir() else path.parent
        top, identities = checkout_of(start), Identities(self._store)
        for folder in (start, *start.parents):
            identity, _ = identities.code_at(folder)
            if (known := self._known_as(identity)) in names:
                return known
            # Outside a git checkout, match a project by folder name only for the given folder
            # itself. One of its parent folders might have a project's name by chance.
            if identity.name in names and (top is not None or folder == start):
                return identity.name
            if folder == top:
                break
        return None

    def _known_as(self, identity: Identity) -> str | None:
        """Return the project name that `pps learn` last used for a directory, on this device or
        else on any other.
        """
        if name := self._places.name_at(identity):
            return self._store.census.current_name(name)
        if identity.remote is None:
            return None
        listed = stored.snapshots(self._store)
        return next((s.project for s in reversed(listed) if s.remote == identity.remote), None)

    def _own(self, project: str, data: bytes | None) -> Snapshot | None:
        try:
            snapshot = decode_snapshot(data or b"")
        except NewerSnapshot as error:
            raise InvalidInput(f"{self._own_path(project)} {error}") from None
        except InvalidInput:
            return None
        return replace(snapshot, project=project, device=self._store.folder.device)

    def _borrowed(self, project: str) -> Snapshot | None:
        try:
            return self.current(project)
        except FolderUnavailable:
            return None

    def _write(self, snapshot: Snapshot) -> None:
        snapshot = replace(snapshot, device=self._store.folder.device)
        path, data = self._own_path(snapshot.project), encode_snapshot(snapshot)
        if len(data) > _LARGEST_SNAPSHOT:
            raise InvalidInput(
                f"{path} would be over {_LARGEST_SNAPSHOT >> 20} MiB; learn its folders one by one"
            )
        # Write the overview note first and the snapshot last. After a crash in between, the next
        # run still sees a change and writes both.
        self._write_blueprint(snapshot)
        self._replace(path, data)

    def _write_blueprint(self, snapshot: Snapshot) -> None:
        self._replace(self._blueprint_path(snapshot.project), render_blueprint(snapshot).encode())

    def _replace(self, path: str, data: bytes) -> None:
        if (old := self._store.folder.read(path)) != data:
            self._store.files.write(path, data, expected=old)

    def _remember(self, identity: Identity, project: str) -> None:
        try:
            self._places.remember(identity, project)
        except OSError as error:
            raise PpsError(
                f"{project} is learned, but {self._store.state.directory} cannot be written "
                f"({error.strerror}); check its access and free space"
            ) from error

    def _own_path(self, project: str) -> str:
        return snapshot_path(project, self._store.folder.device)

    def _blueprint_path(self, project: str) -> str:
        return path_of("blueprint", project, f"{self._store.folder.device}.md")
