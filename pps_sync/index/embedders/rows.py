"""Normalises the vectors that every embedder returns."""

import numpy as np
from numpy.typing import NDArray

TokenVectors = tuple[list[str], NDArray[np.float32]]  # a text's tokens, and a row for each


def unit_rows(raw: NDArray[np.float32]) -> NDArray[np.float32]:
    """Scale rows to length 1. A zero or NaN row would rank first, so it gets a fixed direction."""
    rows = np.array(raw, dtype=np.float32)
    lengths = np.linalg.norm(rows, axis=1)
    rows[~np.isfinite(lengths) | (lengths == 0)] = 1
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows
