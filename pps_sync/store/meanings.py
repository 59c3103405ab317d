"""Vectors for those who compare records with each other. Nothing here downloads a model."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from pps_sync.engine.engine import Engine
from pps_sync.errors import ModelUnavailable
from pps_sync.formats.pieces import count_pieces
from pps_sync.formats.records import Record
from pps_sync.index.catalog.rows import key_of, vector_key_of
from pps_sync.index.generation import Generation
from pps_sync.index.scope import Scope
from pps_sync.index.vectors.checksummed import load_arrays, save_arrays
from pps_sync.index.vectors.file import Vectors

if TYPE_CHECKING:
    from pps_sync.index.vectors.index import VectorIndex


class Meanings:
    """Where the model is not to be had, every answer is None or empty."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def _index(self, indices: Generation) -> "VectorIndex | None":
        with suppress(ModelUnavailable):
            return self._engine.model.for_search(indices.whole, may_work=False)
        return None

    def catch_up(self) -> None:
        """Make the missing vectors if they are few, as a search does. This alone may download."""
        model = self._engine.model
        with suppress(ModelUnavailable):
            self._engine.read(lambda indices: model.for_search(indices.whole, may_work=True))

    def make_newest(self, most: int) -> None:
        self._engine.read(lambda indices: self._engine.model.fill_newest(indices.whole, most))

    def of_records(self, records: Sequence[Record]) -> list[Vectors | None]:
        """For each, a row for each of its pieces; None until they have been made."""
        counts = [1 if r.family == "passage" else count_pieces(r.text) for r in records]
        firsts = [vector_key_of(record) or 0 for record in records]
        keys = [
            first + n for first, count in zip(firsts, counts, strict=True) for n in range(count)
        ]

        def answer(indices: Generation) -> list[Vectors | None]:
            if (index := self._index(indices)) is None or not records:
                return [None] * len(records)
            with index.lock:
                vectors = index.file.read(index.file.slots(np.array(keys, np.int64)))
            each = np.split(vectors, np.cumsum(counts)[:-1])
            return [some if some.size and not np.isnan(some).any() else None for some in each]

        return self._engine.read(answer)

    def nearest(self, vector: Vectors, scope: Scope, limit: int) -> list[Record]:
        def answer(indices: Generation) -> list[Record]:
            index = self._index(indices)
            rows = index.nearest(vector, scope.resolved(indices.catalog), limit) if index else []
            found = indices.catalog.fetch(rows)
            return [found[row] for row in rows if row in found]

        return self._engine.read(answer)

    def of_texts(self, texts: Sequence[str]) -> Vectors | None:
        with suppress(ModelUnavailable):
            if (embedder := self._engine.model.embedder) is not None:
                return embedder.embed(texts)
        return None

    def are_missing(self) -> bool:
        index = self._engine.read(self._index)
        return index is None or index.count_pending() > 0

    def fitted(
        self, name: str, texts: Sequence[str], fit: Callable[[Vectors], Vectors]
    ) -> Vectors | None:
        """What `fit` makes of these texts' vectors. `name` must change whenever that would.

        It is kept on disk where no purge looks, so this is never for users' text.
        """
        if (index := self._engine.read(self._index)) is None:
            return None
        stem = f"fitted-{key_of(name) % 2**32:08x}"
        if saved := load_arrays(index.directory, stem):
            return saved[0]
        if (vectors := self.of_texts(texts)) is None:
            return None
        weights = fit(vectors)
        with suppress(OSError):
            index.directory.mkdir(parents=True, exist_ok=True)
            save_arrays(index.directory, stem, [weights])
        return weights
