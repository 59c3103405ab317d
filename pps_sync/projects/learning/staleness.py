"""Checks whether a repository's code has changed since `pps learn` stored its snapshot, without
needing a parser.
"""

from pathlib import Path

from pps_sync.formats.projects.snapshot import Snapshot
from pps_sync.projects.learning.listing import list_files
from pps_sync.projects.learning.outline import language_of
from pps_sync.projects.learning.sources import MAX_BYTES, read_code

_OF_SOURCES = ("huge", "binary", "minified", "syntax_error", "unreadable")


def differs(repo: Path, snapshot: Snapshot) -> bool:
    """Return whether source files were changed, removed or added since the code snapshot was
    made.
    """
    sizes = {p: status.st_size for p, status in list_files(repo).files.items() if language_of(p)}
    skipped = sum(snapshot.skipped.get(reason, 0) for reason in _OF_SOURCES)
    if len(sizes) > len(snapshot.files) + skipped:
        return True
    try:
        return any(
            path not in sizes or sizes[path] > MAX_BYTES or read_code(repo / path)[1] != digest
            for path, digest in snapshot.files.items()
        )
    except OSError:
        return True
