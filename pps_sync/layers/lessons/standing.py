"""Works out which lessons are in force (not replaced or dropped), from every source.

The answer depends only on what the folder holds, so devices with the same files agree.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from msgspec.structs import replace

from pps_sync.folder.layout import device_of
from pps_sync.formats.lessons import AGENT, PERSON, checksum_of, header_of, is_rules_file
from pps_sync.formats.privacy import Passwords
from pps_sync.formats.records import Record
from pps_sync.index.catalog.rows import project_of
from pps_sync.layers.lessons.lesson import Lesson, Replaced, Source, by_importance
from pps_sync.layers.lessons.likeness import alike_pairs, wording_of
from pps_sync.store.lessons import Projects, Reading
from pps_sync.store.project_view import ProjectView
from pps_sync.store.store import Store


def standing_lessons(store: Store, ns: str, projects: Projects) -> list[Lesson]:
    """List the lessons in force for these projects and the global lessons, most important first."""
    key = ns, projects if projects is None else tuple(projects)
    return store.lessons.cached(key, lambda: _work_out(store, ns, projects)).copy()


def lessons_saying(store: Store, ns: str, projects: Projects, texts: Iterable[str]) -> list[Lesson]:
    """List the lessons in force that are worded like one of these texts, without reading the rest.

    An LLM's lesson is listed even if another device's, in other words, was merged with it.
    """
    wordings = set(map(wording_of, texts))
    return _work_out(store, ns, projects, lambda text: wording_of(text) in wordings)


def _work_out(
    store: Store, ns: str, projects: Projects, is_wanted: Callable[[str], bool] | None = None
) -> list[Lesson]:
    files = store.lessons.in_files(ns, projects, is_wanted)
    # Unlike other reads, `passed_over` does not hide other projects' lessons from an agent, so ask
    # it only for what the agent may certainly see.
    is_narrowed = projects is None and isinstance(store, ProjectView)
    files += store.lessons.passed_over(ns, [] if is_narrowed else projects)
    originals = {record.path for record in files if record.copy_of is None}
    lessons = [
        *(from_file(record) for record in files if record.copy_of not in originals),
        *map(from_event, store.lessons.remembered(ns, projects)),
        *_decisions_and_insights(store, projects),
    ]
    if is_wanted:
        lessons = [lesson for lesson in lessons if is_wanted(lesson.text)]
    if not lessons:
        return []
    if removed := store.events.removed({id for lesson in lessons for id in lesson.from_}):
        lessons = list(_with_evidence_left(store, lessons, removed))
    confirmations = _grouped(store.lessons.confirmations(ns, projects), "lesson")
    replacements = _grouped(store.lessons.replacements(ns), "by")
    old = _replaced(store, {_target(event) for one in lessons for event in replacements[one.id]})
    lessons = [
        _with_records(lesson, confirmations[lesson.id], replacements[lesson.id], old)
        for lesson in lessons
    ]
    if any(lesson.is_learned for lesson in lessons):
        readings = store.lessons.repeated_readings(ns, projects)
        lessons = _merge_duplicates(_without_repeated_runs(lessons, readings, replacements))
    first_of_each: dict[tuple[str | None, str], Lesson] = {}
    for lesson in sorted(lessons, key=by_importance):
        key = lesson.project, wording_of(lesson.text)
        first_of_each[key] = _joined(first_of_each[key], lesson) if key in first_of_each else lesson
    standing = first_of_each.values()
    if not store.files.is_masking:
        return list(standing)
    lists = filter(is_rules_file, {lesson.path for lesson in standing})
    known = {path: store.lessons.passwords_in(path) for path in lists}
    return [_masked(lesson, known.get(lesson.path, ())) for lesson in standing]


def _masked(lesson: Lesson, known: Iterable[str]) -> Lesson:
    """Mask the passwords in a lesson before it is given to an agent. A lesson that a person wrote
    is stored exactly as typed, so it may contain some. `known` are those in the rest of its file.
    """
    if lesson.is_learned and not lesson.replaced:
        return lesson
    mask = Passwords(known).mask
    if lesson.replaced:
        earlier = [replace(old, text=mask(old.text)) for old in lesson.replaced]
        lesson = replace(lesson, replaced=earlier)
    if lesson.is_learned:  # it was masked before it was stored
        return lesson
    return replace(lesson, text=mask(lesson.text), when=lesson.when and mask(lesson.when))


def from_file(record: Record) -> Lesson:
    """Build a `Lesson` from a lesson file's record, or from a bullet in a `rules.md`."""
    header = header_of(record)
    writers: dict[str, Source] = {PERSON: "person", AGENT: "agent"}
    source = "client" if header.client else writers.get(header.writer, "learned")
    is_edited = source in ("learned", "client") and header.checksum != checksum_of(record.text)
    return Lesson(
        id=record.id,
        text=record.text,
        project=project_of(record, record.original),
        path=record.path,
        line=record.line,
        ns=record.ns,
        t=record.t,
        kind=header.kind,
        source=source,
        # An edited lesson is no longer a copy of the client's memory.
        client="" if is_edited else header.client,
        is_confirmed=is_edited or source in ("person", "agent"),
        from_=header.evidence,
        quote=header.quote,
        times=header.times or int(bool(header.evidence)),
        weight=header.weight,
        when=header.when,
        files=header.files,
        commands=header.commands,
        error=header.error,
        corrects=next(iter(header.replaces), None),
    )


def from_event(record: Record) -> Lesson:
    """Build a `Lesson` from a `remembered` event in the log."""
    return Lesson(
        id=record.id,
        kind="rule",
        text=record.text,
        project=project_of(record, record.original),
        path=record.path,
        line=record.line,
        ns=record.ns,
        t=record.t,
        is_confirmed=True,
        corrects=next(iter(ids_in([record.fields.get("replaces")])), None),
    )


def ids_in(value: Any) -> list[str]:
    """Return the strings in a field that should list ids. The log may be hand-edited."""
    return [id for id in value if isinstance(id, str)] if isinstance(value, list) else []


def _decisions_and_insights(store: Store, projects: Projects) -> Iterator[Lesson]:
    """Yield projects' decisions and validated insights as lessons."""
    owners: Iterable[str | None] = [None] if projects is None else projects
    for owner in owners:
        if store.documents.as_written("decision", owner):
            from pps_sync.projects.decisions import current_decisions

            for one, file in current_decisions(store, owner):
                text = f"{one.key}: {one.value}" + f" ({one.reasoning})" * bool(one.reasoning)
                earlier = [
                    Replaced(file.id, "decision", old.made, f"{one.key}: {old.value}")
                    for old in one.earlier
                ]
                yield replace(_of_project(file, "decision", text), t=one.made, replaced=earlier)
        if store.documents.as_written("insight", owner):
            from pps_sync.projects.insights import current_insights

            for insight, file in current_insights(store, owner):
                if insight.status == "validated":
                    yield _of_project(file, "fact", insight.text)


def _of_project(file: Record, kind: str, text: str) -> Lesson:
    return replace(from_event(file), kind=kind, text=text, source="project", is_confirmed=False)


def _with_evidence_left(store: Store, lessons: list[Lesson], removed: set[str]) -> Iterator[Lesson]:
    """Leave out lessons that cite a forgotten turn, and LLM-written ones that quote a purged turn.

    Any other lesson that cites a purged turn stays, without that turn among its evidence.
    """
    removals = (removal for id in removed for removal in store.events.removals_of(id))
    purged = {removal.fields["target"] for removal in removals if removal.fields.get("purge")}
    for lesson in lessons:
        is_dropped = lesson.is_learned and not purged.isdisjoint(lesson.from_[:1])
        if (removed - purged).isdisjoint(lesson.from_) and not is_dropped:
            yield replace(lesson, from_=[id for id in lesson.from_ if id not in purged])


def _grouped(events: list[Record], field: str) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for event in events:
        groups[str(event.fields.get(field))].append(event)
    return groups


def _with_records(
    lesson: Lesson,
    confirmations: list[Record],
    replacements: list[Record],
    old: dict[str, Replaced],
) -> Lesson:
    """Add to a lesson the information from later events: who confirmed the lesson, and which
    earlier statements it replaced."""
    if not confirmations and not replacements:
        return lesson
    cited = [ids_in(event.fields.get("events")) for event in confirmations]
    quoted = [*lesson.from_[:1], *(ids[0] for ids in cited if ids)]
    evidence = [*quoted, *lesson.from_, *(id for ids in cited for id in ids)]
    sessions = {str(e.fields["sessionId"]) for e in confirmations if "sessionId" in e.fields}
    return replace(
        lesson,
        from_=list(dict.fromkeys(evidence)),
        times=lesson.times + len(sessions),
        is_confirmed=lesson.is_confirmed
        or any(e.fields.get("by") == PERSON for e in confirmations),
        replaced=[old[id] for id in map(_target, replacements) if id in old],
    )


def _replaced(store: Store, ids: set[str]) -> dict[str, Replaced]:
    """Look up replaced records by id, leaving out records that were later forgotten outright."""
    old: dict[str, Record] = {}
    for record in store.events.all_copies(ids - store.events.forgotten(ids)) if ids else ():
        if record.text:
            old.setdefault(record.id, record)
    evidence = {id: ids_in(record.fields.get("from")) for id, record in old.items()}
    removed = store.events.removed({*chain(*evidence.values())}) if old else set()
    return {
        id: Replaced(id, record.kind, record.t, record.text)
        for id, record in old.items()
        if removed.isdisjoint(evidence[id])
    }


def _target(removal: Record) -> str:
    return str(removal.fields.get("target"))


def _without_repeated_runs(
    lessons: list[Lesson], readings: list[Reading], replacements: dict[str, list[Record]]
) -> list[Lesson]:
    """Drop the duplicate lessons that arise when two devices each had an LLM read the same part of
    a conversation. The lessons from the earlier reading are kept.

    That way a lesson that the user deleted does not return when the other device's version syncs
    in. A lesson from the later reading is kept only if it replaced an old lesson that the earlier
    reading did not replace: dropping it would leave neither the old lesson nor the new.
    """

    def replaced_by(*ids: str) -> set[str]:
        return {_target(one) for id in ids for one in replacements.get(id, ())}

    quoted = {one.id: one.from_[0] for one in lessons if one.is_learned and one.from_}
    earlier: dict[str, list[Reading]] = defaultdict(list)
    repeats = set()
    for reading in readings:
        for first in earlier[reading.session]:
            settled = replaced_by(*ids_in(first.lessons))
            for id in quoted.keys() & ids_in(reading.lessons):
                if quoted[id] in first.turns and replaced_by(id) <= settled:
                    repeats.add(id)
        earlier[reading.session].append(reading)
    return [lesson for lesson in lessons if not (lesson.is_learned and lesson.id in repeats)]


def _merge_duplicates(lessons: list[Lesson]) -> list[Lesson]:
    """Merge near-identical lessons that LLMs wrote on different devices, keeping the later
    lesson."""
    learned: dict[str | None, list[Lesson]] = defaultdict(list)
    for lesson in lessons:
        if lesson.is_learned:
            learned[lesson.project].append(lesson)
    merged = chain.from_iterable(map(_merge_within_project, learned.values()))
    return [*(lesson for lesson in lessons if not lesson.is_learned), *merged]


def _merge_within_project(learned: list[Lesson]) -> Iterable[Lesson]:
    # A file's name ends in its device's tag, so one look at the endings usually settles it.
    if len({lesson.path.rsplit(".", 2)[-2] for lesson in learned}) == 1:
        return learned
    learned = sorted(learned, key=lambda lesson: (lesson.t or 0, lesson.id))
    kept = dict(enumerate(learned))
    for at, later_at in alike_pairs([lesson.text for lesson in learned]):
        old, new = kept.get(at), kept.get(later_at)
        if old and new and device_of(old.path) != device_of(new.path):
            kept[later_at] = _joined(new, kept.pop(at))
    return kept.values()


def _joined(kept: Lesson, duplicate: Lesson) -> Lesson:
    is_new = not set(kept.from_) & set(duplicate.from_)
    return replace(
        kept,
        from_=list(
            dict.fromkeys([*kept.from_[:1], *duplicate.from_[:1], *kept.from_, *duplicate.from_])
        ),
        times=kept.times + duplicate.times * is_new,
        duplicates=[
            id for id in (*kept.duplicates, duplicate.id, *duplicate.duplicates) if id != kept.id
        ],
    )
