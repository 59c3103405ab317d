"""The folder's files as such: attachments, the pages of PDFs, and where a note has gone."""

import posixpath
from collections.abc import Callable
from functools import cache

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.layout import is_pdf
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.index.graph.links import LinkGraph
from pps_sync.store.paths import check_not_ignored
from pps_sync.store.store import Store

# Only these are ever read for the page. None is a type that a browser runs.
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
    def __init__(self, store: Store) -> None:
        self._store = store

    def finder(self) -> Callable[[str, str], str | None]:
        """A function from an attachment's name and the note that names it, to its path.

        Names resolve as those of notes do. It lists the folder once, when it is first called.
        """

        @cache
        def names() -> LinkGraph:
            paths = {file.path for file in self._store.files.unread()}
            paths.update(filter(is_pdf, self._store.census.paths()))
            return LinkGraph(
                Record("", "document", "", None, None, "", "", {}, path=path)
                for path in filter(media_type, paths)
            )

        return lambda name, note: names().resolve(name, note)

    def attachment(self, path: str) -> bytes:
        """The picture, recording or PDF at `path`, unless it is hidden, ignored or linked to."""
        folder, path = self._store.folder, scrub(path)
        with folder.reporting("read", path):
            file = folder.locate(path)
            if media_type(path) is None:
                raise InvalidInput(f"{path!r:.120} is no picture, recording or PDF; name one")
            check_not_ignored(folder, path)
            if file.is_file() and file.stat().st_size > _LARGEST:
                raise InvalidInput(f"{path} is over {_LARGEST >> 20} MiB; open it from the folder")
        if (data := folder.read(path)) is None:
            raise NotFound(f"{path!r:.120} is not in the folder; it may not have synced yet")
        return data

    def pages(self, path: str) -> dict[int, str] | None:
        """The text of the PDF at `path`, by page; None if there is none."""
        if not (is_pdf(path) and self._store.files.is_known(path)):
            return None
        pages: dict[int, list[str]] = {}
        for passage in self._store.documents.passages(path, _MOST_PASSAGES):
            pages.setdefault(passage.line, []).append(passage.text)
        return {number: "\n\n".join(texts) for number, texts in pages.items()}

    def renamed(self, path: str) -> str | None:
        """Where the note that was at `path` is now, if this device saw it move."""
        renames = self._store.files.history.renames()
        for _ in range(_MOST_RENAMES):
            if (moved := renames.get(path)) is None:
                break
            if self._store.documents.at(path := moved):
                return path
        return None
