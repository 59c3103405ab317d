"""What a repository is called on every device. Git's files are read, and git is never run."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.names import MAX_NAMESPACE_LENGTH, is_namespace, slug
from pps_sync.folder.portability import refusal
from pps_sync.formats.text import scrub
from pps_sync.handover.errand import as_meant

JOINER = "--"  # between an owner and a repository

_LONGEST_NAME = 120
_PLAIN = re.compile(rf"[a-z0-9][a-z0-9_-]{{0,{_LONGEST_NAME - 1}}}")
_INSTALLED = frozenset({"site-packages", "dist-packages", "node_modules"})
_SECTION = re.compile(r'\s*\[\s*(?:remote\s+"(.*?)"\s*\])?', re.IGNORECASE)
_URL = re.compile(r'\s*url\s*=\s*(?:"(.*?)"|(.*?))\s*(?:\s[#;].*)?', re.IGNORECASE)
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_LOCAL = re.compile(r"file:|[A-Za-z]:[\\/]|[^:]*[\\/]|[^:]*$")


class Identity(NamedTuple):
    name: str
    root: Path
    remote: str | None  # host/owner/name, and then the way to `root` if it is a part of that
    branch: str | None
    commit: str | None


def identify(repo: Path | str, name: str | None = None) -> Identity:
    """Work out which project the directory `repo` is.

    A directory below the top of a checkout is a project of its own, as in a monorepo.
    """
    root = existing_folder(repo)
    top = checkout_of(root)
    if top is None or any(map(_is_foreign, root.relative_to(top).parts)):
        default = root.name or "root"
        return Identity(safe_name(default if name is None else name), root, None, None, None)
    inside = [scrub(part).lower() for part in root.relative_to(top).parts]
    own, shared = _git_directories(top)
    url = _remote_url(_text(shared / "config"))
    remote = normal_remote(url) if url else None
    if remote:
        parts = remote.split("/")[1:]
        remote = "/".join([remote, *inside])
    else:  # a worktree, or a clone of a local folder, is called after where it comes from
        parts = [_folder_name(url or "") or (_folder_name(str(shared)) if own != shared else "")]
        parts = [parts[0] or top.name or "root"]
    chosen = safe_name("/".join(parts + inside) if name is None else name)
    return Identity(chosen, root, remote, *_head(own, shared))


def repository_at(directory: Path) -> tuple[str, Path] | None:
    """The name and top of the repository that a directory lies in, or lay in until deleted."""
    try:
        top = checkout_of(directory.resolve())
    except (OSError, RuntimeError, ValueError):
        return None
    return (identify(top).name, top) if top else None


def name_for_missing(folder: str, known: Callable[[], Collection[str]]) -> str:
    """Name a repository that is gone: the one known project called like its folder, else that."""
    name = safe_name(folder)
    alike = [one for one in known() if one.endswith(JOINER + name)]
    return alike[0] if len(alike) == 1 else name


def existing_folder(path: Path | str) -> Path:
    try:
        found = Path(as_meant(path)).resolve()
        if found.is_dir():
            return found
    except (OSError, RuntimeError, ValueError):
        pass
    raise NotFound(f"{str(path)!r:.200} is not a folder; give the top folder of a repository")


def checkout_of(folder: Path) -> Path | None:
    """The top of the git checkout that an absolute path lies in."""
    for above in (folder, *folder.parents):
        if _text(above / ".git" / "HEAD") or _text(above / ".git").startswith("gitdir:"):
            return above
    return None


def safe_name(name: str) -> str:
    """A directory name that every provider takes. A safe name stays as it is."""
    parts = [part for part in map(str.strip, scrub(name).casefold().split("/")) if part]
    if not parts:
        raise InvalidInput("the project's name is blank; give one, or leave it out")
    joined = JOINER.join(part if _PLAIN.fullmatch(part) else slug(part) for part in parts)
    is_safe = is_namespace(joined[:MAX_NAMESPACE_LENGTH]) and refusal(joined) is None
    if is_safe and len(joined) <= _LONGEST_NAME and joined != "node_modules":
        return joined
    return slug(joined)


def normal_remote(url: str) -> str | None:
    """The same for a repository's ssh and https addresses. None for a path on this device."""
    if _LOCAL.match(url):
        return None
    _, scheme, rest = url.partition("://")
    address = re.split("[?#]", (rest if scheme else url).rpartition("@")[2])[0].lower()
    host, _, path = address.partition("/" if scheme else ":")
    host = re.sub(r"^(?:ssh|altssh|www)\.|:\d*$", "", host)
    # Azure DevOps and Bitbucket Server add parts to only one of the two forms.
    path = re.sub(r"^(?:v3|scm)/(?=.+/)|(?<=/)_git/", "", path.strip("/"))
    parts = [part for part in path.removesuffix(".git").split("/") if part.strip()]
    return "/".join([host, *parts]) if host and parts else None


def _is_foreign(folder: str) -> bool:
    """Whether a directory is hidden or holds installed packages, and so is not our code."""
    return folder in _INSTALLED or folder.startswith(".")


def _folder_name(path: str) -> str:
    names = (part.removesuffix(".git") for part in reversed(re.split(r"[\\/]", path)))
    return next((name for name in names if name.strip(". ")), "") if _LOCAL.match(path) else ""


def _git_directories(top: Path) -> tuple[Path, Path]:
    """The checkout's own, and the one that it shares with other worktrees."""
    own = top / ".git"
    if pointer := _text(own).removeprefix("gitdir:").strip():
        own = top / pointer
    common = _text(own / "commondir")
    return own, (own / common).resolve() if common else own


def _remote_url(config: str) -> str | None:
    urls: dict[str, str] = {}
    remote = None
    for line in config.splitlines():
        if section := _SECTION.match(line):
            remote, line = section[1], line[section.end() :]
        if remote is not None and (url := _URL.fullmatch(line)):
            urls.setdefault(remote, url[1] or url[2] or "")
    return urls.get("origin") or (urls[min(urls)] if urls else None)


def _head(own: Path, shared: Path) -> tuple[str | None, str | None]:
    commit, branch = _text(own / "HEAD"), None
    if commit.startswith("ref:"):
        ref = commit.removeprefix("ref:").strip()
        if "/." in ref:  # a placeholder: the references are in a reftable, which we do not read
            return None, None
        packed = (line.partition(" ") for line in _text(shared / "packed-refs").splitlines())
        commit = _text(shared / ref) or next((id for id, _, its in packed if its == ref), "")
        branch = ref.removeprefix("refs/heads/")
    return branch, commit if _COMMIT.fullmatch(commit) else None


def _text(path: Path) -> str:
    try:
        data = path.read_bytes() if path.is_file() else b""
    except (OSError, ValueError):
        return ""
    return data.decode(errors="replace").replace("\0", "").strip()
