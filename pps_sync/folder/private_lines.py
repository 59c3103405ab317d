"""Reads a line of .ppsprivate in each way that its writer may have meant it."""

import re
from pathlib import Path
from urllib.parse import unquote

from pps_sync.folder.spelling import folded

_EXTENSIONS = ("md", "markdown", "txt", "pdf")
_ABSOLUTE = re.compile(r"~/|\$home/|[a-z]:/|/(?:home|users|volumes|mnt|media|storage)/")
# What people put around a name: a bullet, quotes, a wikilink, a Markdown link or an address.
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


def readings(line: str, root: Path | None) -> list[str]:
    """Give the .gitignore patterns that a folded line stands for; none for a comment.

    More readings hide more, so an exception, which begins with `!`, is only read as it is written.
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
    names += [inside for name in names for inside in _from_the_top(name, root)]
    # A note's bare name, as `pps note` takes it, is in knowledge/.
    names += [f"/knowledge/{name}" for name in names if "/" in name[1:-1] and name[0] not in "/*"]
    names += [re.sub(r"^[#!]|[\[\]]", r"\\\g<0>", name) for name in names]
    whole = [name for name in names if not name.endswith(("/", "*", "\\", *_EXTENSIONS))]
    names += [f"{name}.{extension}" for name in whole for extension in _EXTENSIONS]
    return [name for name in dict.fromkeys(names) if name[0] not in "#!" and "[[" not in name]


def _with_slashes(name: str) -> list[str]:
    """Read a path as Windows writes it."""
    return [name.replace("\\", "/")] if "\\" in name else []


def _from_the_top(name: str, root: Path | None) -> list[str]:
    """Read a path that starts above the folder, on this device or on another."""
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
    # The folder has another name there, so it may end at any part of the path.
    cuts = re.finditer(r"/(?=[^*/])", name) if is_absolute else ()
    return [name[cut.start() :] for cut in cuts]
