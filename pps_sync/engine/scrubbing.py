"""Erases purged and deleted records from the index files, which otherwise keep their bytes."""

import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

from pps_sync.home.state import OsLock
from pps_sync.index.catalog.writer import compact
from pps_sync.index.generation import Generation
from pps_sync.index.keywords.verify import remove_unused

_RETRY_SECONDS = 5


def scrub(indices: Generation, ids: Collection[str]) -> bool:
    """Erase these records from the catalog and the keyword index, and compact both.

    The caller must hold the index and keywords locks. Returns False if a reader kept SQLite's
    journal in use, so that old bytes may remain.
    """
    catalog = indices.catalog
    with indices.writer.transaction() as batch:
        batch.blank(ids)
    # Compact the catalog in parallel, which is safe as the keyword index only reads it.
    with ThreadPoolExecutor(1) as pool:
        compacting = pool.submit(compact, catalog.path)
        indices.keywords.follow(catalog)
        indices.keywords.drop_deleted(catalog)
        return compacting.result()


def remove_old_segments(indices: Generation, lock: OsLock) -> bool:
    """Delete the keyword index's unused segment files, and tell whether all are gone.

    Windows cannot delete a mapped file, so this retries briefly while the background indexer
    (watcher) closes the files.
    """
    deadline = time.monotonic() + _RETRY_SECONDS
    while True:
        with lock:
            left = remove_unused(indices.directory / "keywords")
        if not left or time.monotonic() >= deadline:
            return not left
        time.sleep(0.1)
