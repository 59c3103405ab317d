"""Imports In Memoria's analysis of a project's code (symbols, conventions and features). It is
stored in the same form as the result of `pps learn`, and used until that command is run.

In Memoria gives rows random ids, and adds duplicate rows each time that it analyses the code again.
So items are identified by their content.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from typing import TypeVar

from pps_sync.folder.layout import path_of, snapshot_path
from pps_sync.formats.events import derived_id
from pps_sync.formats.json_lines import as_text
from pps_sync.formats.projects.blueprint import render_blueprint
from pps_sync.formats.projects.encoding import encode_snapshot
from pps_sync.formats.projects.snapshot import (
    Blueprint,
    Change,
    Concept,
    EntryPoint,
    Feature,
    KeyDirectory,
    Pattern,
    Snapshot,
)
from pps_sync.transfer.importers.entries import REPEATED, Entry, File, Found, Skip
from pps_sync.transfer.importers.in_memoria.project import Project
from pps_sync.transfer.importers.reading.database import Database, Row

T = TypeVar("T")

# Stands in for the device tag in file names, so that every device writes the same files.
WRITER = "in-memoria"

_ORIGIN = "Written by `pps import` from In Memoria's database. It answers until `pps learn` runs."
_ELSEWHERE = "of another project; run `pps learn` there"
_KINDS = {
    "semantic_concepts": "concepts",
    "developer_patterns": "patterns",
    "feature_map": "features",
    "entry_points": "entry points",
    "key_directories": "key directories",
}
TABLES = (*_KINDS, "project_metadata")


def read(db: Database, project: Project, current_path: str | None) -> Found:
    """Yield the files that store In Memoria's analysis of the code, and its overview note. If `pps
    learn` has already analysed the project, yield only `Skip`s.

    `current_path` is the path of the newest stored analysis (snapshot) of this project's code, or
    None.
    """
    path = snapshot_path(project.name, WRITER)
    if current_path not in (None, path):
        for table, kind in _KINDS.items():
            yield Skip(kind, "`pps learn` has learned this project", rows=db.count(table))
        return
    learner = _Learner(db, project)
    snapshot = learner.snapshot()
    for table, kind in _KINDS.items():
        elsewhere = learner.elsewhere[table]
        yield Skip(kind, _ELSEWHERE, rows=elsewhere)
        yield Skip(kind, REPEATED, rows=db.count(table) - learner.kept[kind] - elsewhere)
    if learner.kept:
        blueprint = path_of("blueprint", project.name, f"{WRITER}.md")
        files = [File(blueprint, render_blueprint(snapshot, _ORIGIN).encode())]
        files.append(File(path, encode_snapshot(snapshot)))
        yield Entry("concepts", files=files, where=path, rows=learner.kept or None)


class _Learner:
    def __init__(self, db: Database, project: Project) -> None:
        self._db, self._project = db, project
        self.kept: Counter[str] = Counter()
        self.elsewhere: Counter[str] = Counter()
        self._latest = 0

    def snapshot(self) -> Snapshot:
        about = next(filter(self._is_own, self._db.rows("project_metadata")), Row())
        self._latest = about.time("last_full_scan") or 0
        ids = {row.text("id"): self._concept(row).id for row in self._db.rows("semantic_concepts")}
        concepts = self._distinct("semantic_concepts", self._concept, lambda c: c.id)
        for concept in concepts:
            related = concept.relations.items()
            concept.relations = {how: [ids.get(id, id) for id in to] for how, to in related}
        patterns = self._distinct("developer_patterns", _pattern, lambda p: p.id)
        languages = [*about.strings("language_primary"), *about.strings("languages_detected")]
        blueprint = Blueprint(
            languages={},
            stack=list(dict.fromkeys([*languages, *about.strings("framework_detected")])),
            architecture="As learned by In Memoria",
            entry_points=self._distinct("entry_points", self._entry, lambda e: (e.type, e.file)),
            key_directories=self._distinct("key_directories", self._directory, lambda d: d.path),
            features=self._distinct("feature_map", self._feature, lambda f: f.name),
        )
        return Snapshot(
            project=self._project.name,
            device=WRITER,
            learned=self._latest,
            files=dict.fromkeys(sorted({c.file for c in concepts if c.file}), ""),
            skipped={},
            blueprint=blueprint,
            patterns=patterns,
            concepts=concepts,
        )

    def _distinct(
        self, table: str, make: Callable[[Row], T], key: Callable[[T], Hashable]
    ) -> list[T]:
        """Build an item from each of the project's rows, keeping only the last item for each
        key."""
        found = {key(thing): thing for thing in map(make, self._dated_rows(table))}
        if found:
            self.kept[_KINDS[table]] = len(found)
        return list(found.values())

    def _dated_rows(self, table: str) -> Iterator[Row]:
        for row in self._db.rows(table):
            if self._is_own(row):
                self._latest = max(self._latest, row.time("created_at") or 0)
                yield row
            else:
                self.elsewhere[table] += 1

    def _is_own(self, row: Row) -> bool:
        return self._project.name_at(row.text("project_path", "file_path")) == self._project.name

    def _concept(self, row: Row) -> Concept:
        name, type = row.text("concept_name"), row.text("concept_type")
        file, lines = self._project.relative(row.text("file_path")), Row(row.mapping("line_range"))
        start, t = max(int(lines.number("start")), 1), row.time("created_at")
        relations = {
            how: [as_text(each) for each in (to if isinstance(to, list) else [to])]
            for how, to in row.mapping("relationships").items()
            if to
        }
        return Concept(
            id=derived_id("", file, name, type, str(start))[:16],
            name=name,
            qualified_name=name,
            type=type,
            file=file,
            start=start,
            end=max(int(lines.number("end")), start),
            confidence=row.number("confidence_score"),
            digest="",
            signature=name,
            relations=relations,
            history=[] if t is None else [Change(t, "added")],
        )

    def _entry(self, row: Row) -> EntryPoint:
        file, framework = self._project.relative(row.text("file_path")), row.text("framework")
        return EntryPoint(row.text("entry_type"), file, framework or None, row.text("description"))

    def _directory(self, row: Row) -> KeyDirectory:
        path, files = self._project.relative(row.text("directory_path")), row.number("file_count")
        return KeyDirectory(path, row.text("directory_type"), max(int(files), 0))

    def _feature(self, row: Row) -> Feature:
        primary, related = (
            [self._project.relative(file) for file in row.strings(column)]
            for column in ("primary_files", "related_files")
        )
        return Feature(row.text("feature_name"), primary, related)


def _pattern(row: Row) -> Pattern:
    type, content = row.text("pattern_type"), row.mapping("pattern_content")
    examples = (e.get("code", e) if isinstance(e, dict) else e for e in row.listed("examples"))
    return Pattern(
        id=derived_id("", type, as_text(content), row.text("contexts"))[:16],
        type=type,
        content=content | {"description": as_text(content.get("description") or content or type)},
        frequency=max(int(row.number("frequency")), 0),
        contexts=row.strings("contexts"),
        examples=[as_text(example) for example in examples],
        confidence=row.number("confidence"),
        created=row.time("created_at") or 0,
        last_seen=row.time("last_seen") or 0,
    )
