"""Reads attachments and the pages of PDFs, and follows notes that were renamed."""

import posixpath
from collections.abc import Callable
from functools import cache

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.layout import is_note, is_pdf
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.index.graph.links import LinkGraph
from pps_sync.store.paths import check_not_ignored
from pps_sync.store.store import Store

# The file types that the web page displays. A browser executes none of them. Files of any other
# type can only be downloaded.
_MEDIA_TYPES = {
    **{f".{name}": f"image/{name}" for name in ("png", "jpeg", "gif", "webp", "avif", "bmp")},
    **{f".{name}": f"audio/{name}" for name in ("wav", "ogg", "flac")},
    **{f".{name}": f"video/{name}" for name in ("mp4", "webm")},
    ".jpg": "image/jpeg",
    ".svg": "image/svg+xml",  # as an image, which runs no script
    ".mp3": "audio/mpeg",
    ".m4a": "audio/mp4",
    ".mov": "video/quicktime",
    ".ogv": "video/ogg",
    ".pdf": "application/pdf",
}
_LARGEST = 64 << 20
_MOST_RENAMES, _MOST_PASSAGES = 20, 1_000_000


def media_type(name: str) -> str | None:
    return _MEDIA_TYPES.get(posixpath.splitext(name)[1].lower())


class Files:
    """Reads attachments and PDFs for the page, and follows renamed notes."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def finder(self) -> Callable[[str, str], str | None]:
        """Return a function that gives an attachment's path from its name and the citing note.

        An attachment's name is resolved by the same rules as a note's name. The returned function
        lists the folder once, at its first call.
        """

        @cache
        def names() -> LinkGraph:
            paths = {file.path for file in self._store.files.unread()}
            paths.update(filter(is_pdf, self._store.census.paths()))
            return LinkGraph(
                Record("", "document", "", None, None, "", "", {}, path=path)
                for path in paths
                if not is_note(path)
            )

        return lambda name, note: names().resolve(name, note)

    def attachment(self, path: str) -> bytes:
        """Read the file at `path`, unless it is a note, hidden, ignored or a symbolic link."""
        folder, path = self._store.folder, scrub(path)
        with folder.reporting("read", path):
            file = folder.locate(path)
            if is_note(path):
                raise InvalidInput(f"{path!r:.120} is a note; name an attachment")
            check_not_ignored(folder, path)
            if file.is_file() and file.stat().st_size > _LARGEST:
                raise InvalidInput(f"{path} is over {_LARGEST >> 20} MiB; open it from the folder")
        if (data := folder.read(path)) is None:
            unsynced = f"{path!r:.120} is not in the folder; it may not have synced yet"
            raise NotFound(folder.absence() or unsynced)
        return data

    def saved_at(self, path: str) -> int | None:
        """Give the time at which a file was last written."""
        return self._store.files.saved_at(path)

    def pages(self, path: str) -> dict[int, list[Record]] | None:
        """Give the passages of the PDF at `path`, by page; None if there is no such PDF."""
        if not (is_pdf(path) and self._store.files.is_known(path)):
            return None
        pages: dict[int, list[Record]] = {}
        for passage in self._store.documents.passages(path, _MOST_PASSAGES):
            pages.setdefault(passage.line, []).append(passage)
        return pages

    def is_in_history(self, path: str) -> bool:
        """Tell whether this device has kept a version of the note that was at `path`."""
        return bool(self._store.files.history.of(path))

    def renamed(self, path: str) -> str | None:
        """Return the new path of the note that was at `path`, if this device saw it move."""
        renames = self._store.files.history.renames()
        for _ in range(_MOST_RENAMES):
            if (moved := renames.get(path)) is None:
                break
            if self._store.documents.at(path := moved):
                return path
        return None
