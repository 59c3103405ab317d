"""The default model: all-MiniLM-L6-v2 in 8 bits, on ONNX Runtime."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pps_sync.errors import ModelUnavailable
from pps_sync.index.embedders import hub
from pps_sync.index.embedders.cores import on_all_cores
from pps_sync.index.embedders.runtime import open_session
from pps_sync.index.embedders.tokens import TokenLimit

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_REPO = "Xenova/all-MiniLM-L6-v2"
_TOKENIZER = "tokenizer.json"
_WEIGHTS = "onnx/model_quantized.onnx"
_LIMIT = 256
_DIMENSIONS = 384


class MiniLmEmbedder:
    name = _REPO

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._lock = threading.Lock()
        self._tokenizers: dict[Path, TokenLimit] = {}
        self._loaded: tuple[Path, TokenLimit, Any] | None = None

    def fingerprint(self, *, download: bool) -> str:
        snapshot = self._loaded[0] if self._loaded else _snapshot(download, _TOKENIZER, _WEIGHTS)
        return f"minilm-l6-int8-{_LIMIT}-{snapshot.name[:16]}"

    def fits(self, *, download: bool) -> tuple[str, Callable[[str], bool]] | None:
        try:
            tokens = self._tokens(_snapshot(download, _TOKENIZER))
            return tokens.key(), tokens.fits
        except (ModelUnavailable, OSError):
            return None

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        import numpy as np

        from pps_sync.index.embedders.rows import unit_rows

        rows = np.empty((len(texts), _DIMENSIONS), dtype=np.float32)
        if not texts:
            return rows
        _, tokens, session = self._load()

        # One text a run: in 8 bits, a batch makes each vector depend on the others.
        def fill(row: int) -> None:
            ids = tokens.ids(texts[row])
            batch = np.array([ids[:-1][: _LIMIT - 1] + ids[-1:]], dtype=np.int64)
            inputs = {
                "input_ids": batch,
                "attention_mask": np.ones_like(batch),
                "token_type_ids": np.zeros_like(batch),
            }
            rows[row] = session.run(None, inputs)[0][0].mean(axis=0)

        on_all_cores(fill, len(texts))
        return unit_rows(rows)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        return self.embed([text]).reshape(-1)

    def _tokens(self, snapshot: Path) -> TokenLimit:
        file = snapshot / _TOKENIZER
        if not hub.intact(file):
            raise hub.damaged(_REPO, f"{_TOKENIZER} fails its checksum")
        return self._tokenizers.setdefault(file, TokenLimit(file, _LIMIT))

    def _load(self) -> tuple[Path, TokenLimit, Any]:
        with self._lock:
            if self._loaded is None:
                snapshot = _snapshot(False, _TOKENIZER, _WEIGHTS)
                try:
                    tokens = self._tokens(snapshot)
                    # The session loads without the GIL, so the tokenizer can load meanwhile.
                    meanwhile = threading.Thread(target=tokens.fits, args=[" " * _LIMIT])
                    try:
                        session = open_session(snapshot / _WEIGHTS, self._cache, meanwhile.start)
                    finally:
                        if meanwhile.ident is not None:
                            meanwhile.join()
                    self._loaded = snapshot, tokens, session
                except ModelUnavailable:
                    raise
                except ImportError as error:
                    raise ModelUnavailable(
                        f"ONNX Runtime cannot be loaded ({hub.first_line(error)}); "
                        "run `pip install --force-reinstall onnxruntime`"
                    ) from error
                except Exception as error:  # ONNX Runtime's errors share no base class
                    raise hub.damaged(_REPO, error) from error
            return self._loaded


def _snapshot(download: bool, *files: str) -> Path:
    def complete(snapshot: Path) -> bool:
        return all((snapshot / file).is_file() for file in files)

    return hub.obtain(_REPO, complete, lambda _: list(files), download=download)
