"""Runs a second process that indexes keywords while the first goes on reading files.

Feeding tantivy holds Python's interpreter lock, so a thread would gain nothing.
"""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

_MORE, _LAST = b"+", b"."


class KeywordWorker:
    """Starts and controls a second process that updates the keyword index during a long indexing
    run. That process may fail to start or die, so the caller updates the index itself at the end.
    """

    def __init__(self, generation: Path, state: Path) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        with suppress(OSError, TypeError):  # sys.executable may be None in a host program
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, generation, state],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
            )

    def notify(self) -> None:
        """Tell the worker that the catalog has new records."""
        self._send(_MORE)

    def finish(self) -> None:
        """Wait until the worker has caught up with the catalog and ended."""
        self._send(_LAST)
        if self._process is not None:
            self._process.wait()

    def _send(self, message: bytes) -> None:
        if self._process is not None and self._process.stdin is not None:
            with suppress(OSError):
                self._process.stdin.write(message)

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with process:
                process.kill()


def _serve(directory: Path, state: Path) -> None:
    has_news, is_last = threading.Event(), threading.Event()

    def listen() -> None:
        while message := os.read(0, 1):
            if message == _LAST:
                is_last.set()
            has_news.set()
        os._exit(1)  # The first process has died, and the next command will want the lock.

    threading.Thread(target=listen, daemon=True).start()
    from pps_sync.home.state import State
    from pps_sync.index.generation import Generation

    indices, lock, is_done = Generation(directory), State(state).lock("keywords"), False
    keywords = indices.keywords
    while not is_done:
        has_news.wait()
        has_news.clear()
        is_done = is_last.is_set()
        with suppress(TimeoutError), lock.acquire(blocking=False):  # or another process does it
            keywords.follow(indices.catalog)
    indices.close()


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), Path(sys.argv[2]))
