"""Keeps a binary quantisation ("sketch") of each vector, to choose the few worth reading.

A sketch has one bit for each dimension, set if the vector lies above the mean of all vectors, and
the vector's distance from that mean. It takes a thirtieth of the vector's size.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pps_sync.index.vectors.file import Integers, Mask, VectorFile, Vectors

_Bits = NDArray[np.uint64]  # a row for each 64 dimensions, a column for each vector

_BLOCK = 32_768  # how many quantised vectors (sketches) are compared at a time
_CENTRE_OF = 4_000  # how many vectors are sampled to find the mean
# The Hamming distance uses only this share of the dimensions: the dimensions in which the query's
# vector is largest.
_TELLING = 0.6
# A search first shortlists vectors by the Hamming distance of their one-bit quantisations, then
# estimates the distances on the shortlist more finely. The shortlist is this many times as long as
# the number of vectors wanted.
_WEIGHED = 24
# To shortlist the nearest vectors without sorting them all, a cut-off for the Hamming distance is
# estimated from a sample. The sample is sized so that about this many of its vectors pass the
# cut-off.
_SAMPLED = 400
_QUERY_BITS = 4  # the finer estimate quantises each dimension of the query to this many bits


class Sketches:
    def __init__(self, file: VectorFile) -> None:
        self._file = file
        self._resets: int | None = None
        self._centre: Vectors = np.zeros(0, np.float32)
        # each vector's distance from the mean
        self._radii: NDArray[np.float16] = np.zeros(0, np.float16)
        self._blocks: list[_Bits] = []
        self._saved = 0

    def follow(self) -> None:
        """Compute the binary quantisation (sketch) of each vector that is new in the file."""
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
        """Return the file positions (slots) of the `count` allowed vectors that seem nearest to
        `query` by their binary quantisations, in file order.
        """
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
        """Return the Hamming distance of each quantised vector from the query, skipping blocks in
        which no vector is allowed.
        """
        sizes = np.abs(offset)
        is_telling = sizes >= np.sort(sizes)[int(len(sizes) * (1 - _TELLING))]
        bits, telling = _packed(np.stack([offset > 0, is_telling])).T
        counts = np.zeros(len(self._radii), np.min_scalar_type(np.count_nonzero(is_telling)))
        # One word of each sketch at a time, so that these two stay in the processor's cache.
        words, ones = np.empty(_BLOCK, np.uint64), np.empty(_BLOCK, np.uint8)
        for start, block in zip(range(0, len(counts), _BLOCK), self._blocks, strict=True):
            if allowed[start : start + _BLOCK].any():
                part = counts[start : start + _BLOCK]
                differing, counted = words[: len(part)], ones[: len(part)]
                for row, own, mask in zip(block, bits, telling, strict=True):
                    np.bitwise_xor(row, own, out=differing)
                    differing &= mask
                    part += np.bitwise_count(differing, out=counted)
        return counts[: len(allowed)]

    def _distances(self, offset: Vectors, slots: Integers) -> Vectors:
        """Estimate the squared distances from the query, less a constant.

        The size of each of the query's dimensions is rounded to a few bits. Its product with a
        sketch is then a weighted sum of bit counts, one for each of those bits.
        """
        starts = range(0, len(self._radii), _BLOCK)
        edges = pairwise([*slots.searchsorted(starts).tolist(), len(slots)])
        chosen = [
            block.take(slots[first:last] - start, axis=1)
            for block, start, (first, last) in zip(self._blocks, starts, edges, strict=True)
        ]
        sizes = np.abs(offset)
        unit = float(sizes.max()) / (2**_QUERY_BITS - 1) or 1.0
        levels = np.rint(sizes / unit).astype(np.uint8)
        planes = [(levels & 1 << bit) > 0 for bit in range(_QUERY_BITS)]
        signs, *masks = _packed(np.stack([offset > 0, *planes])).T[:, :, None]
        differing = np.concatenate(chosen, axis=1)
        differing ^= signs
        against = np.zeros(len(slots), np.float32)
        for bit, mask in enumerate(masks):
            against += np.bitwise_count(differing & mask).sum(axis=0, dtype=np.uint16) << bit
        products = unit * (int(levels.sum()) - 2 * against)
        # Keeping only signs shrinks a cosine to about 0.8 of its value (the mean absolute value of
        # a standard normal), so divide by that.
        radii = self._radii[slots].astype(np.float32)
        return radii * (radii - 2 * products / (0.8 * len(offset) ** 0.5))  # type: ignore[no-any-return]


def _packed(flags: Mask) -> _Bits:
    count, dimensions = flags.shape
    octets = np.zeros((count, -(-dimensions // 64) * 8), np.uint8)
    octets[:, : -(-dimensions // 8)] = np.packbits(flags, axis=1)
    return np.ascontiguousarray(octets.view(np.uint64).T)


def _least(values: NDArray[np.uint16], allowed: Mask, count: int) -> Integers:
    """Return the positions of at least the `count` smallest allowed values, without sorting."""
    step = max(count // _SAMPLED, 1)
    sample = values[::step][allowed[::step]]
    bar = int(np.searchsorted(np.bincount(sample).cumsum(), count // step))
    while len(found := np.flatnonzero((values <= bar) & allowed)) < count:
        bar += 1
    return found
