"""Admits only requests from our own origin, on loopback, that carry this run's token."""

import re
import secrets
from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port is allowed, so that an SSH tunnel works. Checking the name stops DNS rebinding.
_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost)(?::\d{1,5})?")

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; "
        "img-src 'self' blob: data:; media-src blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",  # with no-referrer, some browsers POST as `Origin: null`
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard:
    """Requires the token for every path except the `public` paths, which serve code and no data."""

    def __init__(self, app: ASGIApp, token: str, public: Collection[str]) -> None:
        self._app, self._public = app, public
        self._authorization = f"Bearer {token}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _OWN_HOST.fullmatch(host):
            return JSONResponse({"error": "unknown host; use 127.0.0.1 or localhost"}, 403)
        if headers.get("origin") not in (None, f"http://{host}"):
            return JSONResponse({"error": "other sites may not use this server"}, 403)
        given = headers.get("authorization", "").encode()
        if scope["path"] in self._public or secrets.compare_digest(given, self._authorization):
            return None
        message = "the token is missing or old; open the address that `pps ui` printed"
        return JSONResponse({"error": message}, 401, {"WWW-Authenticate": "Bearer"})
