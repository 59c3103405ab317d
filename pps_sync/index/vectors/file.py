"""An append-only file of vectors by key. A torn or damaged entry simply counts as missing."""

import mmap
import os
import secrets
import struct
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from pps_sync.home.files import retry_while_busy
from pps_sync.home.state import os_lock

Vectors = NDArray[np.float32]
Integers = NDArray[np.int64]

_HEADER = struct.Struct("<4sIII16s")  # magic, dimensions twice, spare, epoch
_MAGIC = b"ppsv"
_LEAD = 4  # 32-bit words before each vector: two of key, a checksum and a spare
_SALT = 0x9E3779B9  # so that zeroed bytes fail the check
# Windows would let no process replace or delete a mapped file, so there each keeps a copy.
_IS_MAPPED = os.name != "nt"


class _SortedKeys:
    def __init__(self, keys: Integers, slots: Integers) -> None:
        order = np.argsort(keys, kind="stable")
        self.keys, self.slots = keys[order], slots[order]

    def find(self, wanted: Integers) -> Integers:
        if not len(self.keys):
            return np.full(len(wanted), -1)
        order, at = np.argsort(wanted), np.empty(len(wanted), np.int64)  # in order, it is quicker
        at[order] = np.searchsorted(self.keys, wanted[order]).clip(max=len(self.keys) - 1)
        return np.where(self.keys[at] == wanted, self.slots[at], -1)

    def plus(self, keys: Integers, slots: Integers) -> "_SortedKeys":
        return _SortedKeys(np.concatenate([self.keys, keys]), np.concatenate([self.slots, slots]))


_NO_KEYS = _SortedKeys(np.zeros(0, np.int64), np.zeros(0, np.int64))


class VectorFile:
    """A vector's slot is its place in the file, and holds for as long as `epoch` does."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.resets = 0  # how often the slots known so far have lost their meaning
        self._forget()

    def _forget(self) -> None:
        self.epoch = ""
        self.resets += 1
        self.keys: Integers = np.zeros(0, np.int64)  # by slot
        self.vectors: Vectors = np.zeros((0, 0), np.float32)
        self._map: mmap.mmap | None = None
        self._copy = np.zeros((0, 0), np.uint32)  # with room to grow
        self._old = self._recent = _NO_KEYS

    def __len__(self) -> int:
        return len(self.vectors)

    def refresh(self) -> None:
        """See what any process has added."""
        try:
            with retry_while_busy(lambda: self.path.open("rb")) as stream:
                dimensions, epoch = _read_header(stream.read(_HEADER.size))
                width = _LEAD + dimensions
                count = (os.fstat(stream.fileno()).st_size - _HEADER.size) // (4 * width)
                if epoch != self.epoch or count < len(self):
                    self._forget()
                if not epoch or count == len(self):
                    return
                words = (self._mapped if _IS_MAPPED else self._copied)(stream, count, width)
        except FileNotFoundError:
            self._forget()
            return
        new = words[len(self) :]
        sound = np.flatnonzero(new.sum(axis=1, dtype=np.uint32) == _SALT)
        keys = np.ascontiguousarray(new[:, :2]).view(np.int64).ravel()
        self._recent = self._recent.plus(keys[sound], sound + len(self))
        if len(self._recent.keys) > 4096:  # two levels keep one append from sorting everything
            self._old, self._recent = (
                self._old.plus(self._recent.keys, self._recent.slots),
                _NO_KEYS,
            )
        self.keys = words[:, :2].view(np.int64)[:, 0]
        self.epoch, self.vectors = epoch, words[:, _LEAD:].view(np.float32)

    def _mapped(self, stream: BinaryIO, count: int, width: int) -> NDArray[np.uint32]:
        self._map = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        return np.frombuffer(self._map, np.uint32, count * width, _HEADER.size).reshape(-1, width)

    def _copied(self, stream: BinaryIO, count: int, width: int) -> NDArray[np.uint32]:
        """Reads only what is new."""
        held = len(self)
        if count > len(self._copy):
            larger = np.zeros((count + count // 4, width), np.uint32)
            larger[:held] = self._copy[:held].reshape(held, width)
            self._copy = larger
        stream.seek(_HEADER.size + 4 * width * held)
        stream.readinto(self._copy[held:count].data)  # type: ignore[attr-defined]
        return self._copy[:count]

    def slots(self, keys: Integers) -> Integers:
        """Each key's slot, or -1."""
        old = self._old.find(keys)
        return np.where(old >= 0, old, self._recent.find(keys))

    def add(self, keys: Integers, vectors: Vectors) -> None:
        if not len(keys):
            return
        entries = _entries(keys, vectors)
        with self._lock():
            self.refresh()
            if not self.epoch or self.vectors.shape[1] != vectors.shape[1]:
                self._rewrite(entries)
            else:
                with self.path.open("ab") as stream:
                    torn = (stream.tell() - _HEADER.size) % entries[0].nbytes
                    stream.write(bytes(entries[0].nbytes - torn if torn else 0) + entries.tobytes())
        self.refresh()

    def keep_only(self, keys: Integers) -> None:
        """Drop every other vector. Slots change, so the epoch does."""
        with self._lock():
            self.refresh()
            if self.epoch:
                keys = np.unique(keys)
                slots = self.slots(keys)
                self._rewrite(_entries(keys[slots >= 0], self.vectors[slots[slots >= 0]]))
        self.refresh()

    def release_memory(self) -> None:
        """Hand the mapped pages back to the system's file cache."""
        if self._map is not None and hasattr(mmap, "MADV_DONTNEED"):
            self._map.madvise(mmap.MADV_DONTNEED)

    def _lock(self) -> AbstractContextManager[object]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return os_lock(self.path.with_suffix(".lock"))

    def _rewrite(self, entries: NDArray[np.uint32]) -> None:
        dimensions = entries.shape[1] - _LEAD
        draft = self.path.with_suffix(".draft")
        with draft.open("wb") as stream:
            stream.write(_HEADER.pack(_MAGIC, dimensions, dimensions, 0, secrets.token_bytes(16)))
            entries.tofile(stream)
        self._forget()
        retry_while_busy(lambda: os.replace(draft, self.path))


def _read_header(data: bytes) -> tuple[int, str]:
    if len(data) == _HEADER.size:
        magic, dimensions, again, _, epoch = _HEADER.unpack(data)
        if magic == _MAGIC and dimensions == again > 0:
            return dimensions, epoch.hex()
    return 0, ""


def _entries(keys: Integers, vectors: Vectors) -> NDArray[np.uint32]:
    """Rows whose words add up to the salt."""
    entries = np.zeros((len(keys), _LEAD + vectors.shape[1]), np.uint32)
    entries[:, :2] = np.ascontiguousarray(keys, np.int64).view(np.uint32).reshape(-1, 2)
    entries[:, _LEAD:] = np.ascontiguousarray(vectors, np.float32).view(np.uint32)
    entries[:, 2] = np.uint32(_SALT) - entries.sum(axis=1, dtype=np.uint32)
    return entries
