"""Text to vectors. Importing this package and making an embedder load no model and no library."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from pps_sync.errors import InvalidInput

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    TokenVectors = tuple[list[str], NDArray[np.float32]]

__all__ = ["Embedder", "make_embedder"]


class Embedder(Protocol):
    """An embedding model, safe to share between threads.

    Only a call with `download=True` can use the network. All but `fits` raise ModelUnavailable.
    """

    name: str

    @property
    def is_multilingual(self) -> bool:
        """False if the model is known to read only English. May load the tokenizer."""

    def fingerprint(self, *, download: bool) -> str:
        """A file-name-safe key that differs whenever the vectors could."""

    def fits(self, *, download: bool) -> tuple[str, Callable[[str], bool]] | None:
        """A key of tokenizer and limit, and a check that the model would read all of a text.

        None if the tokenizer is not to be had. Never downloads the weights.
        """

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit row for each text, which is cut at the model's limit."""

    def embed_query(self, text: str) -> NDArray[np.float32]:
        """The unit vector to search with."""

    def token_vectors(self, texts: Sequence[str]) -> list[TokenVectors] | None:
        """Each text's tokens as the tokenizer spells them, and a unit row for each in its context.

        Start and end marks are left out, and no prompt is added. None if the model gives none.
        """


def make_embedder(spec: str, cache: Path) -> Embedder:
    """The embedder for "default" or "st:<name or folder>". `cache` holds disposable files."""
    if spec == "default":
        from pps_sync.index.embedders.onnx import OnnxEmbedder
        from pps_sync.index.embedders.onnx_files import DEFAULT

        return OnnxEmbedder(DEFAULT, cache, is_multilingual=False)
    if spec.startswith("st:") and (model := spec.removeprefix("st:").strip()):
        from pps_sync.index.embedders.st import SentenceTransformersEmbedder

        return SentenceTransformersEmbedder(model, cache)
    raise InvalidInput(
        f"unknown model {spec!r}; use 'default', or 'st:<name or folder>' "
        "for a sentence-transformers model"
    )
