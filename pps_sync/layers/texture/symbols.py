"""Builds a graph of the relations between a project's code symbols, such as functions and classes.
It is separate from the knowledge graph of personal facts.
"""

from itertools import islice

from pps_sync.formats.kinds import SYMBOL
from pps_sync.formats.projects.encoding import record_id
from pps_sync.formats.projects.snapshot import Concept, Snapshot
from pps_sync.formats.triplets import name_key, sentence
from pps_sync.index.graph.graph import TextureGraph
from pps_sync.index.graph.statements import Statement
from pps_sync.layers.texture.results import Fact, fact_of_edge
from pps_sync.projects.snapshots import Snapshots
from pps_sync.store import learned
from pps_sync.store.learned import Listed
from pps_sync.store.store import Store


class _ProjectGraph:
    """Holds the graph of one project's code symbols, built from the stored analysis of its code."""

    def __init__(self, snapshot: Snapshot, listed: Listed) -> None:
        self.listed = listed
        self.graph = TextureGraph()
        self.ids_by_name: dict[str, list[str]] = {}
        concepts = {concept.id: concept for concept in snapshot.concepts}
        for concept in snapshot.concepts:
            for name in {name_key(concept.name), name_key(concept.qualified_name)}:
                self.ids_by_name.setdefault(name, []).append(concept.id)
            self.graph.update((), self._statements(concept, concepts))

    def _statements(self, concept: Concept, concepts: dict[str, Concept]) -> set[Statement]:
        # A symbol that the project uses but does not define gets a separate node for each user.
        # Otherwise a common symbol, such as `len`, would connect everything.
        ends = [("DEFINED_IN", f"{concept.id} file", f"{self.listed.project}/{concept.file}")]
        for relation, targets in concept.relations.items():
            for target in targets:
                known = concepts.get(target)
                node = known.id if known else f"{concept.id} {target}"
                ends.append((relation.upper(), node, known.qualified_name if known else target))
        subject, path = concept.qualified_name, self.listed.path
        t = concept.history[-1].t if concept.history else self.listed.learned
        return {
            Statement(
                (concept.id, node, predicate),
                record_id(path, concept.id),
                SYMBOL,
                subject,
                name,
                sentence(subject, predicate, name),
                t,
                path,
            )
            for predicate, node, name in ends
        }


class SymbolGraph:
    """Explores the code symbols of analysed projects, building each project's graph on demand."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._built: dict[str, _ProjectGraph] = {}

    def explore(self, name: str, depth: int, limit: int) -> list[Fact]:
        """List the edges around every symbol of that name, nearest first."""
        found = [
            fact_of_edge(project.graph.ledger, key, hops)
            for project in self._projects_with(name.strip())
            for id in project.ids_by_name.get(name_key(name), ())
            for hops, key in islice(project.graph.walk(id, depth, superseded=False), limit)
        ]
        distinct: dict[tuple[str, str], Fact] = {}
        for fact in sorted(found, key=lambda fact: fact.hops or 0):
            distinct.setdefault((fact.id, fact.text), fact)
        return list(distinct.values())[:limit]

    def _projects_with(self, name: str) -> list[_ProjectGraph]:
        paths, listings = (
            learned.with_symbol(self._store, name),
            learned.newest_snapshots(self._store),
        )
        graphs = []
        for project, listed in sorted(listings.items()):
            if listed.path not in paths:
                continue
            built = self._built.get(project)
            if built is None or built.listed != listed:
                if (snapshot := Snapshots(self._store).current(project)) is None:
                    continue
                built = self._built[project] = _ProjectGraph(snapshot, listed)
            graphs.append(built)
        return graphs
