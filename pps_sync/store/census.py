"""Reports on the index as a whole: counts, namespaces, projects, the digest and integrity."""

import json
import logging
from collections import Counter
from collections.abc import Iterable

from pps_sync.engine.public import AnyEngine
from pps_sync.engine.scan import EVICTED
from pps_sync.formats.kinds import KINDS, LESSON
from pps_sync.formats.projects.registry import Registry
from pps_sync.index.catalog.project_names import IS_ABOUT_NAMES, registry_of
from pps_sync.index.catalog.rows import key_of
from pps_sync.index.generation import Generation, current_name, verify_fully
from pps_sync.store.documents import Documents

log = logging.getLogger("pps_sync")

KindInNamespace = tuple[
    str, str | None
]  # a record kind, and a namespace that has records of that kind


class Census:
    """Counts and lists the contents of the catalog (the SQLite index of all records)."""

    def __init__(self, engine: AnyEngine, documents: Documents) -> None:
        self._engine, self._documents = engine, documents
        self._shelves: tuple[object, list[KindInNamespace]] = None, []
        self._registry: tuple[object, Registry] = None, Registry()

    def count(self, kinds: Iterable[str], ns: str) -> Counter[str]:
        """Count the records of each of these kinds that are in the namespace `ns`, or shared by all
        namespaces. A note counts once, however many conflict copies it has.
        """
        sql = "SELECT count(*) FROM items WHERE kind = ? AND ns IS ? AND +family != 'passage'"
        counts = Counter(
            {k: sum(self._engine.query(sql, [k, n])[0][0] for n in (ns, None)) for k in kinds}
        )
        return counts - Counter(
            c.kind for c in self._documents.spare_copies() if c.ns in (ns, None)
        )

    def totals(self) -> Counter[str]:
        """Count the records of each family, such as events and documents.

        A document counts once, however many conflict copies it has. Lessons' files do not count.
        """
        tallies = self._engine.read(lambda indices: indices.catalog.tallies())
        held = Counter({family: tally.records for family, tally in tallies.items()})
        lessons = "SELECT count(*) FROM items WHERE kind = ? AND +family = 'document'"
        held["document"] -= self._engine.query(lessons, [LESSON])[0][0]
        return held - Counter(c.family for c in self._documents.spare_copies() if c.kind != LESSON)

    def notes_of(self, ns: str) -> int:
        sql = "SELECT count(*) FROM items WHERE family = 'document' AND ns = ? AND +kind != ?"
        spare = sum(c.ns == ns and c.kind != LESSON for c in self._documents.spare_copies())
        return int(self._engine.query(sql, [ns, LESSON])[0][0]) - spare

    def shelves(self) -> list[KindInNamespace]:
        """List every pair of record kind and namespace that has at least one record. A namespace of
        None stands for the records that all namespaces share.
        """

        def answer(indices: Generation) -> list[KindInNamespace]:
            catalog = indices.catalog
            if self._shelves[0] != (version := catalog.version()):
                # Find the distinct kinds and namespaces by seeking from each value to the next in
                # the SQLite index. SELECT DISTINCT would be slower, since it visits every event.
                step = "SELECT {0} FROM items WHERE {1} AND {0} > ? ORDER BY {0} LIMIT 1".format
                found: list[KindInNamespace] = []
                kind = ""
                while rows := catalog.query(step("kind", "1"), [kind]):
                    (kind,), ns = rows[0], ""
                    shared = "SELECT 1 FROM items WHERE kind = ? AND ns IS NULL LIMIT 1"
                    found += [(kind, None) for _ in catalog.query(shared, [kind])]
                    while rows := catalog.query(step("ns", "kind = ?"), [kind, ns]):
                        found.append((kind, ns := rows[0][0]))
                self._shelves = version, found
            return self._shelves[1]

        return self._engine.read(answer)

    def warn_of_unknown(self, kinds: Iterable[str]) -> None:
        """Warn the user of each kind in a search filter that no record has.

        Any word can be a kind, so a mistyped one is not an error.
        """
        for kind in (kind for kind in kinds if kind not in KINDS):
            if kind not in (held := sorted({kind for kind, _ in self.shelves()})):
                log.warning("nothing has the kind %.80r; there are %s", kind, ", ".join(held))

    def namespaces(self, kinds: Iterable[str] | None = None) -> list[str]:
        """List the namespaces that hold any record, or a record of one of these `kinds`."""
        wanted = None if kinds is None else set(kinds)
        held = (ns for kind, ns in self.shelves() if wanted is None or kind in wanted)
        return sorted({ns for ns in held if ns is not None})

    def projects(self) -> list[str]:
        """List the projects that records belong to, in lower case, with one index look-up each."""

        def answer(indices: Generation) -> list[str]:
            step = "SELECT project FROM items WHERE project > ? ORDER BY project LIMIT 1"
            names = [""]
            while rows := indices.catalog.query(step, [names[-1]]):
                names.append(rows[0][0])
            return names[1:]

        return self._engine.read(answer)

    def current_name(self, project: str) -> str:
        """Return a project's present name, following any renames and merges with other projects."""
        return self.registry().current(project)

    def stored_names(self, project: str) -> list[str]:
        """List every name under which a project's records may be stored, the current one first."""
        return self.registry().names(project)

    def registry(self) -> Registry:
        """Return the registry of project names and directories, built from events in the log.

        It is cached, so callers must not change it.
        """

        def answer(indices: Generation) -> Registry:
            if self._registry[0] != (version := indices.catalog.version_of(IS_ABOUT_NAMES)):
                self._registry = version, registry_of(indices.catalog.select(IS_ABOUT_NAMES))
            return self._registry[1]

        return self._engine.read(answer)

    def has_turns(self, project: str) -> bool:
        """Tell whether a conversation was captured in a project."""
        sql = "SELECT 1 FROM items WHERE project = ? AND +kind = 'message' LIMIT 1"
        return bool(self._engine.query(sql, [project]))

    def paths(self) -> list[str]:
        return [path for (path,) in self._engine.query("SELECT path FROM files")]

    def count_files(self) -> int:
        return int(self._engine.query("SELECT count(digest) FROM files")[0][0])

    def activity(self, paths: list[str]) -> tuple[int, int | None]:
        """Return how many events these files hold, including forgotten events, and the time of the
        earliest event."""
        (row,) = self._engine.query(
            "SELECT count(DISTINCT CASE family WHEN 'event' THEN key END), min(t)"
            " FROM records WHERE file IN"
            " (SELECT id FROM files WHERE path IN (SELECT value FROM json_each(?)))",
            [json.dumps(paths)],
        )
        return row[0], row[1]

    def last_times(self, paths: list[str]) -> dict[str, int]:
        """Return the latest time of a record in each of these files, leaving out undated files."""
        rows = self._engine.query(
            "SELECT path, (SELECT max(t) FROM records WHERE file = files.id) FROM files"
            " WHERE path IN (SELECT value FROM json_each(?))",
            [json.dumps(paths)],
        )
        return {path: t for path, t in rows if t is not None}

    def dated_after(self, t: int) -> dict[str, int]:
        """Map each log file with an event after `t` to its latest time, the latest last."""
        sql = (
            "SELECT path, max(t) FROM items WHERE family = 'event' AND t > ? GROUP BY 1 ORDER BY 2"
        )
        return dict(self._engine.query(sql, [t]))

    def vectors_pending(self) -> int:
        return self._engine.read(lambda indices: self._engine.model.count_pending(indices.whole))

    def digest(self) -> str:
        return self._engine.read(lambda indices: indices.catalog.digest())

    def revision(self) -> str:
        """Return a token that changes whenever any process has indexed a change."""
        version = self._engine.read(lambda indices: indices.catalog.version())
        return f"{key_of(repr((version, self._engine.folder.absence()))):x}"

    def is_partial(self) -> bool:
        """Tell whether the last query may have missed some files, because another process had not
        finished indexing them.
        """
        return self._engine.is_partial

    def awaits_logs(self) -> bool:
        """Tell whether any log or facts file is only in the cloud, and has never been read."""
        sql = "SELECT 1 FROM files WHERE trouble = ? AND digest IS NULL AND path LIKE 'memory%'"
        return bool(self._engine.query(f"{sql} AND path NOT LIKE '%.md' LIMIT 1", [EVICTED]))

    def verify(self) -> bool:
        """Check the whole index for damage. Returns False if it was damaged, and so was rebuilt."""
        root = self._engine.folder.state.index
        before = current_name(root)
        self._engine.read(verify_fully)
        return before in (None, current_name(root))
