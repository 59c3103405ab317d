"""Vectors for a folder that would take an hour to embed, made from a sample of real ones."""

import numpy as np

from benchmarks.scale_site import Site
from pps_sync.index.catalog.rows import embedded_text
from pps_sync.index.generation import Generation
from pps_sync.index.vectors.file import Vectors

REAL = 12_000  # texts that go to the model
_NEAR = 200  # real vectors that make a neighbourhood
_BLENDED_AT_ONCE = 50_000


class Blender:
    """Each new vector lies at the centre of a real one's neighbourhood, plus the offsets of three
    of its members. So it is no near copy of any, and the neighbourhood keeps its shape and spread.
    """

    def __init__(self, real: Vectors) -> None:
        self._real, self._random = real, np.random.default_rng(0)
        parts = np.array_split(real, len(real) // 500 + 1)
        self._near = np.concatenate(
            [np.argpartition(part @ real.T, -_NEAR)[:, -_NEAR:].copy() for part in parts]
        )
        self._centres = np.array([real[near].mean(axis=0) for near in self._near])

    def make(self, count: int) -> Vectors:
        around = self._random.integers(len(self._real), size=count)
        members = self._near[around, self._random.integers(_NEAR, size=(3, count))]
        centres = self._centres[around]
        made: Vectors = centres + sum(self._real[some] - centres for some in members) / 3**0.5
        made /= np.linalg.norm(made, axis=1, keepdims=True)
        return made


def fill(site: Site) -> None:
    """Give a blended vector to each record that has none, in the order that embedding would."""

    def blend(indices: Generation) -> None:
        index, _ = memory._engine.model._open(indices, download=True)
        if not index.count_pending():
            return
        embedder, table = memory._engine.model.embedder, index._table
        assert embedder is not None
        sample = indices.catalog.fetch(table.rows[:: len(table.rows) // REAL + 1].tolist())
        blender = Blender(embedder.embed([embedded_text(r) for r in sample.values()]))
        keys = table.keys[table.most_urgent(index._lacking(), len(table.keys))]
        keys = keys[np.sort(np.unique(keys, return_index=True)[1])]
        for some in np.array_split(keys, len(keys) // _BLENDED_AT_ONCE + 1):
            index.file.add(some, blender.make(len(some)))

    with site.open() as memory:
        memory._engine.model.length_check(download=True)
        memory._engine.reconcile()
        memory._engine.read(blend)
    site.pps("index")
