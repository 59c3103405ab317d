"""Tracks when each code symbol (concept) was added, changed, moved or removed, from one run of `pps
learn` to the next.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from msgspec.structs import replace

from pps_sync.formats.projects.snapshot import Change, Concept

MAX_CHANGES = 10
MAX_REMOVED = 500
REMOVED_KEPT_MS = 30 * 86_400_000

_Likeness = Callable[[Concept], Hashable]

# Ways to match a new symbol with a symbol that has vanished, and so detect a move, most reliable
# first.
_LIKENESSES: tuple[_Likeness, ...] = (
    lambda concept: (concept.type, concept.qualified_name, concept.digest),
    lambda concept: (concept.type, concept.digest),
    lambda concept: (concept.type, concept.qualified_name, concept.signature),
)


def with_history(
    concepts: Sequence[Concept], before: Sequence[Concept], removed: Sequence[Concept], now: int
) -> tuple[list[Concept], list[Concept]]:
    """Return the code symbols (concepts) with their change histories updated, and the recently
    removed symbols, newest first.
    """
    earlier = {concept.id: concept for concept in before}
    gone = {concept.id: concept for concept in removed}
    present = {concept.id for concept in concepts}
    vanished = {id: concept for id, concept in earlier.items() if id not in present}
    arrived = {concept.id: concept for concept in concepts if concept.id not in earlier}
    origins: dict[str, Concept] = {}
    for likeness in _LIKENESSES:
        olds, news = _unique(vanished.values(), likeness), _unique(arrived.values(), likeness)
        for key in olds.keys() & news.keys():
            origins[arrived.pop(news[key]).id] = vanished.pop(olds[key])

    def traced(concept: Concept) -> Concept:
        old = earlier.get(concept.id) or origins.get(concept.id)
        if old is None:
            return _changed(concept, gone.get(concept.id, concept).history, ["added"], now)
        changes = ["moved"] * (old.id != concept.id) + ["modified"] * (old.digest != concept.digest)
        return _changed(concept, old.history, changes, now)

    lately = [
        _changed(replace(concept, relations={}), concept.history, ["removed"], now)
        for concept in vanished.values()
    ] + [
        concept
        for concept in removed
        if concept.id not in present
        and any(now - change.t < REMOVED_KEPT_MS for change in concept.history[-1:])
    ]
    return [traced(concept) for concept in concepts], lately[:MAX_REMOVED]


def _unique(concepts: Iterable[Concept], likeness: _Likeness) -> dict[Hashable, str]:
    groups = defaultdict(list)
    for concept in concepts:
        groups[likeness(concept)].append(concept.id)
    return {key: ids[0] for key, ids in groups.items() if len(ids) == 1}


def _changed(concept: Concept, history: list[Change], changes: list[str], now: int) -> Concept:
    history = history + [Change(now, change) for change in changes]
    return replace(concept, history=history[:1] + history[1:][1 - MAX_CHANGES :])
