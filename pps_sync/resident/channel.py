"""Exchanges JSON messages between one user's processes, over a socket or a Windows named pipe."""

from __future__ import annotations

import json
import sys
import time

if sys.platform == "win32":
    from pps_sync.resident.pipes import Listener, Stream, connect
else:
    from pps_sync.resident.sockets import Listener, Stream, connect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = ["Channel", "Listener", "connect"]


class Channel:
    """Sends and receives JSON messages.

    Every failure is an OSError, and no call runs past the deadline that `set_timeout` last set.
    """

    def __init__(self, stream: Stream, seconds: float) -> None:
        self._stream, self._unread = stream, bytearray()
        self.set_timeout(seconds)

    def set_timeout(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def send(self, message: object) -> None:
        self._stream.write(json.dumps(message).encode() + b"\n", self._seconds_left())

    def receive(self) -> Any:
        searched = 0
        while (end := self._unread.find(b"\n", searched)) < 0:
            searched = len(self._unread)
            if not (more := self._stream.read(self._seconds_left())):
                raise ConnectionResetError("the other process closed the channel")
            self._unread += more
        line, self._unread = self._unread[:end], self._unread[end + 1 :]
        try:
            return json.loads(line)
        except (ValueError, RecursionError):
            raise ConnectionAbortedError("the other process does not speak JSON") from None

    def __enter__(self) -> Channel:
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.close()

    def _seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0.001)
