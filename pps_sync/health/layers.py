"""One namespace's layers at a glance, under the names that PPS gives them."""

import msgspec

from pps_sync.engine.engine import Engine
from pps_sync.folder.layout import classify
from pps_sync.formats.records import Problem
from pps_sync.index.generation import Generation

_LAYERS = {
    "raw_capture": ("message",),
    "core_anchors": ("anchor",),
    "rich_texture": ("triplet", "fact", "episode"),
    "crystallization": ("crystal", "summary"),
    "inventory": ("inventory",),
    "knowledge": ("note",),
}
_PROBLEMS_SHOWN = 10
_COUNTS = """
    SELECT kind, count(*) FROM items WHERE family != 'passage' AND (ns = ? OR ns IS NULL)
    AND kind IN (SELECT value FROM json_each(?)) GROUP BY kind
"""


class LayerHealth(msgspec.Struct, frozen=True):
    available: bool
    message: str
    details: dict[str, object]


def read_health(engine: Engine, ns: str) -> dict[str, LayerHealth]:
    def answer(indices: Generation) -> dict[str, LayerHealth]:
        kinds = msgspec.json.encode([kind for its in _LAYERS.values() for kind in its]).decode()
        counts: dict[str, int] = dict(indices.catalog.query(_COUNTS, [ns, kinds]))
        health = {
            name: LayerHealth(True, "ready", {kind: counts.get(kind, 0) for kind in kinds})
            for name, kinds in _LAYERS.items()
        }
        pending, trouble = engine.model.count_pending(indices), engine.model.problem
        state = "still being made; keywords find everything" if pending else "ready"
        health["vectors"] = LayerHealth(not trouble, trouble or state, {"model": engine.model.name})
        problems = [p for p in indices.catalog.problems() if _is_visible(p, ns)]
        trouble = engine.folder.absence() or engine.folder.format_problem()
        state = f"{len(problems)} files or lines cannot be read" if problems else "ready"
        health["folder"] = LayerHealth(
            not trouble, trouble or state, {"problems": problems[:_PROBLEMS_SHOWN]}
        )
        return health

    return engine.read(answer)


def _is_visible(problem: Problem, ns: str) -> bool:
    """A path can give away another namespace's name and titles."""
    place = classify(problem.path)
    if place is None:
        return False
    if place.reader == "log":
        return place.original.rpartition("/")[2].split(".")[1] in (ns, "jsonl")
    return place.ns in (None, ns)
