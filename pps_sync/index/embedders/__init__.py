"""Text to vectors. Importing this package and making an embedder load no model and no library."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from pps_sync.errors import InvalidInput
from pps_sync.home.settings import MODEL_CHOICES, Settings

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from pps_sync.index.embedders.rows import TokenVectors

__all__ = ["Embedder", "make_embedder"]


class Embedder(Protocol):
    """An embedding model, safe to share between threads.

    Only an endpoint, or a call with `download=True`, uses the network. All methods but `fits`
    raise ModelUnavailable.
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


def make_embedder(spec: str, cache: Path, settings: Settings | None = None) -> Embedder:
    """The embedder for a value of the setting `model`. `cache` holds disposable files."""
    settings = settings or Settings()
    prompts = settings.model_query_prompt, settings.model_document_prompt
    kind, _, model = (part.strip() for part in spec.partition(":"))
    if kind == "st" and model:
        from pps_sync.index.embedders.st import SentenceTransformersEmbedder

        return SentenceTransformersEmbedder(model, cache)
    if kind == "openai" and model:
        from pps_sync.index.embedders.endpoint import EndpointEmbedder

        if not settings.model_url:
            raise InvalidInput(
                f"the model {spec} needs its server's address; "
                "for Ollama, run `pps config model_url http://localhost:11434/v1`"
            )
        return EndpointEmbedder(model, settings.model_url, cache, *(p or "" for p in prompts))

    from pps_sync.index.embedders import onnx_files
    from pps_sync.index.embedders.onnx import OnnxEmbedder

    if spec == "default":
        return OnnxEmbedder(onnx_files.DEFAULT, cache, is_multilingual=False)
    if spec == "multilingual":
        return OnnxEmbedder(onnx_files.MULTILINGUAL, cache, is_multilingual=True)
    if kind == "onnx" and model:
        return OnnxEmbedder(onnx_files.named(model, cache, *prompts), cache)
    raise InvalidInput(f"unknown model {spec!r}; use {MODEL_CHOICES}")
