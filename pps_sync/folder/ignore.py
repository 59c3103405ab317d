"""Decides which paths are not indexed: temporary files, .ppsignore, and editors' exclusions."""

import errno
import re
import unicodedata
from pathlib import Path
from typing import Any

from pps_sync.errors import InvalidInput
from pps_sync.folder import editors
from pps_sync.folder.durable import is_evicted
from pps_sync.folder.layout import KNOWLEDGE_DIR, classify, is_config_or_cache
from pps_sync.formats.records import Problem
from pps_sync.formats.text import decode_text

IGNORE_FILE = ".ppsignore"
RULE_FILES = (IGNORE_FILE, editors.OBSIDIAN, editors.LOGSEQ)
BACKUP = "an editor's backup"

# Hidden files, tools' directories, and temporary files with an extension that we read. Most
# temporary files (`n.md~`, `4913`) need no rule, since their extension is not one of ours.
_HIDDEN_OR_TEMPORARY = re.compile(
    r"\.|~\$|~syncthing~|\(A Document Being Saved|.*\.sb-\w+-\w+$"
    r"|(node_modules|__pycache__|__MACOSX|\$RECYCLE\.BIN|@eaDir|lost\+found)$"
    r"|.*_(BASE|LOCAL|REMOTE|BACKUP)_\d+\.md$"  # git mergetool
)
# Matches the folders in which Logseq keeps backups of notes. The pattern starts with a literal,
# which makes the search fast.
_BACKUPS = re.compile(r"logseq/(?<![^/]logseq/)(?:bak|version-files)/")
_EDITORS = (
    ("excluded in Obsidian", editors.OBSIDIAN, editors.excluded_in_obsidian),
    ("hidden in Logseq", editors.LOGSEQ, editors.hidden_in_logseq),
)


def is_hidden_or_temporary(name: str) -> bool:
    return _HIDDEN_OR_TEMPORARY.match(name) is not None


class Ignores:
    """Loads the ignore rules that are on disk now. Raises OSError if .ppsignore cannot be read."""

    def __init__(self, root: Path) -> None:
        self.problems: dict[str, Problem] = {}  # keyed by the path of the rules file
        self._listed: Any = None
        self._set_aside = [(BACKUP, _BACKUPS)]
        for reason, file, read in _EDITORS:
            try:
                # A user who hides knowledge/ in the editor only wants a tidy view, and does not
                # mean to drop it from memory. So skip such patterns.
                patterns = [p for p in read(root) if not p.search(f"{KNOWLEDGE_DIR}/")]
                self._set_aside += [(reason, pattern) for pattern in patterns]
            except InvalidInput as error:
                message = f"{error}, so the files that it excludes are read; correct it"
                self.problems[file] = Problem(file, None, message.removeprefix(f"{file} "))
        if is_evicted(root / IGNORE_FILE):
            raise OSError(errno.EAGAIN, f"{IGNORE_FILE} is only in the cloud")
        try:
            lines = decode_text((root / IGNORE_FILE).read_bytes()).text.split("\n")
        except (FileNotFoundError, NotADirectoryError):
            return
        except InvalidInput:
            message = "not text, so not applied; save it as UTF-8"
            self.problems[IGNORE_FILE] = Problem(IGNORE_FILE, None, message)
            return
        self._compile([unicodedata.normalize("NFC", line) for line in lines])

    def _compile(self, lines: list[str]) -> None:
        from pathspec import GitIgnoreSpec

        usable = []
        for number, line in enumerate(lines, 1):
            try:
                GitIgnoreSpec.from_lines([line])
            except (ValueError, re.error):
                message = "not a valid pattern, skipped; write it as in a .gitignore"
                self.problems[IGNORE_FILE] = Problem(IGNORE_FILE, number, message)
            else:
                usable.append(line)
        self._listed = GitIgnoreSpec.from_lines(usable)

    def excludes(self, path: str, *, is_dir: bool = False) -> bool:
        """Return whether a path should be left out of the index, by the built-in rules, .ppsignore
        or an editor's exclusions. The caller must check separately that no parent directory is
        excluded.
        """
        return self.lists(path, is_dir=is_dir) or not (
            is_dir or self.editor_exclusion(path) is None
        )

    def editor_exclusion(self, path: str) -> str | None:
        """Return the reason why an editor's settings exclude this note, or None if they do not.

        A `!` pattern in .ppsignore overrides the editor.
        """
        path = unicodedata.normalize("NFC", path)
        for reason, pattern in self._set_aside:  # noqa: B007
            if pattern.search(path):
                break
        else:
            return None
        place = classify(path)
        if place is None or place.kind != "note" or (place.ns and reason != BACKUP):
            return None
        return None if self._listed and self._listed.check_file(path).include is False else reason

    def lists(self, path: str, *, is_dir: bool = False) -> bool:
        """Return whether a path is ignored because it is hidden, temporary or listed in .ppsignore.
        Unlike `excludes`, this does not consult the exclusions set in Obsidian or Logseq.
        """
        if is_hidden_or_temporary(path.rpartition("/")[2]) or (is_dir and is_config_or_cache(path)):
            return True
        if self._listed is None:
            return False
        return bool(self._listed.match_file(unicodedata.normalize("NFC", path) + "/" * is_dir))
