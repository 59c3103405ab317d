"""Queries the records that lessons are built from, and the outcomes of conversations."""

import json
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from pps_sync.engine.public import AnyEngine
from pps_sync.formats.kinds import (
    CLIENT_MEMORY,
    CONFIRMED,
    LESSON,
    OUTCOME,
    PROJECT_IDENTITY,
    PROJECT_RENAME,
    REMEMBERED,
)
from pps_sync.formats.lessons import AGENT, PERSON
from pps_sync.formats.privacy import passwords_in
from pps_sync.formats.records import Record, project_key
from pps_sync.index.catalog.public import PublicCatalog

if TYPE_CHECKING:
    from pps_sync.index.generation import Generation

T = TypeVar("T")
Projects = Sequence[str] | None  # these projects plus records of no project; None means all

# The unary + stops SQLite from using the index on project. The index on kind is quicker here,
# because a project has far more records than lessons.
_IN_SCOPE = """(ns = ?2 OR ns IS NULL)
    AND (?3 IS NULL OR +project IS NULL OR +project IN (SELECT value FROM json_each(?3)))"""
_IN_FILES = f"kind = ?1 AND {_IN_SCOPE} AND +family = 'passage'"
# Every kind of record that affects which lessons are current.
_KINDS = (
    *(LESSON, REMEMBERED, CONFIRMED, OUTCOME, "forget", "decision", "insight"),
    *(CLIENT_MEMORY, PROJECT_IDENTITY, PROJECT_RENAME),
)
_REMEMBERED_LINES = f"SELECT line FROM records WHERE kind = '{REMEMBERED}'"


class Reading(NamedTuple):
    """Describes one occasion on which an LLM read part of a conversation to draw lessons."""

    session: str
    turns: list[str]  # the ids of the turns that the LLM was shown
    lessons: list[str]  # the ids of the lessons that the LLM wrote


class LessonRecords:
    """Reads the catalog's records from which layers/lessons/ builds lessons."""

    def __init__(self, engine: AnyEngine) -> None:
        self._engine = engine
        self._cache: tuple[object, dict[Hashable, Any]] = None, {}

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Give `compute()`, or its last result for `key` if no lesson can have changed since."""
        now, (then, results) = self._engine.read(_version), self._cache
        if now != then:
            self._cache = now, (results := {})
        if key not in results:
            results[key] = compute()
        return cast(T, results[key])

    def in_files(
        self, ns: str, projects: Projects, is_wanted: Callable[[str], bool] | None = None
    ) -> list[Record]:
        """List the lessons in lesson and `rules.md` files that are not forgotten or replaced.

        With `is_wanted`, read only those whose text passes that test.
        """
        where, values = _IN_FILES, [LESSON, ns, _listed(projects)]
        if is_wanted:
            texts = self._engine.query(f"SELECT key, text FROM items WHERE {where}", values)
            keys = [key for key, text in texts if is_wanted(text)]
            where = f"key IN (SELECT value FROM json_each(?4)) AND +{where}"
            values.append(str(keys))
        return self._engine.select(where, values)

    def saved_texts(self, ns: str, projects: Projects) -> list[str]:
        """List the texts of the lessons that a person or an agent stated, and no LLM wrote."""
        is_saved = f"coalesce(json_extract(fields, '$.writer'), '{PERSON}') IN {PERSON, AGENT}"
        sql = f"SELECT text FROM items WHERE {_IN_FILES} AND {is_saved}"
        rows = self._engine.query(sql, [LESSON, ns, _listed(projects)])
        return [*(text for (text,) in rows), *(one.text for one in self.remembered(ns, projects))]

    def passed_over(self, ns: str, projects: Projects) -> list[Record]:
        """List the lessons that hold in `ns`, although the catalog's ordinary queries miss them.

        One may repeat another's id, as when its file was copied to another project. Or it may be
        for every namespace, and have been replaced only in others.
        """
        where = (
            f"kind = ?1 AND {_IN_SCOPE} AND NOT +live AND copy_of IS NULL"
            " AND NOT EXISTS (SELECT 1 FROM items WHERE target = records.key"
            " AND (records.ns NOT NULL OR ns = ?2 OR json_type(fields, '$.by') IS NULL))"
        )
        values = [LESSON, ns, _listed(projects)]
        return self._engine.read(lambda indices: indices.catalog.occurrences(where, values))

    def citing(self, ids: Collection[str]) -> list[Record]:
        """List the lessons that were drawn from any of these events, including forgotten
        lessons."""
        listed = "(SELECT value FROM json_each(?2))"
        cites = f"SELECT 1 FROM json_each(fields, '$.from') WHERE value IN {listed}"
        # Looking for a single id in the JSON's text first saves parsing it.
        sign = json.dumps(next(iter(ids)) if len(ids) == 1 else "from", ensure_ascii=False)
        return self._every(f"instr(fields, ?1) AND EXISTS ({cites})", sign, json.dumps(list(ids)))

    def holding(self, text: str) -> list[Record]:
        """List the lessons whose statement contains this exact text, including forgotten
        lessons."""
        return self._every("instr(text, ?)", text)

    def passwords_in(self, path: str) -> frozenset[str]:
        """Return the secrets that a file gives anywhere, since any part of it may repeat one."""
        file = self._engine.read(lambda indices: indices.catalog.document(path))
        return passwords_in(file.text) if file else frozenset()

    def hidden_lines(self, path: str) -> set[int]:
        """Return the first line of each lesson in a file that is now forgotten or replaced."""
        self._engine.touch([path])
        hidden = "EXISTS (SELECT 1 FROM items WHERE target = records.key)"
        return {record.line for record in self._every(f"path = ? AND {hidden}", path)}

    def _every(self, test: str, *values: str) -> list[Record]:
        where = f"kind = '{LESSON}' AND +family = 'passage' AND {test}"
        return self._engine.read(lambda indices: indices.catalog.occurrences(where, values))

    def remembered(self, ns: str, projects: Projects) -> list[Record]:
        """List the `remembered` events: lessons that are stored in the log and not in files."""
        return self._select(REMEMBERED, ns, projects, "text != ''")

    def confirmations(self, ns: str, projects: Projects) -> list[Record]:
        """List the events that say a lesson was confirmed or seen again, oldest first."""
        return self._select(CONFIRMED, ns, projects, "1 ORDER BY t, id")

    def replacements(self, ns: str) -> list[Record]:
        """List the `forget` events that hid a record because a lesson or a correction replaced it,
        oldest first. Their field `by` has the id of the replacement.
        """
        where = "kind = 'forget' AND ns = ? AND instr(fields, '\"by\"') ORDER BY t, id"
        return self._engine.select(where, [ns])

    def repeated_readings(self, ns: str, projects: Projects) -> list[Reading]:
        """List each occasion on which an LLM drew lessons from a conversation, earliest first, but
        only for conversations with more than one such occasion.

        The caller uses them to drop the duplicates that two devices drew from the same turns.
        """
        outcomes, session = f"items WHERE kind = ?1 AND {_IN_SCOPE}", "'$.sessionId'"
        rows = self._engine.query(
            f"SELECT json_extract(fields, {session}, '$.events', '$.lessons') FROM {outcomes}"
            f" AND json_extract(fields, {session}) IN (SELECT json_extract(fields, {session})"
            f" FROM {outcomes} GROUP BY 1 HAVING count(*) > 1) ORDER BY t, id",
            [OUTCOME, ns, _listed(projects)],
        )
        found = (Reading(*json.loads(row)) for (row,) in rows)
        return [r for r in found if list(map(type, r)) == [str, list, list]]

    def outcomes(self, ns: str, project: str | None, sessions: Sequence[str]) -> dict[str, Record]:
        """Map each conversation to its last `outcome` event, an LLM's note of how it ended."""
        found = self._engine.select(
            "kind = ? AND ns = ? AND +project IS ? AND json_extract(fields, '$.sessionId') IN"
            " (SELECT value FROM json_each(?))"
            " ORDER BY json_extract(fields, '$.until'), t DESC, id",
            [OUTCOME, ns, project_key(project), json.dumps(list(sessions))],
        )
        return {record.fields["sessionId"]: record for record in found}

    def _select(self, kind: str, ns: str, projects: Projects, rest: str) -> list[Record]:
        where = f"kind = ?1 AND {_IN_SCOPE} AND {rest}"
        return self._engine.select(where, [kind, ns, _listed(projects)])


def _version(indices: "Generation") -> object:
    """Return a cache key that changes when any lesson may have, but not when a turn is logged."""
    catalog = indices.catalog
    screenings = catalog.screenings if isinstance(catalog, PublicCatalog) else None
    return catalog, screenings, catalog.version_of_kinds(_KINDS), catalog.query(_REMEMBERED_LINES)


def _listed(projects: Projects) -> str | None:
    return None if projects is None else json.dumps([project_key(name) for name in projects])
