"""Handles the parts that the HTTP back ends for LLMs share: the address, the key, the client and
its errors."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from importlib import import_module
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import msgspec

from pps_sync.errors import WriterFailed, WriterUnavailable, adding_extra
from pps_sync.home.addresses import checked_host, is_loopback
from pps_sync.home.keys import find_key, key_remedy, quotable, without_values
from pps_sync.home.settings import Settings
from pps_sync.reflect.writers.backends.base import BadReply, TooLong, says_too_long

_RETRIES = 2  # retries by the provider's SDK, which backs off and heeds Retry-After
_LONGEST_WAIT_SECONDS = 120
_OUT_OF_FUNDS = re.compile(r"reached your [\w ]*(?:usage|spend) limit|credit balance is too low")
_NO_KEY = "none"  # a placeholder, since the SDKs insist on an API key; it is not sent
_PLAIN_HEADERS = (
    "accept",
    "anthropic-version",
    "connection",
    "content-",
    "host",
    "user-agent",
    "x-stainless-",
)

Shape = TypeVar("Shape")


class Provider(NamedTuple):
    package: str
    client: str
    url: str
    path: str
    url_variable: str
    key_variable: str
    # The name of the HTTP header for the API key, and the prefix of its value.
    key_header: tuple[str, str]


class Endpoint:
    """Connects to one LLM server over HTTP.

    The provider's API key, such as OPENAI_API_KEY, is sent only to that provider's host. Any other
    server gets the key in PPS_WRITER_KEY, if one is set.
    """

    def __init__(self, provider: Provider, settings: Settings) -> None:
        self._provider, self._timeout = provider, settings.writer_timeout_seconds
        self._key: str | None = None
        source = "writer_url" if settings.writer_url else provider.url_variable
        given = settings.writer_url or os.environ.get(source, "").strip() or provider.url
        self._url = given.strip().rstrip("/").removesuffix(provider.path)
        self._host = checked_host(self._url, source, "PPS_WRITER_KEY")
        self.destination = self._url + provider.path
        self.is_providers_own = (
            urlsplit(self._url).scheme == "https" and self._host == urlsplit(provider.url).hostname
        )
        self.key_name = provider.key_variable if self.is_providers_own else "PPS_WRITER_KEY"

    @contextmanager
    def client(self) -> Iterator[Any]:
        """Yield the provider's SDK client for one request, and translate its errors to ours."""
        try:
            sdk = import_module(self._provider.package)
        except ImportError:
            raise WriterUnavailable(
                f"this writer needs the {self._provider.package} package; {adding_extra('llm')}"
            ) from None
        self._key = self._key or find_key(self.key_name)
        if self.is_providers_own and not self._key:
            raise WriterUnavailable(f"{self._url} needs a key; {key_remedy(self.key_name)}")
        try:
            with self._open(sdk) as client:
                yield client
        except sdk.APITimeoutError:
            raise WriterUnavailable(
                f"{self.destination} did not answer in {self._timeout} s; "
                "try later, or raise writer_timeout_seconds"
            ) from None
        except sdk.APIStatusError as error:
            raise self._error_for(error.status_code, error.response.text) from None
        except sdk.APIError as error:
            raise WriterUnavailable(
                f"cannot reach {self.destination} ({self.quote(str(error.__cause__ or error))}); "
                "check the network, the server and writer_url"
            ) from None

    def decode(self, body: bytes, shape: type[Shape]) -> Shape:
        """Decode a response, or raise BadReply. The SDKs pass on any body, even a web page."""
        try:
            return msgspec.json.decode(without_values(body.decode(), self._key), type=shape)
        except (msgspec.DecodeError, ValueError, RecursionError):
            said = self.quote(body.decode(errors="replace"))
            raise BadReply(f"the answer is not in this API's form ({said})") from None

    def quote(self, text: str) -> str:
        return quotable(text, self._key)

    def _open(self, sdk: Any) -> Any:
        try:
            # A redirect, or a proxy in front of a local server, would take the text elsewhere.
            direct = {"trust_env": False} if is_loopback(self._host) else {}
            hooks = {"request": [self._strip_account_headers], "response": [_refuse_long_waits]}
            return getattr(sdk, self._provider.client)(
                api_key=self._key or _NO_KEY,
                base_url=self._url,
                timeout=self._timeout,
                max_retries=_RETRIES,
                http_client=sdk.DefaultHttpxClient(
                    follow_redirects=False, event_hooks=hooks, **direct
                ),
            )
        # The SDK failed to read a proxy, certificate or other environment variable.
        except Exception as error:
            raise WriterUnavailable(
                f"cannot set up a client for {self.destination} ({self.quote(str(error))}); "
                "check writer_url and the proxy variables"
            ) from None

    def _strip_account_headers(self, request: Any) -> None:
        """Strip the provider's account headers from a request to any other server.

        The SDKs add account ids and headers from environment variables meant for the provider.
        """
        if self.is_providers_own:
            return
        for name in [name for name in request.headers if not name.startswith(_PLAIN_HEADERS)]:
            del request.headers[name]
        if self._key:
            name, prefix = self._provider.key_header
            request.headers[name] = prefix + self._key

    def _error_for(self, status: int, body: str) -> WriterFailed:
        said = f"HTTP {status} ({self.quote(body)})"
        if status in (401, 403):
            remedy = key_remedy(self.key_name)
        elif status == 429 or (status == 400 and _OUT_OF_FUNDS.search(body)):
            remedy = "try later, or check the account's limits"
        elif status == 413 or says_too_long(body):
            return TooLong(f"the prompt was too long: {said}")
        elif status in (400, 422):  # a bad request; content filters use these codes too
            return BadReply(f"the request was rejected: {said}")
        elif status >= 500 or status in (402, 408, 409):
            remedy = "try later"
        else:
            remedy = "check writer_url and the model's name"
        return WriterUnavailable(f"{self.destination} answered {said}; {remedy}")


def _refuse_long_waits(response: Any) -> None:
    """Stop the SDK from retrying if the server asks for a long wait.

    Anthropic's client would sleep for as long as it is told, while we hold the namespace's lock.
    """
    waits = (
        _wait(response.headers.get("retry-after", "0")),
        _wait(response.headers.get("retry-after-ms", "0")) / 1000,
    )
    if any(seconds > _LONGEST_WAIT_SECONDS for seconds in waits):
        response.headers["x-should-retry"] = "false"


def _wait(asked: str) -> float:
    try:
        return float(asked)
    except ValueError:
        moment = parsedate_tz(asked)
        return mktime_tz(moment) - time.time() if moment else 0
