"""Runs the embedding model for one folder. It makes vectors for records that have none yet, and for
search queries."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, cast

from xxhash import xxh3_64_digest

from pps_sync.engine.reading import Fits
from pps_sync.engine.reconcile import Progress
from pps_sync.errors import InvalidInput, ModelUnavailable
from pps_sync.home.files import remove_when_free
from pps_sync.home.settings import Settings
from pps_sync.home.state import OsLock
from pps_sync.index.embedders import Embedder, make_embedder
from pps_sync.index.generation import Generation

if TYPE_CHECKING:
    from pps_sync.index.embedders.endpoint import EndpointEmbedder
    from pps_sync.index.vectors.filling import Embedding
    from pps_sync.index.vectors.index import VectorIndex

SHORT_BACKLOG = 200  # a search first makes the missing vectors if they are at most this many
# The target time for one embedding batch, which grows with the backlog. Ctrl-C loses one batch.
_BATCH_SECONDS, _LONGEST_BATCH_SECONDS = 1.0, 6.0
_RETRY_SECONDS = 300
_COMPLETE, _PENDING = "vectors-complete", "vectors-pending"

log = logging.getLogger("pps_sync")


def _checksum(count: bytes, stamp: bytes) -> bytes:
    return xxh3_64_digest(count + stamp)


class Model:
    """Holds the configured embedding model, and makes and caches a folder's vectors with it."""

    def __init__(self, settings: Settings, cache: Path, vectors: Path) -> None:
        self.name = settings.model
        self._is_remote = self.name.startswith("openai:")
        self.problem: str | None = None
        self._root, self._vector_limit = vectors, settings.vector_events
        self._lock = threading.RLock()
        self._fingerprint: str | None = None
        self._failed_at = -float(_RETRY_SECONDS)
        self._loader: threading.Thread | None = None
        self._length_check: tuple[str, Fits] | None = None
        self._opened: tuple[Generation, str | None, VectorIndex, Embedding | None] | None = None
        self.embedder: Embedder | None = None
        try:
            self.embedder = make_embedder(self.name, cache, settings)
        except InvalidInput as error:
            self.problem = str(error)

    def length_check(self, *, download: bool = False) -> tuple[str, Fits] | None:
        """Return a key for the model's tokenizer, and a test of whether a text fits the model.

        Notes are cut into passages with that test. Returns None while it is not available.
        """
        if self._length_check is None and self.embedder is not None:
            self._length_check = self.embedder.fits(download=download)
        return self._length_check

    def fetch(self) -> None:
        """Download the embedding model even if no text needs it: the next search may be offline."""
        if self._length_check is not None and not self.is_backing_off():
            self._load_fingerprint(download=True)

    def _set_hurried(self, is_hurried: bool) -> None:
        if self._is_remote and self.embedder is not None:
            cast("EndpointEmbedder", self.embedder).is_hurried = is_hurried

    def self_test(self) -> None:
        """Run the embedding model once, and store any error message in `problem`. This reveals a
        damaged model file or a dead server."""
        self._load_fingerprint(download=False)
        if self._fingerprint is not None and self.embedder is not None:
            try:
                self.embedder.embed_query("")
            except ModelUnavailable as error:
                self.problem = str(error)

    def is_backing_off(self) -> bool:
        return time.monotonic() - self._failed_at < _RETRY_SECONDS

    def fail(self, reason: object) -> None:
        """Warn once that search is by keyword only, and do not try the model for a while."""
        if not self.is_backing_off():
            log.warning("searching by keyword only: %s", reason)
            self._failed_at = time.monotonic()
        self.problem = str(reason)

    def _load_fingerprint(self, download: bool) -> None:
        if self._fingerprint is None and self.embedder is not None:
            try:
                self._fingerprint = self.embedder.fingerprint(download=download)
                self.problem = None
            except ModelUnavailable as error:
                self.problem = str(error)

    def _open(self, indices: Generation, download: bool) -> "tuple[VectorIndex, Embedding | None]":
        from pps_sync.index.vectors.filling import Embedding
        from pps_sync.index.vectors.index import VectorIndex

        self._load_fingerprint(download)
        with self._lock:
            if self._opened is None or self._opened[:2] != (indices, self._fingerprint):
                directory = self._root / (self._fingerprint or "none")
                index, embedding = VectorIndex(directory, indices.catalog, self._vector_limit), None
                if self._fingerprint is not None and self.embedder is not None:
                    embedding = Embedding(index, indices.catalog, self.embedder)
                self._opened = (indices, self._fingerprint, index, embedding)
            _, _, index, embedding = self._opened
        index.refresh()
        return index, embedding

    def start_loading(self) -> None:
        """Start loading the local embedding model on a background thread, so that it is ready when
        a search needs it. Nothing is loaded if no vectors have been made yet.
        """
        self._load_fingerprint(download=False)
        embedder = None if self._is_remote else self.embedder
        has_vectors = self._fingerprint and (self._root / self._fingerprint).exists()
        if embedder is not None and has_vectors and self._loader is None:

            def load() -> None:
                # Import numpy first: onnxruntime imports it while loading its own extension, and
                # that breaks an import of numpy that another thread has in progress.
                import numpy  # noqa: F401

                with suppress(ModelUnavailable):  # the search reports this error itself
                    embedder.embed_query("")

            self._loader = loader = threading.Thread(target=load, name="pps-load")
            loader.start()

    def wait_until_loaded(self) -> None:
        if self._loader is not None and self._loader.is_alive():
            self._loader.join()

    def count_pending(self, indices: Generation) -> int:
        """Count the records that still lack a vector.

        Counting reads every row's key, so the result is cached until the catalog or the vectors
        change.
        """
        if self._is_known_complete(indices):
            return 0
        memo, stamp = indices.directory / _PENDING, self._stamp(indices)
        with suppress(OSError, ValueError):
            count, _, then = memo.read_bytes().partition(b" ")
            if then == _checksum(count, stamp):
                return int(count)
        pending = self._open(indices, download=False)[0].count_pending()
        with suppress(OSError):
            memo.write_bytes(b"%d %s" % (pending, _checksum(b"%d" % pending, stamp)))
        return pending

    def _stamp(self, indices: Generation) -> bytes:
        """Return a value that changes when the indexed records, the embedding model, the setting
        `vector_events` or the vector files change. It tells whether a cached count of missing
        vectors is still valid.
        """
        self._load_fingerprint(download=False)
        files = []
        with suppress(OSError):
            for entry in os.scandir(self._root / (self._fingerprint or "none")):
                if not entry.name.endswith(".lock"):
                    files.append((entry.name, entry.stat().st_size, entry.stat().st_mtime_ns))
        position = indices.catalog.position()
        return ascii((self._fingerprint, self._vector_limit, position, sorted(files))).encode()

    def _is_known_complete(self, indices: Generation) -> bool:
        """Tell whether an earlier run made every vector, and nothing has changed since.

        This spares a command with nothing to do from loading numpy and every vector.
        """
        try:
            return (indices.directory / _COMPLETE).read_bytes() == self._stamp(indices)
        except OSError:
            return False

    def for_search(self, indices: Generation, *, may_work: bool) -> "VectorIndex | None":
        """Return the vectors to search, or None if the model failed a short while ago.

        With `may_work`, a short backlog of vectors is made first. Without it, as in a hook, no
        vector is made and an embedding server gets a short timeout.
        """
        self._set_hurried(not may_work)
        if self.is_backing_off():
            return None
        index, embedding = self._open(indices, download=False)
        pending = index.count_pending()
        if 0 < pending <= SHORT_BACKLOG and may_work:
            index, embedding = self._open(indices, download=True)
            if embedding is not None:
                embedding.embed_rows(index.pending(4 * SHORT_BACKLOG))
        if embedding is None and pending:
            raise ModelUnavailable(self.problem)
        return index

    def fill_newest(self, indices: Generation, most: int) -> None:
        """Embed about `most` chunks of text that have no vector yet: notes, then facts, then
        events, the newest of each first.

        It does nothing if the model is not downloaded, or another process is embedding.
        """
        if self.is_backing_off() or self._is_known_complete(indices):
            return
        self._set_hurried(True)
        index, embedding = self._open(indices, download=False)
        if embedding is not None and index.count_pending():
            lock = OsLock(self._root / "embedding.lock")
            with suppress(TimeoutError, ModelUnavailable), lock.acquire(timeout=0):
                embedding.embed_rows(index.pending(most))

    def fill(
        self,
        indices: Generation,
        progress: Progress | None = None,
        keep_going: Callable[[], bool] = lambda: True,
        *,
        gently: bool = False,
    ) -> int:
        """Make the missing vectors, and return how many texts went to the model.

        With `gently`, a long backlog is worked off at low priority.
        """
        if self._is_known_complete(indices):
            return 0
        from pps_sync.index.embedders.cores import low_priority

        self._set_hurried(False)
        index, embedding = self._open(indices, download=False)
        if index.count_pending() and not self.is_backing_off():
            index, embedding = self._open(indices, download=True)
            if embedding is None:
                self.fail(self.problem)
        if embedding is None or self.is_backing_off():
            return 0
        sent, total, size = 0, index.count_pending(), 16
        # So that two processes do not embed the same texts.
        lock = OsLock(self._root / "embedding.lock")
        while (pending := index.count_pending()) and keep_going():
            if progress:
                progress("Embedding", max(total - pending, 0), max(total, pending))
            try:
                with lock.acquire(timeout=0.3), low_priority(gently and pending > SHORT_BACKLOG):
                    index.refresh()
                    started = time.monotonic()
                    sent += embedding.embed_rows(index.pending(size))
                    index.update_sketches()
                    took = max(time.monotonic() - started, 1e-3)
                    # Finding the next records to embed takes longer the more are waiting, so use
                    # larger batches when the backlog is large.
                    seconds = min(_BATCH_SECONDS + pending / 15_000, _LONGEST_BATCH_SECONDS)
                    size = max(8, min(2 * size, 8192, int(size * seconds / took)))
            except TimeoutError:
                index.refresh()
            except ModelUnavailable as error:
                self.fail(error)
                return sent
        if progress and total:
            progress("Embedding", total - index.count_pending(), total)
        if keep_going():
            self._maintain(indices, index, embedding, keep_going)
            stamp = self._stamp(indices)
            index.refresh()
            if keep_going() and not index.count_pending():
                (indices.directory / _COMPLETE).write_bytes(stamp)
        return sent

    def _maintain(
        self,
        indices: Generation,
        index: "VectorIndex",
        embedding: "Embedding",
        keep_going: Callable[[], bool],
    ) -> None:
        """Drop unused vectors if there are many, and update the approximate-search structures."""
        # While a rebuild is incomplete, vectors of files that are not indexed yet look unused, so
        # none may be dropped.
        is_bloated = embedding.is_bloated() and indices.catalog.meta("complete")
        if is_bloated or index.is_large():
            try:
                with OsLock(self._root / "tidying.lock").acquire(blocking=False):
                    if is_bloated:
                        embedding.drop_unused()
                    index.update_sketches()
                    index.update_graph(keep_going)
            except TimeoutError:
                pass  # another process holds the lock, and is doing this maintenance

    def drop_unused(self, indices: Generation) -> None:
        """Delete the vectors of text that is gone, and all vectors of other models."""
        _, embedding = self._open(indices, download=False)
        self.discard_vectors(but=self._fingerprint)
        if embedding is not None:
            embedding.drop_unused()

    def release_memory(self) -> None:
        if self._opened is not None and self._opened[3] is not None:
            self._opened[3].release_memory()

    def discard_vectors(self, but: str | None = None) -> None:
        """Delete the cached vectors of every model except the one whose fingerprint is `but`."""
        for path in self._root.glob("*/*"):
            if path.suffix != ".lock" and path.parent.name != but:
                remove_when_free(path)
