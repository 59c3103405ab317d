"""Keeps an hnswlib nearest-neighbour graph of the vectors in a vector file, identified by their
positions (slots). It is a cache that speeds up mid-sized searches.

Nothing is ever deleted from it. Searches skip slots that are no longer wanted and compare
slots that it lacks directly, until there are enough of either to be worth a rewrite.
"""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from pps_sync.errors import adding_extra
from pps_sync.index.vectors.checksummed import (
    discard_checksummed,
    find_checksummed,
    is_intact,
    save_checksummed,
)
from pps_sync.index.vectors.file import Integers, VectorFile, Vectors

_LINKS, _BUILD_EFFORT = 24, 160
_ADDED_AT_ONCE = 4_000


def obstacle(directory: Path) -> str | None:
    """Return why hnswlib cannot be used here, with the remedy, or None if it can."""
    try:
        import hnswlib  # noqa: F401

        _c_path(directory)
    except ImportError:
        return f"hnswlib is not installed; with a C++ compiler, {adding_extra('hnsw')}"
    except UnicodeEncodeError:
        return f"hnswlib cannot open files in {directory}; set PPS_HOME to a path in plain letters"
    return None


def _c_path(path: Path) -> bytes:
    """Encode a path for C's `fopen`, which on Windows takes only the system's code page."""
    if sys.platform == "win32":
        import ctypes

        existing = next(above for above in (path, *path.parents) if above.exists())
        # the 8.3 name, such as JOSE~1, if the disk has them
        short = ctypes.create_unicode_buffer(32_768)
        ctypes.windll.kernel32.GetShortPathNameW(str(existing), short, len(short))
        return str(Path(short.value or existing, path.relative_to(existing))).encode("mbcs")
    return os.fsencode(path)


class Graph:
    def __init__(self, file: VectorFile) -> None:
        self._file = file
        self._index: Any = None
        self._loaded: object = None
        self.slots: Integers = np.zeros(0, np.int64)

    def _saved(self) -> Path | None:
        return find_checksummed(self._file.path.parent, f"hnsw-graph-{self._file.epoch}")

    def _listing(self) -> Path | None:
        return find_checksummed(self._file.path.parent, f"hnsw-graph-keys-{self._file.epoch}")

    def version(self) -> object:
        return self._saved(), self._listing(), self._file.resets

    def load(self) -> bool:
        """Load the saved graph, and return whether a valid one is available."""
        version = self.version()
        if version != self._loaded:
            saved = self._saved()
            self._index, self._loaded, self.slots = None, None, self.saved_slots()
            if saved is not None and len(self.slots):
                self._index, self._loaded = self._read(saved), version
                if self._index is None:
                    self.discard()
                elif self._index.get_current_count() != len(self.slots):
                    # the process saving the graph has not yet saved the list of its vectors
                    self._index = None
        return self._index is not None

    def _read(self, saved: Path) -> Any:
        if not is_intact(saved):  # hnswlib would load it, then crash the process
            return None
        index = self._new()
        try:
            index.load_index(_c_path(saved))
        except RuntimeError:  # cut short by a full disk, which hnswlib does not report
            return None
        return index

    def _new(self) -> Any:
        import hnswlib

        return hnswlib.Index(space="ip", dim=self._file.dimensions)

    def saved_slots(self) -> Integers:
        """Return the positions (slots) of the vectors that the saved graph holds, without loading
        it.
        """
        listed = self._listing()
        if self._saved() is not None and listed is not None and is_intact(listed):
            with suppress(OSError):  # another process may have just replaced the file
                slots: Integers
                slots, keys = np.fromfile(listed, np.int64).reshape(2, -1)
                # Check the keys too. If the vector file was truncated and then refilled, the same
                # positions now hold other vectors.
                if (self._file.slots(keys) == slots).all():
                    return slots
        return np.zeros(0, np.int64)

    def write(self, slots: Integers, *, anew: bool, keep_going: Callable[[], bool]) -> None:
        """Save a nearest-neighbour graph of the vectors at these positions (`slots`). If asked to
        stop early, save the graph of the vectors added so far."""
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
            index.add_items(np.nan_to_num(self._file.read(self._file.keys_in(batch))), batch)
            held = np.concatenate([held, batch])
            if not keep_going():
                break
        directory, epoch = self._file.path.parent, self._file.epoch
        save_checksummed(
            directory, f"hnsw-graph-{epoch}", lambda path: index.save_index(_c_path(path))
        )
        save_checksummed(
            directory, f"hnsw-graph-keys-{epoch}", np.stack([held, self._file.keys_in(held)]).tofile
        )

    def discard(self) -> None:
        # the pattern also matches other versions' graphs
        discard_checksummed(self._file.path.parent, "*graph-*")

    def nearest(self, query: Vectors, count: int) -> Integers:
        count = min(count, len(self.slots))
        self._index.set_ef(count)
        try:
            slots, _ = self._index.knn_query(query, k=count, num_threads=1)
        except RuntimeError:  # the graph reaches fewer neighbours than were asked for
            return np.zeros(0, np.int64)
        return np.array(slots[0], np.int64)
