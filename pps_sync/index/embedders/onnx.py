"""Runs embedding models, including the default one, on ONNX Runtime."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pps_sync.errors import ModelUnavailable
from pps_sync.index.embedders import hub
from pps_sync.index.embedders.cores import on_all_cores
from pps_sync.index.embedders.onnx_files import TOKENIZER, ModelFiles, Recipe, weight_parts
from pps_sync.index.embedders.runtime import open_session
from pps_sync.index.embedders.tokens import TokenLimit

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from pps_sync.index.embedders.rows import TokenVectors

_POOLINGS: dict[str, Callable[[Any], Any]] = {
    "mean": lambda states: states.mean(axis=0),
    # differs from the mean only in length, which is normalised away
    "mean_sqrt_len_tokens": lambda states: states.mean(axis=0),
    "max": lambda states: states.max(axis=0),
    "cls": lambda states: states[0],
    "lasttoken": lambda states: states[-1],
}
_POOLED = "sentence_embedding"  # the output of an export that includes its pooling
_PER_TOKEN = ("last_hidden_state", "token_embeddings")


@dataclass(frozen=True)
class _Loaded:
    fingerprint: str
    recipe: Recipe
    tokens: TokenLimit
    session: Any
    inputs: list[str]
    outputs: list[str]


class OnnxEmbedder:
    def __init__(
        self, files: ModelFiles, cache: Path, *, is_multilingual: bool | None = None
    ) -> None:
        self.name = files.name
        self._files, self._cache = files, cache
        self._is_multilingual = is_multilingual
        self._lock = threading.Lock()
        self._tokenizers: dict[Path, TokenLimit] = {}
        self._loaded: _Loaded | None = None

    @property
    def is_multilingual(self) -> bool:
        if self._is_multilingual is None:
            try:
                self._is_multilingual = not self._tokens_only(False).is_english_only()
            except ModelUnavailable:
                return True
        return self._is_multilingual

    def fingerprint(self, *, download: bool) -> str:
        if self._loaded:
            return self._loaded.fingerprint
        with self._reading():
            return self._files.fingerprint(self._files.folder(download=download, with_weights=True))

    def fits(self, *, download: bool) -> tuple[str, Callable[[str], bool]] | None:
        try:
            tokens = self._tokens_only(download)
            return tokens.key(), tokens.fits
        except (ModelUnavailable, OSError):
            return None

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        model = self._load()
        if not texts:
            return self.embed([""])[:0]
        return self._pooled(model, texts, model.recipe.document_prompt)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        model = self._load()
        return self._pooled(model, [text], model.recipe.query_prompt).reshape(-1)

    def token_vectors(self, texts: Sequence[str]) -> list[TokenVectors] | None:
        from pps_sync.index.embedders.rows import unit_rows

        model = self._load()
        output = _token_output(model)
        if output == _POOLED:
            return None
        found: dict[int, TokenVectors] = {}

        def fill(row: int) -> None:
            encoding = model.tokens.encode(texts[row])
            states = self._run(model, output, encoding.ids)
            spelled = encoding.tokens
            is_special = _cut(encoding.special_tokens_mask, model.recipe.limit)
            kept = [place for place, special in enumerate(is_special) if not special]
            found[row] = [spelled[place] for place in kept], unit_rows(states[kept])

        on_all_cores(fill, len(texts))
        return [found[row] for row in range(len(texts))]

    def _pooled(self, model: _Loaded, texts: Sequence[str], prompt: str) -> NDArray[np.float32]:
        import numpy as np

        from pps_sync.index.embedders.rows import unit_rows

        recipe = model.recipe
        output = _POOLED if _POOLED in model.outputs else _token_output(model)
        if output != _POOLED and recipe.pooling not in _POOLINGS:
            raise ModelUnavailable(
                f"the model {self.name} needs a step that its ONNX file lacks ({recipe.pooling}); "
                f"use 'st:{self.name}' or choose another"
            )
        skipped = len(model.tokens.ids(prompt)) - 1 if prompt and not recipe.pools_prompt else 0
        rows: list[Any] = [None] * len(texts)

        def fill(row: int) -> None:
            states = self._run(model, output, model.tokens.ids(prompt + texts[row]))
            if output != _POOLED:
                states = _POOLINGS[recipe.pooling](states[min(skipped, len(states) - 1) :])
            rows[row] = states.copy()  # a view would keep every token's vector alive

        on_all_cores(fill, len(texts))
        return unit_rows(np.array(rows))

    def _run(self, model: _Loaded, output: str, ids: list[int]) -> Any:
        """Run the model on the token ids of one text, and return the model's `output`.

        Texts are never batched, because an 8-bit model's vector for a text would then depend on the
        other texts in the batch.
        """
        import numpy as np

        batch = np.array([_cut(ids, model.recipe.limit) or [0]], dtype=np.int64)
        known = {
            "input_ids": batch,
            "attention_mask": np.ones_like(batch),
            "token_type_ids": np.zeros_like(batch),
            "position_ids": np.arange(batch.size, dtype=np.int64)[None],
        }
        try:
            inputs = {name: known[name] for name in model.inputs if name in known}
            result = model.session.run([output], inputs)[0][0]
            if result.ndim != (1 if output == _POOLED else 2):
                raise ValueError(f"its output {output} is not a vector for each token")
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ModelUnavailable(
                f"the model {self.name} failed ({hub.first_line(error)}); "
                "choose one that was exported to embed text"
            ) from error
        return result

    def _tokens_only(self, download: bool) -> TokenLimit:
        with self._reading():
            return self._tokens(self._files.folder(download=download, with_weights=False))

    def _tokens(self, folder: Path) -> TokenLimit:
        file, recipe = folder / TOKENIZER, self._files.recipe(folder)
        if not hub.intact(file):
            raise self._files.damaged(f"{TOKENIZER} fails its checksum")
        tokens = TokenLimit(file, recipe.limit, recipe.document_prompt)
        return self._tokenizers.setdefault(file, tokens)

    def _load(self) -> _Loaded:
        with self._lock, self._reading():
            if self._loaded is None:
                files = self._files
                folder = files.folder(download=False, with_weights=True)
                fingerprint, recipe = files.fingerprint(folder), files.recipe(folder)
                tokens, weights = self._tokens(folder), files.weights(folder)
                # An optimised copy of the model is normally cached. Skip that if the weights are in
                # separate files, since the copy would look for them in the cache directory.
                is_split = any(Path(part).exists() for part in weight_parts(str(weights)))
                # The session loads without the GIL, so the tokenizer can load meanwhile.
                meanwhile = threading.Thread(target=tokens.fits, args=[" " * recipe.limit])
                try:
                    cache = None if is_split else self._cache
                    session = open_session(weights, cache, meanwhile.start)
                finally:
                    if meanwhile.ident is not None:
                        meanwhile.join()
                inputs = [each.name for each in session.get_inputs()]
                outputs = [each.name for each in session.get_outputs()]
                self._loaded = _Loaded(fingerprint, recipe, tokens, session, inputs, outputs)
            return self._loaded

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Turn whatever reading the model's files raises into ModelUnavailable."""
        try:
            yield
        except ModelUnavailable:
            raise
        except ImportError as error:
            remedy = "install pps-sync again, as with `uv tool upgrade --reinstall pps-sync`"
            if "DLL load failed" in str(error):  # MSVCP140.dll is missing, which no wheel includes.
                remedy = "install Microsoft's Visual C++ Redistributable, or update it"
            raise ModelUnavailable(
                f"ONNX Runtime cannot be loaded ({hub.first_line(error)}); {remedy}"
            ) from error
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise self._files.damaged(error) from error


def _token_output(model: _Loaded) -> str:
    return next((name for name in _PER_TOKEN if name in model.outputs), model.outputs[0])


def _cut(values: list[int], limit: int) -> list[int]:
    """Cut a list to at most `limit` values, keeping the last, which is the end token's."""
    return values[:-1][: limit - 1] + values[-1:]
