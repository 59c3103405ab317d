"""Turns text into vectors. Importing this or making an embedder loads no model or library."""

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
    """Describes an embedding model. Implementations are safe to share between threads.

    Only an endpoint, or a call with `download=True`, uses the network. All methods but `fits`
    raise ModelUnavailable.
    """

    name: str

    @property
    def is_multilingual(self) -> bool:
        """Return False if the model is known to read only English. This may load the tokenizer."""

    def fingerprint(self, *, download: bool) -> str:
        """Return a key, safe in a file name, that changes whenever the vectors could."""

    def fits(self, *, download: bool) -> tuple[str, Callable[[str], bool]] | None:
        """Return a key for the tokenizer and its limit, and a test that a text is within the limit.

        Return None if the tokenizer is unavailable. This never downloads the weights.
        """

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return a unit vector for each text. A text is cut at the model's limit."""

    def embed_query(self, text: str) -> NDArray[np.float32]:
        """Return the unit vector with which to search for a query."""

    def token_vectors(self, texts: Sequence[str]) -> list[TokenVectors] | None:
        """Return each text's tokens, with a contextual unit vector for each token.

        Special tokens are left out, and no prompt is added. Return None if the model cannot do
        this.
        """


def make_embedder(spec: str, cache: Path, settings: Settings | None = None) -> Embedder:
    """Return the embedder for a value of the setting `model`. `cache` is for disposable files."""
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
