"""Imports the Pattern Persistence System's knowledge graph exports: a persona's edges, a saved
search, or the web page's graph.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pps_sync.errors import InvalidInput, PpsError
from pps_sync.formats.events import derived_id
from pps_sync.formats.loose_json import list_at, object_at, text_at
from pps_sync.formats.times import stored_time
from pps_sync.formats.triplets import triplet_event
from pps_sync.transfer.importers.entries import Context, Entry, Found, Skip
from pps_sync.transfer.importers.reading.files import head, modified

_MARKS = re.compile(
    rb'(?s)\s*\{(?:(?=.*"edges"\s*:)(?=.*"(?:entity|relevance)"\s*:)|(?=.*"relevance_score"\s*:))'
)
_BEFORE_THE_FACT = re.compile(r"^.*? (?:→ .*? →|-\[.*?\]->) .*?(?:: |$)", re.DOTALL)


class _Edge(NamedTuple):
    subject: str
    predicate: str
    object: str
    fact: str
    time: str = ""


def has_export_name(file: Path) -> bool:
    return file.match("entity_edges_*.json") and file.is_file()


def is_export(file: Path) -> bool:
    return has_export_name(file) or (file.suffix == ".json" and bool(_MARKS.match(head(file))))


def read(file: Path, ns: str, context: Context) -> Found:
    try:
        export = json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise PpsError(
            f"{file} is cut short or not valid JSON ({error}); export it again, or move it away"
        ) from error
    if not isinstance(export, dict) or not {"edges", "results"} & export.keys():
        raise PpsError(f"{file} holds no list of edges; export it again, or move it away")
    for number, edge in enumerate(_edges(export), 1):
        where = f"{file.name}: edge {number}"
        if edge.predicate == "IS_DUPLICATE_OF":
            yield Skip("relations", "the graph's own bookkeeping")
            continue
        try:
            event = triplet_event(
                *edge[:3],
                ns=ns,
                text=edge.fact,
                id=derived_id(ns, "pps", "edge", *edge[:4]),
                t=stored_time(edge.time) or modified(file),
            )
        except InvalidInput:
            yield Skip("relations", "does not name both its ends", where)
        else:
            elsewhere = [derived_id(other, "pps", "edge", *edge[:4]) for other in context.removing]
            yield Entry("relations", [event], where=where, elsewhere=elsewhere)


def _edges(export: dict[str, Any]) -> Iterator[_Edge]:
    labels = {text_at(node, "id"): text_at(node, "label") for node in list_at(export, "nodes")}
    for edge in list_at(export, "edges"):
        if "entity" in export:
            ends = [text_at(export, "entity"), text_at(edge, "other_entity")]
            if isinstance(edge, dict) and not edge.get("is_outgoing", True):
                ends.reverse()
            predicate, fact = text_at(edge, "rel_type"), text_at(edge, "fact")
        else:
            ends = [labels.get(id := text_at(edge, end)) or id for end in ("source", "target")]
            predicate, fact = text_at(edge, "label"), _fact_in(edge)
        yield _Edge(ends[0], predicate or "RELATES_TO", ends[1], fact)
    for hit in list_at(export, "results"):
        about = object_at(hit, "metadata")
        subject, predicate, object = (
            text_at(about, default) or text_at(about, custom)
            for default, custom in (
                ("subject", "source_name"),
                ("predicate", "edge_type"),
                ("object", "target_name"),
            )
        )
        yield _Edge(subject, predicate, object, _fact_in(hit), text_at(about, "valid_at"))


def _fact_in(holder: object) -> str:
    return _BEFORE_THE_FACT.sub("", text_at(holder, "content"), count=1)
