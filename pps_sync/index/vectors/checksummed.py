"""Saves cache files with a checksum in their name, for loaders that would crash on damage."""

import os
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64

from pps_sync.home.files import remove_when_free, retry_while_busy


def save_checksummed(directory: Path, name: str, write: Callable[[Path], object]) -> None:
    """Save the file that `write` produces as `<name>.<checksum>`, in place of earlier versions."""
    draft = directory / f"{name}.draft-{secrets.token_hex(4)}"
    try:
        write(draft)
        final = directory / f"{name}.{_checksum(draft)}"
        retry_while_busy(lambda: os.replace(draft, final))
    finally:
        draft.unlink(missing_ok=True)
    discard_checksummed(directory, name, but=final)


def save_arrays(directory: Path, name: str, arrays: Sequence[NDArray[Any]]) -> None:
    def write(path: Path) -> None:
        with path.open("wb") as stream:
            for array in arrays:
                np.save(stream, np.ascontiguousarray(array))

    save_checksummed(directory, name, write)


def load_arrays(directory: Path, name: str) -> list[NDArray[Any]]:
    """Return the arrays that `save_arrays` saved, or [] if the file is missing or damaged."""
    path = find_checksummed(directory, name)
    if path is not None and is_intact(path):
        with suppress(OSError, ValueError), path.open("rb") as stream:
            arrays = []
            while stream.peek(1):
                arrays.append(np.load(stream))
            return arrays
    return []


def find_checksummed(directory: Path, name: str) -> Path | None:
    """Return the saved file's path without verifying it. The name changes with the content."""
    return next((p for p in directory.glob(f"{name}.*") if "draft" not in p.suffix), None)


def is_intact(path: Path) -> bool:
    try:
        return path.suffix == f".{_checksum(path)}"
    except OSError:
        return False


def discard_checksummed(directory: Path, name: str, but: Path | None = None) -> None:
    for path in directory.glob(f"{name}.*"):
        if path != but:
            remove_when_free(path)


def _checksum(path: Path) -> str:
    digest = xxh3_64()
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
