"""Decides which project a directory belongs to. No other module makes that decision.

A directory is recognised by its path, git directory, remote and first commit (its `Marks`). An
unknown directory becomes a new project, named after its remote or folder, with a suffix if that
name is taken. The assignment of a directory to a project is called a claim. A claim is written to
the event log only when something is stored for the project, so looking up a directory never changes
the synced folder.
"""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.names import MAX_NAMESPACE_LENGTH, is_namespace, refusal, slug
from pps_sync.formats.events import DEFAULT_NAMESPACE, derived_id, new_id
from pps_sync.formats.kinds import PROJECT_IDENTITY
from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.projects.registry import Claim, Marks, Registry, claim_fields
from pps_sync.formats.text import scrub
from pps_sync.home.files import make_directory, write_atomically
from pps_sync.projects.git import Checkout, checkout_of, home_directory, normal_remote
from pps_sync.store.store import Store

JOINER = "--"  # separates the owner from the repository in a project's name

_LONGEST_NAME = 120
_PLAIN = LazyPattern(rf"[a-z0-9][a-z0-9_-]{{0,{_LONGEST_NAME - 1}}}")
_INSTALLED = frozenset({"site-packages", "dist-packages", "node_modules"})
_WORKTREE = LazyPattern(r"[\\/](?:\.claude[\\/]|\.)worktrees[\\/][^\\/]+")
# Directories in which apps start a server but which are not projects: home directories on any
# system, and Windows' system and program directories.
_NO_PROJECT = LazyPattern(
    r"(?i)(?:[a-z]:)?/(?:users|home)(?:/[^/]+)?"
    r"|[a-z]:/(?:windows|program files[^/]*|users/[^/]+/appdata/local/(?!temp/)[^/]+)(?:/.*)?"
)
_CATCH_ALLS = frozenset({"desktop", "documents", "downloads", "tmp", "temp"})


class ProjectLocation(NamedTuple):
    """Describes the project that a directory belongs to."""

    project: str | None
    # the project's top directory, as it appears in the given path, with symlinks not resolved
    root: str
    # The projects whose directories contain this project's directory, nearest first. Their rules
    # for agents apply in this project too.
    around: tuple[str, ...] = ()
    is_repository: bool = False
    # the assignment of this directory to the project, which `Identities.events` logs
    claim: Claim | None = None


class Identity(NamedTuple):
    """Identifies a directory of source code for `pps learn` to read."""

    name: str
    root: Path
    # host/owner/name, followed by the subdirectory if `root` is inside the repository
    remote: str | None
    branch: str | None
    commit: str | None


class Identities:
    """Resolves directories to projects, for one command, hook call or import.

    It caches its answers, so do not keep an instance for longer than that.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._places: dict[tuple[str, bool, str | None], ProjectLocation] = {}
        # Names given to directories but not yet written to the log. They are tracked so that
        # unrelated directories in one import get distinct names.
        self._unlogged = Registry()

    @cached_property
    def _registry(self) -> Registry:
        return self._store.census.registry()

    def of(
        self, directory: Path | str, was_repository: bool = False, remote: str | None = None
    ) -> ProjectLocation:
        """Return the project that an absolute path belongs to.

        The path may come from an agent's transcript, and so may no longer exist or be from another
        operating system. For such a path, `was_repository` says whether the transcript shows it to
        have been a git repository, and `remote` is the git URL that the transcript gives.
        """
        key = str(directory), was_repository, remote
        if key not in self._places:
            is_here = (was_repository or remote) and os.path.isdir(directory)
            self._places[key] = self.of(directory) if is_here else self._place(*key)
        return self._places[key]

    def working_in(self, directory: Path | str = ".") -> ProjectLocation:
        """Return the project of the directory that a CLI command or MCP tool was given, by default
        the working directory.

        A command may be run from any folder, which should not thereby become a project. So the
        default "." has a project only if it is in a git repository, or in a folder already recorded
        as a project.
        """
        try:
            place = self.of(os.path.abspath(self._store.absolute(directory)))
        except OSError:  # the working directory was deleted
            return ProjectLocation(None, "")
        is_known = place.around or self._registry.claims(place.project or "")
        is_meant = place.is_repository or is_known or directory != "."
        return place if is_meant else ProjectLocation(None, place.root)

    def code_at(self, repo: Path | str) -> tuple[Identity, ProjectLocation]:
        """Identify a directory for `pps learn` to read, and return it with the project that it is
        in.
        """
        identity = identify(self._store.absolute(repo))
        top = _repository_of(identity.root)
        if top is None:
            marks = Marks(_folder_mark(identity.root), history=_digest(identity.name))
            place = self._claimed(identity.name, marks, str(identity.root))
        else:
            place = self._in_checkout(Checkout(top), str(top))
        inside = identity.root.relative_to(top or identity.root).parts
        # After a project is renamed, a subdirectory of its repository keeps the name under which
        # `pps learn` first stored it.
        names = [
            safe_name("/".join([n, *inside])) for n in self._registry.names(place.project or "")
        ]
        known = self._store.census.projects() if len(names) > 1 else ()
        name = next((now for now in map(self._registry.current, names) if now in known), names[0])
        return identity._replace(name=name), place

    def events(
        self, places: Iterable[ProjectLocation], ns: str = DEFAULT_NAMESPACE
    ) -> list[dict[str, Any]]:
        """Return the events that record which project each of these directories belongs to, leaving
        out those that the log already has.
        """
        claims = dict.fromkeys(place.claim for place in places if place.claim)
        logged = self._store.census.registry()
        events = []
        for claim in (claim for claim in claims if not logged.has(claim)):
            fields = claim_fields(claim)
            id = derived_id(ns, PROJECT_IDENTITY, repr(fields))
            # The log once held an event with this derived id, but that event was forgotten or no
            # longer applies. An event id is never used twice, so use a random one.
            if self._store.events.ever_held([id]):
                id = new_id()
            # If the checkout's remote has changed, the new event must sort after the event for the
            # old remote, whatever a transcript's date.
            if last := logged.outdated_by(claim):
                fields["t"] = max(self._store.clock(), last.t + 1)
            events.append({"kind": PROJECT_IDENTITY, "ns": ns, "id": id, "text": "", **fields})
        return events

    def events_for(
        self, project: str | None, hints: Iterable[Path | str | None], ns: str = DEFAULT_NAMESPACE
    ) -> list[dict[str, Any]]:
        """Return the events that assign directories to `project`, for each directory in `hints`
        that belongs to the project."""
        places = (
            self.working_in(hint)
            for hint in hints
            if hint and os.path.isdir(self._store.absolute(hint))
        )
        return self.events([place for place in places if place.project == project], ns)

    def claim(self, directory: Path | str, ns: str = DEFAULT_NAMESPACE) -> str | None:
        """Return a directory's project, and log that the directory belongs to it. Call this before
        writing to a project.
        """
        place = self.working_in(directory)
        self._store.events.append(self.events([place], ns))
        return place.project

    def _place(self, directory: str, was_repository: bool, url: str | None) -> ProjectLocation:
        if "\0" in directory or not pure_path(directory).anchor:
            return ProjectLocation(None, directory)
        is_local = os.path.isabs(directory)
        path = Path(os.path.realpath(directory)) if is_local else pure_path(directory)
        if self._is_no_project(path):
            return ProjectLocation(None, directory)
        folder, is_gone = _folder_mark(path), not os.path.isdir(directory)
        if is_gone and url and (remote := normal_remote(url)):
            name = safe_name(remote.partition("/")[2])
            return self._claimed(name, Marks(folder, remote=remote), directory)
        if is_gone and (earlier := self._registry.at(folder)):
            name = self._registry.current(earlier[-1].project)
            return ProjectLocation(name, directory, is_repository=earlier[-1].marks.is_repository)
        if isinstance(path, Path) and (top := checkout_of(path)):
            root = _as_spelled(top, directory)
            # If `directory` was in a git worktree under `.worktrees/` that has been deleted, `top`
            # is the main checkout around it. Report the deleted worktree as the root, and not
            # `top`.
            worktree = _WORKTREE.match(directory, len(root))
            return self._in_checkout(
                Checkout(top), directory[: worktree.end()] if worktree else root
            )
        if is_gone and was_repository:
            return self._gone(path, directory)._replace(is_repository=True)
        return self._in_folder(path, directory)

    def _is_no_project(self, path: PurePath) -> bool:
        ours = self._store.folder.root
        if path == path.parent or home_directory().is_relative_to(path):
            return True
        if isinstance(path, Path) and path.is_relative_to(os.path.realpath(ours)):
            return checkout_of(path) is None
        return bool(_NO_PROJECT.fullmatch(path.as_posix())) and not os.path.exists(path / ".git")

    def _in_checkout(self, checkout: Checkout, root: str) -> ProjectLocation:
        own = _checkout_marks(checkout.shared)
        source = checkout.source()
        marks = Marks(
            _folder_mark(checkout.top),
            own + (_checkout_marks(source) if source else ()),
            checkout.remote,
            self._first_commit(checkout, own[0]),
        )
        place = self._claimed(safe_name(checkout.name), marks, root)
        if outer := checkout.superproject():
            holder = self.of(outer.top)
            return place._replace(around=tuple(filter(None, (holder.project, *holder.around))))
        return place

    def _in_folder(self, path: PurePath, directory: str) -> ProjectLocation:
        """Return the project of a folder that is not in a git checkout. It is a project of its own,
        unless it is inside a directory that `pps learn` has read.
        """
        around = []
        for above in (path, *path.parents):
            claims = [
                c for c in self._registry.at(_folder_mark(above)) if not c.marks.is_repository
            ]
            if any(claim.marks.history for claim in claims):
                return ProjectLocation(
                    self._registry.current(claims[0].project), _as_spelled(above, directory)
                )
            if claims and above != path and above.name.lower() not in _CATCH_ALLS:
                around.append(self._registry.current(claims[0].project))
        name, marks = _name_of(path), Marks(_folder_mark(path))
        # If conversations are stored under this name but no directory is recorded for it, they came
        # from a git repository. So this plain folder must not take the name.
        is_taken = self._store.census.has_turns(self._registry.current(name))
        return self._claimed(name, marks, directory, is_taken)._replace(around=tuple(around))

    def _gone(self, path: PurePath, directory: str) -> ProjectLocation:
        """Return the project of a git repository that is no longer on disk, such as one named in an
        old transcript.

        Only its path is known. If exactly one known project matches the folder's name, as
        `owner--name` does, that project is chosen. Otherwise the project is found or named by the
        path.
        """
        name = _name_of(path)
        known = [one for one in self._store.census.projects() if one != name]
        if len(alike := projects_called(self._store, name, known)) == 1:
            return ProjectLocation(alike[0], directory)
        return self._claimed(name, Marks(_folder_mark(path)), directory)

    def _claimed(
        self, name: str, marks: Marks, root: str, is_taken: bool = False
    ) -> ProjectLocation:
        """Return the project that has a directory with these identifiers (`marks`), or else a new
        project called `name`, with a suffix if that name is taken.
        """
        device, logged, unlogged = self._store.folder.device, self._registry, self._unlogged
        project = name
        if found := logged.find(marks, device) or unlogged.find(marks, device):
            project = found[0]
        elif is_taken or not logged.is_free(name) or not unlogged.is_free(name):
            project = logged.unclaimed(name, marks)
        alias = name if marks.remote and name != project else None
        unlogged.add(claim := Claim(project, marks, device, alias=alias))
        return ProjectLocation(logged.current(project), root, (), marks.is_repository, claim)

    def _first_commit(self, checkout: Checkout, mark: str) -> str | None:
        file = self._store.state.first_commits / mark
        with suppress(OSError, ValueError):
            return file.read_text("ascii") or None
        if (commit := checkout.first_commit()) is not None:
            with suppress(OSError):
                make_directory(file.parent)
                write_atomically(file, commit.encode(), durable=False)
        return commit or None


def identify(repo: Path | str, name: str | None = None) -> Identity:
    """Describe a directory of code, under `name` or else the name of its remote or folder.

    A directory below the top of a checkout is a project of its own, as in a monorepo.
    """
    root = existing_folder(repo)
    top = _repository_of(root)
    if top is None:
        return Identity(_name_of(root) if name is None else safe_name(name), root, None, None, None)
    inside = [scrub(part).lower() for part in root.relative_to(top).parts]
    checkout = Checkout(top)
    remote = checkout.remote and "/".join([checkout.remote, *inside])
    chosen = safe_name("/".join([checkout.name, *inside]) if name is None else name)
    return Identity(chosen, root, remote, *checkout.head())


def projects_called(store: Store, name: str, known: Collection[str]) -> list[str]:
    """Return the projects among `known` that a user may mean by `name`.

    That is the one project with exactly this current or former name. Failing that, it is every
    project named `<owner>--<name>`.
    """
    registry, joined = store.census.registry(), name.replace("/", JOINER)
    if exact := [now for now in map(registry.current, (name, joined)) if now in known]:
        return exact[:1]
    return [now for now in known if any(n.endswith(JOINER + joined) for n in registry.names(now))]


def pure_path(path: str) -> PurePath:
    """Parse a Windows or POSIX path on any system, since a transcript may come from another."""
    return PureWindowsPath(path) if re.match(r"[A-Za-z]:[\\/]|\\\\", path) else PurePosixPath(path)


def existing_folder(path: Path | str) -> Path:
    try:
        found = Path(os.path.expanduser(path)).resolve()
        if found.is_dir():
            return found
    except (OSError, RuntimeError, ValueError):
        pass
    raise NotFound(f"{str(path)!r:.200} is not a folder; give the top folder of a repository")


def safe_name(name: str) -> str:
    """Turn a project's name into a directory name that every sync provider accepts."""
    parts = [part for part in map(str.strip, scrub(name).casefold().split("/")) if part]
    if not parts:
        raise InvalidInput("the project's name is blank; give one, or leave it out")
    joined = JOINER.join(part if _PLAIN.fullmatch(part) else slug(part) for part in parts)
    is_safe = is_namespace(joined[:MAX_NAMESPACE_LENGTH]) and refusal(joined) is None
    if is_safe and len(joined) <= _LONGEST_NAME and joined != "node_modules":
        return joined
    return slug(joined)


def _is_foreign(folder: str) -> bool:
    """Return whether a directory is hidden or holds installed packages, and so is not our code."""
    return folder in _INSTALLED or folder.startswith(".")


def _repository_of(code: Path) -> Path | None:
    top = checkout_of(code)
    return None if top is None or any(map(_is_foreign, code.relative_to(top).parts)) else top


def _name_of(folder: PurePath) -> str:
    return safe_name(folder.name.strip() or "root")


def _as_spelled(top: PurePath, directory: str) -> str:
    """Return the ancestor `top` as it is spelled in `directory`, which may go through a symlink."""
    above = (Path(directory), *Path(directory).parents)
    return str(next((path for path in above if Path(os.path.realpath(path)) == top), top))


def _folder_mark(path: PurePath) -> str:
    """Hash a path relative to the home directory, so that `~/taxes` matches on every device."""
    home = home_directory()
    return _digest((path.relative_to(home) if path.is_relative_to(home) else path).as_posix())


def _checkout_marks(git_directory: Path) -> tuple[str, str]:
    """Return two hashes that identify a git directory, one from its path and one from its inode, so
    that the repository is still recognised if either changes.

    Both include the modification time of the file `.git/description`, which git writes only when it
    creates the repository. So a new repository at the same path gets different hashes.
    """
    path = _folder_mark(git_directory)
    try:
        created = (git_directory / "description").stat().st_mtime_ns
        return _digest(f"{created} {path}"), _digest(f"{created} {git_directory.stat().st_ino}")
    except OSError:
        return _digest(path), _digest(path)


def _digest(text: str) -> str:
    return sha256(os.fsencode(scrub(text))).hexdigest()[:16]
