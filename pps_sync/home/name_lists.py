"""Small sets of names that the home remembers, one a line."""

from collections.abc import Iterable
from pathlib import Path

from pps_sync.home.files import write_atomically


def read_names(path: Path) -> set[str]:
    try:
        return set(filter(None, path.read_bytes().decode(errors="replace").split("\n")))
    except FileNotFoundError:
        return set()


def write_names(path: Path, names: Iterable[str]) -> None:
    write_atomically(path, "".join(f"{name}\n" for name in sorted(names)).encode())
