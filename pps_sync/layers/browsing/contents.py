"""Lists the memory for browsing: notes by folder and tag, and conversations by project."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

import msgspec

from pps_sync.folder.layout import is_pdf
from pps_sync.formats.kinds import kind_of
from pps_sync.formats.records import Problem, Record
from pps_sync.index.catalog.rows import project_of
from pps_sync.layers.browsing.entry import Entry, entry_of
from pps_sync.layers.crystals import chain_breaks
from pps_sync.store.store import Store
from pps_sync.upkeep.forgetting import is_replacement

_REMOVALS_READ = 2_000


class Group(msgspec.Struct, frozen=True):
    name: str | None  # a folder, tag or project; None groups the conversations that have no project
    count: int
    t: int | None = None  # for a project, the time of its latest conversation


class NotesPage(msgspec.Struct, frozen=True):
    folders: list[Group]
    tags: list[Group]  # counted over every matching note, not only this page; commonest first
    notes: list[Entry]
    total: int  # how many notes match; `notes` holds one page of them


class Thread(msgspec.Struct, frozen=True):
    first: Entry
    session: str | None
    end: int
    turns: int
    project: str | None


class Hidden(msgspec.Struct, frozen=True):
    """Describes a record that was forgotten but not purged, or several forgotten at once."""

    first: Entry
    ids: list[str]
    session: str | None
    t: int | None  # when it was forgotten


class FolderWarnings(msgspec.Struct, frozen=True):
    """Holds the reasons why the page may be showing incomplete data."""

    absence: str | None  # why the memory folder is unavailable (such as unmounted), or None
    # One for each file missing from a numbered series of crystals (rolling summaries).
    breaks: list[Problem]


class Contents:
    """Lists notes, projects, conversations and forgotten records for the local web page."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def totals(self) -> dict[str, int]:
        """Count the notes and the facts."""
        totals = self._store.census.totals()
        return {"notes": totals["document"], "facts": totals["fact"]}

    def warnings(self) -> FolderWarnings:
        """Report what the web page should warn of: an unavailable folder, or missing crystals.

        Crystals are a persona's rolling summaries. They are numbered, so a missing one can be
        noticed.
        """
        return FolderWarnings(self._store.folder.absence(), chain_breaks(self._store))

    def notes(
        self, folder: str = "", tag: str = "", *, offset: int = 0, limit: int = 100
    ) -> NotesPage:
        """List the notes and PDFs directly inside `folder`, sorted by name. With a `tag`, list
        instead the notes that have the tag, in `folder` or any of its subfolders.

        `offset` and `limit` choose the page.
        """
        documents, prefix = self._store.documents, f"{folder.strip('/')}/".lstrip("/")
        pdfs: dict[str, list[str]] = {p: [] for p in self._store.census.paths() if is_pdf(p)}
        wanted = tag.casefold().strip("#/") + "/"
        below = {
            path.removeprefix(prefix): tags
            for path, tags in (documents.tags_by_path() | pdfs).items()
            if path.startswith(prefix)
            and (not tag or any(f"{its.casefold()}/".startswith(wanted) for its in tags))
        }
        folders = Counter(name.partition("/")[0] for name in below if "/" in name and not tag)
        tags = Counter(its.casefold() for tags in below.values() for its in tags)
        listed = sorted((name for name in below if tag or "/" not in name), key=_natural)
        return NotesPage(
            [Group(name, folders[name]) for name in sorted(folders, key=_natural)],
            [Group(*pair) for pair in sorted(tags.items(), key=lambda pair: (-pair[1], pair[0]))],
            [self._note(prefix + name) for name in listed[offset : offset + limit]],
            len(listed),
        )

    def _note(self, path: str) -> Entry:
        if note := self._store.documents.at(path):
            return entry_of(note)
        opening = "".join(page.text for page in self._store.documents.passages(path, 1))
        return Entry(path, "note", None, path, 1, None, path.rpartition("/")[2], opening)

    def projects(self) -> list[Group]:
        """List every project with its number of conversations, the latest first."""
        talked = [Group(*row) for row in self._store.turns.by_project()]
        others = set(self._store.census.projects()) - {group.name for group in talked}
        return talked + [Group(name, 0) for name in sorted(others)]

    def conversations(
        self, project: str | None = None, *, offset: int = 0, limit: int = 50
    ) -> list[Thread]:
        """List a `project`'s conversations, latest first. "" means no project, and None all.

        `offset` and `limit` choose the page.
        """
        turns = self._store.turns
        every = project is None
        chosen = (
            turns.threads(None, None, None, None) if every else turns.threads_of(project or None)
        )
        return [
            Thread(
                entry_of(first), _session_of(first), end, count, project_of(first, first.original)
            )
            for first, end, count in chosen.newest(limit, offset)
        ]

    def forgotten(self, ns: str, limit: int = 20) -> list[Hidden]:
        """List up to `limit` forgotten records in `ns` that can still be restored, the most
        recently forgotten first. Records that one command forgot together make one entry.
        """
        events = self._store.events
        removals = [r for r in events.removals() if r.ns == ns]
        purged = {r.fields["target"] for r in removals if r.fields.get("purge")}
        removals = [r for r in removals if not is_replacement(r)]
        removals = sorted(removals, key=lambda r: r.t or 0)[-_REMOVALS_READ:]
        # Two commands may have forgotten the same record. List it under the earlier command, so
        # that undoing the later command leaves the record hidden.
        first = {r.fields["target"]: r for r in removals[::-1] if r.fields["target"] not in purged}
        records = {r.id: r for r in events.with_ids(first) if r.text and kind_of(r.kind).is_listed}
        found: dict[object, Hidden] = {}
        for record in sorted(records.values(), key=lambda r: r.t or 0):
            removal, session = first[record.id], _session_of(record)
            sources = [*_listed(record.fields.get("events")), *_listed(record.fields.get("from"))]
            if "via" not in removal.fields and first.keys() & map(str, sources):
                continue  # derived from another forgotten record; restoring that one restores this
            act = str(removal.fields.get("batch") or (session or record.id, removal.t))
            fresh = Hidden(entry_of(record), [], session, removal.t)
            found.setdefault(act, fresh).ids.append(record.id)
        return sorted(found.values(), key=lambda hidden: -(hidden.t or 0))[:limit]

    def sessions_of(self, ids: Collection[str]) -> dict[str, str]:
        """Map each of these event ids to its conversation's session id, omitting events with no
        session."""
        return self._store.events.sessions_of(ids)

    def corrections(self, ns: str) -> dict[str, list[str]]:
        """Map the id of each corrected turn to the ids of the lessons that correct it.

        Hooks no longer quote such a turn to an agent, and give the lessons instead.
        """
        found = defaultdict(list)
        for removal in self._store.lessons.replacements(ns):
            for id in _listed(removal.fields.get("silences")):
                found[str(id)].append(str(removal.fields["by"]))
        return found

    def replies(self, ids: Iterable[str]) -> set[str]:
        """Return the ids among `ids` that belong to an assistant's turns."""
        turns = self._store.events.with_ids(list(ids))
        return {r.id for r in turns if r.fields.get("role") == "assistant" or r.kind == "answer"}

    def project_of(self, id: str) -> str | None:
        """Return the project of the record with this `id`."""
        record = self._store.events.get(id)
        return project_of(record, record.original) if record else None

    def fate(self, id: str) -> str | None:
        """Tell why the record with this `id` is no longer visible: "purged", "corrected" or
        "forgotten". Returns None if it was never removed.
        """
        removals = self._store.events.removals_of(id)
        if any(removal.fields.get("purge") for removal in removals):
            return "purged"
        if not removals:
            return None
        return "corrected" if all(map(is_replacement, removals)) else "forgotten"


def _natural(name: str) -> tuple[list[str | int], str]:
    """Sort names as people do: `Lecture 2` comes before `Lecture 10`, and accents are ignored."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name.casefold()))
    parts = re.split(r"(\d+)", re.sub(r"\.[a-z]+$", "", bare))
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], name


def _session_of(record: Record) -> str | None:
    session = record.fields.get("sessionId")
    return None if session is None else str(session)


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else []
