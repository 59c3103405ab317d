"""Lists a repository's files that may be read, skipping ignored files, secrets and symlinks."""

import os
import re
import stat
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pps_sync.errors import NotFound
from pps_sync.folder.copy_names import certain_original
from pps_sync.folder.durable import is_evicted
from pps_sync.folder.layout import MARKDOWN
from pps_sync.folder.private_list import Patterns, read_lists
from pps_sync.folder.root import MARKER
from pps_sync.formats.private_mark import is_private_file
from pps_sync.projects.git import Checkout

_ALWAYS_SKIPPED = {".git", ".hg", ".svn", ".jj", "node_modules", "__pycache__", ".DS_Store"}
_SECRET = re.compile(
    r"""\.env.* | .*\.env | \.(?:ssh|gnupg|aws|kube|secrets?)
      | [._]netrc | \.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg)
      | id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][\w-]*)?(?:\.pub)? | kubeconfig
      | .*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|tfvars|tfstate|secrets?)
      | (?:.*[._-])?(?:secrets?|credentials?|service[_-]?account)(?:[._-].*)?
        \.(?:json|ya?ml|toml|ini|cfg|conf|txt|xml|csv|properties)
      | secrets\.(?:py|js|ts|h) | local_settings\.py""",
    re.VERBOSE | re.IGNORECASE,
)
_SECRET_UNLESS_A_FOLDER = {"credentials", ".credentials", "secret", "secrets"}
_HEADER_BYTES = 1 << 18


class Listing(NamedTuple):
    files: dict[str, os.stat_result]  # sorted by path
    skipped: Counter[str]


class _Rule(NamedTuple):
    folder: str
    regex: re.Pattern[str]
    ignores: bool
    is_for_folders: bool


def list_files(repo: Path) -> Listing:
    files: dict[str, os.stat_result] = {}
    skipped: Counter[str] = Counter()
    lists: dict[str, Patterns] = {}
    pending = [("", _read_rules(Checkout(repo).shared / "info" / "exclude", ""))]
    while pending:
        folder, rules = pending.pop()
        try:
            with os.scandir(repo / folder) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError as error:
            if not folder:
                message = f"{repo}: {error.strerror}; give the folder of a repository"
                raise NotFound(message) from error
            skipped["unreadable"] += 1
            continue
        if folder and "pyvenv.cfg" in entries:
            continue
        if MARKER in entries:
            skipped["a memory folder"] += 1
            continue
        if texts := read_lists(repo / folder, entries):
            lists[folder] = Patterns(texts)
        if ".gitignore" in entries:
            rules = _read_rules(repo / folder / ".gitignore", folder) + rules
        for name in entries.keys() - _ALWAYS_SKIPPED:
            path = folder + name
            try:
                status = entries[name].stat(follow_symlinks=False)
            except OSError:
                skipped["unreadable"] += 1
                continue
            is_folder = stat.S_ISDIR(status.st_mode)
            if _is_ignored(path, is_folder, rules):
                continue
            if reason := _reason_to_skip(name, status.st_mode):
                skipped[reason] += 1
            elif is_folder:
                pending.append((path + "/", rules))
            else:
                files[path] = status
    for path in _private_notes(repo, files, lists):
        del files[path]
        skipped["secret"] += 1
    return Listing(dict(sorted(files.items())), skipped)


def _private_notes(repo: Path, paths: Iterable[str], lists: dict[str, Patterns]) -> list[str]:
    """Return the paths of notes that are marked private, and of the sync conflict copies of those
    notes, so that `pps learn` can skip them.

    A repository may contain a folder of notes, and agents can see whatever `pps learn` reads from
    it.
    """

    def is_private(path: str) -> bool:
        if any(path.startswith(at) and its.match(path[len(at) :]) for at, its in lists.items()):
            return True
        try:
            if is_evicted(repo / path):
                return True
            with (repo / path).open("rb") as file:
                return is_private_file(file.read(_HEADER_BYTES))
        except OSError:
            return False

    originals = {path: certain_original(path) for path in paths}
    notes = {p: of for p, of in originals.items() if of.lower().endswith((*MARKDOWN, ".txt"))}
    private = {original for path, original in notes.items() if is_private(path)}
    return [path for path, original in notes.items() if original in private]


def read_small_file(path: Path) -> str:
    """Return the first MiB of a file as text, or "" unless it is a readable, regular file."""
    with suppress(OSError, ValueError):
        if stat.S_ISREG(path.lstat().st_mode):
            with path.open("rb") as file:
                return file.read(2**20).decode("utf-8-sig", "replace")
    return ""


def _reason_to_skip(name: str, mode: int) -> str | None:
    if stat.S_ISLNK(mode):
        return "symlink"
    if _SECRET.fullmatch(name) or (stat.S_ISREG(mode) and name.lower() in _SECRET_UNLESS_A_FOLDER):
        return "secret"
    is_unicode = name.encode(errors="replace").decode() == name
    return None if is_unicode and (stat.S_ISREG(mode) or stat.S_ISDIR(mode)) else "unreadable"


def _read_rules(file: Path, folder: str) -> list[_Rule]:
    """Parse a gitignore file into rules, last line first, since the last match wins."""
    lines = read_small_file(file).splitlines()
    if not lines:
        return []
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    rules = []
    for line in reversed(lines):
        line = line if line.endswith("\\ ") else line.rstrip(" ")
        # pathspec's patterns also match everything below a folder, so `!src/` would bring back
        # `src/build/`. Git judges each entry by itself. To do the same, make a final `*` or `**`
        # explicit, and match the whole path.
        glob = re.sub(r"(^!?|/)\*\*$", r"\1**/*", line.removesuffix("/"))
        glob = re.sub(r"(^!?|/)\*$", r"\1?*", glob)
        with suppress(ValueError, re.error):  # git skips an invalid pattern too
            regex, ignores = GitIgnoreSpecPattern.pattern_to_regex(glob)
            if regex is not None and ignores is not None:
                rules.append(_Rule(folder, re.compile(regex), ignores, line.endswith("/")))
    return rules


def _is_ignored(path: str, is_folder: bool, rules: list[_Rule]) -> bool:
    for folder, regex, ignores, is_for_folders in rules:
        if (is_folder or not is_for_folders) and regex.fullmatch(path[len(folder) :]):
            return ignores
    return False
