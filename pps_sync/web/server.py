"""Serves the page on loopback, from a thread of its own."""

import errno
import os
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pps_sync.errors import PpsError
from pps_sync.memory import Memory
from pps_sync.web.api import api_routes
from pps_sync.web.guard import Guard

_LOOPBACK = "127.0.0.1"
_STATIC = Path(__file__).parent / "static"
# The content types are listed here because `mimetypes` reads the registry on Windows, which may map
# .js to text/plain. Given our `nosniff` header, the browser would then refuse to run the scripts.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_TYPES[".svg"] = "image/svg+xml"


class Address(NamedTuple):
    url: str  # has the access token in its fragment, which a browser never sends to a server
    port: int
    token: str


@contextmanager
def serving(
    memory: Memory, port: int, is_ready: Callable[[], bool] = lambda: True
) -> Iterator[Address]:
    """Run the web server for the length of a `with` block. With port 0, any free port is used.

    Until `is_ready`, the server asks the web page to wait, since the page's reads would slow the
    first indexing down.
    """
    token, files = secrets.token_urlsafe(24), _static_routes()
    app = Starlette(routes=[*files, *api_routes(memory, is_ready)])
    config = uvicorn.Config(
        Guard(app, token, public={route.path for route in files}),
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=5,
    )
    server = uvicorn.Server(config)
    with _listen(port) as listener:
        port = listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=[[listener]], name="pps-ui", daemon=True)
        thread.start()
        try:
            yield Address(f"http://{_LOOPBACK}:{port}/#token={token}", port, token)
        finally:
            server.should_exit = True
            thread.join()


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            problem = "is taken, perhaps by another `pps ui`; stop that, or"
        else:
            problem = f"cannot be used ({os.strerror(error.errno or 0)});"
        raise PpsError(f"port {port} {problem} choose another with --port") from error
    # asyncio leaves Nagle's algorithm on for a socket that it did not create, which would delay
    # each reply by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _static_routes() -> list[Route]:
    def route(file: Path) -> Route:
        def send(_: Request) -> Response:
            return Response(file.read_bytes(), media_type=_TYPES[file.suffix])

        name = file.relative_to(_STATIC).as_posix()
        return Route("/" if name == "index.html" else f"/{name}", send)

    return [route(file) for file in sorted(_STATIC.rglob("*")) if file.suffix in _TYPES]
