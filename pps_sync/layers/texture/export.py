"""Exports the graph for other programs, with one node for an entity and all its aliases."""

import io
import re
from typing import Any

import msgspec

from pps_sync.formats.times import iso
from pps_sync.index.graph.graph import TextureGraph
from pps_sync.layers.texture.results import fact_of_edge

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def node_link(graph: TextureGraph, *, superseded: bool) -> dict[str, Any]:
    """Return the graph in the form that `networkx.node_link_graph` reads."""
    ledger = graph.ledger
    keys = sorted(key for key in ledger.edges if superseded or ledger.replacement(key) is None)
    nodes: list[dict[str, Any]] = []
    entities: dict[str, dict[str, Any]] = {}
    # Notes sort first, so an entity that has a note is labelled with its title.
    for node in sorted({*graph.notes, *(end for key in keys for end in key[:2])}):
        if node not in entities:
            nodes.append({"id": f"n{len(nodes)}", "label": graph.label(node)})
            entities |= dict.fromkeys(graph.entity(node), nodes[-1])
            if node in graph.notes:
                nodes[-1]["path"] = graph.notes[node].path
    edges: list[dict[str, Any]] = []
    for key in keys:
        start, end = entities[key[0]], entities[key[1]]
        for source in ledger.sources(key):
            for entity, type in ((start, source.subject_type), (end, source.object_type)):
                if type:
                    entity.setdefault("type", type)
        ends = {"source": start["id"], "target": end["id"], "key": f"e{len(edges)}"}
        edges.append(ends | msgspec.to_builtins(fact_of_edge(ledger, key)))
    return {"directed": True, "multigraph": True, "graph": {}, "nodes": nodes, "edges": edges}


def as_graphml(data: dict[str, Any]) -> str:
    import networkx

    graph: Any = networkx.MultiDiGraph()
    for node in data["nodes"]:
        graph.add_node(node["id"], **_attributes(node, "id"))
    for edge in data["edges"]:
        extra = {"fact_id": edge["id"], "time": None if edge["t"] is None else iso(edge["t"])}
        attributes = _attributes(edge | extra, "source", "target", "key", "id", "t")
        graph.add_edge(edge["source"], edge["target"], edge["key"], **attributes)
    written = io.BytesIO()
    networkx.write_graphml_xml(graph, written)
    return written.getvalue().decode()


def _attributes(fields: dict[str, Any], *left_out: str) -> dict[str, str]:
    return {
        name: _NOT_XML.sub("\ufffd", v if isinstance(v, str) else msgspec.json.encode(v).decode())
        for name, v in fields.items()
        if v is not None and name not in left_out
    }
