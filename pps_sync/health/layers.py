"""Reports the health of each kind of memory in a namespace.

The kinds have the layer names of the Pattern Persistence System, a predecessor of pps-sync.
"""

import msgspec

from pps_sync.folder.layout import classify
from pps_sync.formats.kinds import KINDS
from pps_sync.formats.records import Problem
from pps_sync.layers.crystals import Crystals
from pps_sync.store.store import Store

_PROBLEMS_SHOWN = 10


class LayerHealth(msgspec.Struct, frozen=True):
    available: bool
    message: str
    details: dict[str, object]


def read_health(store: Store, ns: str) -> dict[str, LayerHealth]:
    health: dict[str, LayerHealth] = {}
    counts = store.census.count((name for name, kind in KINDS.items() if kind.layer), ns)
    for name, kind in KINDS.items():
        if kind.layer:
            layer = health.setdefault(kind.layer, LayerHealth(True, "ready", {}))
            layer.details[name] = counts[name]
    if breaks := Crystals(store).chain_problems(ns=ns):
        name = str(KINDS["crystal"].layer)
        health[name] = LayerHealth(True, breaks[0].message, health[name].details)
    pending, trouble = store.census.vectors_pending(), store.model.problem
    state = "still being made; keywords find everything" if pending else "ready"
    health["vectors"] = LayerHealth(not trouble, trouble or state, {"model": store.model.name})
    problems = [problem for problem in store.files.problems() if _is_visible(problem, ns)]
    trouble = store.folder.absence() or store.folder.format_problem()
    state = f"{len(problems)} files or lines cannot be read" if problems else "ready"
    shown: dict[str, object] = {"problems": problems[:_PROBLEMS_SHOWN]}
    return health | {"folder": LayerHealth(not trouble, trouble or state, shown)}


def _is_visible(problem: Problem, ns: str) -> bool:
    """Return whether the namespace `ns` may see a report of an unreadable file (a problem). The
    file's path could reveal the title of another namespace's note."""
    place = classify(problem.path)
    if place is None:
        return False
    if place.reader == "log":
        return place.original.rpartition("/")[2].split(".")[1] in (ns, "jsonl")
    return place.ns in (None, ns)
