"""Finds earlier facts to show an LLM while it extracts new facts, and works out which earlier facts
a new fact replaces."""

from collections.abc import Iterator, Sequence
from functools import cache

from pps_sync.formats.records import Record, project_key
from pps_sync.formats.triplets import name_key
from pps_sync.index.catalog.rows import project_of
from pps_sync.index.scope import Scope
from pps_sync.layers.facts import replaced_ids
from pps_sync.layers.turns.turns import label
from pps_sync.reflect.writers.base import Earlier, Known, Said
from pps_sync.store.store import Store

_MOST_HITS = 8  # the most earlier facts that are looked up for one event
_QUERY_CHARACTERS = 600


def earlier_in(store: Store, ns: str) -> Earlier:
    replaced = cache(lambda: replaced_ids(store, ns))

    def earlier(said: Said) -> list[Known]:
        scope = Scope(ns, ("fact", "triplet"), project=said.project, or_no_project=True)
        if not (query := said.text.strip()[:_QUERY_CHARACTERS]):
            return []
        hits = store.search.ranked(query, scope, 3 * _MOST_HITS, may_embed=False)
        return [
            Known(record.id, record.t or 0, record.text, project_of(record, record.original))
            for record in (hit.record for hit in hits)
            if (record.t or 0) < said.t
            and record.id not in replaced()
            and said.id not in (record.fields.get("events") or ())
        ][:_MOST_HITS]

    return earlier


def superseded(store: Store, named: Sequence[str], text: str, project: str | None) -> set[str]:
    """Return the ids of the stored facts and triplets (graph edges) that a new statement replaces.

    `named` has the ids that the LLM says are outdated by the statement `text`. Ids that a statement
    made in `project` may not replace are left out, and triplets that repeat an outdated fact are
    added.
    """
    old = [r for r in map(store.events.get, named) if r and _may_replace(r, project)]
    return {id for record in old for id in (record.id, *_repeats(store, record, text))}


def _may_replace(old: Record, project: str | None) -> bool:
    """Tell whether a statement made in `project` may replace the fact `old`.

    A statement made in one project cannot replace another project's fact, or a preference that
    holds everywhere.
    """
    if theirs := project_key(project_of(old, old.original)):
        return project_key(project) in (None, theirs)
    return project is None or old.fields.get("type") != "preference"


def _repeats(store: Store, fact: Record, new_text: str) -> Iterator[str]:
    """Yield the ids of the triplets (subject-relation-object statements) that repeat an outdated
    fact, so that they are replaced along with the fact.

    A triplet repeats the fact if both were extracted from the same event, and the fact's text
    contains the triplet's subject and object. If `new_text`, the replacing statement, contains both
    too, the triplet may still be true and is not yielded.
    """
    sources = fact.fields.get("events")
    if fact.kind == "fact" and isinstance(sources, list) and sources:
        old, new = name_key(fact.text), name_key(new_text)
        for record in store.events.made_from([str(id) for id in sources]):
            ends = [name_key(label(record, end) or "") for end in ("subject", "object")]
            is_repeat = record.kind == "triplet" and all(end in old for end in ends)
            if is_repeat and not all(end in new for end in ends):
                yield record.id
