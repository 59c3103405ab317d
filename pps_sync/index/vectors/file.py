"""Stores vectors by key in an append-only file. A torn or damaged entry counts as missing.

Only the keys are kept in memory, plus the vectors if the file is small. The file is never
memory-mapped: the pages would count as the process's memory, and Windows could not replace it.
"""

import os
import secrets
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from io import FileIO
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pps_sync.home.files import retry_while_busy
from pps_sync.home.state import OsLock
from pps_sync.index.vectors.checksummed import discard_checksummed, load_arrays, save_arrays

Vectors = NDArray[np.float32]
Integers = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]
_Entries = NDArray[np.uint32]

# the file's header: magic, dimensions twice, a spare, and an id (epoch) that changes when the file
# is rewritten
_HEADER = struct.Struct("<4sIII16s")
_MAGIC = b"ppsv"
_LEAD = 4  # 32-bit words before each vector: two of key, a checksum and a spare
_SALT = 0x9E3779B9  # what each entry's words sum to; not 0, so that zeroed bytes fail the check
_READ_AT_ONCE = 1_024  # how many entries are read from the file at a time
_FOUND_AT_ONCE = 1 << 18  # how many keys are looked up at a time
# Arrays computed from the file's entries are saved to disk again after this many new entries. Fewer
# entries are as quick to read again from the file.
_SAVED_AFTER = 12_000


class _SortedKeys:
    def __init__(self, keys: Integers, slots: Integers) -> None:
        self.keys, self.slots = keys, slots

    def find(self, wanted: Integers) -> Integers:
        found = np.full(len(wanted), -1, np.int32)
        for start in range(0, len(wanted) if len(self.keys) else 0, _FOUND_AT_ONCE):
            some = wanted[start : start + _FOUND_AT_ONCE]
            order = np.argsort(some)  # searching in sorted order is quicker
            some = some[order]
            at = np.searchsorted(self.keys, some).clip(max=len(self.keys) - 1)
            found[start + order] = np.where(self.keys[at] == some, self.slots[at], -1)
        return found

    def plus(self, keys: Integers, slots: Integers) -> "_SortedKeys":
        order = np.argsort(keys, kind="stable")
        keys, slots = keys[order], slots[order]
        at = np.searchsorted(self.keys, keys, "right")
        return _SortedKeys(np.insert(self.keys, at, keys), np.insert(self.slots, at, slots))


_NO_KEYS = _SortedKeys(np.zeros(0, np.int64), np.zeros(0, np.int32))


class VectorFile:
    """Reads and writes a file of vectors. A vector's position in it (its slot) stays valid until
    the file is rewritten, which changes `epoch`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        # counts how often the file was replaced or truncated, which invalidates known positions
        self.resets = 0
        # set when a read meets damage, so that `refresh` checks every entry
        self.is_suspect = False
        self._forget()

    def _forget(self) -> None:
        self.epoch, self.dimensions = "", 0
        self.resets += 1
        self._count = self._saved = 0
        self._old = self._recent = _NO_KEYS
        self.release_memory()

    def release_memory(self) -> None:
        # the vectors kept in memory, with spare rows for appending
        self._held: Vectors = np.zeros((0, 0), np.float32)
        self._count_held = 0

    def __len__(self) -> int:
        return self._count

    # Keys

    def refresh(self) -> None:
        """Read the keys that any process has added."""
        # Check every entry again, so that the damaged vectors are computed again.
        if self.is_suspect:
            self.is_suspect = False
            self._forget()
            self._discard_derived()
        try:
            with retry_while_busy(lambda: FileIO(self.path)) as stream:
                dimensions, epoch = _read_header(stream)
                if epoch != self.epoch or self._count_in(stream) < len(self):
                    self._forget()
                    self.epoch, self.dimensions = epoch, dimensions
                    self._load_keys(stream)
                if (count := self._count_in(stream)) > len(self):
                    self._read_keys(stream, count)
        except FileNotFoundError:
            if self.epoch:
                self._forget()
        if self.is_worth_saving(self._saved):
            self._old, self._recent = self._all_keys(), _NO_KEYS
            self._saved = len(self)
            self.save_derived("keys", [self._old.keys, self._old.slots])

    def _load_keys(self, stream: FileIO) -> None:
        if saved := self.load_derived("keys"):
            # The file was truncated, so other vectors will reuse the positions (slots) that were
            # cut off.
            if saved[0] > self._count_in(stream):
                self._discard_derived()
            else:
                self._count = self._saved = saved[0]
                self._old = _SortedKeys(*saved[1])

    def _count_in(self, stream: FileIO) -> int:
        size = os.fstat(stream.fileno()).st_size - _HEADER.size
        return size // (4 * (_LEAD + self.dimensions)) if self.epoch else 0

    def _read_keys(self, stream: FileIO, count: int) -> None:
        keys, slots = [], []
        for start in range(len(self), count, _READ_AT_ONCE):
            wanted = np.arange(start, min(start + _READ_AT_ONCE, count), dtype=np.int32)
            entries = self._entries_at(stream, wanted)
            is_sound = _is_sound(entries)
            keys.append(_keys_of(entries)[is_sound])
            slots.append(wanted[is_sound])
        self._recent = self._recent.plus(np.concatenate(keys), np.concatenate(slots))
        self._count = count

    def _all_keys(self) -> _SortedKeys:
        """Return the keys of all vectors in the file, merged into one sorted array.

        Older and recent keys are kept in separate arrays, so that adding a key copies only the
        small recent one.
        """
        return self._old.plus(self._recent.keys, self._recent.slots)

    def slots(self, keys: Integers) -> Integers:
        """Return the position (slot) in the file of each key's vector, or -1 if it has none."""
        found = self._old.find(keys)
        missing = found < 0
        found[missing] = self._recent.find(keys[missing])
        return found

    # Vectors

    def read(self, keys: Integers) -> Vectors:
        """Return the vectors of these keys, with NaN for one that is missing or damaged."""
        return self.read_at(self.slots(keys), keys)

    def read_at(self, slots: Integers, keys: Integers) -> Vectors:
        """Return the vectors of these keys, given their positions (slots) in the file, with NaN for
        position -1 or a damaged or replaced entry.
        """
        if len(slots) and 0 <= slots.min() <= slots.max() < self._count_held:
            return self._held[slots]
        entries = self._read_entries(np.maximum(slots, 0))
        vectors = entries[:, _LEAD:].view(np.float32)
        is_wrong = ~_is_sound(entries) | (_keys_of(entries) != keys) | (slots < 0)
        if is_wrong.any():
            self.is_suspect |= bool(is_wrong[slots >= 0].any())
            vectors[is_wrong] = np.nan
        return vectors

    def keys_in(self, slots: Integers) -> Integers:
        keys = self._all_keys()
        by_slot = np.zeros(len(self), np.int64)
        by_slot[keys.slots] = keys.keys
        return by_slot[slots]

    def blocks(self, start: int = 0, step: int = 1) -> Iterator[Vectors]:
        """Yield the vectors from `start` on, in blocks. A damaged vector is returned as zeros."""
        for first in range(start, len(self), _READ_AT_ONCE * step):
            last = min(first + _READ_AT_ONCE * step, len(self))
            slots = np.arange(first, last, step)
            entries = self._read_entries(slots)
            if (is_damaged := ~_is_sound(entries)).any():
                self.is_suspect |= bool(np.isin(slots[is_damaged], self._all_keys().slots).any())
                entries[is_damaged] = 0
            yield entries[:, _LEAD:].view(np.float32)

    def whole(self) -> Vectors:
        """Return every vector, in file order. They stay in memory until `release_memory` is
        called.
        """
        held = self._count_held
        if len(self) > len(self._held):
            larger = np.empty((len(self) + len(self) // 4, self.dimensions), np.float32)
            larger[:held] = self._held[:held].reshape(held, self.dimensions)
            self._held = larger
        for block in self.blocks(held):
            self._held[held : held + len(block)] = block
            held += len(block)
        self._count_held = held
        return self._held[:held]

    @contextmanager
    def _opened(self) -> Iterator[FileIO | None]:
        """Open the file, or yield None if it was deleted or replaced."""
        try:
            stream = retry_while_busy(lambda: FileIO(self.path))
        except FileNotFoundError:
            yield None
            return
        with stream:
            yield stream if _read_header(stream)[1] == self.epoch else None

    def _read_entries(self, slots: Integers) -> _Entries:
        with self._opened() as stream:
            return self._entries_at(stream, slots)

    def _entries_at(self, stream: FileIO | None, slots: Integers) -> _Entries:
        """Read entries, with one read for each run of adjacent slots. An unreadable entry is
        returned as zeros."""
        entries = np.zeros((len(slots), _LEAD + self.dimensions), np.uint32)
        if stream is not None and len(slots):
            size, target = entries[0].nbytes, entries.data.cast("B")
            starts = [0, *(np.flatnonzero(slots[1:] - slots[:-1] != 1) + 1).tolist()]
            positions = _HEADER.size + size * slots[starts].astype(np.int64)
            runs = pairwise([size * start for start in (*starts, len(slots))])
            for position, (start, end) in zip(positions.tolist(), runs, strict=True):
                stream.seek(position)
                stream.readinto(target[start:end])
        return entries

    # Arrays derived from the file's entries, cached for the next process

    def is_worth_saving(self, saved: int) -> bool:
        """Return whether the file has grown enough to cache its derived arrays again. `saved` is
        the number of entries that the last cache covers.
        """
        return len(self) - saved > _SAVED_AFTER + saved // 64

    def save_derived(self, name: str, arrays: Sequence[NDArray[Any]]) -> None:
        label = np.array([self.epoch, str(len(self))])
        with suppress(OSError):  # it is only a cache
            save_arrays(self.path.parent, f"{self.path.stem}-{name}", [label, *arrays])
            with self._opened() as stream:
                # A purge has just rewritten the file, and these arrays may derive from purged text.
                if stream is None:
                    self._discard_derived()

    def load_derived(self, name: str) -> tuple[int, list[NDArray[Any]]] | None:
        """Load the arrays that `save_derived` cached, and the number of vectors that they cover.

        Return None if there are none for this version of the vector file. Another process may have
        saved them, so they can cover more vectors than this object has read so far.
        """
        if arrays := load_arrays(self.path.parent, f"{self.path.stem}-{name}"):
            epoch, count = arrays[0].tolist()
            if epoch == self.epoch:
                return int(count), arrays[1:]
        return None

    def _discard_derived(self) -> None:
        discard_checksummed(self.path.parent, f"{self.path.stem}-*")

    # Writing

    def add(self, keys: Integers, vectors: Vectors) -> None:
        if not len(keys):
            return
        entries = _entries(keys, vectors)
        with self._lock():
            self.refresh()
            if not self.epoch or self.dimensions != vectors.shape[1]:
                self._rewrite(vectors.shape[1], [entries])
            else:
                with self.path.open("ab") as stream:
                    torn = (stream.tell() - _HEADER.size) % entries[0].nbytes
                    stream.write(bytes(entries[0].nbytes - torn if torn else 0) + entries.tobytes())
        self.refresh()

    def keep_only(self, keys: Integers) -> None:
        """Rewrite the file with only these keys' vectors. Their positions change, so the file gets
        a new `epoch` to tell readers.
        """
        with self._lock():
            self.refresh()
            if self.epoch:
                slots = self.slots(keys)
                slots = np.unique(slots[slots >= 0])
                parts = np.array_split(slots, len(slots) // _READ_AT_ONCE + 1)
                self._rewrite(self.dimensions, map(self._read_entries, parts))
        self.refresh()

    def _lock(self) -> AbstractContextManager[object]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return OsLock(self.path.with_suffix(".lock"))

    def _rewrite(self, dimensions: int, parts: Iterable[_Entries]) -> None:
        draft = self.path.with_suffix(".draft")
        with draft.open("wb") as stream:
            stream.write(_HEADER.pack(_MAGIC, dimensions, dimensions, 0, secrets.token_bytes(16)))
            for entries in parts:
                stream.write(entries.tobytes())
        self._forget()
        retry_while_busy(lambda: os.replace(draft, self.path))
        self._discard_derived()


def _read_header(stream: FileIO) -> tuple[int, str]:
    if len(data := stream.read(_HEADER.size)) == _HEADER.size:
        magic, dimensions, again, _, epoch = _HEADER.unpack(data)
        if magic == _MAGIC and dimensions == again > 0:
            return dimensions, epoch.hex()
    return 0, ""


def _entries(keys: Integers, vectors: Vectors) -> _Entries:
    """Build file entries, each with a checksum that makes its 32-bit words add up to the constant
    `_SALT`.
    """
    entries = np.zeros((len(keys), _LEAD + vectors.shape[1]), np.uint32)
    entries[:, :2] = np.ascontiguousarray(keys, np.int64).view(np.uint32).reshape(-1, 2)
    entries[:, _LEAD:] = np.ascontiguousarray(vectors, np.float32).view(np.uint32)
    entries[:, 2] = np.uint32(_SALT) - entries.sum(axis=1, dtype=np.uint32)
    return entries


def _is_sound(entries: _Entries) -> Mask:
    return entries.sum(axis=1, dtype=np.uint32) == _SALT  # type: ignore[no-any-return]


def _keys_of(entries: _Entries) -> Integers:
    return np.ascontiguousarray(entries[:, :2]).view(np.int64).ravel()
