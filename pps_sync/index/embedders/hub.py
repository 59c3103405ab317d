"""Finds and downloads models in the Hugging Face cache.

Finding one needs neither the network nor huggingface_hub.
"""

import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from pps_sync.errors import ModelUnavailable

NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_ANSWER_WITHIN_SECONDS = 10


def cache_root() -> Path:
    """Return huggingface_hub's cache directory, reading its variables in the order that it does."""
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    home = os.environ.get("HF_HOME") or os.path.join(caches, "huggingface")
    root = (
        os.environ.get("HF_HUB_CACHE")
        or os.environ.get("HUGGINGFACE_HUB_CACHE")
        or os.path.join(home, "hub")
    )
    return Path(os.path.expandvars(os.path.expanduser(root)))


def repo_folder(repo: str) -> Path:
    return cache_root() / f"models--{repo.replace('/', '--')}"


def obtain(
    repo: str,
    complete: Callable[[Path], bool],
    choose: Callable[[list[str]], list[str]],
    *,
    download: bool,
    optional: Sequence[str] = (),
    revision: str | None = None,
) -> Path:
    """Return the directory of a cached revision (snapshot) of the model `repo` that passes the test
    `complete`, downloading it if allowed.

    A download takes the files that `choose` picks, and records which `optional` ones do not exist.
    It is of `revision` if that is given, else of the newest.
    """
    if snapshot := _find(repo, complete, revision):
        return snapshot
    if not download:
        raise ModelUnavailable(
            f"the model {repo} is not downloaded yet; run `pps index` once while online"
        )
    _download(repo, choose, optional, revision)
    if snapshot := _find(repo, complete, revision):
        return snapshot
    raise ModelUnavailable(f"{repo} lacks files that an embedding model needs; choose another")


def settled(snapshot: Path, name: str) -> bool:
    """Return whether a model's file needs no download: it is in the cached revision (snapshot), or
    is known not to exist in that revision.
    """
    return (snapshot / name).is_file() or _absence_marker(snapshot, name).is_file()


def intact(file: Path) -> bool:
    """Return whether a cached file matches its hash on the hub. A file with no known hash
    passes.
    """
    import hashlib

    # Follow only one link. The blob may link on to a shared store that uses another hash as name.
    expected = file.readlink().name if file.is_symlink() else _listed_hash(file)
    with file.open("rb") as stream:
        if len(expected) == 64:
            return hashlib.file_digest(stream, "sha256").hexdigest() == expected
        if len(expected) == 40:
            blob = b"blob %d\0" % file.stat().st_size + stream.read()
            return hashlib.sha1(blob, usedforsecurity=False).hexdigest() == expected
    return True


def _listed_hash(file: Path) -> str:
    """Look up a file's hash in the hub client's listing, for a cache without links (Windows)."""
    for snapshot in file.parents:
        if snapshot.parent.name == "snapshots":
            with suppress(OSError, ValueError, LookupError, TypeError):
                tree = snapshot.parent.parent / "trees" / f"{snapshot.name}.json"
                entry = json.loads(tree.read_bytes())["files"][
                    file.relative_to(snapshot).as_posix()
                ]
                return str(entry.get("lfs_sha256") or entry["blob_id"])
    return ""


def damaged(repo: str, reason: object) -> ModelUnavailable:
    folder = repo_folder(repo)
    # Tell the user to delete the files in the Hugging Face cache's shared store too. Otherwise a
    # new download would only link to the same damaged bytes again.
    shared = sorted(os.path.realpath(blob) for blob in folder.glob("blobs/*") if blob.is_symlink())
    places = ", ".join([str(folder), *shared])
    return ModelUnavailable(
        f"the model {repo} cannot be loaded and may be damaged ({first_line(reason)}); "
        f"delete {places} and run `pps index` to download it again"
    )


def first_line(reason: object) -> str:
    return str(reason).strip().partition("\n")[0] or type(reason).__name__


def _absence_marker(snapshot: Path, name: str) -> Path:
    return snapshot.parent.parent / ".no_exist" / snapshot.name / name


def _find(repo: str, complete: Callable[[Path], bool], revision: str | None) -> Path | None:
    folder = repo_folder(repo)
    try:
        main = (folder / "refs" / "main").read_text("ascii").strip()
    except (OSError, ValueError):
        main = ""
    try:
        # Look at every cached revision of the model. Another program may have moved `main` to a
        # newer one without fetching the files that we use.
        snapshots = sorted(
            (folder / "snapshots").iterdir(),
            key=lambda s: (s.name != revision, s.name != main, s.name),
        )
        return next(filter(complete, snapshots), None)
    except OSError:
        return None


def _download(
    repo: str,
    choose: Callable[[list[str]], list[str]],
    optional: Sequence[str],
    revision: str | None,
) -> None:
    for switch in ("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"):
        if os.environ.get(switch, "").upper() in {"1", "ON", "YES", "TRUE"}:
            raise ModelUnavailable(
                f"the model {repo} is not downloaded yet and {switch} is set; "
                "unset it and run `pps index` once"
            )
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if not (sys.stderr and sys.stderr.isatty()):
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        from huggingface_hub import HfApi, snapshot_download

        # List the files before downloading. When offline, this call fails at once, whereas a
        # download keeps retrying.
        listing = HfApi().model_info(repo, revision=revision, timeout=_ANSWER_WITHIN_SECONDS)
        names = [file.rfilename for file in listing.siblings or []]
        snapshot = Path(
            snapshot_download(
                repo, revision=revision, allow_patterns=choose(names), cache_dir=cache_root()
            )
        )
        for name in set(optional).difference(names):
            marker = _absence_marker(snapshot, name)
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
    except Exception as error:  # the client's errors share no base class
        raise ModelUnavailable(
            f"the model {repo} could not be downloaded to {cache_root()} ({first_line(error)}); "
            "check its name, the connection and the free space, then run `pps index`"
        ) from error
