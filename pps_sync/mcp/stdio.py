"""Implements MCP over stdio, as far as a server of tools needs it.

The official MCP SDK is not used, because it takes half a second to import and holds 45 MB, in each
of a user's open agents. The tests speak to this module through the SDK's client, in both forms of
the protocol.
"""

import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from typing import Any, BinaryIO

Json = dict[str, Any]

# A client of these versions begins with `initialize`.
_HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
# A client of these protocol versions has no handshake, and names its version in every request.
_STATELESS_VERSIONS = ("2026-07-28",)
_META = "io.modelcontextprotocol/"
_JSON_RPC: Json = {"jsonrpc": "2.0"}
_CAPABILITIES = {"tools": {"listChanged": False}}
_UNCACHED = {"cacheScope": "private", "ttlMs": 0}
_UNREADABLE, _INVALID_REQUEST, _NO_METHOD, _INVALID_PARAMS = -32700, -32600, -32601, -32602
_UNSUPPORTED_VERSION = -32022
_CALLS_AT_ONCE = 40
_CLIENT_CHECK_SECONDS, _PROGRESS_SECONDS = 2, 10


class _Rejected(Exception):
    def __init__(self, code: int, message: str, data: object = None) -> None:
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})


class Server:
    """Serves tools to one MCP client over stdin and stdout.

    `tools` is the result of `tools/list`. `call` runs a tool, and returns its texts and whether it
    failed.
    """

    def __init__(
        self,
        instructions: str,
        tools: list[Json],
        call: Callable[[str, Json], tuple[list[str], bool]],
    ) -> None:
        self._about = {"capabilities": _CAPABILITIES, "instructions": instructions}
        self._tools, self._call = tools, call
        self._client = os.getppid()
        self._reading, self._writing = _claim_stdio()
        self._sending = threading.Lock()
        self._free_calls = threading.Semaphore(_CALLS_AT_ONCE)
        self._awaited: set[str | int] = set()  # requests that are neither answered nor cancelled

    def run(self) -> None:
        """Answer until the client closes stdin or ends, and then finish the calls that have begun.

        The parent process is checked as well as stdin, because another process that the client
        started may keep the pipe open after the client has exited.
        """
        reader = threading.Thread(target=self._read, name="pps-stdin", daemon=True)
        reader.start()
        while reader.is_alive() and os.getppid() == self._client:
            reader.join(_CLIENT_CHECK_SECONDS)
        for _ in range(_CALLS_AT_ONCE):
            self._free_calls.acquire()

    def _read(self) -> None:
        for line in self._reading:
            if line.strip():
                self._receive(line)

    def _receive(self, line: bytes) -> None:
        try:
            given = json.loads(line.decode("utf-8-sig", "replace"))
        except (ValueError, RecursionError):
            return self._send(_JSON_RPC | {"error": _Rejected(_UNREADABLE, "Parse error").error})
        is_batch = isinstance(given, list) and bool(given)
        requests = list(filter(self._admit, given if is_batch else [given]))
        self._free_calls.acquire()
        if any(isinstance(one, dict) and one.get("method") == "tools/call" for one in requests):
            return threading.Thread(target=self._answer, args=[requests, is_batch]).start()
        return self._answer(requests, is_batch)

    def _admit(self, message: Any) -> bool:
        """Register an incoming MCP request or cancellation, and tell whether it needs a reply."""
        if not _is_well_formed(message):
            return True
        if message.get("method") == "notifications/cancelled":
            with suppress(TypeError, KeyError):
                self._awaited.remove(message["params"]["requestId"])
        if is_request := message.get("method") is not None and "id" in message:
            self._awaited.add(message["id"])
        return is_request

    def _answer(self, requests: list[Any], is_batch: bool) -> None:
        try:
            if replies := [_JSON_RPC | reply for reply in map(self._reply, requests) if reply]:
                self._send(replies if is_batch else replies[0])
        finally:
            self._free_calls.release()

    def _reply(self, request: Any) -> Json | None:
        """Run a request and return the reply to send, or None if the client has cancelled it.

        A cancellation does not interrupt a tool that is already running. Its result is only
        discarded.
        """
        if not _is_well_formed(request):
            rejected = _Rejected(_INVALID_REQUEST, "Send an object, with a string or whole id")
            return {"error": rejected.error}
        if (id := request["id"]) not in self._awaited:
            return None
        try:
            reply = {"result": self._result(request["method"], request.get("params") or {})}
        except _Rejected as rejected:
            reply = {"error": rejected.error}
        if id not in self._awaited:
            return None
        self._awaited.discard(id)
        return {"id": id} | reply

    def _result(self, method: str, params: object) -> Json:
        if not isinstance(params, dict) or not isinstance(meta := params.get("_meta") or {}, dict):
            raise _Rejected(_INVALID_PARAMS, "params and its _meta must be objects")
        if method == "initialize":
            asked = params.get("protocolVersion")
            version = asked if asked in _HANDSHAKE_VERSIONS else _HANDSHAKE_VERSIONS[-1]
            return self._about | {"protocolVersion": version, "serverInfo": _server_info()}
        if (named := meta.get(f"{_META}protocolVersion")) is None:
            return {} if method == "ping" else self._result_in_any_version(method, params)
        if named not in _STATELESS_VERSIONS:
            versions = {"supported": _STATELESS_VERSIONS, "requested": named}
            raise _Rejected(_UNSUPPORTED_VERSION, "Unsupported protocol version", versions)
        if not isinstance(meta.get(f"{_META}clientCapabilities"), dict):
            raise _Rejected(_INVALID_PARAMS, f"_meta lacks {_META}clientCapabilities")
        stamp = {"resultType": "complete", "_meta": {f"{_META}serverInfo": _server_info()}}
        if method == "server/discover":
            return self._about | {"supportedVersions": _STATELESS_VERSIONS} | _UNCACHED | stamp
        caching = _UNCACHED if method == "tools/list" else {}
        return self._result_in_any_version(method, params) | caching | stamp

    def _result_in_any_version(self, method: str, params: Json) -> Json:
        if method == "tools/list":
            return {"tools": self._tools}
        if method != "tools/call":
            raise _Rejected(_NO_METHOD, "Method not found", method)
        name, arguments = params.get("name"), params.get("arguments") or {}
        if not isinstance(name, str) or not isinstance(arguments, dict):
            raise _Rejected(_INVALID_PARAMS, "Give a tool's name, and its arguments as an object")
        if all(tool["name"] != name for tool in self._tools):
            raise _Rejected(_INVALID_PARAMS, f"there is no tool {name!a}, or it is switched off")
        with self._reporting_progress((params.get("_meta") or {}).get("progressToken")):
            texts, is_error = self._call(name, arguments)
        return {"content": [{"type": "text", "text": text} for text in texts], "isError": is_error}

    @contextmanager
    def _reporting_progress(self, token: object) -> Iterator[None]:
        """Send progress notifications while a tool runs, so that the client does not time out.

        Nothing is sent unless the client's request had a progress `token`.
        """
        is_done, seconds = threading.Event(), count(_PROGRESS_SECONDS, _PROGRESS_SECONDS)

        def report() -> None:
            while token is not None and not is_done.wait(_PROGRESS_SECONDS):
                params = {"progressToken": token, "progress": next(seconds)}
                self._send(_JSON_RPC | {"method": "notifications/progress", "params": params})

        (reporter := threading.Thread(target=report)).start()
        try:
            yield
        finally:
            is_done.set()
            reporter.join()

    def _send(self, message: Json | list[Json]) -> None:
        line = json.dumps(message, separators=(",", ":")).encode() + b"\n"
        # If the client has gone, ignore the error; stdin will end next.
        with self._sending, suppress(OSError):
            self._writing.write(line)
            self._writing.flush()


@cache
def _server_info() -> Json:
    from importlib.metadata import version

    return {"name": "pps", "version": version("pps-sync")}


def _is_well_formed(message: object) -> bool:
    return isinstance(message, dict) and isinstance(message.get("id", 0), str | int)


def _claim_stdio() -> tuple[BinaryIO, BinaryIO]:
    """Take over stdin and stdout as private streams, and return them.

    A stray `print` or a child process then writes to stderr, and cannot corrupt the protocol.
    """
    reading, writing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return reading, writing
