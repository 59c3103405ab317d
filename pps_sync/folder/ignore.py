"""Which paths are never looked at: editor and sync litter, and the folder's .ppsignore."""

import errno
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

from pps_sync.errors import InvalidInput
from pps_sync.folder.durable import is_evicted
from pps_sync.folder.layout import is_left_alone
from pps_sync.formats.records import Problem
from pps_sync.formats.text import decode_text

IGNORE_FILE = ".ppsignore"

# Tools' temporary files that have an extension we read. Most (`n.md~`, `4913`) have none.
_LITTER = re.compile(
    r"\.|~\$|~syncthing~|\(A Document Being Saved|.*\.sb-\w+-\w+$"
    r"|(node_modules|__pycache__|__MACOSX|\$RECYCLE\.BIN|@eaDir|lost\+found)$"
    r"|.*_(BASE|LOCAL|REMOTE|BACKUP)_\d+\.md$"  # git mergetool
)


def is_litter(name: str) -> bool:
    return _LITTER.match(name) is not None


class Ignores:
    """The rules as they stand on disk now. Raises OSError if .ppsignore cannot be read."""

    def __init__(self, root: Path) -> None:
        self.problem: Problem | None = None
        self._matches: Callable[[str], bool] | None = None
        if is_evicted(root / IGNORE_FILE):
            raise OSError(errno.EAGAIN, f"{IGNORE_FILE} is only in the cloud")
        try:
            lines = decode_text((root / IGNORE_FILE).read_bytes()).text.split("\n")
        except (FileNotFoundError, NotADirectoryError):
            return
        except InvalidInput:
            self.problem = Problem(IGNORE_FILE, None, "not text, so not applied; save it as UTF-8")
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
                self.problem = Problem(IGNORE_FILE, number, message)
            else:
                usable.append(line)
        self._matches = GitIgnoreSpec.from_lines(usable).match_file

    def excludes(self, path: str, *, is_dir: bool = False) -> bool:
        """Judge the last part of `path`; the caller has already let its parents through."""
        if is_litter(path.rpartition("/")[2]) or (is_dir and is_left_alone(path)):
            return True
        if self._matches is None:
            return False
        return self._matches(unicodedata.normalize("NFC", path) + ("/" if is_dir else ""))
