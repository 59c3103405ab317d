"""Keeps a binary quantisation ("sketch") of each vector, to choose the few worth reading.

The vectors are clustered, and a search looks only at the clusters nearest to the query (an inverted
file). A vector's sketch has one bit for each dimension, set if the vector lies above its cluster's
centroid there, and two numbers that turn those bits into an estimate of distance, as in RaBitQ
(Gao and Long, 2024). It takes a twenty-fifth of the vector's size.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pps_sync.index.embedders.rows import unit_rows
from pps_sync.index.vectors.file import Integers, Mask, VectorFile, Vectors
from pps_sync.index.vectors.rows import looked_up

_Bits = NDArray[np.uint64]

_SAVED_AS = "clusters"
_CLUSTERS = 256  # so that a cluster's number fits in a byte
_SAMPLED, _ROUNDS = 20_000, 8  # k-means runs on this many vectors, for this many rounds
# A search looks at the nearest clusters until it has seen this many vectors, times the square root
# of the number that its filters allow: 28,000 of 100,000, and 90,000 of a million.
_PROBED = 90
# A query on no clear topic has its neighbours in many clusters. So a search also looks at each
# cluster whose cosine is within a margin of the best: this share of the variance within clusters.
_MARGIN = 0.35
_MOST_EXTENDED = 4  # those clusters may bring it to this many times the vectors
# A rough estimate of distance makes a shortlist this many times as long as the number of vectors
# wanted, and a finer one chooses among those.
_SHORTLISTED = 8
# The rough estimate uses only this share of the dimensions: those in which the query is largest.
_ROUGH_SHARE = 0.6
_QUERY_BITS = 4  # the finer estimate quantises each dimension of the query to this many bits

# The columns of the table of sketches. From _WORDS on, each holds the bits of 64 dimensions.
_SLOT, _CLUSTER, _BIAS, _SCALE, _WORDS = range(5)


class Sketches:
    """Holds a table with a row for each vector of a file. The rows are sorted by cluster, except
    for those added since the table was last saved, which follow in file order.
    """

    def __init__(self, file: VectorFile) -> None:
        self._file = file
        self._resets: int | None = None
        self._mean: Vectors = np.zeros(0, np.float32)
        self._centroids: Vectors = np.zeros((0, 0), np.float32)  # relative to the mean
        self._directions = self._centroids  # the centroids themselves, scaled to length 1
        self._variance = 0.0  # the mean squared distance of a unit vector from its centroid
        self._columns: list[NDArray[Any]] = []  # with spare rows for appending
        self._edges = [0]  # the row at which each cluster starts, and then where the last one ends
        self._count = 0
        self._clustered = 0  # how many vectors the file had when the centroids were chosen

    def follow(self, *, may_cluster_anew: bool = False) -> None:
        """Compute the sketch of each vector that is new in the file.

        With `may_cluster_anew`, start again if the file has doubled since it was clustered.
        """
        file = self._file
        if self._resets != file.resets:
            self._start(file.load_derived(_SAVED_AS))
        if may_cluster_anew and len(file) > 2 * self._clustered:
            self._start(None)
        if (lacking := len(file) - len(self._columns[_SLOT])) > 0:
            # One column at a time, so that little is in memory twice.
            for number, column in enumerate(self._columns):
                self._columns[number] = np.pad(column, (0, lacking + len(file) // 32))
        for vectors in file.blocks(self._count):
            self._append(vectors - self._mean)
        if file.is_worth_saving(self._edges[-1]):
            self._sort_and_save()

    def _start(self, saved: tuple[int, list[NDArray[Any]]] | None) -> None:
        """Take a saved table, or else start an empty one by clustering a sample of the file."""
        file, self._resets = self._file, None
        if saved:
            clustered, edges, self._mean, self._centroids, *self._columns = saved[1]
            self._clustered, self._edges = int(clustered[0]), edges.tolist()
        else:
            types = [np.int32, np.uint8, np.float32, np.float32]
            types += [np.uint64] * -(-file.dimensions // 64)
            self._columns = [np.zeros(0, type) for type in types]
            sample = np.concatenate(list(file.blocks(step=len(file) // _SAMPLED + 1)))
            self._mean = sample.mean(axis=0)
            sample -= self._mean
            self._centroids, self._clustered, self._edges = _k_means(sample), len(file), [0]
        whole = self._centroids + self._mean
        self._directions = unit_rows(whole)
        self._variance = 1 - float(np.square(whole).sum()) / len(whole)
        self._count, self._resets = self._edges[-1], file.resets

    def _append(self, offsets: Vectors) -> None:
        """Add the sketches of the file's next vectors, given as offsets from the mean.

        For a query q and a vector with centroid c and residual r, the squared distance is
        |q - c|² + |r|² - 2 (q - c)·r. The sketch takes r in that product to be its signs times a
        scale. What does not depend on q is then the vector's bias.
        """
        clusters = _nearest(self._centroids, offsets)
        centroids = self._centroids[clusters]
        residuals = offsets - centroids
        signs = (residuals > 0) * np.float32(2) - 1
        squares = np.einsum("ij,ij->i", residuals, residuals)
        scales = 2 * squares / np.einsum("ij,ij->i", residuals, signs).clip(1e-9)
        biases = squares + scales * np.einsum("ij,ij->i", centroids, signs)
        start, end = self._count, self._count + len(offsets)
        new = np.arange(start, end), clusters, biases, scales, *_packed(signs > 0).T
        for column, values in zip(self._columns, new, strict=True):
            column[start:end] = values
        self._count = end

    def _sort_and_save(self) -> None:
        clusters = self._columns[_CLUSTER][: self._count]
        order = np.argsort(clusters, kind="stable")
        for column in self._columns:
            column[: self._count] = column[order]
        starts = clusters.searchsorted(np.arange(len(self._centroids), dtype=np.uint8))
        self._edges = [*starts.tolist(), self._count]
        lead = np.array([self._clustered]), np.array(self._edges), self._mean, self._centroids
        self._file.save_derived(_SAVED_AS, [*lead, *self._columns])

    def likely(self, query: Vectors, allowed: Mask, count: int) -> Integers:
        """Return the file positions (slots) of the `count` allowed vectors that seem nearest to
        `query` by their sketches, in file order.
        """
        held = np.count_nonzero(allowed)
        if held <= count:
            return np.flatnonzero(allowed)
        self.follow()
        if self._count > len(allowed):  # another process saved sketches of still newer vectors
            allowed = np.pad(allowed, (0, self._count - len(allowed)))
        offset = query - self._mean
        gaps = self._centroids - offset
        to_centroids = np.einsum("ij,ij->i", gaps, gaps)
        probed = max(int(_PROBED * held**0.5), _SHORTLISTED * count)
        if held > probed and len(self._edges) > 1:
            rows = self._in_nearest_clusters(query, allowed, probed)
        else:
            rows = np.flatnonzero(looked_up(allowed, self._columns[_SLOT][: self._count]))
        for quantised, kept in ((_roughly, _SHORTLISTED * count), (_finely, count)):
            if len(rows) > kept:
                distances = self._distances(rows, offset, *quantised(np.abs(offset)), to_centroids)
                rows = rows[distances.argpartition(kept)[:kept]]
        return np.sort(self._columns[_SLOT][rows])

    def _in_nearest_clusters(self, query: Vectors, allowed: Mask, count: int) -> Integers:
        """Return the rows of at least `count` allowed vectors from the clusters whose centroid has
        the highest cosine to the query, and of all allowed vectors that are not sorted yet."""
        edges, slots, found = self._edges, self._columns[_SLOT], []
        cosines = np.einsum("ij,j->i", self._directions, query)
        least, seen = cosines.max() - _MARGIN * self._variance, 0
        for number in np.argsort(-cosines).tolist():
            if seen >= count * (1 if cosines[number] < least else _MOST_EXTENDED):
                break
            start, end = edges[number : number + 2]
            found.append(start + allowed.take(slots[start:end]).nonzero()[0])
            seen += len(found[-1])
        found.append(edges[-1] + allowed[edges[-1] : self._count].nonzero()[0])
        return np.concatenate(found)

    def _distances(
        self, rows: Integers, offset: Vectors, levels: Integers, unit: float, to_centroids: Vectors
    ) -> Vectors:
        """Estimate the squared distances of these rows' vectors from the query.

        The size of each of the query's dimensions is given as a small whole number of units. Its
        product with a sketch is then a weighted sum of bit counts, one for each bit of `levels`.
        """
        planes = [(levels & 1 << bit) > 0 for bit in range(int(levels.max()).bit_length())]
        signs, *masks = _packed(np.stack([offset > 0, *planes]))
        against = np.zeros((len(masks), len(rows)), np.uint16)
        for number, column in enumerate(self._columns[_WORDS:]):
            differing = column.take(rows)
            differing ^= signs[number]
            for mask, counts in zip(masks, against, strict=True):
                counts += np.bitwise_count(differing & mask[number])
        products = np.full(len(rows), unit * int(levels.sum()), np.float32)
        for bit, counts in enumerate(against):
            products -= counts * np.float32(unit * (2 << bit))
        products *= self._columns[_SCALE].take(rows)
        distances: Vectors = to_centroids.take(self._columns[_CLUSTER].take(rows))
        distances += self._columns[_BIAS].take(rows)
        distances -= products
        return distances


def _roughly(sizes: Vectors) -> tuple[Integers, float]:
    """Quantise the sizes of a query's dimensions to 0 or 1 unit, and return them with the unit."""
    is_large = sizes >= np.sort(sizes)[int(len(sizes) * (1 - _ROUGH_SHARE))]
    return is_large.astype(np.int16), float(sizes[is_large].mean())


def _finely(sizes: Vectors) -> tuple[Integers, float]:
    """Quantise the sizes of a query's dimensions to a few bits, and return them with the unit."""
    unit = float(sizes.max()) / (2**_QUERY_BITS - 1) or 1.0
    return np.rint(sizes / unit).astype(np.int16), unit


def _k_means(sample: Vectors) -> Vectors:
    """Return the centroids of up to `_CLUSTERS` clusters, by Lloyd's algorithm."""
    centroids = sample[:: len(sample) // _CLUSTERS or 1][:_CLUSTERS].copy()
    for _ in range(_ROUNDS):
        nearest = _nearest(centroids, sample)
        for number in set(nearest.tolist()):
            centroids[number] = sample[nearest == number].mean(axis=0)
    return centroids


def _nearest(centroids: Vectors, vectors: Vectors) -> Integers:
    closeness = vectors @ centroids.T
    closeness -= np.einsum("ij,ij->i", centroids, centroids) / 2
    return closeness.argmax(axis=1)  # type: ignore[no-any-return]


def _packed(flags: Mask) -> _Bits:
    """Pack each row of flags into 64-bit words."""
    count, dimensions = flags.shape
    octets = np.zeros((count, -(-dimensions // 64) * 8), np.uint8)
    octets[:, : -(-dimensions // 8)] = np.packbits(flags, axis=1)
    return octets.view(np.uint64)
