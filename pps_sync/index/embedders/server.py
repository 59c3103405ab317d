"""Sends requests to an OpenAI-compatible /embeddings route, within a time limit."""

import threading
import time
from typing import Any

import msgspec

from pps_sync.errors import ModelUnavailable, WriterUnavailable
from pps_sync.home.addresses import checked_host, is_loopback
from pps_sync.home.keys import find_key, key_remedy, quotable

_ROUTE = "/embeddings"
_KEY = "PPS_MODEL_KEY"
_SIZE_COMPLAINTS = ("too large", "too long", "context length", "context size")
_WAITS = (1, 4, 15)  # seconds to wait after each rate limit, unless the server sends Retry-After


class Rejected(ModelUnavailable):
    """Raised when the server rejects these texts, but might accept fewer or shorter texts."""


class _Row(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class _Answer(msgspec.Struct):
    data: list[_Row]


class Server:
    def __init__(self, url: str, model: str) -> None:
        self.url = url.strip().rstrip("/").removesuffix(_ROUTE) + _ROUTE
        self._model = model
        self._host = checked_host(self.url, "model_url", _KEY)
        is_openai = self.url.startswith("https:") and self._host == "api.openai.com"
        self.key_name = "OPENAI_API_KEY" if is_openai else _KEY
        self._key: str | None = None

    def vectors(self, texts: list[str], seconds: float) -> list[list[float]]:
        """Return a vector for each text, or raise TimeoutError after `seconds` in total.

        The request runs in a thread, because a socket's timeout would not cover the keyring, the
        DNS lookup or a slowly arriving response.
        """
        outcome: list[Any] = []

        def ask() -> None:
            try:
                outcome.append(self._decode(*self._post_with_retries(texts, seconds), len(texts)))
            except ModelUnavailable as error:
                outcome.append(error)
            except WriterUnavailable as error:  # a malformed key
                outcome.append(ModelUnavailable(str(error)))
            except Exception as error:  # sockets, TLS and HTTP share no base class
                reason = quotable(str(getattr(error, "reason", error)), self._key)
                remedy = "check the server, the network and model_url"
                outcome.append(ModelUnavailable(f"cannot reach {self.url} ({reason}); {remedy}"))

        request = threading.Thread(target=ask, name="pps-embed", daemon=True)
        request.start()
        request.join(seconds)
        if not outcome:
            raise TimeoutError
        if isinstance(outcome[0], Exception):
            raise outcome[0]
        rows: list[list[float]] = outcome[0]
        return rows

    def _post_with_retries(self, texts: list[str], seconds: float) -> tuple[int, bytes]:
        """Post the texts, and retry after a rate limit while at least half of the time remains."""
        latest = time.monotonic() + seconds / 2
        status, body, asked = self._post(texts, seconds + 1)
        for usual in _WAITS:
            wait = int(asked) if asked.isdecimal() else usual
            if status != 429 or time.monotonic() + wait > latest:
                break
            time.sleep(wait)
            status, body, asked = self._post(texts, seconds + 1)
        return status, body

    def _post(self, texts: list[str], seconds: float) -> tuple[int, bytes, str]:
        """Return the answer's status, its body and its Retry-After."""
        from urllib import request

        self._key = self._key or find_key(self.key_name)
        headers = {"Content-Type": "application/json", "User-Agent": "pps-sync"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        # Follow no redirect, and use no proxy for a local server. Either would send the text
        # elsewhere.
        opener = request.OpenerDirector()
        opener.add_handler(request.ProxyHandler({} if is_loopback(self._host) else None))
        opener.add_handler(request.HTTPHandler())
        opener.add_handler(request.HTTPSHandler())
        body = msgspec.json.encode({"model": self._model, "input": texts})
        with opener.open(request.Request(self.url, body, headers), timeout=seconds) as answer:
            return answer.status, answer.read(), answer.headers.get("Retry-After", "")

    def _decode(self, status: int, body: bytes, count: int) -> list[list[float]]:
        if status != 200:
            raise self._refusal(status, self._quote(body))
        try:
            rows = msgspec.json.decode(body, type=_Answer).data
        except msgspec.DecodeError:
            rows = []
        widths = {len(row.embedding) for row in rows}
        if len(rows) != count or len(widths) != 1 or 0 in widths:
            raise ModelUnavailable(
                f"{self.url} did not answer with a vector for each text ({self._quote(body)}); "
                "check model_url, which usually ends in /v1"
            )
        return [row.embedding for row in sorted(rows, key=lambda row: row.index)]

    def _refusal(self, status: int, complaint: str) -> ModelUnavailable:
        said = f"{self.url} answered HTTP {status} ({complaint})"
        if status in (401, 403):
            return ModelUnavailable(f"{said}; {key_remedy(self.key_name)}")
        if status in (400, 413, 422) or any(sign in complaint for sign in _SIZE_COMPLAINTS):
            return Rejected(f"{said}; check that {self._model} is an embedding model")
        if status == 500:  # Ollama answers some texts with 500 every time.
            return Rejected(f"{said}; run `pps index` again later")
        if status > 500 or status in (402, 408, 429):
            return ModelUnavailable(f"{said}; run `pps index` again later")
        return ModelUnavailable(
            f"{said}; check model_url, which usually ends in /v1, and that it has {self._model}"
        )

    def _quote(self, body: bytes) -> str:
        return quotable(body.decode(errors="replace"), self._key)
