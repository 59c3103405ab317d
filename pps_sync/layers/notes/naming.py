"""Resolves a bare name to a note: an existing note in any directory, or today's daily note."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.editors import Daily, daily_notes
from pps_sync.folder.layout import KNOWLEDGE_DIR, MARKDOWN, is_lesson
from pps_sync.formats.moment import written
from pps_sync.formats.text import decode_text
from pps_sync.formats.times import wall_clock
from pps_sync.store.paths import meant_paths, note_path
from pps_sync.store.store import Store

_TODAY = "today"
_DAY = re.compile(r"(?:(.*)/)?(\d{4})([-_])(\d\d)\3\d\d\.md")
_PLACEHOLDER = re.compile(r"\{\{ *(title|date|time)(?::([^{}]+))? *\}\}", re.IGNORECASE)


class ResolvedNote(NamedTuple):
    path: str  # the note's path; the file may not exist yet
    daily: Daily | None = None  # the daily-note settings, if the name was "today"


def resolve_note(store: Store, given: str, ns: str, *, to_write: bool = True) -> ResolvedNote:
    """Work out which note a user's path or bare name means.

    Raises NotFound if it is the file of a lesson that belongs to a namespace other than `ns`.
    """
    resolved = _by_path_or_name(store, given, ns, to_write)
    file = store.whole.documents.at(resolved.path) if is_lesson(resolved.path) else None
    if file and file.ns not in (None, ns):
        raise NotFound(
            f"{resolved.path} is a lesson of another namespace than {ns}; "
            f"`pps lessons --ns {ns}` lists those of this one"
        )
    return resolved


def _by_path_or_name(store: Store, given: str, ns: str, to_write: bool) -> ResolvedNote:
    """Resolve `given` as a path or a file in knowledge/, else as "today" or any note's name."""
    path, name = note_path(store.folder, given, ns, to_write=to_write), given.strip()
    if "/" in name or store.folder.exists(path):
        return ResolvedNote(path)
    if to_write:
        # Index first, or a note that is not yet indexed would be created again.
        store.files.reconcile()
    if name.lower() == _TODAY:
        return _today(store, ns)
    found = store.documents.links(ns).notes_named(name)
    if len(found) > 1:
        listed = ", ".join(found[:5]) + ", …" * (len(found) > 5)
        raise InvalidInput(f"{len(found)} notes are called {name!r} ({listed}); give one's path")
    if found:
        path = note_path(store.folder, f"./{found[0]}", ns, to_write=to_write)
    return ResolvedNote(path)


def paths_to_try(store: Store, given: str | Path, ns: str | None) -> Iterator[str]:
    """Yield the paths that `given` may mean: as typed, then the only note with that name."""
    yield from meant_paths(store.folder, given)
    if len(found := store.documents.links(ns).notes_named(str(given).strip())) == 1:
        yield found[0]


def opening_of(store: Store, resolved: ResolvedNote) -> str:
    """Return the text that a new daily note starts with, which is its template filled in."""
    if resolved.daily is None or not (name := resolved.daily.template):
        return ""
    path = name if name.lower().endswith(MARKDOWN) else f"{name}.md"
    if (data := store.folder.read(path)) is None:
        # The template exists but is private, so this agent cannot read it. A daily note made
        # without it would not be private, so refuse.
        if store.folder.exists(path):
            raise InvalidInput("today's note is hidden from agents; use another note")
        return ""

    def filled(found: re.Match[str]) -> str:
        if found[1].lower() == "title":
            return posixpath.basename(resolved.path).removesuffix(".md")
        usual = "HH:mm" if found[1].lower() == "time" else "YYYY-MM-DD"
        with suppress(InvalidInput):
            return written(found[2] or usual, _now(store))
        return found[0]

    text = _PLACEHOLDER.sub(filled, decode_text(data).text).rstrip()
    return text and f"{text}\n\n"


def _today(store: Store, ns: str) -> ResolvedNote:
    try:
        daily = daily_notes(store.folder.root) or _inferred_daily(store, ns)
        name = written(daily.form, _now(store))
    except InvalidInput as error:
        raise InvalidInput(
            f"cannot work out which note is today's: {error}; give its path"
        ) from None
    return ResolvedNote(
        note_path(store.folder, "./" + posixpath.join(daily.folder, f"{name}.md"), ns), daily
    )


def _inferred_daily(store: Store, ns: str) -> Daily:
    """Infer the directory and date format of daily notes from the latest daily note."""
    days = filter(None, map(_DAY.fullmatch, store.documents.note_paths(ns)))
    latest = max(days, key=lambda day: re.sub(r"\D", "", day[0][-13:]), default=None)
    if latest is None:
        # Obsidian puts daily notes in the vault's root by default.
        is_vault = (store.folder.root / ".obsidian").is_dir()
        return Daily("" if is_vault else KNOWLEDGE_DIR, "YYYY-MM-DD")
    folder, year, dash, month = latest.groups("")
    tokens = {year: "YYYY", month: "MM", f"{year}{dash}{month}": f"YYYY{dash}MM"}
    above = [f"{tokens.get(part, f'[{part}]')}/" for part in folder.split("/") if part]
    return Daily("", f"{''.join(above)}YYYY{dash}MM{dash}DD")


def _now(store: Store) -> datetime:
    return datetime.fromtimestamp(wall_clock(store.clock()) / 1000, UTC)
