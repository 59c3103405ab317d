"""The hnswlib graph over a vector file's slots: a disposable short cut for large memories.

Nothing is ever deleted from it. Searches skip slots that are no longer wanted and compare
slots that it lacks directly, until there are enough of either to be worth a rewrite.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from pps_sync.index.sealed import discard_sealed, find_sealed, is_intact, save_sealed
from pps_sync.index.vector_file import Integers, VectorFile, Vectors

_LINKS, _BUILD_EFFORT = 24, 160
_ADDED_AT_ONCE = 4_000


class Graph:
    def __init__(self, file: VectorFile) -> None:
        self._file = file
        self._index: Any = None
        self._loaded: Path | None = None
        self.slots: Integers = np.zeros(0, np.int64)

    def _saved(self) -> Path | None:
        return find_sealed(self._file.path.parent, f"graph-{self._file.epoch}")

    def load(self) -> bool:
        """Take up the saved graph, if there is a sound one."""
        saved = self._saved()
        if saved != self._loaded:
            self._index, self._loaded, self.slots = None, saved, np.zeros(0, np.int64)
            if saved is not None and not self._read(saved):
                self.discard()
        return self._index is not None

    def _read(self, saved: Path) -> bool:
        if not is_intact(saved):  # hnswlib would load it, then crash the process
            return False
        index = self._new()
        try:
            index.load_index(str(saved))
        except RuntimeError:  # cut short by a full disk, which hnswlib does not report
            return False
        slots = np.array(index.get_ids_list(), np.int64)
        if len(slots) and slots.max() >= len(self._file):
            return False
        self._index, self.slots = index, slots
        return True

    def _new(self) -> Any:
        import hnswlib

        return hnswlib.Index(space="ip", dim=self._file.vectors.shape[1])

    def saved_slots(self) -> Integers:
        """The slots in the saved graph, without loading it."""
        listed = find_sealed(self._file.path.parent, f"graph-slots-{self._file.epoch}")
        if self._saved() is None or listed is None or not is_intact(listed):
            return np.zeros(0, np.int64)
        return np.fromfile(listed, np.int64)

    def write(self, slots: Integers, *, anew: bool, keep_going: Callable[[], bool]) -> None:
        """Save a graph that holds `slots`. If told to stop, it saves those added so far."""
        if anew or not self.load():
            index, held = self._new(), np.zeros(0, np.int64)
            index.init_index(len(slots), M=_LINKS, ef_construction=_BUILD_EFFORT)
        else:
            index, held = self._index, self.slots
        self._index, self._loaded = None, None
        missing = np.setdiff1d(slots, held)
        index.resize_index(len(held) + len(missing))
        for start in range(0, len(missing), _ADDED_AT_ONCE):
            batch = missing[start : start + _ADDED_AT_ONCE]
            index.add_items(self._file.vectors[batch], batch)
            held = np.concatenate([held, batch])
            if not keep_going():
                break
        directory, epoch = self._file.path.parent, self._file.epoch
        save_sealed(directory, f"graph-{epoch}", lambda path: index.save_index(str(path)))
        save_sealed(directory, f"graph-slots-{epoch}", held.tofile)

    def discard(self) -> None:
        discard_sealed(self._file.path.parent, "graph-*")

    def nearest(self, query: Vectors, count: int) -> tuple[Integers, Vectors]:
        count = min(count, len(self.slots))
        self._index.set_ef(count)
        try:
            slots, distances = self._index.knn_query(query, k=count, num_threads=1)
        except RuntimeError:  # fewer can be reached than were asked for
            return np.zeros(0, np.int64), np.zeros(0, np.float32)
        return slots[0].astype(np.int64), 1 - distances[0]
