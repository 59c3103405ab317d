"""MCP over stdio, as far as a server of tools needs it.

The SDK takes half a second to import and holds 45 MB, in each of a user's open agents. The tests
speak to this module through the SDK's client, in both forms of the protocol.
"""

import json
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO

Json = dict[str, Any]

# A client of these versions begins with `initialize`.
_HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
# A client of these names its version in every request.
_STATELESS_VERSIONS = ("2026-07-28",)
_META = "io.modelcontextprotocol/"
_SERVER = {"name": "pps", "version": ""}
_CAPABILITIES = {"tools": {"listChanged": False}}
_UNCACHED = {"cacheScope": "private", "ttlMs": 0}
_UNREADABLE, _INVALID_REQUEST, _NO_METHOD, _INVALID_PARAMS = -32700, -32600, -32601, -32602
_UNSUPPORTED_VERSION = -32022
_CALLS_AT_ONCE = 40


class _Rejected(Exception):
    def __init__(self, code: int, message: str, data: object = None) -> None:
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})


class Server:
    """`tools` is the list as MCP gives it. `call` gives texts, and whether they are an error."""

    def __init__(
        self,
        instructions: str,
        tools: list[Json],
        call: Callable[[str, Json], tuple[list[str], bool]],
    ) -> None:
        self._about = {"capabilities": _CAPABILITIES, "instructions": instructions}
        self._tools, self._call = tools, call
        self._reading, self._writing = _claim_stdio()
        self._sending = threading.Lock()
        self._free_calls = threading.Semaphore(_CALLS_AT_ONCE)
        self._awaited: set[str | int] = set()  # requests that are neither answered nor cancelled

    def run(self) -> None:
        """Answer until the client closes stdin, and then finish the calls that have begun."""
        for line in self._reading:
            if line.strip():
                self._receive(line)
        for _ in range(_CALLS_AT_ONCE):
            self._free_calls.acquire()

    def _receive(self, line: bytes) -> None:
        try:
            message = json.loads(line.decode("utf-8-sig", "replace"))
        except (ValueError, RecursionError):
            return self._send({"id": None, "error": _Rejected(_UNREADABLE, "Parse error").error})
        if not isinstance(message, dict) or not isinstance(message.get("id", 0), str | int):
            rejected = _Rejected(_INVALID_REQUEST, "Send one object, with a string or whole id")
            return self._send({"id": None, "error": rejected.error})
        method, params = message.get("method"), message.get("params") or {}
        if method == "notifications/cancelled":
            with suppress(TypeError, KeyError):
                self._awaited.remove(params["requestId"])
        if method is None or "id" not in message:
            return None
        self._awaited.add(message["id"])
        self._free_calls.acquire()
        if method != "tools/call":
            return self._answer(message["id"], method, params)
        return threading.Thread(target=self._answer, args=[message["id"], method, params]).start()

    def _answer(self, id: str | int, method: str, params: object) -> None:
        try:
            try:
                reply = {"result": self._result(method, params)}
            except _Rejected as rejected:
                reply = {"error": rejected.error}
            if id in self._awaited:
                self._awaited.discard(id)
                self._send({"id": id} | reply)
        finally:
            self._free_calls.release()

    def _result(self, method: str, params: object) -> Json:
        if not isinstance(params, dict) or not isinstance(meta := params.get("_meta") or {}, dict):
            raise _Rejected(_INVALID_PARAMS, "params and its _meta must be objects")
        if method == "initialize":
            asked = params.get("protocolVersion")
            version = asked if asked in _HANDSHAKE_VERSIONS else _HANDSHAKE_VERSIONS[-1]
            return self._about | {"protocolVersion": version, "serverInfo": _SERVER}
        if (named := meta.get(f"{_META}protocolVersion")) is None:
            return self._result_in_any_version(method, params)
        if named not in _STATELESS_VERSIONS:
            versions = {"supported": _STATELESS_VERSIONS, "requested": named}
            raise _Rejected(_UNSUPPORTED_VERSION, "Unsupported protocol version", versions)
        stamp = {"resultType": "complete", "_meta": {f"{_META}serverInfo": _SERVER}}
        if method == "server/discover":
            return self._about | {"supportedVersions": _STATELESS_VERSIONS} | _UNCACHED | stamp
        caching = _UNCACHED if method == "tools/list" else {}
        return self._result_in_any_version(method, params) | caching | stamp

    def _result_in_any_version(self, method: str, params: Json) -> Json:
        if method == "ping":
            return {}
        if method == "tools/list":
            return {"tools": self._tools}
        if method != "tools/call":
            raise _Rejected(_NO_METHOD, "Method not found", method)
        name, arguments = params.get("name"), params.get("arguments") or {}
        if not isinstance(name, str) or not isinstance(arguments, dict):
            raise _Rejected(_INVALID_PARAMS, "Give a tool's name, and its arguments as an object")
        texts, is_error = self._call(name, arguments)
        return {"content": [{"type": "text", "text": text} for text in texts], "isError": is_error}

    def _send(self, message: Json) -> None:
        line = json.dumps({"jsonrpc": "2.0"} | message, separators=(",", ":")).encode() + b"\n"
        with self._sending, suppress(OSError):  # the client has gone, and stdin ends next
            self._writing.write(line)
            self._writing.flush()


def _claim_stdio() -> tuple[BinaryIO, BinaryIO]:
    """The client's two pipes, out of reach of a stray `print` and of child processes."""
    reading, writing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return reading, writing
