"""A sketch of each vector, a thirtieth of its size, to choose the few that are worth reading.

A sketch is a bit for each dimension, set if the vector lies above the centre of them all, and its
distance from that centre.
"""

import numpy as np
from numpy.typing import NDArray

from pps_sync.index.vectors.file import Integers, Mask, VectorFile, Vectors

_Bits = NDArray[np.uint64]  # a row for each 64 dimensions, a column for each vector

_BLOCK = 32_768  # sketches that are compared at once
_CENTRE_OF = 4_000  # vectors
_TELLING = 0.6  # the share of a query's dimensions, its largest, whose bits are counted
_WEIGHED = 24  # sketches that get a closer look, for each that is chosen
_SAMPLED = 400  # of those, to guess how many bits they may differ in
_SIGNS = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0).astype(np.float32) * 2 - 1


class Sketches:
    def __init__(self, file: VectorFile) -> None:
        self._file = file
        self._resets: int | None = None
        self._centre: Vectors = np.zeros(0, np.float32)
        self._radii: NDArray[np.float16] = np.zeros(0, np.float16)  # by slot
        self._blocks: list[_Bits] = []
        self._saved = 0

    def follow(self) -> None:
        """Sketch the vectors that are new in the file."""
        file = self._file
        if self._resets != file.resets:
            self._start()
        radii = [self._radii]
        for vectors in file.blocks(len(self._radii)):
            offsets = vectors - self._centre
            radii.append(np.sqrt(np.einsum("ij,ij->i", offsets, offsets)).astype(np.float16))
            self._append(_packed(offsets > 0))
        if len(radii) > 1:
            self._radii = np.concatenate(radii)
        if file.is_worth_saving(self._saved):
            self._saved = len(file)
            file.save_derived("sketches", [self._centre, self._radii, *self._blocks])

    def _start(self) -> None:
        file, self._blocks = self._file, []
        if saved := file.load_derived("sketches"):
            self._saved, (self._centre, self._radii, *self._blocks) = saved
        else:
            sample = np.concatenate(list(file.blocks(step=len(file) // _CENTRE_OF + 1)))
            self._saved, self._centre, self._radii = 0, sample.mean(axis=0), self._radii[:0]
        self._resets = file.resets

    def _append(self, bits: _Bits) -> None:
        if self._blocks and (room := _BLOCK - self._blocks[-1].shape[1]):
            self._blocks[-1] = np.concatenate([self._blocks[-1], bits[:, :room]], axis=1)
            bits = bits[:, room:]
        self._blocks += [bits[:, at : at + _BLOCK] for at in range(0, bits.shape[1], _BLOCK)]

    def likely(self, query: Vectors, allowed: Mask, count: int) -> Integers:
        """The `count` allowed slots whose vectors seem nearest to `query`, in order of slot."""
        held = np.count_nonzero(allowed)
        if held <= count:
            return np.flatnonzero(allowed)
        self.follow()
        offset = query - self._centre
        if held > _WEIGHED * count:
            slots = _least(self._differing_bits(offset, allowed), allowed, _WEIGHED * count)
        else:
            slots = np.flatnonzero(allowed)
        return np.sort(slots[np.argpartition(self._distances(offset, slots), count)[:count]])

    def _differing_bits(self, offset: Vectors, allowed: Mask) -> NDArray[np.uint16]:
        """By slot; left at zero in a block with nothing allowed."""
        sizes = np.abs(offset)
        is_telling = sizes >= np.quantile(sizes, 1 - _TELLING)
        bits, telling = _packed(offset[None] > 0), _packed(is_telling[None])
        counts = np.zeros(len(self._radii), np.min_scalar_type(np.count_nonzero(is_telling)))
        room = np.empty_like(self._blocks[0])
        for start, block in zip(range(0, len(counts), _BLOCK), self._blocks, strict=True):
            if allowed[start : start + _BLOCK].any():
                differing = np.bitwise_xor(block, bits, out=room[:, : block.shape[1]])
                differing &= telling
                part = counts[start : start + _BLOCK]
                np.bitwise_count(differing).sum(axis=0, dtype=counts.dtype, out=part)
        return counts[: len(allowed)]

    def _distances(self, offset: Vectors, slots: Integers) -> Vectors:
        """Estimates the squared distances from the query, less a constant."""
        numbers, columns = np.divmod(slots, _BLOCK)
        parts = np.split(columns, np.searchsorted(numbers, np.arange(1, len(self._blocks))))
        chosen = [block.take(part, axis=1) for block, part in zip(self._blocks, parts, strict=True)]
        octets = np.ascontiguousarray(np.concatenate(chosen, axis=1).T).view(np.uint8)
        # What each value of each byte of a sketch adds to the product with the query.
        padded = np.pad(offset, (0, -len(offset) % 64))
        worth = np.einsum("ij,jk->ik", padded.reshape(-1, 8), _SIGNS)
        products = worth.take(octets + np.arange(0, worth.size, 256)).sum(axis=1)
        # A bell curve's mean size is 0.8 of its deviation, and so much of a cosine do signs keep.
        radii = self._radii[slots].astype(np.float32)
        return radii * (radii - 2 * products / (0.8 * len(offset) ** 0.5))  # type: ignore[no-any-return]


def _packed(flags: Mask) -> _Bits:
    octets = np.packbits(np.pad(flags, ((0, 0), (0, -flags.shape[1] % 64))), axis=1)
    return np.ascontiguousarray(octets.view(np.uint64).T)


def _least(values: NDArray[np.uint16], allowed: Mask, count: int) -> Integers:
    """Where the `count` least of the allowed values are, and a few more. Sorting would be slow."""
    step = max(count // _SAMPLED, 1)
    sample = values[::step][allowed[::step]]
    bar = int(np.searchsorted(np.bincount(sample).cumsum(), count // step))
    while len(found := np.flatnonzero((values <= bar) & allowed)) < count:
        bar += 1
    return found
