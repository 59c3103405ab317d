"""Makes the vectors that are missing, sending the model only texts that it has not seen.

A passage's vector is the weighted mean of its paragraphs' and headings' vectors, each cached
by its text. So moving a paragraph costs nothing, and editing one costs only that paragraph.
"""

import re

import numpy as np

from pps_sync.formats.records import Record
from pps_sync.index.catalog.reader import Catalog
from pps_sync.index.catalog.rows import embedded_pieces, embedded_text, key_of, vector_key_of
from pps_sync.index.embedders import Embedder
from pps_sync.index.vectors.file import Integers, VectorFile
from pps_sync.index.vectors.index import VectorIndex

_PARAGRAPH_BREAK = re.compile(r"\n\s*\n|\n(?=#{1,6} )")
_HEADING = re.compile(r"^#{1,6} +(.*)$", re.MULTILINE)
_UNUSED_KEPT = 20_000  # how many vectors of deleted text are kept, in case it comes back


def paragraphs_of(passage: Record) -> list[str]:
    """Return the distinct texts from which a passage's vector is made."""
    from pps_sync.formats.links import plain_text

    pieces = _PARAGRAPH_BREAK.split(_HEADING.sub("\\1\n", embedded_text(passage)))
    cleaned = (" ".join(plain_text(piece).split()) for piece in pieces)
    worded = [text for text in cleaned if any(character.isalnum() for character in text)]
    return list(dict.fromkeys(worded)) or [passage.text]


def _keys(texts: list[str]) -> Integers:
    return np.array([key_of(text) for text in texts], np.int64)


class Embedding:
    def __init__(self, index: VectorIndex, catalog: Catalog, embedder: Embedder) -> None:
        self._index, self._catalog, self._embedder = index, catalog, embedder
        self._paragraphs = VectorFile(index.directory / "paragraphs.vectors")

    def embed_rows(self, rows: list[int]) -> int:
        """Embed these rows, and return how many texts were sent to the model."""
        by_key = {vector_key_of(record): record for record in self._catalog.fetch(rows).values()}
        passages = {k: paragraphs_of(r) for k, r in by_key.items() if r.family == "passage"}
        others = {
            key + number: text
            for key, record in by_key.items()
            if key is not None and record.family != "passage"
            for number, text in enumerate(embedded_pieces(record))
        }
        sent, vectors = 0, []
        if passages:
            sent = self._cache(sorted({text for texts in passages.values() for text in texts}))
            with self._index.lock:
                for key, texts in list(passages.items()):
                    parts = self._paragraphs.read(_keys(texts))
                    # another process has just dropped these paragraph vectors from the cache
                    if np.isnan(parts).any():
                        del passages[key]
                        continue
                    mean = np.sqrt([len(text) for text in texts]) @ parts
                    vectors.append(mean / (np.linalg.norm(mean) or 1))
        if others:
            vectors.extend(self._embedder.embed(list(others.values())))
        with self._index.lock:
            keys = np.array([*passages, *others], np.int64)
            self._index.file.add(keys, np.array(vectors, np.float32))
            self._index.refresh()
        return sent + len(others)

    def _cache(self, texts: list[str]) -> int:
        with self._index.lock:
            self._paragraphs.refresh()
            slots = self._paragraphs.slots(_keys(texts))
        missing = [text for text, slot in zip(texts, slots, strict=True) if slot < 0]
        if missing:
            vectors = self._embedder.embed(missing)
            with self._index.lock:
                self._paragraphs.add(_keys(missing), vectors)
        return len(missing)

    def is_bloated(self) -> bool:
        return len(self._index.file) > 2 * self._index.count_wanted() + _UNUSED_KEPT

    def drop_unused(self) -> None:
        """Forget the vectors of text that is no longer in the folder."""
        passages = self._catalog.select("family = 'passage'")
        with self._index.lock:
            self._index.refresh()
            self._index.keep_only_wanted()
            self._paragraphs.keep_only(_keys([t for p in passages for t in paragraphs_of(p)]))

    def release_memory(self) -> None:
        with self._index.lock:
            self._index.file.release_memory()
