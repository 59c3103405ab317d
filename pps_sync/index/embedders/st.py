"""Runs any sentence-transformers model, by name or from a folder, on a GPU if a GPU is
available."""

from __future__ import annotations

import importlib.util
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xxhash

from pps_sync.errors import ModelUnavailable, adding_extra
from pps_sync.index.embedders import hub, st_files
from pps_sync.index.embedders.tokens import TokenLimit, readable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from pps_sync.index.embedders.rows import TokenVectors

_INSTALL = f"{adding_extra('st')}, or use the model 'default'"
# The model's lock is released after embedding this many texts, so that a search does not wait long
# to embed its query.
_TEXTS_PER_TURN = 128


class SentenceTransformersEmbedder:
    def __init__(self, model: str, cache: Path) -> None:
        self.name = model
        self._cache = cache
        self._local = Path(os.path.abspath(os.path.expanduser(model)))
        self._repo: str | None = None
        if hub.NAME.fullmatch(model) and not _holds_model(self._local):
            self._repo = model if "/" in model else f"sentence-transformers/{model}"
        # Held while encoding too: the library's tokenizer changes its own settings on each call.
        self._lock = threading.Lock()
        self._loaded: tuple[str, Any] | None = None
        self._is_english_only: bool | None = None

    @property
    def is_multilingual(self) -> bool:
        if self._is_english_only is None:
            with suppress(ModelUnavailable):
                self._is_english_only = self._tokens(download=False).is_english_only()
        return not self._is_english_only

    def fingerprint(self, *, download: bool) -> str:
        return self._locate(download)[1]

    def fits(self, *, download: bool) -> tuple[str, Callable[[str], bool]] | None:
        try:
            tokens = self._tokens(download)
            return tokens.key(), tokens.fits
        except (ModelUnavailable, OSError):
            return None

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        import numpy as np

        if not texts:
            return self.embed([""])[:0]
        starts = range(0, len(texts), _TEXTS_PER_TURN)
        return np.vstack([self._encode(texts[at : at + _TEXTS_PER_TURN]) for at in starts])

    def embed_query(self, text: str) -> NDArray[np.float32]:
        return self._encode([text], query=True).reshape(-1)

    def token_vectors(self, texts: Sequence[str]) -> list[TokenVectors] | None:
        from pps_sync.index.embedders.rows import unit_rows

        found = []
        with self._lock, self._running():
            model, limit = self._load()
            cut = [readable(text, limit) for text in texts]
            for output in model.encode(cut, prompt="", output_value=None, show_progress_bar=False):
                if "token_embeddings" not in output:
                    return None
                ids, tokenizer = output["input_ids"].tolist(), model.tokenizer
                marks = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
                kept = [place for place, token in enumerate(ids) if token not in marks]
                spelled = tokenizer.convert_ids_to_tokens([ids[place] for place in kept])
                states = output["token_embeddings"][kept].float().cpu().numpy()
                found.append((spelled, unit_rows(states)))
        return found

    def _tokens(self, download: bool) -> TokenLimit:
        folder = self._folder(st_files.has_settings, st_files.choose_settings, download)
        limit, prompt = st_files.token_limit(folder), st_files.document_prompt(folder)
        return TokenLimit(folder / "tokenizer.json", limit, prompt)

    def _encode(self, texts: Sequence[str], *, query: bool = False) -> NDArray[np.float32]:
        from pps_sync.index.embedders.rows import unit_rows

        with self._lock:
            model, limit = self._load()
            encode = model.encode_query if query else model.encode_document
            with self._running():
                rows = encode([readable(text, limit) for text in texts], show_progress_bar=False)
        return unit_rows(rows)

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            yield
        except ModelUnavailable:
            raise
        except Exception as error:  # a full GPU, or a model that takes no text
            raise ModelUnavailable(
                f"the model {self.name} failed ({hub.first_line(error)}); "
                "free some memory or choose another model"
            ) from error

    def _folder(
        self,
        complete: Callable[[Path], bool],
        choose: Callable[[list[str]], list[str]],
        download: bool,
    ) -> Path:
        if self._repo:
            return hub.obtain(
                self._repo, complete, choose, download=download, optional=st_files.SETTINGS
            )
        if not _holds_model(self._local):
            raise ModelUnavailable(
                f"{self._local} is not a model's folder (no modules.json or config.json there); "
                "correct the path after 'st:'"
            )
        return self._local

    def _locate(self, download: bool) -> tuple[Path, str]:
        if importlib.util.find_spec("sentence_transformers") is None:
            raise ModelUnavailable(f"the model {self.name} needs sentence-transformers; {_INSTALL}")
        folder = self._folder(st_files.has_model, st_files.choose_model, download)
        if self._repo:
            return folder, f"st-{xxhash.xxh3_64_hexdigest(f'{self._repo}@{folder.name}'.encode())}"
        try:
            return folder, f"st-{st_files.content_digest(folder, self._cache)}"
        except OSError as error:
            raise self._unloadable(error) from error

    def _load(self) -> tuple[Any, int]:
        """Return the model and its token limit, reloading the model if its files have changed."""
        folder, fingerprint = self._locate(download=False)
        if self._loaded is None or self._loaded[0] != fingerprint:
            os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
            os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # the library may import ONNX Runtime
            try:
                from sentence_transformers import SentenceTransformer
                from transformers.utils import logging

                logging.disable_progress_bar()
                self._loaded = fingerprint, SentenceTransformer(str(folder), local_files_only=True)
            except ImportError as error:
                raise ModelUnavailable(
                    f"the model {self.name} needs a library ({hub.first_line(error)}); {_INSTALL}"
                ) from error
            except Exception as error:  # each file format has its own errors
                raise self._unloadable(error) from error
        return self._loaded[1], st_files.token_limit(folder)

    def _unloadable(self, error: Exception) -> ModelUnavailable:
        if self._repo:
            return hub.damaged(self._repo, error)
        return ModelUnavailable(
            f"the model in {self._local} cannot be loaded and may be damaged "
            f"({hub.first_line(error)}); copy it there again"
        )


def _holds_model(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in ("modules.json", "config.json"))
