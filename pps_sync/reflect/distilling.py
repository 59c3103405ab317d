"""Stores the facts and triplets (subject-relation-object statements) that an LLM, or the offline
rules, extracted from a day's events.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pps_sync.formats.events import derived_id
from pps_sync.formats.facts import Fact, fact_id, fact_record_id
from pps_sync.formats.json_lines import JS_WHITESPACE, as_text
from pps_sync.formats.records import project_key
from pps_sync.formats.triplets import name_key, triplet_event, upper_snake
from pps_sync.reflect.earlier import superseded
from pps_sync.reflect.steps import Step, as_said, coverage_of
from pps_sync.reflect.writers.base import Findings, FoundFact, FoundRelation, Said
from pps_sync.store.facts_file import merge_into_own_file
from pps_sync.store.store import Store


class Distiller:
    """Stores the facts and triplets (subject-relation-object statements) that one run of reflection
    extracts from a namespace's events.

    Their ids and times come from the source events and never from the clock, so processing the same
    events again gives the same records.
    """

    def __init__(self, store: Store, ns: str, writer: str) -> None:
        self._store, self._ns, self._writer = store, ns, writer

    @cached_property
    def _made_before(self) -> set[str]:
        marks = coverage_of(self._store, self._ns, "distil").marks()
        return {str(id) for mark in marks for id in _listed(mark.fields.get("facts"))}

    def store(self, step: Step, findings: Findings) -> tuple[str, int, int]:
        """Save the facts and triplets (graph edges) found in a batch of events, and mark the events
        as processed, so that facts are not extracted from them again.

        Returns the path of the facts file, and the numbers of facts and triplets.
        """
        store, ns = self._store, self._ns
        times = {event.id: event.t or 0 for event in step.events}
        sources = {event.id: as_said(event) for event in step.events}
        facts = self._facts(findings.facts, sources)
        path = merge_into_own_file(store, ns, step.day, facts)
        triplets = self.triplets(findings.relations, sources)
        marks = coverage_of(store, ns, "distil").as_events(path, list(times.items()))
        if made := sorted(fact_record_id(ns, fact["id"]) for fact in facts):
            marks[0]["facts"] = made
        store.events.append(triplets, verbatim=True)
        # Mark the source events as processed last. After a crash they are then still unmarked, and
        # the next run extracts their facts again.
        store.events.append(marks)
        return path, len(facts), len(triplets)

    def triplets(
        self, found: list[FoundRelation], sources: dict[str, Said]
    ) -> list[dict[str, Any]]:
        """Build a `triplet` event (a subject-relation-object statement) for each relation found,
        leaving out relations that the log already has.
        """
        made = (
            event
            for relation in found
            for project, events in _by_project(relation, sources)
            for event in self._triplet(relation._replace(events=events), project, sources)
        )
        return list({event["id"]: event for event in made}.values())

    def _facts(self, found: list[FoundFact], sources: dict[str, Said]) -> list[Fact]:
        by_id: dict[str, Fact] = {}
        for one in found:
            for project, events in _by_project(one, sources):
                new = self._with_project(one, project, by_id)
                fact = by_id.setdefault(new["id"], new | {"events": set(), "supersedes": set()})
                fact["events"].update(events)
                text = f"{one.subject}: {one.value}"
                fact["supersedes"] |= superseded(self._store, one.replaces, text, project)
        times = {id: said.t for id, said in sources.items()}
        return [fact for new in by_id.values() for fact in self._dated(new, times)]

    def _with_project(self, one: FoundFact, project: str | None, made: dict[str, Fact]) -> Fact:
        """Build the stored form of a newly found fact, which was stated in `project`.

        A fact's id is derived from its words. So if another project already has the same fact, the
        new fact gets "(in PROJECT)" added to its value, which gives it a different id. If the same
        fact is already stored for all projects, the new fact gets no project either.
        """
        subject, value = one.subject.strip(JS_WHITESPACE), one.value.strip(JS_WHITESPACE)
        id = fact_id(one.type, subject, value)
        copies = self._store.events.copies(fact_record_id(self._ns, id))
        if existing := made.get(id) or next((copy.fields for copy in copies), None):
            theirs = as_text(existing.get("project") or "") or None
            if theirs is None:
                project = None
            elif project_key(self._store.census.current_name(theirs)) != project_key(project):
                value += f" (in {project or 'every project'})"
                id = fact_id(one.type, subject, value)
        fact = {"id": id, "type": one.type, "subject": subject, "value": value}
        return fact | ({"project": project} if project else {})

    def _dated(self, fact: Fact, times: dict[str, int]) -> list[Fact]:
        """Add to a fact when it was first and last stated, and how many events state it.

        Returns the fact in a list. The list is empty if a person has corrected, forgotten or
        deleted this fact, so that reflection does not bring it back.
        """
        name = fact_record_id(self._ns, fact["id"])
        copies = [copy.fields for copy in self._store.events.copies(name)]
        was_forgotten = bool(copies) and self._store.events.get(name) is None
        was_deleted = not copies and name in self._made_before
        if was_forgotten or was_deleted or any(map(_was_corrected, copies)):
            return []
        seen = [times[id] for id in fact["events"]]
        earlier = {str(id) for copy in copies for id in _listed(copy.get("events"))}
        counts = {
            "firstSeen": min(seen),
            "lastSeen": max(seen),
            "sources": len(earlier | fact["events"]),
        }
        replaced = fact.pop("supersedes").union(
            str(id) for copy in copies for id in _listed(copy.get("supersedes"))
        ) - {name}
        if replaced:
            fact["supersedes"] = sorted(replaced)
        return [fact | counts | {"events": sorted(fact["events"]), "writer": self._writer}]

    def _triplet(
        self, found: FoundRelation, project: str | None, sources: dict[str, Said]
    ) -> list[dict[str, Any]]:
        first = min(found.events, key=lambda id: (sources[id].t, id))
        edge = name_key(found.subject), upper_snake(found.predicate), name_key(found.object)
        id = derived_id(self._ns, "triplet", *edge, first)
        if not all(edge) or self._store.events.copies(id):
            return []
        event = triplet_event(
            found.subject,
            found.predicate,
            found.object,
            ns=self._ns,
            text=found.text,
            subject_type=found.subject_type,
            object_type=found.object_type,
            events=sorted(found.events),
            writer=self._writer,
            id=id,
            supersedes=sorted(superseded(self._store, found.replaces, found.text, project)),
            t=sources[first].t,
        )
        return [event | ({"project": project} if project else {})]


def _by_project(
    found: FoundFact | FoundRelation, sources: dict[str, Said]
) -> Iterator[tuple[str | None, tuple[str, ...]]]:
    """Yield each project in which a fact or relation was stated, with the ids of the source events
    in that project."""
    projects = {id: None if found.is_everywhere else sources[id].project for id in found.events}
    for project in dict.fromkeys(projects.values()):
        yield project, tuple(id for id in found.events if projects[id] == project)


def _was_corrected(fact: Fact) -> bool:
    parts = (as_text(fact.get(name) or "") for name in ("type", "subject", "value"))
    return bool(fact.get("id") != fact_id(*parts))


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else []
