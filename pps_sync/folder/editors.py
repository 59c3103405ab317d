"""Reads the Obsidian and Logseq settings in the folder: excluded files and daily notes."""

import re
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from pps_sync.errors import InvalidInput
from pps_sync.folder.durable import is_evicted
from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.text import decode_text

OBSIDIAN, LOGSEQ = ".obsidian/app.json", "logseq/config.edn"

_DAILY_NOTES = ".obsidian/daily-notes.json"
_PERIODIC_NOTES = ".obsidian/plugins/periodic-notes/data.json"
_EDN_COMMENT = LazyPattern(r'("(?:[^"\\]|\\.)*")|;.*')


class Daily(NamedTuple):
    """Describes where an editor keeps daily notes, and how it names them."""

    folder: str
    form: str  # the file name's format, in Moment.js tokens
    template: str = ""
    is_outline: bool = False  # each entry is a bullet


def excluded_in_obsidian(root: Path) -> list[re.Pattern[str]]:
    """Return patterns for Obsidian's "Excluded files": path prefixes or /regular expressions/."""
    filters = _json(root, OBSIDIAN).get("userIgnoreFilters")
    patterns = []
    for text in filter(None, map(_text, filters)) if isinstance(filters, list) else ():
        is_expression = len(text) > 2 and text[0] == text[-1] == "/"
        try:
            patterns.append(
                re.compile(text[1:-1] if is_expression else f"^{re.escape(text)}", re.I)
            )
        except re.error:
            raise InvalidInput(f"the filter {text!r:.80} was not understood") from None
    return patterns


def hidden_in_logseq(root: Path) -> list[re.Pattern[str]]:
    listed = re.search(r":hidden\s*\[([^\]]*)\]", _logseq(root) or "")
    paths = (path.strip("/") for path in re.findall(r'"([^"]+)"', listed[1] if listed else ""))
    return [re.compile(f"^{re.escape(_text(path))}(?:/|$)") for path in paths if path]


def daily_notes(root: Path) -> Daily | None:
    """Return the daily-note settings of Obsidian or Logseq, or None if neither has any."""
    periodic = _json(root, _PERIODIC_NOTES).get("daily")
    is_periodic = isinstance(periodic, dict) and periodic.get("enabled")
    if chosen := periodic if is_periodic else _json(root, _DAILY_NOTES):
        folder, form, template = (
            _text(chosen.get(key)) for key in ("folder", "format", "template")
        )
        return Daily(folder.strip("/"), form or "YYYY-MM-DD", template.strip("/"))
    if (config := _logseq(root)) is None:
        return None
    folder, form = (
        found[1] if (found := re.search(rf'{key}\s+"([^"]+)"', config)) else usual
        for key, usual in (
            (":journals-directory", "journals"),
            (":journal/file-name-format", "yyyy_MM_dd"),
        )
    )
    return Daily(folder.strip("/"), form.translate(str.maketrans("ydE", "YDd")), is_outline=True)


def _text(value: object) -> str:
    return unicodedata.normalize("NFC", value.strip()) if isinstance(value, str) else ""


def _logseq(root: Path) -> str | None:
    text = _read(root, LOGSEQ)
    return text and _EDN_COMMENT.sub(lambda found: found[1] or "", text)


def _json(root: Path, path: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(_read(root, path) or "{}", type=dict)
    except (msgspec.DecodeError, RecursionError):
        raise InvalidInput(f"{path} is not a JSON object") from None


def _read(root: Path, path: str) -> str | None:
    """Return a settings file's text, or None if it is missing. Raise InvalidInput if unreadable."""
    try:
        if is_evicted(root / path):
            raise InvalidInput(f"{path} is only in the cloud")
        return decode_text((root / path).read_bytes()).text
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read ({error.strerror})") from None
