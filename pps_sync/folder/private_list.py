"""Reads .ppsprivate, which lists gitignore patterns for the notes that agents never see."""

import os
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

import msgspec

from pps_sync.errors import InvalidInput
from pps_sync.folder.copy_names import certain_original
from pps_sync.folder.durable import is_evicted
from pps_sync.folder.placeholders import evicted_name
from pps_sync.folder.root import Folder
from pps_sync.folder.spelling import folded
from pps_sync.formats.lazy_pattern import LazyPattern
from pps_sync.formats.records import Problem
from pps_sync.formats.text import decode_text
from pps_sync.home.files import write_atomically

PRIVATE_LIST = ".ppsprivate"

_TEMPORARY = LazyPattern(r"^\.?#|^\._|(?:~|\.sw\w|\.tmp|\.partial)$")
_UNREADABLE = "so agents see no note at all; download it, or save it as readable UTF-8 text"
_UNMATCHED = (
    "matches no note, so it has no effect; give a path from the top of the folder, or remove it"
)
# The list's modification time is trusted only once it is this old. Some disks have timestamps too
# coarse to show a second change within this time.
_SETTLED_NS = 3_000_000_000

Texts = dict[str, str | None]  # by file name; None if it cannot be read

_EXTENSIONS = ("md", "markdown", "txt", "pdf")
_ABSOLUTE = LazyPattern(r"~/|\$home/|[a-z]:/|/(?:home|users|volumes|mnt|media|storage)/")
# Markup that people put around a name: a bullet, a comment, quotes, a link or a URL.
_WRAPPERS = (
    r"[-*+] +(.+)",
    r"(.+?)\s+(?:#|//|<!--).*",
    r"(.+?)[,;]",
    r"[\"'`“‘](.+)[\"'`”’]",
    r"\[\[([^#|]+).*\]\]",
    r"\[.*\]\(<?(.+?)>?\)",
    r"obsidian://.*[?&]file=([^&]+).*",
    r"file://(.+)",
)


class Patterns:
    """Matches paths against .ppsprivate and its conflict copies. Any match makes a note private."""

    def __init__(self, texts: Texts, root: Path | None = None) -> None:
        self.texts, self._root = texts, root
        self._verdicts: dict[str, bool] = {}

    def match(self, path: str) -> bool:
        if path not in self._verdicts:
            names = {folded(path), folded(certain_original(path))}
            self._verdicts[path] = None in self.texts.values() or any(
                matches(name) for matches in self._matchers for name in names
            )
        return self._verdicts[path]

    @property
    def problems(self) -> list[Problem]:
        unread = [name for name, text in self.texts.items() if text is None]
        whole = [Problem(name, None, f"cannot be read, {_UNREADABLE}") for name in unread]
        return whole + [
            Problem(name, number, "not a valid pattern; write it as in a .gitignore")
            for name, lines in self._lines.items()
            for number, patterns in lines.items()
            if not patterns
        ]

    def unmatched(self, paths: Iterable[str]) -> list[Problem]:
        """Return a warning for each line of .ppsprivate that matches none of these paths, and so
        hides nothing.
        """
        from pathspec import GitIgnoreSpec

        names = {name for path in paths for name in (folded(path), folded(certain_original(path)))}
        problems = []
        for name, lines in self._lines.items():
            for number, patterns in lines.items():
                spec = GitIgnoreSpec.from_lines(one.removeprefix("!") for one in patterns)
                if patterns and not any(map(spec.match_file, names)):
                    problems.append(Problem(name, number, _UNMATCHED))
        return problems

    @cached_property
    def _lines(self) -> dict[str, dict[int, list[str]]]:
        """Return the gitignore patterns for each line of .ppsprivate and its conflict copies, by
        file name and line number. A line gives several patterns, one for each way in which a person
        may have meant it.
        """
        lists: dict[str, dict[int, list[str]]] = {}
        for name, text in self.texts.items():
            lists[name], has_two_sides = {}, "<<<<<<<" in (text or "")
            for number, typed in enumerate(folded(text or "").split("\n"), 1):
                line = typed.strip()
                # With git conflict markers, ignore `!` lines: an exception in one of the
                # conflicting versions could expose a note that the other version hides.
                if has_two_sides and line.startswith(("!", "<<<<<<<", "=======", ">>>>>>>")):
                    continue
                if meant := readings(line, self._root):
                    lists[name][number] = [*filter(_is_valid, meant)]
        return lists

    @cached_property
    def _matchers(self) -> list[Callable[[str], bool]]:
        if not self.texts:
            return []
        from pathspec import GitIgnoreSpec

        lists = (chain.from_iterable(lines.values()) for lines in self._lines.values())
        return [GitIgnoreSpec.from_lines(patterns).match_file for patterns in lists]


def _is_valid(pattern: str) -> bool:
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([pattern])
    except (ValueError, re.error):
        return False
    return True


def read_lists(directory: Path, names: Iterable[str]) -> Texts:
    """Read .ppsprivate and its conflict copies, from among these names in a directory."""
    # Accept any name that contains ".ppsprivate". When a name starts with a dot, sync tools differ
    # in where they put the marker of a conflict copy.
    lists = (name for name in names if PRIVATE_LIST in name.lower() and not _TEMPORARY.search(name))
    return {name: _text(directory / name) for name in sorted(lists)}


def _text(path: Path) -> str | None:
    try:
        if evicted_name(path.name) or is_evicted(path) or not path.is_file():
            return None
        return decode_text(path.read_bytes()).text
    except (OSError, InvalidInput):
        return None


class PrivateList:
    """Caches .ppsprivate. While the folder is unavailable, the last version seen applies."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._seen: tuple[object, Patterns] | None = None

    def current(self) -> Patterns:
        """Return the current patterns, as the same object for as long as the list is unchanged."""
        stamp, known = self._seen or (None, Patterns({}))
        now = self._stamp(known)
        if now is not None and now == stamp:
            return known
        texts = self._read()
        patterns = known if texts == known.texts else Patterns(texts, self._folder.root)
        self._seen = now, patterns
        return patterns

    def _stamp(self, known: Patterns) -> object:
        """Return timestamps that change when the list does, or None if they cannot be trusted."""
        try:
            found = [os.stat(self._folder.root / name) for name in ("", *known.texts)]
        except OSError:
            return None
        times = [t for info in found for t in (info.st_mtime_ns, info.st_ctime_ns)]
        is_sure = None not in known.texts.values() and time.time_ns() - max(times) > _SETTLED_NS
        return times if is_sure else None

    def _read(self) -> Texts:
        try:
            names = os.listdir(self._folder.root)
        except OSError:
            return self._last_seen()
        texts = read_lists(self._folder.root, names)
        if not texts and self._folder.absence():
            return self._last_seen()
        if texts != self._last_seen():
            with suppress(OSError):  # a full disk must not stop reading
                self._folder.state.directory.mkdir(parents=True, exist_ok=True)
                write_atomically(self._folder.state.private_list, msgspec.json.encode(texts))
        return texts

    def _last_seen(self) -> Texts:
        try:
            return msgspec.json.decode(self._folder.state.private_list.read_bytes(), type=Texts)
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, ValueError):
            return {PRIVATE_LIST: None}


def readings(line: str, root: Path | None) -> list[str]:
    """Return every gitignore pattern that a person may have meant by a case-folded line of
    .ppsprivate, or [] for a comment. For example, `[[diary]]` also gives `diary.md`.

    A wrong guess only hides an extra note from agents, which is safe. A line that starts with `!`
    exposes notes, so only its slashes and a leading `./` are normalised.
    """
    is_a_name = re.fullmatch(r"#[^\s#].*\.(?:md|txt|pdf)", line)
    if not line or (line.startswith("#") and not is_a_name):
        return []
    line = re.sub(r"^(!?)\./", r"\1/", line)
    if line.startswith("!"):
        return [line, *_with_slashes(line)]
    names = [line, *(re.split(r"[,;] +", line) if re.search(r"(?:\.\w+|[/*])[,;] ", line) else ())]
    for wrapper in _WRAPPERS:
        names += [match[1] for name in names if (match := re.fullmatch(wrapper, name))]
    names += [folded(unquote(name)) for name in names if "%" in name]
    names += [slashed for name in names for slashed in _with_slashes(name)]
    names += [inside for name in names for inside in _relative_to_folder(name, root)]
    # `pps note` takes names relative to knowledge/, so a line such as `health/diary` may mean a
    # path there.
    names += [f"/knowledge/{name}" for name in names if "/" in name[1:-1] and name[0] not in "/*"]
    names += [re.sub(r"^[#!]|[\[\]]", r"\\\g<0>", name) for name in names]
    whole = [name for name in names if not name.endswith(("/", "*", "\\", *_EXTENSIONS))]
    names += [f"{name}.{extension}" for name in whole for extension in _EXTENSIONS]
    return [name for name in dict.fromkeys(names) if name[0] not in "#!" and "[[" not in name]


def _with_slashes(name: str) -> list[str]:
    """Return the path with its backslashes turned into slashes, if it has any."""
    return [name.replace("\\", "/")] if "\\" in name else []


def _relative_to_folder(name: str, root: Path | None) -> list[str]:
    """Convert a path that includes the folder's own location, on any device, to a path relative to
    the folder."""
    if name.startswith("./"):
        return [name[1:]]
    if root is None:
        return []
    for top in (folded(root.as_posix()), folded(root.resolve().as_posix())):
        if name.startswith(f"{top}/"):
            return [name.removeprefix(top)]
    _, found, inside = f"/{name}".partition(f"/{folded(root.name)}/")
    is_absolute = _ABSOLUTE.match(name)
    if found and (is_absolute or inside.strip("*")):
        return [f"/{inside}"]
    # The folder has a different name on that device, so try every suffix of the path.
    cuts = re.finditer(r"/(?=[^*/])", name) if is_absolute else ()
    return [name[cut.start() :] for cut in cuts]
