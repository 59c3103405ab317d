"""The whole check of the indices. Opening them checks only what is cheap."""

from pps_sync.index.generation import Generation
from pps_sync.index.keyword_files import _MEMO, verify_segments

_ROWS_AT_ONCE = 5_000


def verify_fully(indices: Generation) -> None:
    """Raise IndexDamaged unless every page, record and keyword file passes its check."""
    catalog, reached = indices.catalog, 0
    catalog.verify()
    catalog.problems()
    while rows := catalog.numbered("row > ? ORDER BY row LIMIT ?", [reached, _ROWS_AT_ONCE]):
        reached = max(rows)
    keywords = indices.directory / "keywords"
    (keywords / _MEMO).unlink(missing_ok=True)  # it vouches for large files that look unchanged
    verify_segments(keywords, remember=True)
