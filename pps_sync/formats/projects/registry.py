"""Works out which directories and which names belong to the same project.

It replays the logged events that assign a directory to a project or rename a project. They are
replayed in order of time, so devices that hold the same logs reach the same result.
"""

from collections import defaultdict
from collections.abc import Iterable
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec

from pps_sync.formats.kinds import PROJECT_RENAME
from pps_sync.formats.records import Record, project_key
from pps_sync.formats.times import MAX_TIME


class Marks(msgspec.Struct, frozen=True, omit_defaults=True):
    """Holds the identifiers (marks) by which a project's directory is recognised: its path, git
    directory, remote and first commit. Paths are stored as hashes.
    """

    folder: str  # the directory's path, relative to the user's home if it is inside that
    # Two hashes that identify the directory's git directory. If it was cloned from a repository on
    # this machine, that repository's hashes follow.
    checkout: tuple[str, ...] = ()
    remote: str | None = None  # host/owner/name
    # Its first commit. For a folder without git that `pps learn` has read, the folder's name.
    history: str | None = None

    @property
    def is_repository(self) -> bool:
        return bool(self.checkout or self.remote)

    @property
    def own(self) -> tuple[str, ...]:
        """Return the two hashes that identify this checkout's own git directory."""
        return self.checkout[:2]

    @property
    def origin(self) -> str | None:
        """Return what this checkout was cloned from: the remote's owner/name, or the hash that
        identifies a local repository.
        """
        return self.remote.partition("/")[2] if self.remote else next(iter(self.checkout[2:]), None)

    def is_checkout(self, other: "Marks") -> bool:
        """Return whether both sets of identifiers describe the same git checkout."""
        return any(mark in other.own for mark in self.own)


class Claim(NamedTuple):
    """Records a device's statement that the directory with these identifiers (`marks`) belongs to
    this project.
    """

    project: str
    marks: Marks
    device: str | None
    t: int = MAX_TIME
    alias: str | None = None  # the name derived from its remote, if that differs from `project`


class Split(NamedTuple):
    """Records that what `device` stored under `name` before `until` belongs to `project`.

    A split arises when two devices, before syncing, gave one name to unrelated directories.
    """

    name: str
    device: str | None
    project: str
    until: int


class Registry:
    """Tracks each project's current and former names, and the claims (logged statements) that say
    which directories belong to it.
    """

    def __init__(self, events: Iterable[tuple[Record, str | None]] = ()) -> None:
        """Replay identity and rename events, each paired with the device that wrote it."""
        self.splits: list[Split] = []
        self.last_rename = 0
        self._current: dict[str, str] = {}
        self._names: dict[str, list[str]] = {}  # by current name
        self._claims: dict[str, list[Claim]] = defaultdict(list)  # by current name
        self._by_mark: dict[str, list[Claim]] = defaultdict(list)
        # the newest claim (assignment to a project) of each checkout, keyed by the hashes of its
        # git directory
        self._newest: dict[str, Claim] = {}
        # names that were renamed or merged away before any directory was assigned to them
        self._vacant: set[str] = set()
        self._stated: set[tuple[str, Marks]] = set()
        for event, device in sorted(events, key=lambda pair: (pair[0].t or 0, pair[0].id)):
            self._replay(event, device)

    def current(self, name: str) -> str:
        """Give the name that a project has now."""
        return self._current.get(project_key(name) or "", name)

    def names(self, name: str) -> list[str]:
        """List every name that a project has had, the current one first."""
        now = self.current(name)
        return [now, *(other for other in self._names.get(now, ()) if other != now)]

    def renamed(self) -> dict[str, str]:
        """Map each former name of a renamed project to the project's current name."""
        return {name: now for name, now in self._current.items() if name != now}

    def claims(self, name: str) -> list[Claim]:
        """List the claims that assign a directory to this project, under any of its names."""
        return self._claims.get(self.current(name), [])

    def is_free(self, name: str) -> bool:
        """Return whether the project name `name` is available for a directory that has no project
        yet, because no other directory was assigned under that name.
        """
        return name in self._vacant or not self.claims(name)

    def at(self, folder: str) -> list[Claim]:
        """List the claims that assign the directory at this path to a project, oldest first."""
        return self._by_mark.get(folder, [])

    def has(self, claim: Claim) -> bool:
        """Return whether this directory-to-project claim is already recorded, and the checkout has
        not been recorded with a different git origin since.
        """
        return (claim.project, claim.marks) in self._stated and not self.outdated_by(claim)

    def outdated_by(self, claim: Claim) -> Claim | None:
        """Return the newest recorded claim for the same git checkout if it names a different origin
        (remote) than `claim` does, or else None.
        """
        last = self._last_claim(claim.marks)
        return last if last and last.marks.origin != claim.marks.origin else None

    def find(self, marks: Marks, device: str | None) -> list[str]:
        """Return the projects that a directory on `device` matches, oldest first.

        If there are several, they are really one project and should be joined.
        """
        found = self._certain(marks) or self._likely(marks, device)
        oldest_first = sorted(found, key=lambda claim: claim.t)
        return list(dict.fromkeys(self.current(claim.project) for claim in oldest_first))

    def unclaimed(self, name: str, marks: Marks) -> str:
        """Return a project name for a directory whose preferred `name` is taken by another project.

        It is `name` plus a hash of the directory's remote, first commit or path, so every device
        picks the same one.
        """
        seed = marks.remote or (marks.checkout and marks.history) or marks.folder
        while True:
            seed = sha256(seed.encode()).hexdigest()
            if not self.claims(free := f"{name[:113]}-{seed[:6]}"):
                return free

    def add(self, claim: Claim) -> None:
        """Record that a directory belongs to a project, and merge any projects that this shows to
        be the same.
        """
        self._stated.add((claim.project, claim.marks))
        found, holders = self.find(claim.marks, claim.device), self.claims(claim.project)
        if claim.project in self._vacant and not found:
            self._vacant.remove(claim.project)
        elif holders and self.current(claim.project) not in found:
            own = found[0] if found else self.unclaimed(claim.project, claim.marks)
            if all(holder.device != claim.device for holder in holders):
                self.splits.append(Split(claim.project, claim.device, own, MAX_TIME))
            claim = claim._replace(project=own)
        else:
            self._end_splits(claim)
        first, *others = [*found, claim.project]
        if claim.alias and not self.claims(claim.alias):
            others.append(claim.alias)
        for other in others:
            self._join(other, self.current(first))
        self._claims[self.current(first)].append(claim)
        marks = claim.marks
        self._newest.update(dict.fromkeys(marks.own, claim))
        for mark in filter(None, (marks.folder, *marks.checkout, marks.remote, marks.history)):
            self._by_mark[mark].append(claim)

    def _certain(self, marks: Marks) -> list[Claim]:
        """Find the recorded claims that certainly match a directory: those for the same plain
        folder, the same git checkout, or a clone of the same origin.

        When a checkout's remote changes, the repository may have been renamed, or it may be a
        starter template that was cloned and given a new remote. The two cannot be told apart. So
        further clones of the old remote are not added to the project. Checkouts that are already in
        the project stay, unless one changes to a different new remote than the first did.
        """
        if not marks.is_repository:
            return [claim for claim in self.at(marks.folder) if not claim.marks.is_repository]
        own = self._last_claim(marks)
        if own and marks.origin in self._origins_left(own.project):
            return [own]
        related = self._related(marks, is_known=own is not None)
        left = {name: self._origins_left(name) for name in {claim.project for claim in related}}
        joining = [
            c for c in related if not left[c.project].keys() & {c.marks.origin, marks.origin}
        ]
        return [own, *joining] if own and not self._parts_from(own.project, marks) else joining

    def _related(self, marks: Marks, *, is_known: bool) -> list[Claim]:
        """Find the claims of other checkouts that are clones of this one or of its origin."""
        local = [claim for mark in marks.checkout for claim in self._by_mark.get(mark, ())]
        clones = self._by_mark.get(marks.remote or "", [])
        # If a known checkout's remote is set by mistake to an unrelated repository, the two
        # projects must not merge. So the first commits must match too.
        if is_known and marks.history:
            clones = [claim for claim in clones if claim.marks.history in (None, marks.history)]
        # The same first commit and owner/name on another host means a mirror or an ssh alias.
        alike = self._by_mark.get(marks.history or "", ())
        mirrors = [claim for claim in alike if marks.remote and claim.marks.origin == marks.origin]
        return [claim for claim in local + clones + mirrors if not claim.marks.is_checkout(marks)]

    def _last_claim(self, marks: Marks) -> Claim | None:
        """Return the newest claim (assignment to a project) recorded for this same git checkout, or
        None."""
        claims = (self._newest[mark] for mark in marks.own if mark in self._newest)
        return max(claims, key=lambda claim: claim.t, default=None)

    def _origins_left(self, project: str) -> dict[str, bool]:
        """Return the former origins of a project's checkouts, each mapped to whether a checkout
        replaced it with a remote URL.
        """
        left: dict[str, bool] = {}
        for claim in self.claims(project):
            now = (self._last_claim(claim.marks) or claim).marks
            if (origin := claim.marks.origin) and origin != now.origin:
                left[origin] = left.get(origin) or now.remote is not None
        return left

    def _parts_from(self, project: str, marks: Marks) -> bool:
        """Return whether a checkout leaves its project by changing its git remote. That happens if
        another checkout has already changed from the same old remote to a different new remote."""
        known = [claim.marks for claim in self.claims(project) if claim.marks.origin]
        if not marks.remote or any(other.origin == marks.origin for other in known):
            return False
        own = [other.origin for other in known if other.is_checkout(marks)]
        return bool(own and self._origins_left(project).get(own[-1] or ""))

    def _likely(self, marks: Marks, device: str | None) -> list[Claim]:
        """Find the recorded directory-to-project assignments (claims) that probably match a
        directory: one for the same path from before `git init` was run there, or those of a
        repository with the same first commit.

        Unrelated repositories made from one template also share a first commit. So a shared first
        commit counts only if exactly one project has it, that project has no directory on `device`
        yet, and the directory and the project do not both have a git remote.
        """
        for claim in self.at(marks.folder):
            if not any(other.marks.is_repository for other in self.claims(claim.project)):
                return [claim]
        alike = self._by_mark.get(marks.history or "", [])
        if len({self.current(claim.project) for claim in alike}) != 1:
            return []
        known = self.claims(alike[0].project)
        is_other = any(c.device == device or (marks.remote and c.marks.remote) for c in known)
        return [] if is_other else alike

    def _end_splits(self, claim: Claim) -> None:
        """Stop reassigning a device's records to another project, from the time of this claim.

        After two devices gave one name to unrelated directories, a `Split` reassigns what one of
        them stored under that name. A new claim by that device shows that it now knows of the
        clash.
        """
        for at, split in enumerate(self.splits):
            names = self.current(split.name), self.current(split.project)
            if split.device == claim.device and self.current(claim.project) in names:
                self.splits[at] = split._replace(until=min(split.until, claim.t))

    def _join(self, old: str, new: str) -> None:
        """Merge the projects named `old` and `new` into one project named `new`, which gets the
        former names and the directories of both.
        """
        parts = dict.fromkeys([self.current(new), self.current(old)])
        names = [name for part in parts for name in self._names.pop(part, [part])]
        self._claims[new] = [claim for part in parts for claim in self._claims.pop(part, [])]
        self._names[new] = names
        self._current.update(dict.fromkeys(names, new))

    def _replay(self, event: Record, device: str | None) -> None:
        project, t = _name(event.fields.get("project")), event.t or 0
        if project is None:
            return
        if event.kind == PROJECT_RENAME:
            if old := _name(event.fields.get("was")):
                existing = [old, project] if event.fields.get("joined") else [old]
                self._vacant.update(name for name in existing if not self.claims(name))
                self._join(old, project)
                self.last_rename = t
            return
        try:
            marks = msgspec.convert(event.fields, Marks)
        except msgspec.ValidationError:
            return
        self.add(Claim(project, marks, device, t, _name(event.fields.get("alias"))))


def claim_fields(claim: Claim) -> dict[str, Any]:
    """Return the fields of the log event which records that a directory belongs to a project."""
    alias = {"alias": claim.alias} if claim.alias else {}
    return {"project": claim.project, **alias, **msgspec.to_builtins(claim.marks)}


def _name(value: object) -> str | None:
    return (project_key(value.strip()) or None) if isinstance(value, str) else None
