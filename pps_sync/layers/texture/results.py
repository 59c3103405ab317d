"""Defines the records that queries of the knowledge graph (the "texture") return."""

import msgspec

from pps_sync.formats.records import Record
from pps_sync.index.graph.statements import EdgeKey, Ledger


class Source(msgspec.Struct, frozen=True):
    id: str
    path: str
    t: int | None


class Replacement(msgspec.Struct, frozen=True):
    id: str
    text: str
    t: int | None


class Fact(msgspec.Struct, frozen=True, omit_defaults=True):
    """Holds one result from the knowledge graph: a relation, or an episode (a piece of free text).

    A relation is worded as its newest source states it. An episode has no subject, predicate or
    object.
    """

    id: str  # the record's id or, for a relation that comes from a note, the note's path
    kind: str  # triplet, fact, episode, inventory, link, tag, project, blueprint or symbol
    text: str
    t: int | None
    path: str
    subject: str | None = None
    predicate: str | None = None
    object: str | None = None
    sources: tuple[Source, ...] = ()  # newest first
    superseded_by: Replacement | None = None
    channel: str | None = None
    hops: int | None = None
    score: float | None = None


def fact_of_edge(ledger: Ledger, key: EdgeKey, hops: int | None = None) -> Fact:
    sources, later = ledger.sources(key), ledger.replacement(key)
    newest = sources[0]
    return Fact(
        newest.id,
        newest.kind,
        newest.text,
        newest.t,
        newest.path,
        newest.subject,
        key[2],
        newest.object,
        tuple(Source(s.id, s.path, s.t) for s in sources),
        None if later is None else Replacement(later.id, later.text, later.t),
        hops=hops,
    )


def fact_of_record(record: Record) -> Fact:
    channel = record.fields.get("channel")
    return Fact(
        record.id,
        record.kind,
        record.text,
        record.t,
        record.path,
        sources=(Source(record.id, record.path, record.t),),
        channel=channel if isinstance(channel, str) else None,
    )
