"""Turns facts and triplets (subject-relation-object statements) into knowledge-graph edges.

It also works out which edges a later statement has superseded.
"""

from collections.abc import Iterable
from functools import lru_cache

import msgspec

from pps_sync.formats.json_lines import as_text
from pps_sync.formats.records import Record
from pps_sync.formats.triplets import name_key, upper_snake

EdgeKey = tuple[str, str, str]  # two nodes and a predicate, in the order networkx takes them

_predicate = lru_cache(maxsize=1024)(upper_snake)


class Statement(msgspec.Struct, frozen=True, gc=False):
    """Records that one fact, triplet or note asserts one edge of the graph."""

    key: EdgeKey
    id: str
    kind: str
    subject: str
    object: str
    text: str
    t: int | None
    path: str
    supersedes: tuple[str, ...] = ()
    subject_type: str = ""
    object_type: str = ""
    is_distilled: bool = False

    @property
    def order(self) -> tuple[int, str]:
        """Return a sort key that puts the undated first, then the oldest."""
        return (-(2**62) if self.t is None else self.t), self.id

    def replaces(self, named: "Statement") -> bool:
        """Return whether this statement really supersedes `named`, a statement that it claims to
        replace.

        A fact that is said again keeps its id but gets a later time. So a statement that was
        extracted automatically does not supersede one that is now newer than itself. Nor does a
        statement supersede another with the same subject, relation and object.
        """
        is_back = self.is_distilled and named.order[0] > self.order[0]
        return self.key != named.key and not is_back


def statement_of(record: Record) -> Statement | None:
    """Return the statement in a triplet or fact, or None for other records or a missing name."""
    get = record.fields.get
    if record.family == "fact":
        parts = get("subject"), get("type"), get("value")
    elif record.family == "event" and record.kind == "triplet":
        parts = get("subject"), get("predicate"), get("object")
    else:
        return None
    subject, predicate, object = map(_text, parts)
    key = name_key(subject), name_key(object), _predicate(predicate) or "RELATES_TO"
    if not key[0] or not key[1]:
        return None
    named = get("supersedes")
    return Statement(
        key,
        record.id,
        record.kind,
        subject,
        object,
        record.text,
        record.t,
        record.path,
        tuple(map(_text, named if isinstance(named, list) else [named])) if named else (),
        _text(get("subject_type")),
        _text(get("object_type")),
        record.family == "fact" or bool(get("writer")),
    )


def _text(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else as_text(value)


class Ledger:
    """Groups statements (the facts and triplets that assert a graph edge) by edge. Its answers
    never depend on the order in which they were added.
    """

    def __init__(self, statements: Iterable[Statement] = ()) -> None:
        self.edges: dict[EdgeKey, list[Statement]] = {}
        self._replacers: dict[str, list[Statement]] = {}
        for statement in statements:
            self.add(statement)

    def add(self, statement: Statement) -> None:
        self.edges.setdefault(statement.key, []).append(statement)
        for id in statement.supersedes:
            self._replacers.setdefault(id, []).append(statement)

    def remove(self, statement: Statement) -> None:
        self.edges[statement.key].remove(statement)
        if not self.edges[statement.key]:
            del self.edges[statement.key]
        for id in statement.supersedes:
            self._replacers[id].remove(statement)

    def sources(self, key: EdgeKey) -> list[Statement]:
        """Return the facts, triplets and notes that assert an edge, as statements, newest first."""
        return sorted(self.edges.get(key, ()), key=lambda s: s.order, reverse=True)

    def replacement(self, key: EdgeKey) -> Statement | None:
        """Return the statement that superseded an edge, unless the edge was stated again later."""
        replacers, unnamed = [], []
        for source in self.edges.get(key, ()):
            if named_by := [r for r in self._replacers.get(source.id, ()) if r.replaces(source)]:
                replacers += named_by
            else:
                unnamed.append(source)
        last = max(replacers, key=lambda r: r.order, default=None)
        if last is None or any(source.order > last.order for source in unnamed):
            return None
        return last
