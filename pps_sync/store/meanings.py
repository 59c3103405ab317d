"""Gives the vectors of records, for code that compares records by meaning."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from pps_sync.engine.public import AnyEngine
from pps_sync.errors import ModelUnavailable
from pps_sync.formats.pieces import count_pieces
from pps_sync.formats.records import Record
from pps_sync.index.catalog.rows import key_of, vector_key_of
from pps_sync.index.generation import Generation
from pps_sync.index.keywords.query import is_english
from pps_sync.index.scope import Scope
from pps_sync.index.vectors.file import Vectors

if TYPE_CHECKING:
    from pps_sync.index.vectors.index import VectorIndex

_EMBEDDED_AT_ONCE = 24  # the most texts that `likeness` embeds in one call, since a user is waiting


class Meanings:
    """Looks up the embedding vectors of records, and compares texts by them. If the embedding model
    is unavailable, the methods return None or an empty result instead of raising.
    """

    def __init__(self, engine: AnyEngine) -> None:
        self._engine = engine
        # The vectors that the last call of `likeness` looked up, by record id and text.
        self._known: dict[tuple[str, str], Vectors] = {}

    def _index(self, indices: Generation) -> "VectorIndex | None":
        with suppress(ModelUnavailable):
            return self._engine.model.for_search(indices.whole, may_work=False)
        return None

    def catch_up(self) -> None:
        """Embed the records that have no vector yet, if there are only a few.

        This may download the embedding model, which no other method of this class does.
        """
        model = self._engine.model
        with suppress(ModelUnavailable):
            self._engine.read(lambda indices: model.for_search(indices.whole, may_work=True))

    def make_newest(self, most: int) -> None:
        self._engine.read(lambda indices: self._engine.model.fill_newest(indices.whole, most))

    def of_records(self, records: Sequence[Record]) -> list[Vectors | None]:
        """Return each record's vectors, one for each chunk of text, or None if not yet embedded."""
        counts = [1 if r.family == "passage" else count_pieces(r.text) for r in records]
        firsts = [vector_key_of(record) or 0 for record in records]
        keys = [
            first + n for first, count in zip(firsts, counts, strict=True) for n in range(count)
        ]

        def answer(indices: Generation) -> list[Vectors | None]:
            if (index := self._index(indices)) is None or not records:
                return [None] * len(records)
            with index.lock:
                vectors = index.file.read(np.array(keys, np.int64))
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

    def likeness(self, query: str, texts: Sequence[tuple[str, str]]) -> list[float] | None:
        """Return the cosine similarity of a query to each (record id, text) pair in `texts`.

        A record's stored vector is used if it has one. Returns None if the model is unavailable, or
        cannot read the query's language.
        """

        def is_readable(indices: Generation) -> bool:
            embedder = self._engine.model.embedder
            return bool(
                embedder and (embedder.is_multilingual or is_english(query, indices.keywords))
            )

        if not self._engine.read(is_readable) or not (embedder := self._engine.model.embedder):
            return None
        known = self._known  # read the attribute once, since another thread may replace it
        made = {pair: known[pair] for pair in texts if pair in known}
        made |= self._stored_vectors([pair for pair in texts if pair not in made])
        self._known = dict(made)
        missing = [pair for pair in texts if pair not in made][:_EMBEDDED_AT_ONCE]
        with suppress(ModelUnavailable):
            embedder.fingerprint(download=False)
            asked = embedder.embed_query(query)
            fresh = embedder.embed([text for _, text in missing]) if missing else ()
            made |= {pair: row[None] for pair, row in zip(missing, fresh, strict=True)}
            best = dict(zip(made, _best_cosines([*made.values()], asked), strict=True))
            return [best.get(pair, 0.0) for pair in texts]
        return None

    def _stored_vectors(self, texts: list[tuple[str, str]]) -> dict[tuple[str, str], Vectors]:
        """Return the stored vectors of each record that has any, keyed by record id and text."""
        keys = str([key_of(id) for id, _ in texts])
        found = self._engine.select("key IN (SELECT value FROM json_each(?))", [keys])
        records = [record for record in found if vector_key_of(record)]
        vectors = self.of_records(records) if records else []
        by_id = {record.id: some for record, some in zip(records, vectors, strict=True)}
        return {pair: some for pair in texts if (some := by_id.get(pair[0])) is not None}


def _best_cosines(groups: Sequence[Vectors], query: Vectors) -> list[float]:
    """Return the highest cosine between the query and the vectors of each group."""
    if not groups:
        return []
    starts = np.cumsum([0, *map(len, groups[:-1])])
    best: list[float] = np.maximum.reduceat(np.concatenate(groups) @ query, starts).tolist()
    return best
