"""Reads and changes notes on behalf of one namespace."""

from contextlib import AbstractContextManager
from hashlib import sha256

import msgspec

from pps_sync.errors import FileChanged, InvalidInput, NotFound
from pps_sync.folder.layout import is_lesson
from pps_sync.formats.lessons import without_items, without_private_spans
from pps_sync.formats.privacy import Passwords
from pps_sync.formats.text import MAX_NOTE_BYTES, Decoded, decode_text, encode_like, encode_raw
from pps_sync.layers.notes.naming import opening_of, resolve_note
from pps_sync.store.paths import check_new_path, note_path
from pps_sync.store.store import Store


class NotePage(msgspec.Struct, frozen=True):
    path: str
    version: str  # identifies the whole file's content; pass it to `write` to detect other edits
    text: str
    line: int  # where `text` starts, from 1
    offset: int  # the same place in characters, from 0
    next_offset: int | None  # None at the note's end
    characters: int  # in the whole note


class SavedNote(msgspec.Struct, frozen=True):
    path: str
    version: str
    created: bool


class Notes:
    """Reads and changes notes. A `path` is relative to the folder; a bare name is in knowledge/.

    To read, to append, or to write with a version, a bare name may also be that of a note anywhere,
    or "today" for the daily note.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def read(
        self,
        path: str,
        *,
        ns: str = "personal",
        line: int = 1,
        lines: int | None = None,
        offset: int = 0,
        characters: int | None = None,
    ) -> NotePage:
        """Read the note at `path`, or a page of it, with its version.

        The page starts at `line` (the first is 1) or after `offset` characters, and holds at most
        so many `lines` and `characters`.
        """
        if offset < 0 or any(n is not None and n < 1 for n in (line, lines, characters)):
            raise InvalidInput("line, lines and characters must be 1 or more, and offset 0 or more")
        if offset and line > 1:
            raise InvalidInput("give either line or offset, not both")
        path = resolve_note(self._store, path, ns, to_write=False).path
        data = self._existing(path)
        text = _decoded(path, data).text
        if is_lesson(path) and self._store is not self._store.whole:
            text = self._lesson_for_agent(path, text)
        start = min(offset, len(text)) or _after_lines(text, 0, line - 1)
        end = len(text) if lines is None else _after_lines(text, start, lines)
        end = min(end, start + (characters or len(text)))
        first_line = text.count("\n", 0, start) + 1
        following = end if end < len(text) else None
        shown = text[start:end]
        return NotePage(path, _version(data), shown, first_line, start, following, len(text))

    def write(
        self,
        path: str,
        text: str,
        *,
        ns: str = "personal",
        overwrite: bool = False,
        version: str | None = None,
    ) -> SavedNote:
        """Create a note with `text` at `path`.

        To replace an existing note, give the `version` that `read` returned, so that an edit made
        since is not lost. Or set `overwrite` to replace the note unconditionally.
        """
        if version is not None:
            path = f"./{resolve_note(self._store, path, ns).path}"
        with self._lock():
            path = note_path(self._store.folder, path, ns)
            old = self._store.folder.read(path)
            _check_version(path, old, version)
            if old is not None and version is None and not overwrite:
                raise FileChanged(
                    f"{path} exists; append to it, or read it and give its version, "
                    "or set overwrite"
                )
            return self._save(path, encode_like(_ended(text), _decoded(path, old)), old)

    def append(self, path: str, text: str, *, ns: str = "personal", opening: str = "") -> SavedNote:
        """Add `text` as a paragraph at the end of a note. A new note starts with `opening`."""
        if not text.strip():
            raise InvalidInput("the text is blank; give something to append")
        resolved = resolve_note(self._store, path, ns)
        is_outline = resolved.daily is not None and resolved.daily.is_outline
        if is_outline and not text.startswith("- "):
            text = "- " + text.strip().replace("\n", "\n  ")
        with self._lock():
            path = note_path(self._store.folder, f"./{resolved.path}", ns)
            old = self._store.folder.read(path)
            opening = opening or ("" if old else opening_of(self._store, resolved))
            style = _decoded(path, old)
            ending = style.text[-2:]
            missing = 2 - is_outline - len(ending) + len(ending.rstrip("\n"))
            gap = "\n" * missing if ending else opening
            added = (gap + _ended(text)).replace("\r\n", "\n").replace("\n", style.newline)
            return self._save(path, encode_raw(style.raw + added, style), old)

    def delete(self, path: str, *, ns: str = "personal", version: str | None = None) -> str:
        """Delete a note, and return its path, by which history can restore it.

        With `version`, it is deleted only if it has not changed since that version was read.
        """
        with self._lock():
            path = note_path(self._store.folder, path, ns)
            data = self._existing(path)
            _check_version(path, data, version)
            self._store.files.remove(path, expected=data)
        return path

    def _lesson_for_agent(self, path: str, text: str) -> str:
        """Return a lesson file's text without private spans, secrets and forgotten items."""
        store = self._store
        if store.documents.at(path) is None and store.whole.documents.at(path):
            raise NotFound(f"there is no note {path}; search for its path")
        text = without_items(without_private_spans(text), store.lessons.hidden_lines(path))
        return Passwords().mask(text) if store.files.is_masking else text

    def _lock(self) -> AbstractContextManager[object]:
        return self._store.state.kind_lock("note")

    def _existing(self, path: str) -> bytes:
        data = self._store.folder.read(path)
        if data is None:
            is_pdf = path.lower().endswith(".pdf.md")
            remedy = "read a PDF with `pps show FILE:PAGE`" if is_pdf else "search for its path"
            raise NotFound(f"there is no note {path}; {remedy}")
        return data

    def _save(self, path: str, data: bytes, old: bytes | None) -> SavedNote:
        if old is None:
            check_new_path(self._store.folder, path)
            if self._store.files.masked(path.removesuffix(".md")) != path.removesuffix(".md"):
                raise InvalidInput("the note's name seems to hold a secret; choose another name")
        if len(data) > MAX_NOTE_BYTES:  # a larger note would not be indexed
            raise InvalidInput(f"{path} would be over {MAX_NOTE_BYTES >> 20} MiB; split the text")
        _decoded(path, data)
        if is_lesson(path) and self._store is not self._store.whole:
            raise InvalidInput(
                f"only the user edits {path}; save or correct a rule with `remember`"
            )
        data = self._store.files.masked_note(data, old)
        if data != old:
            self._store.files.write(path, data, expected=old)
        return SavedNote(path, _version(data), old is None)


def _decoded(path: str, data: bytes | None) -> Decoded:
    try:
        return decode_text(data or b"")
    except InvalidInput as error:
        raise InvalidInput(f"{path} {error}") from None


def _version(data: bytes) -> str:
    return "v" + sha256(data).hexdigest()[:12]


def _check_version(path: str, data: bytes | None, version: str | None) -> None:
    if version is not None and (data is None or version != _version(data)):
        raise FileChanged(
            f"{path} has changed since that version, so nothing was done; read it again"
        )


def _ended(text: str) -> str:
    return text if not text or text.endswith("\n") else f"{text}\n"


def _after_lines(text: str, start: int, count: int) -> int:
    for _ in range(count):
        start = text.find("\n", start) + 1
        if not start:
            return len(text)
    return start
