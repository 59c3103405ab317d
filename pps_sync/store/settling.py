"""Finds out whether a resident that never answered made the writes that it had announced."""

from collections.abc import Sequence

from pps_sync.folder.root import outline
from pps_sync.handover.errand import Write
from pps_sync.store.store import Store


def writes_made(store: Store, announced: Sequence[Write]) -> list[Write]:
    """The resident announces a write under its lock, so once that is free, it is made or not."""
    for lock in ("log", "write"):
        with store.state.lock(lock):
            pass
    return [write for write in announced if _is_made(store.whole, write)]


def _is_made(store: Store, write: Write) -> bool:
    if "ids" in write:
        store.events.require_whole(*write["ids"])
        return bool(store.events.ever_held(write["ids"]))
    data = store.folder.read(write["path"])
    if data is None or write["after"] is None:
        return data is None and write["after"] is None
    size, _ = write["after"]  # more may have been appended since
    return bool(outline(data) != write["before"] and outline(data[:size]) == write["after"])
