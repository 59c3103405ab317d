"""The reranker: a sentence-transformers model that reads a query and a text together."""

import importlib.util
import os
import threading
from collections.abc import Sequence
from typing import Any

from pps_sync.errors import ModelUnavailable
from pps_sync.index.embedders import hub, st_files
from pps_sync.index.embedders.tokens import readable

REPO = "cross-encoder/ms-marco-MiniLM-L6-v2"

_LIMIT = 256  # tokens of both together
_BATCH = 8  # small, so that little of a batch is padding


class CrossEncoder:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._model: Any = None

    def relevance(self, query: str, texts: Sequence[str]) -> list[float]:
        """Log-odds that each text answers the query. The first call may download the model."""
        if not texts:
            return []
        order = sorted(range(len(texts)), key=lambda i: len(texts[i]))
        pairs = [(readable(query, _LIMIT), readable(texts[i], _LIMIT)) for i in order]
        with self._lock:
            odds = self._load().predict(
                pairs, batch_size=_BATCH, show_progress_bar=False, activation_fn=lambda raw: raw
            )
        by_place = dict(zip(order, odds.tolist(), strict=True))
        return [round(by_place[i], 2) for i in range(len(texts))]

    def _load(self) -> Any:
        if self._model is None:
            if importlib.util.find_spec("sentence_transformers") is None:
                raise ModelUnavailable(
                    "reranking needs sentence-transformers; install pps-sync with its `st` extra"
                )
            folder = hub.obtain(
                REPO,
                st_files.has_model,
                st_files.choose_model,
                download=True,
                optional=st_files.SETTINGS,
            )
            os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
            os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # the library may import ONNX Runtime
            try:
                import sentence_transformers
                from transformers.utils import logging

                logging.disable_progress_bar()
                self._model = sentence_transformers.CrossEncoder(
                    str(folder), local_files_only=True, max_length=_LIMIT
                )
            except Exception as error:  # each file format has its own errors
                raise hub.damaged(REPO, error) from error
        return self._model
