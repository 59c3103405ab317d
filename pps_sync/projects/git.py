"""Reads a checkout's details from git's files. Git is run only to find the first commit."""

import os
import re
from contextlib import suppress
from pathlib import Path

_GIT_TIMEOUT_SECONDS = 3
_SECTION = re.compile(r'\s*\[\s*(?:remote\s+"(.*?)"\s*\])?', re.IGNORECASE)
_URL = re.compile(r'\s*url\s*=\s*(?:"(.*?)"|(.*?))\s*(?:\s[#;].*)?', re.IGNORECASE)
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_LOCAL = re.compile(r"file:|[A-Za-z]:[\\/]|[^:]*[\\/]|[^:]*$")


class Checkout:
    """Describes the git working tree whose top directory is `top`."""

    def __init__(self, top: Path) -> None:
        self.top = top
        self._own, self.shared = _git_directories(top)  # `shared` is the same in all worktrees
        self._url = _remote_url(_text(self.shared / "config")) or ""
        self.remote = normal_remote(self._url)

    @property
    def name(self) -> str:
        """Return the name from which this checkout's project name is made: the `owner/name` of its
        git remote.

        Without a remote URL, return the folder name of the local repository that it was cloned
        from, or else of its main worktree, or else of the checkout itself.
        """
        if self.remote:
            return self.remote.partition("/")[2]
        main = _folder_name(str(self.shared)) if self._own != self.shared else ""
        return _folder_name(self._url) or main or self.top.name or "root"

    @property
    def main(self) -> Path:
        """Return the top directory of the repository's main working tree. This is `top`, unless the
        checkout is a linked git worktree."""
        return self.shared.parent if self.shared.name == ".git" else self.top

    def source(self) -> Path | None:
        """Give the git directory that this was cloned from, if its remote is a local path."""
        if self.remote or not self._url:
            return None
        path = Path(os.path.realpath(self.main / self._url.removeprefix("file://")))
        return _git_directories(path)[1] if os.path.exists(path / ".git") else path

    def superproject(self) -> "Checkout | None":
        """Give the checkout that has this one as a submodule."""
        outer = checkout_of(self.top.parent) if self.top != self.top.parent else None
        if outer is None:
            return None
        path = re.escape(self.top.relative_to(outer).as_posix())
        is_listed = re.search(rf'(?m)^\s*path\s*=\s*"?{path}/?"?\s*$', _text(outer / ".gitmodules"))
        return Checkout(outer) if is_listed else None

    def head(self) -> tuple[str | None, str | None]:
        """Give the branch and the commit that are checked out."""
        return _head(self._own, self.shared)

    def first_commit(self) -> str | None:
        """Run git to get the hash of the repository's first commit. Return None if there are no
        commits yet, or "" if the clone is shallow or git fails.
        """
        if self.head()[1] is None and not os.path.isdir(self.shared / "reftable"):
            return None
        if os.path.exists(self.shared / "shallow"):
            return ""
        import subprocess

        roots = ["rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"]
        with suppress(OSError, subprocess.SubprocessError):
            found = subprocess.check_output(
                ["git", f"--git-dir={self._own}", *roots],
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_GIT_TIMEOUT_SECONDS,
            )
            return found.decode().strip()
        return ""


def checkout_of(folder: Path) -> Path | None:
    """Give the top of the git checkout that an absolute path lies in.

    A repository in the user's home directory itself, as people keep for dotfiles, does not count as
    the checkout of the folders below it.
    """
    for above in (folder, *folder.parents):
        if _text(above / ".git" / "HEAD") or _text(above / ".git").startswith("gitdir:"):
            return above if above == folder or above != home_directory() else None
    return None


def branch_at(directory: str) -> str | None:
    """Return the git branch, if any, that is checked out at an absolute path."""
    top = checkout_of(Path(directory)) if os.path.isabs(directory) else None
    return Checkout(top).head()[0] if top else None


def home_directory() -> Path:
    """Give the user's home directory, with links resolved."""
    return Path(os.path.realpath(os.path.expanduser("~")))


def normal_remote(url: str) -> str | None:
    """Reduce an ssh or https URL to host/owner/name. Return None for a local path."""
    if _LOCAL.match(url):
        return None
    _, scheme, rest = url.partition("://")
    address = re.split("[?#]", (rest if scheme else url).rpartition("@")[2])[0].lower()
    host, _, path = address.partition("/" if scheme else ":")
    host = re.sub(r"^(?:ssh|altssh|www)\.|:\d*$", "", host)
    # Azure DevOps and Bitbucket Server have path parts in their ssh URLs that their https URLs
    # lack, or the reverse. Drop those parts, so that both URLs give the same result.
    path = re.sub(r"^(?:v3|scm)/(?=.+/)|(?<=/)_git/", "", path.strip("/"))
    parts = [part for part in path.removesuffix(".git").split("/") if part.strip()]
    return "/".join([host, *parts]) if host and parts else None


def _folder_name(path: str) -> str:
    names = (part.removesuffix(".git") for part in reversed(re.split(r"[\\/]", path)))
    return next((name for name in names if name.strip(". ")), "") if _LOCAL.match(path) else ""


def _git_directories(top: Path) -> tuple[Path, Path]:
    """Return a checkout's own git directory, and the common git directory that it shares with other
    worktrees."""
    own = top / ".git"
    if pointer := _text(own).removeprefix("gitdir:").strip():
        own = Path(os.path.realpath(top / pointer))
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
        # With git's reftable storage, HEAD holds only the dummy `refs/heads/.invalid`. This module
        # cannot read a reftable, so the branch and commit are unknown.
        if "/." in ref:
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
