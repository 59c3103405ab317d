"""Embeds text through an OpenAI-compatible server, such as Ollama.

A server can swap the model behind a name. To detect that, each request also embeds a fixed
sentence, the witness. Its first vector is saved, and is part of the fingerprint.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import xxhash

from pps_sync.errors import ModelUnavailable
from pps_sync.formats.text import scrub
from pps_sync.home.files import write_atomically
from pps_sync.index.embedders.server import Rejected, Server

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_WITNESS = "The ferry leaves at dawn."
# The server is taken to run the same model as before if its vector for a fixed test sentence (the
# witness) has at least this cosine to the saved one. The vectors vary a little between runs.
_SAME_MODEL = 0.98
# The longest passage to send. The server's tokenizer is unknown, and this many bytes are mostly
# under 512 tokens.
_PASSAGE_BYTES = 1_200
_MOST_CHARACTERS, _FEWEST_CHARACTERS = 4_000, 100
# Each request also carries a fixed test sentence (the witness). That makes 32 texts, the default
# limit of Hugging Face's server.
_TEXTS_PER_REQUEST = 31
_QUERY_SECONDS, _BATCH_SECONDS = 20.0, 120.0  # the server may have to load the model first
_HURRIED_SECONDS = 2.0
_SILENT_SECONDS = 30  # after a request has timed out, others fail at once for this long


class EndpointEmbedder:
    is_multilingual = True  # assumed, since the server does not say

    def __init__(
        self, model: str, url: str, cache: Path, query_prompt: str, document_prompt: str
    ) -> None:
        self.name = model
        self._server = Server(url, model)
        self._query_prompt, self._document_prompt = query_prompt, document_prompt
        self._identity = ascii((self._server.url, model, document_prompt)).encode()
        self._file = cache / f"witness-{xxhash.xxh3_64_hexdigest(self._identity)}.f32"
        self._witness = b""
        self._silent_until = 0.0
        self.is_hurried = False  # set while a user's prompt is waiting, to use a short timeout

    def fingerprint(self, *, download: bool) -> str:
        if not self._witness:
            with suppress(OSError):
                self._witness = self._file.read_bytes()
        if not self._witness:
            if not download:
                raise ModelUnavailable(
                    f"the model {self.name} at {self._server.url} has not answered yet; "
                    "run `pps index` while the server is up"
                )
            self._witness = self._save(self._request([_WITNESS], _BATCH_SECONDS)[0])
        return f"endpoint-{xxhash.xxh3_64_hexdigest(self._identity + self._witness)}"

    def fits(self, *, download: bool) -> tuple[str, Callable[[str], bool]]:
        return f"bytes-{_PASSAGE_BYTES}", lambda text: len(scrub(text).encode()) <= _PASSAGE_BYTES

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        import numpy as np

        if not texts:
            return self.embed([""])[:0]
        sent = [_sendable(self._document_prompt, text) for text in texts]
        starts = range(0, len(sent), _TEXTS_PER_REQUEST)
        batches = (sent[at : at + _TEXTS_PER_REQUEST] for at in starts)
        return np.vstack([self._rows(batch, _BATCH_SECONDS) for batch in batches])

    def embed_query(self, text: str) -> NDArray[np.float32]:
        vector = self._rows([_sendable(self._query_prompt, text)], _QUERY_SECONDS).reshape(-1)
        if not vector.any():
            raise ModelUnavailable(f"{self._server.url} rejects this query; reword it")
        return vector

    def token_vectors(self, texts: Sequence[str]) -> None:
        return None

    def _rows(self, texts: list[str], seconds: float) -> NDArray[np.float32]:
        """Embed texts, splitting a rejected batch in two, and shortening a rejected single text.

        A text that the server always rejects gets a vector of zeros, which matches nothing.
        """
        import numpy as np

        self.fingerprint(download=False)
        try:
            rows = self._request([_WITNESS, *texts], seconds)
        except Rejected:
            if half := len(texts) // 2:
                parts = texts[:half], texts[half:]
                return np.vstack([self._rows(part, seconds) for part in parts])
            # Send only the fixed test sentence. If the server rejects that too, the fault is not in
            # this text, and the error is raised.
            witness = self._request([_WITNESS], seconds)
            if len(texts[0]) > _FEWEST_CHARACTERS:
                return self._rows([texts[0][: len(texts[0]) // 2]], seconds)
            rows = np.vstack([witness, np.zeros_like(witness)])
        is_alike = rows[0].nbytes == len(self._witness)
        if not (is_alike and rows[0] @ np.frombuffer(self._witness, np.float32) > _SAME_MODEL):
            self._save(rows[0])
            raise ModelUnavailable(
                f"{self._server.url} now has another model under the name {self.name}; "
                "run `pps index`, and restart a running watcher or MCP server"
            )
        return rows[1:]

    def _request(self, texts: list[str], seconds: float) -> NDArray[np.float32]:
        import numpy as np

        from pps_sync.index.embedders.rows import unit_rows

        if time.monotonic() < self._silent_until:
            raise self._too_slow()
        try:
            rows = self._server.vectors(texts, _HURRIED_SECONDS if self.is_hurried else seconds)
        except TimeoutError:
            self._silent_until = time.monotonic() + _SILENT_SECONDS
            raise self._too_slow() from None
        return unit_rows(np.array(rows))

    def _too_slow(self) -> ModelUnavailable:
        return ModelUnavailable(
            f"{self._server.url} did not answer in time; check the server and model_url"
        )

    def _save(self, witness: NDArray[np.float32]) -> bytes:
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._file, witness.tobytes())
        except OSError as error:
            raise ModelUnavailable(
                f"cannot write {self._file} ({error.strerror}); check its access and free space"
            ) from error
        return witness.tobytes()


def _sendable(prompt: str, text: str) -> str:
    """Return the text to send, cut to length. It is never empty, which OpenAI would refuse."""
    return scrub(prompt + text[:_MOST_CHARACTERS]).strip() or "."
