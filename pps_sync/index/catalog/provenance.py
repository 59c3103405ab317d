"""Traces summaries, crystals (rolling summaries), facts and other derived records to the events
that they were made from.

A summary or crystal has its sources in `covered` events, a fact or triplet in its field `events`,
and a document of a kind in `CITING` in the list `from` of its header.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from pps_sync.formats.crystals import file_name
from pps_sync.formats.everywhere import EVERYWHERE
from pps_sync.formats.lessons import is_rules_file
from pps_sync.index.catalog.reader import Catalog, Position
from pps_sync.index.catalog.rows import key_of

CITING = ("summary", "crystal", "lesson")

# Selects the namespaces of entities (AI personas), which are the namespaces that have an identity
# file.
ENTITIES = """SELECT DISTINCT ns FROM main.records JOIN main.files ON files.id = file
    WHERE kind = 'identity' AND family = 'document' AND live
    AND lower(coalesce(original, path)) = lower('entities/' || ns || '/identity.md')"""
# Holds for a line of a conversation that took place in no project, such as an imported chat.
IS_OUTSIDE = "project IS NULL AND thread NOT NULL AND json_type(fields, '$.sessionId') NOT NULL"

# Placeholders for the project of a source turn that had none, or that has not synced yet. They
# cannot clash with a project's name, which never has a slash.
OUTSIDE, _UNKNOWN = "/outside", "/unknown"

_LISTED = "(SELECT value FROM json_each(?))"
_STATED = "kind IN ('fact', 'triplet')"
_LESSON_FILES = "family = 'document' AND kind = 'lesson'"
_OFFLINE_WRITER = "extractive"
_BUILDS_ON = "This builds on Crystal "
_QUOTED_WORDS = 4
# A phrase of fewer bytes than this, such as "ok", is too common to count as a quotation.
_SHORTEST_PHRASE = 10

Name = tuple[str | None, str]  # a document's namespace, and the file name that it was made with


class Made(NamedTuple):
    """Identifies a record that was derived from events: a document by its id and path, or a fact or
    triplet by its id alone.
    """

    id: str
    path: str = ""


class _Document(NamedTuple):
    made: Made
    row: int
    name: Name
    project: str | None
    meta: dict[str, Any]
    # the number of the earlier crystal (rolling summary) that this one was written from, or 0
    builds_on: int

    @property
    def number(self) -> int:
        number = self.meta.get("number")
        return number if type(number) is int else 0

    @property
    def is_by_reflection(self) -> bool:
        return self.meta.get("writer") not in (None, "agent", "pps")


class SharedFindings:
    """Caches what `Provenance` finds that is the same for every viewer of a catalog."""

    def __init__(self) -> None:
        self.forgotten: tuple[object, set[Made]] = None, set()  # a version, and the answer for it
        # Maps an event's id to the rows of the lesson files that cite it, including deleted rows.
        self.citing: dict[str, set[int]] = {}
        self.last_row = 0  # how far `citing` reaches


class Provenance:
    """Finds the source events of summaries, facts and other derived records. It reads the catalog's
    unfiltered view `every_item`, inside a transaction that the caller holds.
    """

    def __init__(self, catalog: Catalog, shared: SharedFindings) -> None:
        self._catalog, self._shared = catalog, shared
        self._position = Position()
        # caches the projects that a derived record's sources belong to, by the record's checksum
        self._origins: dict[int, frozenset[str]] = {}
        self._missing: set[int] = set()  # keys of cited events that have not synced yet
        self._parsed: dict[tuple[int, str], _Document] = {}

    def forgotten(self) -> set[Made]:
        """Find the summaries, facts and lessons to hide from agents because their source was
        forgotten.

        An event that was only replaced by a correction does not count as forgotten. Purged events
        need no hiding, since a purge erases their words from derived records.
        """
        kinds = (*CITING, "forget", "covered", "fact", "triplet")
        now, (then, made) = self._catalog.version_of_kinds(kinds), self._shared.forgotten
        if now != then:
            self._shared.forgotten = now, (made := self._find_forgotten())
        return made

    def _find_forgotten(self) -> set[Made]:
        texts: dict[str, str] = dict(
            self._catalog.query(
                "SELECT id, text FROM records WHERE family IN ('event', 'transcript')"
                " AND text != '' AND key IN (SELECT target FROM every_item WHERE kind = 'forget'"
                " AND json_type(fields, '$.by') IS NULL)"
            )
        )
        finders = (self._quoting, self._lessons_citing, self._resting_only_on) if texts else ()
        return self._around_hidden_lessons().union(*(find(texts) for find in finders))

    def _lessons_citing(self, texts: dict[str, str]) -> Iterator[Made]:
        """Yield the lesson files that cite a forgotten event. `texts` has those events' ids."""
        catalog, shared, cited = self._catalog, self._shared, "json_extract(fields, '$.meta.from')"
        new = f"SELECT row, {cited} FROM records WHERE {_LESSON_FILES} AND row > ? ORDER BY row"
        for row, listed in catalog.query(new, [shared.last_row]):
            for id in _ids(listed):
                shared.citing.setdefault(id, set()).add(row)
            shared.last_row = row
        rows = [row for id in texts for row in tuple(shared.citing.get(id, ()))]
        select = f"SELECT id, path, {cited} FROM every_item WHERE"
        for id, path, listed in catalog.query(
            f"{select} row IN {_LISTED} UNION ALL {select} row < 0 AND {_LESSON_FILES}", [str(rows)]
        ):
            if not texts.keys().isdisjoint(_ids(listed)):
                yield Made(id, path)

    def _around_hidden_lessons(self) -> set[Made]:
        """For each forgotten lesson that has a file of its own, find that file's other records (its
        document and passages), so that they can be hidden too.
        """
        rows = self._catalog.query(
            "SELECT other.id, coalesce(original, path)"
            " FROM records AS lesson JOIN files ON files.id = lesson.file"
            " JOIN records AS other ON other.file = lesson.file"
            " WHERE +lesson.kind = 'lesson' AND NOT +lesson.live"
            " AND lesson.key IN (SELECT target FROM every_item WHERE target NOT NULL)"
        )
        return {Made(id) for id, path in rows if not is_rules_file(path)}

    def _resting_only_on(self, texts: dict[str, str]) -> Iterator[Made]:
        """Yield the facts whose source events are all forgotten. `texts` maps those events' ids to
        text.

        Forgetting an event hides the facts drawn from it that the device has at that moment. This
        finds the facts that were made elsewhere or arrived later.
        """
        for id, _ in self._citing(_STATED, "id", "events", texts):
            lists = self._catalog.query(
                "SELECT json_extract(fields, '$.events') FROM records WHERE key = ?", [key_of(id)]
            )
            if all(source in texts for (listed,) in lists for source in _ids(listed)):
                yield Made(id)

    def _quoting(self, texts: dict[str, str]) -> Iterator[Made]:
        """Yield the summaries that were written from forgotten events, or repeat their words.

        `texts` maps each forgotten event's id to its text.
        """
        if not (documents := self._documents()):
            return
        covers: dict[Name, set[str]] = defaultdict(set)
        output = "json_array(ns, json_extract(fields, '$.output'))"
        chosen = "kind = 'covered' AND json_extract(fields, '$.job') IN ('summary', 'crystal')"
        for place, id in self._citing(chosen, output, "ids", texts):
            covers[_name(*json.loads(place))].add(id)
        carried: dict[tuple[str | None, int], set[str]] = defaultdict(set)
        for document in documents:
            ns, listed = document.name[0], document.meta.get("from")
            cited = texts.keys() & map(str, listed if isinstance(listed, list) else [listed])
            covered = covers.get(document.name, set())
            suspects = covered | carried[ns, document.builds_on or document.number - 1]
            # The offline summariser only quotes turns, so searching its text for the forgotten
            # words is enough. An LLM may have paraphrased them, so its summary of a forgotten turn
            # is hidden from agents whatever its words.
            may_reword = covered and document.meta.get("writer") != _OFFLINE_WRITER
            if cited or may_reword or self._repeats(document, [texts[id] for id in suspects]):
                if document.number:
                    carried[ns, document.number] |= suspects
                yield document.made

    def _citing(
        self, chosen: str, column: str, field: str, ids: Iterable[str]
    ) -> list[tuple[str, str]]:
        """Find the records that list any of the event `ids` in their JSON field `field`.

        `chosen` is an SQL condition on the records. For each id that a record lists, return the
        record's value of the SQL expression `column`, and the id.
        """
        return self._catalog.query(
            f"SELECT citing.name, cited.value FROM (SELECT {column} AS name, fields FROM every_item"
            f" WHERE {chosen}) AS citing, json_each(citing.fields, '$.{field}') AS cited"
            f" WHERE cited.value IN {_LISTED}",
            [json.dumps(list(ids))],
        )

    def _repeats(self, document: _Document, texts: list[str]) -> bool:
        if not texts:
            return False
        own = f" {' '.join(_words(self._text_of(document)))} "
        return any(f" {phrase} " in own for text in texts for phrase in _phrases(text))

    def origins(self) -> dict[Made, frozenset[str]]:
        """Map each summary, crystal (rolling summary) and fact without a project to the projects
        whose conversations it was made from.

        The namespaces of entities (AI personas) are left out. So is a turn in which the user says
        that something applies to all of their projects.
        """
        self._drop_outdated()
        shared = f"ns NOT IN ({ENTITIES})"
        found = {
            Made(id): self._traced(row, checksum, "events")
            for id, row, checksum in self._catalog.query(
                f"SELECT id, row, checksum FROM every_item WHERE {_STATED} AND {shared}"
                " AND +project IS NULL"
            )
        }
        covers: dict[Name, frozenset[str]] = {}
        for ns, output, row, checksum in self._catalog.query(
            "SELECT ns, json_extract(fields, '$.output'), row, checksum FROM every_item"
            f" WHERE kind = 'covered' AND {shared}"
            " AND json_extract(fields, '$.job') IN ('summary', 'crystal')"
        ):
            name = _name(ns, output)
            covers[name] = self._traced(row, checksum, "ids").union(covers.get(name, ()))
        entities = {ns for (ns,) in self._catalog.query(ENTITIES)}
        chain: dict[tuple[str | None, int], frozenset[str]] = defaultdict(frozenset)
        for document in self._documents():
            if (ns := document.name[0]) in entities:
                continue
            # A generated summary can sync before the log event that lists its source turns. Until
            # then, its project is unknown.
            unknown = frozenset([_UNKNOWN] * document.is_by_reflection)
            origins = covers.get(document.name, unknown).union(filter(None, [document.project]))
            if document.builds_on and self._may_carry_over(document):
                origins |= chain[ns, document.builds_on]
            chain[ns, document.number] |= origins
            found[document.made] = origins
        return found

    def _may_carry_over(self, crystal: _Document) -> bool:
        is_offline = crystal.meta.get("writer") == _OFFLINE_WRITER
        return not is_offline or "(carried over" in self._text_of(crystal)

    def _traced(self, row: int, checksum: int, field: str) -> frozenset[str]:
        """Return the projects of the events that a record lists in its `field`."""
        if checksum not in self._origins:
            query = self._catalog.query
            ((listed,),) = query(
                f"SELECT json_extract(fields, '$.{field}') FROM every_item WHERE row = ?", [row]
            )
            keys = set(map(key_of, _ids(listed)))
            users_words = "iif(json_extract(fields, '$.role') = 'user', text, '')"
            sources = query(
                f"SELECT key, iif({IS_OUTSIDE}, '{OUTSIDE}', project),"
                f" {users_words if field == 'events' else 'NULL'}"
                f" FROM records WHERE key IN {_LISTED}",
                [str(list(keys))],
            )
            self._missing |= keys - {key for key, _, _ in sources}
            self._origins[checksum] = frozenset(
                origin
                for _, origin, said in sources
                if origin and not EVERYWHERE.search(said or "")
            )
        return self._origins[checksum]

    def _drop_outdated(self) -> None:
        """Empty the cache of derived records' source projects if a missing source event has
        arrived, or an event may have changed project.
        """
        catalog = self._catalog
        changed = catalog.changed_since(self._position) if self._origins else []
        if changed is None or catalog.query(
            f"SELECT 1 FROM records WHERE row IN {_LISTED} AND +family = 'event'"
            f" UNION ALL SELECT 1 FROM records WHERE key IN {_LISTED} LIMIT 1",
            [str(changed), str(list(self._missing))],
        ):
            self._origins, self._missing = {}, set()
        self._position = catalog.position()

    def _documents(self) -> list[_Document]:
        """Return the summaries, and the crystals (rolling summaries) oldest first."""
        rows = self._catalog.query(
            "SELECT row, checksum, path, project FROM every_item"
            " WHERE family = 'document' AND kind IN ('summary', 'crystal')"
        )
        self._parsed = {
            (checksum, path): (self._parsed.get((checksum, path)) or self._read(row))._replace(
                row=row, project=project
            )
            for row, checksum, path, project in rows
        }
        return sorted(self._parsed.values(), key=lambda document: document.number)

    def _read(self, row: int) -> _Document:
        ((id, path, original, kind, ns, header, builds_on),) = self._catalog.query(
            "SELECT id, path, coalesce(copy_of, path), kind, ns, json_extract(fields, '$.meta'),"
            " iif(instr(text, ?1), CAST(substr(text, instr(text, ?1) + length(?1), 15) AS INT), 0)"
            " FROM every_item WHERE row = ?2",
            [_BUILDS_ON, row],
        )
        meta = json.loads(header or "{}")
        if kind == "crystal" and type(meta.get("number")) is int and meta.get("device"):
            original = file_name(meta["number"], meta["device"])
        return _Document(Made(id, path), row, _name(ns, original), None, meta, builds_on)

    def _text_of(self, document: _Document) -> str:
        ((text,),) = self._catalog.query(
            "SELECT text FROM every_item WHERE row = ?", [document.row]
        )
        return str(text)


def _name(ns: str | None, path: object) -> Name:
    """Return a key that is the same for a document and for a sync tool's conflict copies of it.

    The key is the namespace and the file name. For a summary, only the time and device at the start
    of the name are used, since a sync tool may append ` 2` or `-HOST`.
    """
    name = str(path).rpartition("/")[2]
    return ns, time[0] if (time := re.match(r"\d{13}\.[a-z0-9_-]*?-[0-9a-f]{6}", name)) else name


def _ids(listed: object) -> list[str]:
    """Read a list of ids as `json_extract` gives it. A hand-written line may hold anything."""
    try:
        ids = msgspec.json.decode(str(listed))
    except msgspec.DecodeError:
        ids = None
    return [str(id) for id in (ids if isinstance(ids, list) else filter(None, [listed]))]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def _phrases(text: str) -> Iterator[str]:
    """Yield each run of a few words in a sentence, or the whole sentence if it is shorter."""
    for words in filter(None, map(_words, re.split(r"[.!?]\s|[\n。！？]", text))):
        for start in range(max(len(words) - _QUOTED_WORDS, 0) + 1):
            if (
                len((phrase := " ".join(words[start : start + _QUOTED_WORDS])).encode())
                >= _SHORTEST_PHRASE
            ):
                yield phrase
