"""Runs an MCP server's writes in child processes that end when they are idle.

This is for a server that leaves watching and searching to another process. A write loads the index
libraries, and sometimes the model. Python never gives that memory back, so each such server would
keep some 50 MB for as long as its agent is open.
"""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from pps_sync.errors import PpsError

_IDLE_TIMEOUT = 5.0  # seconds


class Workers:
    """Keeps a pool of processes, each started with `command`, which must call `serve_parent`."""

    def __init__(self, command: Sequence[str]) -> None:
        self._command = command
        self._lock = threading.Lock()
        # Maps each idle worker to the time of its last reply.
        self._idle: dict[subprocess.Popen[bytes], float] = {}

    def run(self, op: str, arguments: dict[str, Any]) -> Any:
        """Run one request in a worker process, and return its result.

        If the worker dies, the request is not retried, since its write may already have been made.
        """
        worker = self._take()
        assert worker.stdin and worker.stdout
        try:
            worker.stdin.write(json.dumps([op, arguments]).encode() + b"\n")
            worker.stdin.flush()
            reply = json.loads(worker.stdout.readline())
        except (OSError, ValueError):
            _stop(worker)
            raise PpsError(
                "the process that was writing has ended; see whether the write was made "
                "before you repeat it"
            ) from None
        with self._lock:
            self._idle[worker] = time.monotonic()
        if "error" in reply:
            raise PpsError(reply["error"])
        return reply["result"]

    def stop_idle(self, seconds: float = _IDLE_TIMEOUT) -> None:
        """Stop the worker processes that have been idle for at least `seconds`."""
        with self._lock:
            due = [one for one, since in self._idle.items() if time.monotonic() >= since + seconds]
            for worker in due:
                del self._idle[worker]
        for worker in due:
            _stop(worker)

    def _take(self) -> "subprocess.Popen[bytes]":
        with self._lock:
            while self._idle:
                if (worker := self._idle.popitem()[0]).poll() is None:
                    return worker
                _stop(worker)
        no_window = getattr(subprocess, "CREATE_NO_WINDOW", 0)
        return subprocess.Popen(
            self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, creationflags=no_window
        )


def _stop(worker: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        worker.communicate()  # this closes the worker's stdin, which makes it exit


def serve_parent(handle: Callable[[str, dict[str, Any]], Any]) -> None:
    """Answer the requests on stdin, in a worker, until the parent closes it or ends."""
    for line in sys.stdin.buffer:
        try:
            reply = {"result": handle(*json.loads(line))}
        except PpsError as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)
