"""Keeps what `statements` found for a project, so that a start-up need not find it again.

The file holds ids and places but no text, so that a purge has nothing to find in it.
"""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from pps_sync.agents.recall.excerpts import Excerpt
from pps_sync.agents.recall.ledger import Part
from pps_sync.agents.recall.wording import may_settle
from pps_sync.handover.card import version_at_start
from pps_sync.home.files import write_atomically
from pps_sync.store.store import Store

LaidDown = list[tuple[float, bool, Excerpt]]  # how surely, whether as a rule, and what

_MOST_ARRIVALS = 100  # turns that settle nothing still raise the bar, slowly


class _Kept(msgspec.Struct):
    basis: tuple[str, ...]
    row: int  # how far the catalog had come
    vectors: int | None  # how many bytes of them there were, if some were missing
    found: list[tuple[float, bool, Part]]


def laid_down(store: Store, ns: str, project: str | None) -> LaidDown:
    file = store.state.laid_down / sha256(ascii((ns, project)).encode()).hexdigest()[:24]
    catalog, row = store.turns.progress()
    model, vectors = store.model.vectors_so_far()
    basis = (version_at_start(), catalog, model)
    with suppress(OSError, msgspec.DecodeError):
        kept = msgspec.json.decode(file.read_bytes(), type=_Kept)
        is_alike = kept.basis == basis and kept.vectors in (None, vectors)
        if is_alike and (found := _if_current(store, ns, kept)) is not None:
            return found

    from pps_sync.agents.recall.statements import unchanged

    lacking = vectors if store.meanings.are_missing() else None
    found = unchanged(store, ns, project)
    if not store.census.is_partial():
        parts = [(m, r, Part("", e.record.id, e.why, e.start, e.end, e.mark)) for m, r, e in found]
        _save(file, _Kept(basis, row, lacking, parts))
    return found


def _if_current(store: Store, ns: str, kept: _Kept) -> LaidDown | None:
    arrivals = store.turns.said_after(kept.row, ns, _MOST_ARRIVALS)
    if len(arrivals) == _MOST_ARRIVALS or any(map(may_settle, arrivals)):
        return None
    found = []
    for margin, is_rule, part in kept.found:
        if (record := store.events.get(part.id)) is None:
            return None
        found.append((margin, is_rule, Excerpt(record, part.why, part.start, part.end, part.mark)))
    return found


def _save(file: Path, kept: _Kept) -> None:
    with suppress(OSError):  # only a short cut
        file.parent.mkdir(exist_ok=True)
        write_atomically(file, msgspec.json.encode(kept), durable=False)
